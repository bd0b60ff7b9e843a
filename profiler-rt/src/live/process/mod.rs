//! The life of the process: its start, what it asks of the profiler, its forks and its endings.

#[cfg(unix)]
mod checkpoints;
pub mod control;
#[cfg(unix)]
mod endings;
#[cfg(unix)]
mod forks;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod hooks;
mod interval;
pub mod lifecycle;
pub mod snapshot;
