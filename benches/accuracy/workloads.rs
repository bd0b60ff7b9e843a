//! The real crates, and their builds.

use crate::support::{self, Project, command, with_argument};
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Workload {
    pub package: &'static str,
    pub program: &'static str,
    /// Enough for the plain build to run for a second or more.
    pub repeats: u32,
    /// Whether it counts towards the means. The others would only flatter them.
    pub is_call_heavy: bool,
}

pub const WORKLOADS: [Workload; 7] = [
    Workload { package: "pulldown-cmark", program: "markdown", repeats: 130, is_call_heavy: true },
    Workload { package: "serde_json", program: "json", repeats: 80, is_call_heavy: true },
    Workload { package: "regex-syntax", program: "patterns", repeats: 50, is_call_heavy: true },
    Workload { package: "xmlparser", program: "xml", repeats: 300, is_call_heavy: true },
    Workload { package: "evalexpr", program: "formulas", repeats: 1_400, is_call_heavy: true },
    Workload { package: "miniz_oxide", program: "compress", repeats: 16, is_call_heavy: false },
    Workload { package: "rayon", program: "parallel", repeats: 60, is_call_heavy: false },
];

/// Debug information changes no code. perf's unwinder needs the code in the first segment.
pub const CONFIGURATION: &str =
    "build.rustflags = ['-Clink-arg=-Wl,--no-rosegment']\nprofile.release.debug = 'limited'";

/// The workloads, with `whole_crate!` in each call-heavy crate.
pub fn with_one_line(name: &str) -> Project {
    let call_heavy = WORKLOADS.iter().filter(|workload| workload.is_call_heavy).map(|workload| workload.package);
    support::workloads_with_one_line(name, &Vec::from_iter(call_heavy))
}

/// A copy of the workloads, with this configuration for cargo.
pub fn project(name: &str, configuration: &str) -> Project {
    let project = Project::at(name);
    project.write(".cargo/config.toml", configuration);
    project.copy_edited(&support::checkout().join("benches/workloads"), ".", &|path, text| {
        if path == "./Cargo.toml" { text + "[workspace]\n" } else { text }
    });
    project
}

impl Workload {
    pub fn plain_command(&self, project: &Project, more: &str) -> Command {
        project.cargo(&format!("build --release --bin {}{more}", self.program))
    }

    pub fn profiled_command(&self, project: &Project, more: &str) -> Command {
        let (program, package) = (self.program, self.package);
        project.tool(&format!("build --release --bin {program} --with-crate {package} --skip-crate workloads{more}"))
    }

    pub fn plain_build(&self, project: &Project, more: &str) -> PathBuf {
        project.build_with(self.plain_command(project, more), &format!("plain{more}")).join(self.program)
    }

    pub fn profiled_build(&self, project: &Project, more: &str) -> PathBuf {
        project.build_with(self.profiled_command(project, more), &format!("profiled{more}")).join(self.program)
    }

    /// The build that is tuned by a run of `default`.
    pub fn tuned_build(&self, project: &Project, default: &Path) -> PathBuf {
        let file = support::empty_directory().join("profile.json");
        support::succeed(self.run(default).env("PROFILE_JSON", &file));
        let mut build = self.profiled_command(project, "");
        build.env("PROFILE_TUNE", file);
        project.build_with(build, "tuned").join(self.program)
    }

    pub fn run(&self, program: &Path) -> Command {
        with_argument(command(program), &self.repeats.to_string())
    }
}
