//! Keeping hold of the programs that ran, which may be built again before their samples are resolved.

use profiler_report::Profile;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The files that the processes were started from, held open, with the paths that they had.
#[derive(Default)]
pub struct Executables(HashMap<[u64; 2], (PathBuf, File)>);

impl Executables {
    /// Each takes a descriptor.
    const MOST: usize = 256;

    pub fn hold(&mut self, process: u32) -> io::Result<()> {
        let link = format!("/proc/{process}/exe");
        let (path, file) = (fs::read_link(&link)?, File::open(link)?);
        if self.0.len() < Self::MOST {
            self.0.insert(identity(&file.metadata()?), (path, file));
        }
        Ok(())
    }

    /// Links in `directory` to those that `profile` has samples of, and that are no longer where they were.
    pub fn replaced(&self, profile: &Profile, directory: &Path) -> Vec<PathBuf> {
        let link = |(own, (path, file)): (&[u64; 2], &(PathBuf, File))| {
            let is_in_place = fs::metadata(path).is_ok_and(|found| identity(&found) == *own);
            let is_needed = profile.sampling.modules.iter().any(|module| Path::new(&module.path) == path);
            // Under its own name, by which one without a build id is known.
            let link = directory
                .join(file.as_raw_fd().to_string())
                .join(path.file_name().filter(|_| is_needed && !is_in_place)?);
            fs::create_dir_all(link.parent()?).ok()?;
            let _ = std::os::unix::fs::symlink(format!("/proc/self/fd/{}", file.as_raw_fd()), &link);
            Some(link)
        };
        self.0.iter().filter_map(link).collect()
    }
}

fn identity(file: &fs::Metadata) -> [u64; 2] {
    [file.dev(), file.ino()]
}
