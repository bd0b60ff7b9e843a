//! What `--tune` tells the build.

use crate::base::console::say;
use crate::saved;
use crate::workspace::Workspace;
use anyhow::{Result, bail};
use profiler_report::{Function, Profile, Verdict, file, json, pattern};
use std::fs;
use std::path::PathBuf;

/// Saves the verdicts of the latest profile without its figures, so that the file changes, and crates are rebuilt,
/// only when a verdict does.
pub fn write(workspace: &Workspace, insisted: &str) -> Result<PathBuf> {
    let latest = workspace.latest_profile();
    if !latest.exists() {
        bail!("--tune needs a profile to learn from: run once without it");
    }
    let profile = saved::read(&latest)?;
    let judged =
        profile.only_counted_for_being_short().into_iter().zip(profile.functions).map(|(is_short, function)| {
            let is_short = is_short && !pattern::split(insisted).any(|one| pattern::matches(one, &function.name));
            Function { verdict: if is_short { Verdict::Short } else { Verdict::Timed }, ..function.place() }
        });
    let mut functions: Vec<Function> = judged.collect();
    if insisted.is_empty() && functions.iter().all(|function| function.verdict != Verdict::Short) {
        say("warning", "--tune changes nothing: the latest profile has no function that was too short to time");
    }
    functions.sort_by(|left, right| {
        (&left.file, left.line, left.column, &left.name).cmp(&(&right.file, right.line, right.column, &right.name))
    });
    let (path, text) =
        (workspace.own_directory().join("tuning.json"), json::render(&Profile { functions, ..Profile::default() }));
    if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
        file::replace(&path, text.as_bytes())?;
    }
    Ok(path)
}
