//! What the tool tells the copies of itself that cargo runs.

use serde::{Deserialize, Serialize};
use std::env;
use std::path::PathBuf;

const SESSION_VARIABLE: &str = "CARGO_PROFILED_SESSION";

/// What holds for every crate. Changing it rebuilds nothing.
#[derive(Serialize, Deserialize)]
pub struct Session {
    /// Where builds of the runtime are kept.
    pub runtimes: PathBuf,
    /// The real rustdoc.
    pub rustdoc: PathBuf,
}

impl Session {
    pub fn inherited() -> Option<Session> {
        serde_json::from_str(&env::var(SESSION_VARIABLE).ok()?).ok()
    }

    pub fn variable(&self) -> serde_json::Result<(String, String)> {
        Ok((SESSION_VARIABLE.into(), serde_json::to_string(self)?))
    }
}

/// How to instrument the packages of one name. Each name has a variable of its own, which cargo is told to watch, so
/// that a change rebuilds only what it affects.
#[derive(Serialize, Deserialize)]
pub struct Selection {
    /// The packages' directories, as a dependency may have the name of a member.
    pub directories: Vec<PathBuf>,
    pub skipped_crates: Vec<String>,
    pub skipped_paths: Vec<PathBuf>,
    pub tuning: Option<PathBuf>,
    pub counts_allocations: bool,
    pub skips_tests: bool,
    /// Whether this is the build without probes of `--two-runs`.
    pub is_plain: bool,
}

impl Selection {
    pub fn variable_name(package: &str) -> String {
        format!("CARGO_PROFILED_PACKAGE_{}", crate_spelling(package))
    }

    pub fn inherited(package: &str) -> Option<Selection> {
        serde_json::from_str(&env::var(Selection::variable_name(package)).ok()?).ok()
    }
}

/// A package's name as a crate has it.
pub fn crate_spelling(name: &str) -> String {
    name.replace('-', "_")
}
