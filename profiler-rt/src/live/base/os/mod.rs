//! Everything that the runtime asks of the operating system.

mod sandbox;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use sandbox::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[cfg(not(any(unix, windows)))]
compile_error!("profiler-rt can only be turned on for Linux, macOS and Windows");

/// Tells one open file from another.
pub type FileId = [u64; 2];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout = 1,
    Stderr = 2,
}

/// Only Linux is asked what a thread has used.
#[cfg(not(target_os = "linux"))]
pub fn thread_usage() -> Option<[u64; 3]> {
    None
}

/// Only Linux is asked which pages take no RAM.
#[cfg(not(target_os = "linux"))]
pub fn absent_bytes(_: usize, _: usize) -> u64 {
    0
}
