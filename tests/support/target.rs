//! The platform that programs are built for: this one, or the one that `.ci/cross/with` has set up.

use super::{Project, command};
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Target {
    triple: Option<String>,
    rustc: Option<String>,
}

impl Target {
    pub fn host() -> Target {
        Target { triple: None, rustc: None }
    }

    pub fn under_test() -> Target {
        Target { triple: env::var("TEST_TARGET").ok(), rustc: env::var("TEST_RUSTC").ok() }
    }

    /// The host, with this one's compiler.
    pub fn for_comparison(&self) -> Target {
        Target { triple: None, rustc: self.rustc.clone() }
    }

    pub fn name(&self) -> &str {
        self.triple.as_deref().unwrap_or(env::consts::OS)
    }

    pub fn is_windows(&self) -> bool {
        self.name().contains("windows")
    }

    pub fn is_sampled(&self) -> bool {
        self.is_windows() || self.name().contains("linux")
    }

    /// `cargo` or the tool, with what it needs to build for this target.
    pub fn aim(&self, mut command: Command) -> Command {
        command.envs(self.triple.iter().map(|triple| ("CARGO_BUILD_TARGET", triple)));
        if let Some(rustc) = &self.rustc {
            // Two compilers would take turns to rebuild the macros.
            command.env("RUSTC", rustc).env("CARGO_TARGET_DIR", super::scratch().join("cross"));
        }
        command
    }

    #[track_caller]
    pub fn build(&self, project: &Project, arguments: &str) -> PathBuf {
        self.build_with(project, project.cargo(&format!("build {arguments}")), arguments)
    }

    #[track_caller]
    pub fn build_with(&self, project: &Project, build: Command, label: &str) -> PathBuf {
        project.build_with(self.aim(build), &format!("{label} {}", self.name()))
    }

    /// A program in the directory that a build has returned.
    pub fn run(&self, built: &Path, name: &str) -> Command {
        let program = built.join(name).with_extension(if self.is_windows() { "exe" } else { "" });
        let variable = format!("CARGO_TARGET_{}_RUNNER", self.name().replace('-', "_").to_uppercase());
        let runner = env::var(variable).unwrap_or_default();
        let mut words = runner.split_whitespace().map(PathBuf::from).chain([program]);
        let mut command = command(words.next().unwrap());
        command.args(words);
        command
    }
}
