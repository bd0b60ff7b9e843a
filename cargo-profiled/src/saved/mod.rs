//! Reading profiles, and making one of all those that a run's processes left.

pub mod runs;

use crate::base::console::say;
use anyhow::{Context, Result};
use profiler_report::{Profile, json};
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The name of the latest profile, in the tool's target directory.
pub const LATEST_PROFILE: &str = "latest.json";

/// The profile that is saved at `path`, where `-` is stdin.
pub fn read(path: &Path) -> Result<Profile> {
    let parts =
        if path == Path::new("-") { json::read(io::stdin()) } else { fs::File::open(path).and_then(json::read) };
    Ok(Profile::merged(parts.with_context(|| path.display().to_string())?))
}

/// Resolves the samples of `profile`, and warns of those that cannot be.
pub fn resolve(profile: &mut Profile, copies: &[PathBuf]) {
    profile.resolve_samples(copies).inspect(|complaint| say("warning", complaint));
}

/// The sum of the profiles in `directory`, whose names start with the time at which each ended.
pub fn merged(directory: &Path) -> Result<Option<Profile>> {
    let mut parts: Vec<(u64, Profile)> = Vec::new();
    for entry in fs::read_dir(directory).into_iter().flatten() {
        let path = entry?.path();
        // Other files are drafts.
        let Some(end_ns) = path.file_name().and_then(|name| name.to_str()?.split('-').next()?.parse().ok()) else {
            continue;
        };
        match read(&path) {
            Ok(profile) => parts.push((end_ns, profile)),
            Err(error) => say("warning", &format!("the calls of one process are missing: {error:#}")),
        }
    }
    let wall_ns =
        covered_ns(parts.iter().map(|(end_ns, part)| (end_ns.saturating_sub(part.wall_ns), *end_ns)).collect());
    // The process that ran longest is most likely the one that started the others.
    parts.sort_by_key(|(_, part)| Reverse(part.wall_ns));
    Ok((!parts.is_empty()).then(|| Profile { wall_ns, ..Profile::merged(parts.into_iter().map(|(_, part)| part)) }))
}

/// For how long at least one of the `(start, end)` stretches was under way.
fn covered_ns(mut stretches: Vec<(u64, u64)>) -> u64 {
    stretches.sort_unstable();
    let add = |(sum, reached): (u64, u64), (start, end): (u64, u64)| {
        (sum + end.saturating_sub(start.max(reached)), reached.max(end))
    };
    stretches.into_iter().fold((0, 0), add).0
}

#[cfg(test)]
mod tests {
    #[test]
    fn overlapping_processes_share_the_runtime() {
        assert_eq!(super::covered_ns(vec![(50, 60), (0, 10), (2, 4), (8, 15)]), 25);
    }
}
