//! Running both executables of a pair from the same pages of memory, and each pair from others.
//!
//! Two copies of one file can differ in speed by 7% for as long as they are cached, by where in memory their code lies.
//! No number of runs of two fixed files takes that out.

use anyhow::{Context, Result};
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// The system would hand the pages of an earlier file out again, so these many are kept, in so many bytes.
const MOST_FILES: usize = 64;
const MOST_BYTES: u64 = 256_000_000;

pub struct Pages {
    /// The file of the present pair, between its runs.
    shared: PathBuf,
    /// Where an executable is while that stands in for it.
    aside: PathBuf,
    earlier: VecDeque<(File, u64)>,
}

impl Pages {
    /// `directory` must be on the executables' file system.
    pub fn new(directory: &Path) -> Pages {
        Pages { shared: directory.join("shared"), aside: directory.join("aside"), earlier: VecDeque::new() }
    }

    /// Has the next runs use other pages.
    pub fn renew(&mut self) -> io::Result<()> {
        let Ok(file) = File::open(&self.shared) else { return Ok(()) };
        let size = file.metadata()?.len();
        self.earlier.push_back((file, size));
        while self.earlier.len() > MOST_FILES || self.earlier.iter().map(|own| own.1).sum::<u64>() > MOST_BYTES {
            self.earlier.pop_front();
        }
        fs::remove_file(&self.shared)
    }

    /// Runs `run` while `executable` is in these pages. It keeps its path, by which a program may find its files, and
    /// that never holds other code, wherever the tool is killed.
    pub fn lend<T>(&mut self, executable: &Path, run: impl FnOnce() -> Result<T>) -> Result<T> {
        // macOS checks each new executable at its first start, which would be timed.
        if !cfg!(target_os = "linux") {
            return run();
        }
        let context = || format!("cannot copy {}", executable.display());
        // A process that an earlier run has left may still be using the file.
        self.fill(executable).or_else(|_| self.renew().and_then(|()| self.fill(executable))).with_context(context)?;
        fs::rename(executable, &self.aside)
            .and_then(|()| fs::rename(&self.shared, executable))
            .with_context(context)?;
        let result = run();
        let _ = fs::rename(executable, &self.shared);
        fs::rename(&self.aside, executable).with_context(context)?;
        result
    }

    fn fill(&self, executable: &Path) -> io::Result<()> {
        let mut original = File::open(executable)?;
        let mut copy = File::options().write(true).create(true).truncate(false).open(&self.shared)?;
        copy.set_permissions(original.metadata()?.permissions())?;
        // From file to file, the kernel may share the blocks and leave the pages out.
        let size = io::copy(&mut original as &mut dyn Read, &mut copy)?;
        copy.set_len(size)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::os::unix::fs::MetadataExt;

    #[test]
    fn a_pair_shares_one_file_that_no_other_has_and_the_executables_come_back() {
        let directory = tempfile::tempdir().unwrap();
        let paths = ["the old", "new"].map(|name| directory.path().join(name));
        paths.iter().for_each(|path| fs::write(path, path.file_name().unwrap().as_encoded_bytes()).unwrap());
        let look = |path: &PathBuf| (fs::read_to_string(path).unwrap(), path.metadata().unwrap().ino());
        let (before, mut pages) = (paths.each_ref().map(look), Pages::new(directory.path()));
        let mut pair = || {
            pages.renew().unwrap();
            let [old, new] = paths.each_ref().map(|path| pages.lend(path, || Ok(look(path))).unwrap());
            assert_eq!((&*old.0, &*new.0, old.1), ("the old", "new", new.1));
            new.1
        };
        let files = std::collections::HashSet::<u64>::from_iter((0..MOST_FILES).map(|_| pair()));
        assert_eq!((files.len(), paths.each_ref().map(look)), (MOST_FILES, before));
    }
}
