//! A checkout of a git revision, which leaves the user's repository alone.

use super::git::{self, Git};
use super::group::Group;
use super::surroundings::{self, Ignored};
use crate::base::digest;
use crate::workspace::Workspace;
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct Revision<'a> {
    group: &'a Group,
    commit: String,
    /// The top of the user's checkout.
    original: PathBuf,
    /// What stands for `/` around the copy.
    root: PathBuf,
    /// It keeps a second comparison out of the copy.
    _lock: File,
}

impl<'a> Revision<'a> {
    /// `name` is of the repository around `project`. With `...` after it, it stands for its merge base with `HEAD`.
    pub fn find(group: &'a Group, project: &Path, name: &str) -> Result<Revision<'a>> {
        let git = Git { group, directory: project };
        let original = git.line(&["rev-parse", "--show-toplevel"])?;
        let original =
            fs::canonicalize(original.with_context(|| format!("{} is not in a git repository", project.display()))?)?;
        let branch = name.strip_suffix("...").or(name.strip_suffix("...HEAD"));
        let named = branch.unwrap_or(name);
        let commit =
            git.line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{named}^{{commit}}")])?;
        let mut commit = commit
            .with_context(|| format!("`{named}` is no revision of this repository; a shallow clone may lack it"))?;
        if branch.is_some() {
            let base = git.line(&["merge-base", &commit, "HEAD"])?;
            commit =
                base.with_context(|| format!("`{named}` and `HEAD` have no merge base; a shallow clone may lack it"))?;
        }

        let all = dirs::cache_dir().context("there is no cache directory: set HOME")?.join("cargo-profiled/revisions");
        let home = all.join(digest(&original));
        fs::create_dir_all(&home).with_context(|| format!("cannot create {}", home.display()))?;
        fs::set_permissions(all, fs::Permissions::from_mode(0o700))?;
        let home = fs::canonicalize(home)?;
        // There cargo would find the working tree's configuration too.
        ensure!(
            !home.starts_with(&original),
            "the cache directory is inside the repository: set XDG_CACHE_HOME to another"
        );
        let lock = File::create(home.join("lock"))?;
        lock.lock()?;
        Ok(Revision { group, commit, original, root: home.join("root"), _lock: lock })
    }

    /// Brings the copy up to date. Only files that differ are written, so cargo builds no others.
    pub fn check_out(&self, workspace: &Workspace) -> Result<()> {
        surroundings::link_outside(&self.original, &self.root)?;
        let ignored = &mut Ignored::of(workspace);
        self.write_tree(&self.original, &self.commit, ignored)
            .with_context(|| format!("cannot check out {}", self.commit))
    }

    /// Also those of its submodules that the user has.
    fn write_tree(&self, repository: &Path, commit: &str, ignored: &mut Ignored) -> Result<()> {
        let copy = self.twin_of(repository);
        let [of_original, of_copy] = [repository, &copy].map(|directory| Git { group: self.group, directory });
        // This is a work tree as gitrepository-layout(5) has it, but one that `git worktree` does not list.
        let (own, common) = (copy.join(".git"), of_original.line(&["rev-parse", "--git-common-dir"])?);
        ["refs", "reftable"].into_iter().try_for_each(|name| fs::create_dir_all(own.join(name)))?;
        let common = fs::canonicalize(repository.join(common.context("git finds no repository")?))?;
        fs::write(own.join("commondir"), common.as_os_str().as_encoded_bytes())?;
        // A build script may watch it.
        if fs::read_to_string(own.join("HEAD")).ok() != Some(format!("{commit}\n")) {
            fs::write(own.join("HEAD"), format!("{commit}\n"))?;
        }
        // This stops git from looking further up, and from heeding `core.worktree`.
        let write =
            |arguments: &[&str]| git::run(of_copy.command(arguments).env("GIT_DIR", &own).env("GIT_WORK_TREE", &copy));
        write(&["update-ref", "--no-deref", "HEAD", commit])?;
        write(&["read-tree", "--reset", "-u", "--no-recurse-submodules", commit])?;

        if ignored.bring(of_original, of_copy)? {
            // As `git checkout` would, so that what the working tree's build has generated is generated anew.
            let changed =
                of_original.list(&["diff", "-z", "--name-only", "--no-renames", "--no-relative", commit, "--"])?;
            for path in changed.iter().map(|path| copy.join(path)).filter(|path| !path.is_symlink() && path.is_file()) {
                File::open(path)?.set_modified(SystemTime::now())?;
            }
        }
        for entry in of_copy.list(&["ls-tree", "-r", "-z", commit])? {
            let submodule = entry.to_str().and_then(|entry| entry.strip_prefix("160000 commit ")?.split_once('\t'));
            if let Some((commit, path)) = submodule.filter(|(_, path)| repository.join(path).join(".git").exists()) {
                self.write_tree(&repository.join(path), commit, ignored)
                    .with_context(|| format!("submodule {path}"))?;
            }
        }
        Ok(())
    }

    /// Where a canonical path is for the revision.
    pub fn twin_of(&self, path: &Path) -> PathBuf {
        if path.starts_with(&self.original) { surroundings::under(&self.root, path) } else { path.into() }
    }

    /// One of `files` that is really the working tree's, as an absolute path to it makes it.
    pub fn of_working_tree(&self, files: &[PathBuf]) -> Result<Option<PathBuf>> {
        let real = files.iter().flat_map(fs::canonicalize);
        let inside = HashSet::<PathBuf>::from_iter(real.filter(|file| file.starts_with(&self.original)));
        if inside.is_empty() {
            return Ok(None);
        }
        let tracked = self.git().list(&["ls-files", "-z", "--recurse-submodules"])?;
        Ok(tracked.into_iter().find(|file| inside.contains(&self.original.join(file))))
    }

    /// A file of the working tree that `error` names, and that the copy lacks as git neither tracks nor ignores it.
    pub fn untracked_in(&self, error: &str) -> Option<PathBuf> {
        let is_named = |file: &PathBuf| file.file_name().is_some_and(|name| error.contains(&*name.to_string_lossy()));
        self.git().list(&["ls-files", "-z", "--others", "--exclude-standard"]).ok()?.into_iter().find(is_named)
    }

    fn git(&self) -> Git<'_> {
        Git { group: self.group, directory: &self.original }
    }
}
