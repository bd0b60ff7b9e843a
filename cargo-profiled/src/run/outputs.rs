//! The files that a run is to write, and those of earlier runs that are in their way.

use super::{Options, Show, live};
use crate::base::console::{Stderr, Stdout, say};
use crate::workspace::{EARLIER_PROFILE, Workspace};
use profiler_report::deliver::{Outputs, Request};
use profiler_report::{Profile, file, json};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The outputs, from the options or else the variables that a profiled program would heed.
pub fn request(options: &Options) -> Request {
    let path = |option: Option<&PathBuf>, name| {
        let path = option.cloned().or_else(|| variable(name))?;
        Some(path.to_str().map_or(path.clone(), |text| text.replace("%p", &std::process::id().to_string()).into()))
    };
    let patterns = |given: &[String], name| Vec::from_iter(given.iter().cloned().chain(env::var(name))).join(",");
    Request {
        table_file: path(None, "PROFILE_FILE"),
        flame_file: path(options.flame.as_ref(), "FLAME_GRAPH"),
        flame_by: options.flame_by.clone().or(env::var("FLAME_GRAPH_BY").ok()).unwrap_or_default(),
        json_file: path(options.json.as_ref(), "PROFILE_JSON"),
        trace_file: path(options.trace.as_ref(), "PROFILE_TRACE"),
        rows: env::var("PROFILE_ROWS").ok(),
        time: patterns(&options.time, "PROFILE_TIME"),
        count: patterns(&options.count, "PROFILE_COUNT"),
        all_rows: Some("cargo profiled report"),
    }
}

/// The program must know of a timeline to record it. With an interval it may have to write the files itself, until the
/// tool does at the end.
pub fn files_for_program(request: &Request, workspace: &Workspace) -> io::Result<Vec<(&'static str, PathBuf)>> {
    let mut files = vec![("PROFILE_TRACE", request.trace_file.clone())];
    if live::is_left_to_program() {
        let json_file = request.json_file.clone().or(Some(workspace.latest_profile()));
        files.extend([("PROFILE_JSON", json_file), ("FLAME_GRAPH", request.flame_file.clone())]);
    }
    // cargo runs tests in their package's directory.
    files.into_iter().filter_map(|(name, path)| Some(std::path::absolute(path?).map(|path| (name, path)))).collect()
}

/// This comes first, since the tool may be killed with the program.
pub fn set_latest_aside(workspace: &Workspace) {
    let latest = workspace.latest_profile();
    if latest.exists() {
        let _ = fs::rename(&latest, latest.with_file_name(EARLIER_PROFILE));
    }
    [latest].into_iter().chain(workspace.shared_latest_profile()).for_each(|path| remove_stale(&path));
}

/// What an earlier run has left would be taken for this one's.
pub fn remove_stale(path: &Path) {
    if path.is_file() && (path.is_symlink() || fs::remove_file(path).is_err()) {
        let _ = fs::File::create(path);
    }
}

/// Returns the files that were asked for and could not be written.
pub fn report(
    profile: Profile,
    options: &Options,
    request: &Request,
    workspace: &Workspace,
    show: Show,
) -> Vec<PathBuf> {
    let unwritten = Outputs::default().write(&profile, request, &Stdout, &Stderr);
    if options.code.alloc && !profile.has_allocations() {
        say("warning", "--alloc counted nothing; if a dependency sets the global allocator, add it with --with-crate");
    }
    let text = json::render(&profile);
    for latest in [workspace.latest_profile()].into_iter().chain(workspace.shared_latest_profile()) {
        if let Err(error) = file::replace(&latest, text.as_bytes()) {
            say("warning", &format!("cannot write {}: {error}", latest.display()));
            remove_stale(&latest);
        }
    }
    if options.open
        && let Err(error) = show(&profile.for_views(), workspace)
    {
        say("warning", &format!("{error:#}"));
    }
    unwritten
}
