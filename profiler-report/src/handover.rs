//! How a process finds the run of `cargo profiled` that it belongs to, and leaves its profile there.

use std::io::{self, Read, Write};
use std::path::Path;
use std::{fmt, fs, process};

/// The file in a run's directory that has `NAME=value` and a zero byte for each of [`VARIABLES`] that is set.
pub const SETTINGS: &str = "settings";
/// What a process takes from its run if it has lost its environment.
pub const VARIABLES: [&str; 6] =
    ["PROFILE", "PROFILE_PATHS", "PROFILE_SAMPLE", "PROFILE_TIME", "PROFILE_TRACE", crate::ONLY_SAMPLES_VARIABLE];

/// A process on Linux. It displays as the directory that it has if it is the tool. Nothing here allocates.
pub struct Process {
    /// Its id.
    pub id: u32,
    /// Its parent's, or 0.
    pub parent: u32,
    start_ticks: u64,
}

impl Process {
    /// The process with that id.
    pub fn read(id: u32) -> Option<Process> {
        let (mut path, mut status) = ([0; 32], [0; 1024]);
        write!(&mut path[..], "/proc/{id}/stat").ok()?;
        let length = fs::File::open(str::from_utf8(&path).ok()?.trim_end_matches('\0')).ok()?.read(&mut status).ok()?;
        // The name before these may hold anything.
        let mut fields = str::from_utf8(status[..length].rsplit(|&byte| byte == b')').next()?).ok()?.split(' ');
        Some(Process { id, parent: fields.nth(2)?.parse().ok()?, start_ticks: fields.nth(17)?.parse().ok()? })
    }
}

impl fmt::Display for Process {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "/tmp/cargo-profiled-{}-{}", self.id, self.start_ticks)
    }
}

/// Puts a file into `directory` at one stroke, such that any user can read it.
pub fn leave(directory: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let draft = directory.join(format!(".{}-{name}", process::id()));
    let mut file = fs::File::create_new(&draft)?;
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    file.write_all(bytes)?;
    drop(file);
    fs::rename(draft, directory.join(name))
}
