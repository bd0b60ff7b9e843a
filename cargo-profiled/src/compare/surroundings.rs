//! What a checkout of a revision has besides git's files: all that is outside the repository, and what git ignores in it.

use super::git::Git;
use crate::workspace::Workspace;
use anyhow::{Context, Result};
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::{DirEntry, WalkDir};

/// Ignored files are copied up to these amounts, so that the revision's build cannot write to the user's. Larger folders and
/// files are linked.
const MOST_BYTES: u64 = 256_000_000;
const MOST_FILES: usize = 10_000;

/// Where an absolute path is if `root` stands for `/`.
pub fn under(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

/// Gives each directory above the repository a twin under `root`, with links to all else that it holds. A path dependency,
/// a configuration or a toolchain file is then found as from the repository itself.
pub fn link_outside(repository: &Path, root: &Path) -> Result<()> {
    fs::create_dir_all(under(root, repository))?;
    let cargo_home = crate::workspace::cargo_home();
    for directory in repository.ancestors().skip(1) {
        for path in fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()) {
            // cargo comes across these anyway, and would take their flags twice.
            if path.ends_with(".cargo") && (root.starts_with(directory) || Some(&path) == cargo_home.as_ref()) {
                continue;
            }
            // Either fails for what is there already, or cannot be read.
            if path.ends_with("Cargo.lock") {
                let _ = fs::copy(&path, under(root, &path));
            } else {
                let _ = symlink(&path, under(root, &path));
            }
        }
    }
    Ok(())
}

/// Which ignored files to bring, and how many more may be copied.
pub struct Ignored {
    lock_file: PathBuf,
    build_directories: Vec<PathBuf>,
    bytes_left: u64,
    files_left: usize,
}

#[derive(PartialEq)]
enum Twin {
    /// With its size and time.
    Copy(u64, SystemTime),
    Symlink(PathBuf),
}

impl Twin {
    fn of(path: &Path) -> Option<Twin> {
        let own = path.symlink_metadata().ok()?;
        if own.is_file() {
            Some(Twin::Copy(own.len(), own.modified().ok()?))
        } else {
            fs::read_link(path).ok().map(Twin::Symlink)
        }
    }
}

impl Ignored {
    pub fn of(Workspace { metadata, target_directory }: &Workspace) -> Ignored {
        let plain = metadata.build_directory.iter().chain([&metadata.target_directory]).map(AsRef::as_ref);
        Ignored {
            lock_file: fs::canonicalize(&metadata.workspace_root).unwrap_or_default().join("Cargo.lock"),
            build_directories: plain.chain(target_directory.parent()).flat_map(fs::canonicalize).collect(),
            bytes_left: MOST_BYTES,
            files_left: MOST_FILES,
        }
    }

    /// Makes the untracked files of `copy` those that `original` ignores, and says whether that changed any.
    pub fn bring(&mut self, original: Git, copy: Git) -> Result<bool> {
        let status =
            ["status", "-z", "--porcelain", "--no-renames", "--ignored=matching", "-unormal", "--ignore-submodules"];
        let (status, tracked) =
            (original.list(&status)?, HashSet::<PathBuf>::from_iter(copy.list(&["ls-files", "-z"])?));
        // Without one of its own, the revision is to have the same dependencies.
        let lock_file = self.lock_file.strip_prefix(original.directory).map(Path::to_owned);
        // Each entry starts with its state, as in `!! path`.
        let ignored = status.iter().filter_map(|own| own.as_os_str().as_bytes().strip_prefix(b"!! "));
        let entries = lock_file.iter().map(AsRef::as_ref).chain(ignored.map(|path| Path::new(OsStr::from_bytes(path))));
        let mut wanted = BTreeMap::from_iter(entries.flat_map(|entry| self.twins(original.directory, entry)));
        wanted.retain(|path, _| !path.ancestors().any(|own| tracked.contains(own)));

        let mut has_changed = false;
        // git lists a repository inside another as one entry.
        let others = copy.list(&["ls-files", "-z", "--others"])?;
        for file in others.iter().flat_map(|path| walk(&copy.directory.join(path))).flatten().map(DirEntry::into_path) {
            if wanted.get(file.strip_prefix(copy.directory)?) != Twin::of(&file).as_ref() {
                has_changed |= fs::remove_file(file).is_ok();
            }
        }
        for (path, twin) in wanted {
            let [from, to] = [original, copy].map(|side| side.directory.join(&path));
            // An empty folder may be left of one that was copied.
            if to.symlink_metadata().is_err() || matches!(twin, Twin::Symlink(_)) && remove_empty(&to) {
                fs::create_dir_all(to.with_file_name(""))?;
                match twin {
                    Twin::Symlink(target) => symlink(target, &to),
                    Twin::Copy(_, time) => fs::copy(&from, &to).and_then(|_| File::open(&to)?.set_modified(time)),
                }
                .with_context(|| format!("cannot copy {}", from.display()))?;
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// What stands for an ignored file or folder.
    fn twins(&mut self, repository: &Path, entry: &Path) -> Vec<(PathBuf, Twin)> {
        let entry = entry.components().as_path();
        let is_built = |path: &Path| self.build_directories.iter().any(|own| own == path);
        let all = walk(&repository.join(entry)).into_iter();
        let all =
            all.filter_entry(|own| !(is_built(own.path()) || own.file_type().is_dir() && is_of_cargo(own.path())));
        let twin = |own: DirEntry| {
            let twin =
                Twin::of(own.path()).filter(|twin| matches!(twin, Twin::Symlink(_)) || File::open(own.path()).is_ok());
            Some((own.path().strip_prefix(repository).ok()?.to_owned(), twin?))
        };
        let twins = Vec::from_iter(all.flatten().filter_map(twin).take(self.files_left + 1));
        let bytes = twins.iter().map(|own| if let Twin::Copy(size, _) = own.1 { size } else { 0 }).sum();
        match self.bytes_left.checked_sub(bytes).zip(self.files_left.checked_sub(twins.len())) {
            Some(left) => {
                (self.bytes_left, self.files_left) = left;
                twins
            }
            None => vec![(entry.into(), Twin::Symlink(repository.join(entry)))],
        }
    }
}

fn walk(path: &Path) -> WalkDir {
    WalkDir::new(path).follow_root_links(false)
}

/// Whether a folder is the target directory of some build.
fn is_of_cargo(directory: &Path) -> bool {
    directory.join(".rustc_info.json").exists()
}

/// Removes a folder that holds only folders, and says whether it was one.
fn remove_empty(path: &Path) -> bool {
    let all = walk(path).contents_first(true).into_iter().flatten();
    all.map(|own| fs::remove_dir(own.path())).last().is_some_and(|outcome| outcome.is_ok())
}
