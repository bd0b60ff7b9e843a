//! The list of what rustc has read, by which cargo knows when to build a crate again.

use super::command::Rustc;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

impl Rustc {
    /// The file in which rustc lists what it read, if it is asked to.
    pub(super) fn dependency_file(&self) -> Option<PathBuf> {
        let request = self.emitted().find_map(|kind| kind.strip_prefix("dep-info"))?;
        Some(request.strip_prefix('=').map_or_else(|| self.output_stem().with_extension("d"), PathBuf::from))
    }

    /// After the call, has cargo build the crate again whenever one of these variables changes.
    pub fn watch_variables(&self, names: &[&str]) -> io::Result<()> {
        let Some(path) = self.dependency_file().filter(|path| path.exists()) else { return Ok(()) };
        let mut listing = fs::read_to_string(&path)?;
        for name in names {
            let value = env::var(name)
                .map(|value| format!("={}", value.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r")));
            listing += &format!("# env-dep:{name}{}\n", value.unwrap_or_default());
        }
        fs::write(path, listing)
    }

    /// After the call, has cargo build the crate again whenever this file changes.
    pub fn watch_file(&self, file: &Path) -> io::Result<()> {
        let Some(path) = self.dependency_file().filter(|path| path.exists()) else { return Ok(()) };
        let addition = format!(" {}\n", file.to_string_lossy().replace(' ', "\\ "));
        fs::write(&path, fs::read_to_string(&path)?.replacen('\n', &addition, 1))
    }
}

/// The files in rustc's list of what it read.
pub fn listed(listing: &str) -> BTreeSet<PathBuf> {
    let paths = listing.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_suffix(':'));
    paths.map(|path| PathBuf::from(path.replace("\\ ", " "))).collect()
}
