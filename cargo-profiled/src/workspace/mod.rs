//! What cargo knows of the project.

mod job;

pub use job::Job;

use anyhow::{Context, Result};
use serde::Deserialize;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

/// The cargo that started the tool.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Part of the output of `cargo metadata`.
#[derive(Deserialize)]
pub struct Workspace {
    target_directory: PathBuf,
    pub workspace_members: Vec<String>,
    pub packages: Vec<Package>,
}

#[derive(Deserialize)]
pub struct Package {
    pub id: String,
    pub name: String,
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
}

impl Package {
    pub fn is_called(&self, name: &str) -> bool {
        crate_spelling(&self.name) == crate_spelling(name)
    }

    pub fn has_crate(&self, name: &str) -> bool {
        self.targets.iter().any(|target| crate_spelling(&target.name) == crate_spelling(name))
    }
}

impl Workspace {
    /// Asks cargo, which has said why if it fails. `arguments` are those that say which project is meant.
    pub fn load(arguments: &[OsString], with_dependencies: bool) -> Result<Result<Workspace, ExitStatus>> {
        let mut command = cargo();
        command.args([
            "metadata",
            "--format-version=1",
            "--quiet",
            if with_dependencies { "--all-features" } else { "--no-deps" },
        ]);
        let output = command
            .args(arguments)
            .stdin(Stdio::null())
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run cargo")?;
        if !output.status.success() {
            return Ok(Err(output.status));
        }
        Ok(Ok(serde_json::from_slice(&output.stdout).context("cannot read the output of `cargo metadata`")?))
    }

    /// The tool's own target directory, inside `target_directory` or else the project's.
    pub fn profiled_directory(&self, target_directory: Option<&Path>) -> Result<PathBuf> {
        Ok(std::path::absolute(target_directory.unwrap_or(&self.target_directory))?.join("profiled"))
    }
}

/// A package's name as a crate has it.
pub fn crate_spelling(name: &str) -> String {
    name.replace('-', "_")
}
