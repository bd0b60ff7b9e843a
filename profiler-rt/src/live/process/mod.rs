//! The life of the process: its start, what it asks of the profiler, its forks and its endings.

pub mod control;
#[cfg(unix)]
mod endings;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod exec;
#[cfg(unix)]
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), path = "no_fresh_copy.rs")]
mod fresh_copy;
#[cfg_attr(not(unix), path = "no_interval.rs")]
mod interval;
pub mod lifecycle;
pub mod snapshot;
