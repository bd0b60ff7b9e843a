//! Writing an output file so that it appears whole or not at all.

use std::path::Path;
use std::{fs, io, process};

/// Replaces the file at `path` with `bytes`.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Renaming would replace a device, a pipe or a link instead of writing to it.
    if fs::symlink_metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let draft = path.with_file_name(format!(".profiler-rt-{}.tmp", process::id()));
    fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Whether `path` is a device, a pipe or the like.
pub fn is_special(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file())
}
