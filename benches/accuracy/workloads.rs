//! The real crates, and their builds.

use crate::support::{self, Project, command, with_argument};
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Workload {
    pub package: &'static str,
    pub program: &'static str,
    /// Enough for the plain build to run for a second or more.
    pub repeats: u32,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It makes many short calls, and is also built with `whole_crate!`.
    Parser,
    /// Its hot loops are vectorised.
    Numeric,
    Other,
}

pub const WORKLOADS: [Workload; 12] = [
    Workload { package: "pulldown-cmark", program: "markdown", repeats: 130, kind: Kind::Parser },
    Workload { package: "serde_json", program: "json", repeats: 80, kind: Kind::Parser },
    Workload { package: "regex-syntax", program: "patterns", repeats: 50, kind: Kind::Parser },
    Workload { package: "xmlparser", program: "xml", repeats: 300, kind: Kind::Parser },
    Workload { package: "evalexpr", program: "formulas", repeats: 1_400, kind: Kind::Parser },
    Workload { package: "resize", program: "scale", repeats: 100, kind: Kind::Numeric },
    Workload { package: "adler2", program: "checksum", repeats: 3_000, kind: Kind::Numeric },
    Workload { package: "ndarray", program: "arrays", repeats: 20_000, kind: Kind::Numeric },
    Workload { package: "cgmath", program: "particles", repeats: 30_000, kind: Kind::Numeric },
    Workload { package: "nalgebra", program: "bodies", repeats: 8_000, kind: Kind::Numeric },
    Workload { package: "miniz_oxide", program: "compress", repeats: 16, kind: Kind::Other },
    Workload { package: "rayon", program: "parallel", repeats: 60, kind: Kind::Other },
];

/// Debug information changes no code. perf's unwinder needs the code in the first segment.
pub const CONFIGURATION: &str =
    "build.rustflags = ['-Clink-arg=-Wl,--no-rosegment']\nprofile.release.debug = 'limited'";

fn parsers() -> Vec<&'static str> {
    WORKLOADS.iter().filter(|workload| workload.kind == Kind::Parser).map(|workload| workload.package).collect()
}

/// The workloads, with `whole_crate!` in each parser.
pub fn with_one_line(name: &str) -> Project {
    support::workloads_with_one_line(name, &parsers())
}

/// The same with the attribute on every impl.
pub fn with_attributes(name: &str) -> Project {
    support::workloads_with_attributes(name, &parsers())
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

    /// A build in which every function has a probe, as `variable` asks with that value.
    pub fn build_with(&self, project: &Project, variable: &str, value: &str) -> PathBuf {
        let mut build = self.profiled_command(project, "");
        build.env(variable, value);
        project.build_with(build, variable).join(self.program)
    }

    pub fn run(&self, program: &Path) -> Command {
        with_argument(command(program), &self.repeats.to_string())
    }
}
