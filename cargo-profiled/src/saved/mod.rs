//! Reading profiles, and adding them up.

pub mod matching;
pub mod runs;

use crate::base::console::say;
use anyhow::{Context, Result};
use profiler_report::{Profile, json};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The profile that is saved at `path`, where `-` is stdin.
pub fn read(path: &Path) -> Result<Profile> {
    let parts =
        if path == Path::new("-") { json::read(io::stdin()) } else { fs::File::open(path).and_then(json::read) };
    Ok(Profile::merged(parts.with_context(|| path.display().to_string())?))
}

/// The same with its samples resolved, by the binaries where they ran or by their `copies`.
pub fn read_resolved(path: &Path, copies: &[PathBuf]) -> Result<Profile> {
    let mut profile = read(path)?;
    resolve(&mut profile, copies);
    Ok(profile)
}

/// Resolves the samples of `profile`, and warns of those that cannot be.
pub fn resolve(profile: &mut Profile, copies: &[PathBuf]) {
    profile.resolve_samples(copies).inspect(|complaint| say("warning", complaint));
}
