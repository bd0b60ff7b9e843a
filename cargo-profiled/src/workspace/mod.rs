//! What cargo knows of the project, and where the tool keeps what belongs to it.

mod job;
mod sources;

pub use job::Job;
pub use sources::Sources;

use crate::base::digest;
use anyhow::{Context, Result};
use cargo_metadata::{Metadata, MetadataCommand};
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

/// Where the last profile is moved to as another run starts.
pub const EARLIER_PROFILE: &str = "earlier.json";
const LATEST_PROFILE: &str = "latest.json";

/// The cargo that started the tool.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

pub fn cargo_home() -> Option<PathBuf> {
    cargo_config2::Config::load().ok()?.cargo_home().map(Path::to_owned)
}

pub struct Workspace {
    pub metadata: Metadata,
    /// The tool's own target directory, inside the project's.
    pub target_directory: PathBuf,
}

impl Workspace {
    /// Asks cargo for the project that `job` is about. If that fails, cargo has said why.
    pub fn load(job: &Job, with_dependencies: bool) -> Result<Result<Workspace, ExitStatus>> {
        let extent = if with_dependencies { "--all-features" } else { "--no-deps" };
        let mut command = cargo();
        command.args(["metadata", "--format-version=1", "--quiet", extent]).args(job.project_arguments());
        let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output().context("cannot run cargo")?;
        if !output.status.success() {
            return Ok(Err(output.status));
        }
        let metadata = MetadataCommand::parse(String::from_utf8_lossy(&output.stdout))
            .context("cannot read the output of `cargo metadata`")?;
        let plain = job.option("--target-dir").map_or(metadata.target_directory.clone().into(), |(_, path)| path);
        Ok(Ok(Workspace { target_directory: std::path::absolute(plain)?.join("profiled"), metadata }))
    }

    /// The directory that holds the project's target directory.
    fn owner(&self) -> Option<&Path> {
        self.target_directory.ancestors().nth(2)
    }

    /// Where files about this project go. Other projects may share its target directory.
    pub fn own_directory(&self) -> PathBuf {
        if self.owner() == Some(self.metadata.workspace_root.as_ref()) {
            return self.target_directory.clone();
        }
        self.target_directory.join("projects").join(digest(&self.metadata.workspace_root))
    }

    /// Where its latest run is saved.
    pub fn latest_profile(&self) -> PathBuf {
        self.own_directory().join(LATEST_PROFILE)
    }

    /// Where scripts find the latest run in a target directory that is no project's own.
    pub fn shared_latest_profile(&self) -> Option<PathBuf> {
        let is_shared = self.owner().is_some_and(|owner| !owner.join("Cargo.toml").exists());
        is_shared.then(|| self.target_directory.join(LATEST_PROFILE))
    }

    /// Where the tool's intermediate files go, if cargo is set to keep those apart. In one place with a plain build's,
    /// they would be taken for each other.
    pub fn build_directory(&self) -> Option<PathBuf> {
        let is_apart = self.metadata.build_directory.as_ref().is_some_and(|own| *own != self.metadata.target_directory);
        is_apart.then(|| self.target_directory.join("build").join("{workspace-path-hash}"))
    }
}

/// A package's name as a crate has it.
pub fn crate_spelling(name: &str) -> String {
    name.replace('-', "_")
}

/// The manifest that cargo would start from in `directory`.
fn nearest_manifest(directory: &Path) -> Option<PathBuf> {
    directory.ancestors().map(|own| own.join("Cargo.toml")).find(|manifest| manifest.exists())
}
