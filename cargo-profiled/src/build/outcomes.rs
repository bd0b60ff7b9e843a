//! Whether each chosen crate got its probes. This outlasts a run, as cargo does not compile a crate twice.

use crate::base::digest;
use crate::workspace::Workspace;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub fn directory(workspace: &Workspace) -> PathBuf {
    workspace.own_directory().join("outcomes")
}

/// Notes why a crate has no probes, or with an empty `failure` that it has. `selection` is the variable that chose it.
pub fn note(directory: &Path, selection: &(String, String), unit: &str, failure: &str) -> io::Result<()> {
    let directory = directory.join(digest(selection));
    fs::create_dir_all(&directory)?;
    fs::write(directory.join(digest(unit)), failure)
}

/// Whether any crate got its probes, and why one did not.
pub fn read(workspace: &Workspace, selections: &[(String, String)]) -> (bool, Option<String>) {
    let entries =
        selections.iter().flat_map(|selection| fs::read_dir(directory(workspace).join(digest(selection)))).flatten();
    let all = Vec::from_iter(entries.flatten().flat_map(|entry| fs::read_to_string(entry.path())));
    (all.iter().any(String::is_empty), all.into_iter().filter(|cause| !cause.is_empty()).min())
}
