//! What the tool tells the copies of itself that cargo runs.

use super::marks::Mark;
use super::runtime::{Build, Extent, Runtime};
use crate::base::digest;
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// It differs from run to run.
pub const SESSION_VARIABLE: &str = "CARGO_PROFILED_SESSION";

/// What holds for every crate. Changing it rebuilds nothing.
#[derive(Serialize, Deserialize)]
pub struct Session {
    /// The user's own wrapper, and the real compilers.
    pub wrapper: Option<PathBuf>,
    pub rustc: PathBuf,
    pub rustdoc: PathBuf,
    pub extent: Extent,
    pub is_offline: bool,
    /// Where the tool was started.
    pub directory: PathBuf,
    pub target_directory: PathBuf,
    pub outcomes: PathBuf,
    /// A directory for this run alone.
    pub scratch: PathBuf,
}

impl Session {
    pub fn inherited() -> Option<Session> {
        serde_json::from_str(&env::var(SESSION_VARIABLE).ok()?).ok()
    }

    pub fn variable(&self) -> serde_json::Result<(String, String)> {
        Ok((SESSION_VARIABLE.into(), serde_json::to_string(self)?))
    }

    /// Whether the calling cargo was started by a build script, or for a build of its own such as trybuild's.
    pub fn is_nested(&self) -> bool {
        let is_inside = |own: PathBuf| own != self.target_directory && own.starts_with(&self.target_directory);
        env::var_os("CARGO_CFG_TARGET_ARCH").is_some()
            || env::var_os("CARGO_TARGET_DIR").map(PathBuf::from).is_some_and(is_inside)
    }

    pub fn build<'a>(&'a self, rustc: &'a Path, target: Option<&'a str>, mark: &Mark) -> Build<'a> {
        let &Session { extent, ref directory, is_offline, .. } = self;
        Build { rustc, target, has_shared_musl: mark.has_shared_musl, extent, directory, is_offline }
    }

    /// The runtime for a compiler and a target. One that cannot be built is tried only once in a run.
    pub fn runtime(&self, rustc: &Path, target: Option<&str>, mark: &Mark) -> Result<Runtime> {
        let failure = self.scratch.join(format!("failure-{}", digest((rustc, target))));
        if let Ok(cause) = fs::read_to_string(&failure) {
            bail!(cause);
        }
        self.build(rustc, target, mark).ensure(true).inspect_err(|error| _ = fs::write(failure, format!("{error:#}")))
    }
}
