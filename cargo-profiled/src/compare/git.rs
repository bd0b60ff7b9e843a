//! Asking git.

use super::group::Group;
use anyhow::{Context, Result, bail};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A hook has these, and they would point any git at the user's own files and index.
pub const PLACE_VARIABLES: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];
/// With them git writes nothing beside what is asked for, and starts nothing.
const SETTINGS: [&str; 5] = [
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "diff.autoRefreshIndex=false",
];

/// git in one directory.
#[derive(Clone, Copy)]
pub struct Git<'a> {
    pub group: &'a Group,
    pub directory: &'a Path,
}

impl Git<'_> {
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut git = self.group.command("git");
        PLACE_VARIABLES.into_iter().for_each(|name| _ = git.env_remove(name));
        git.current_dir(self.directory).arg("--no-optional-locks");
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        git
    }

    /// The line that it prints, or `None` if it fails.
    pub fn line(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.command(arguments).output().context("cannot run git")?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into()))
    }

    /// The entries that it prints with `-z`.
    pub fn list(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        let output = run(&mut self.command(arguments))?;
        let entries = output.split(|&byte| byte == 0).filter(|entry| !entry.is_empty());
        Ok(entries.map(|entry| OsStr::from_bytes(entry).into()).collect())
    }
}

/// Returns what it printed. The error is the first line of its complaint.
pub fn run(git: &mut Command) -> Result<Vec<u8>> {
    let output = git.output().context("cannot run git")?;
    if !output.status.success() {
        bail!("git: {}", String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("it failed"));
    }
    Ok(output.stdout)
}
