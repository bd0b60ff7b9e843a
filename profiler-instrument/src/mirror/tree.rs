//! A directory that stands for the whole file system.
//!
//! A path leads to the same place in it as outside, through `..` and links too. Only the directories on the way to a
//! crate's files are really there; the rest is links to the originals, for macros that read what lies near their caller.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

/// A macro may ask whether an entry beside its caller is a file, which a link is not. So this much is copied.
const COPIED_ENTRIES: usize = 1_000;
const COPIED_BYTES: u64 = 16 << 20;
/// Of a directory that is only on the way, such as `/tmp`, no more entries are linked.
const LINKED_ENTRIES: usize = 2_000;

pub struct Tree {
    root: PathBuf,
    /// What relative paths start from.
    current_directory: PathBuf,
    /// The directories that have been made, and those of them that hold code, by their originals' canonical paths.
    directories: BTreeSet<PathBuf>,
    with_code: BTreeSet<PathBuf>,
}

impl Tree {
    pub fn new(root: PathBuf) -> io::Result<Tree> {
        let (directories, with_code) = Default::default();
        Ok(Tree { root, current_directory: env::current_dir()?, directories, with_code })
    }

    /// `path` in the tree, spelled as it is.
    pub fn copy_of(&self, path: &Path) -> PathBuf {
        let start = if path.is_relative() { &self.current_directory } else { Path::new("") };
        let mut joined = self.root.clone();
        for component in start.components().chain(path.components()) {
            match component {
                Component::RootDir => {}
                Component::Prefix(drive) => {
                    joined.push(drive.as_os_str().to_string_lossy().replace(['\\', '?', ':'], ""))
                }
                other => joined.push(other),
            }
        }
        joined
    }

    /// Makes the directories that lead to the copy of `file`.
    pub fn make_way_to(&mut self, file: &Path, is_code: bool) -> io::Result<()> {
        let directory = self.walk(&self.current_directory.join(file).with_file_name(""))?;
        self.with_code.extend(is_code.then_some(directory));
        Ok(())
    }

    /// Makes each directory of an absolute path, and returns where it really leads.
    fn walk(&mut self, path: &Path) -> io::Result<PathBuf> {
        let mut here = PathBuf::new();
        for component in path.components() {
            match component {
                Component::ParentDir => _ = here.pop(),
                other => here.push(other),
            }
            if self.directories.contains(&here) {
                continue;
            }
            // Windows takes `..` out of a path before it follows any link.
            if cfg!(unix) && here.is_symlink() {
                let (copy, target) = (self.copy_of(&here), self.walk(&here.canonicalize()?)?);
                if !copy.is_symlink() {
                    link(self.copy_of(&target), &copy)?;
                }
                here = target;
            } else {
                fs::create_dir_all(self.copy_of(&here))?;
                self.directories.insert(here.clone());
            }
        }
        Ok(here)
    }

    /// Adds all that lies beside the files that have been written. No new file may be written after this, since it
    /// could go through a link.
    pub fn fill(&self) {
        let (mut entries_left, mut bytes_left) = (COPIED_ENTRIES, COPIED_BYTES);
        let to_copy = self.with_code.iter().map(|directory| (directory.clone(), true));
        let to_link = self.directories.difference(&self.with_code).map(|directory| (directory.clone(), false));
        let mut waiting = VecDeque::from_iter(to_copy.chain(to_link));
        while let Some((directory, holds_code)) = waiting.pop_front() {
            let entries = fs::read_dir(directory).into_iter().flatten().flatten();
            for entry in entries.take(if holds_code { usize::MAX } else { LINKED_ENTRIES }) {
                let (original, copy) = (entry.path(), self.copy_of(&entry.path()));
                if copy.symlink_metadata().is_ok() {
                    continue;
                }
                let is_copied = match entry.metadata().ok().filter(|_| holds_code && entries_left > 0) {
                    Some(file) if file.is_file() && file.len() <= bytes_left => {
                        bytes_left -= file.len();
                        copy_file(&original, &copy).is_ok()
                    }
                    Some(inner) if inner.is_dir() && !is_bulk(&original) && fs::create_dir(&copy).is_ok() => {
                        waiting.push_back((original.clone(), true));
                        true
                    }
                    _ => false,
                };
                if is_copied {
                    entries_left -= 1;
                } else {
                    // What cannot be linked to is out of a macro's reach in any case.
                    let _ = link(&original, &copy);
                }
            }
        }
    }
}

/// Whether this is a repository's history or a target directory.
fn is_bulk(directory: &Path) -> bool {
    directory.ends_with(".git") || directory.join("CACHEDIR.TAG").exists()
}

/// Not `fs::copy`, which would make the copy of a read-only file read-only.
pub fn copy_file(original: &Path, copy: &Path) -> io::Result<()> {
    io::copy(&mut fs::File::open(original)?, &mut fs::File::create(copy)?).map(drop)
}

#[cfg(unix)]
use std::os::unix::fs::symlink as link;

#[cfg(not(unix))]
fn link(_: impl AsRef<Path>, _: impl AsRef<Path>) -> io::Result<()> {
    Err(io::Error::other("links need a privilege here"))
}
