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
