//! The tool's streams and child processes.

pub mod child;
pub mod console;
pub mod input;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::Path;
use tempfile::TempDir;

/// A temporary directory in `parent`, for this user alone.
pub fn private_directory(parent: &Path) -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("run-").tempdir_in(parent)
}

/// A short name for `value`, which is the same in every run.
pub fn digest(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(value))
}
