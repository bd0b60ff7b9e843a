//! Linux and macOS.

mod clocks;
mod dying;
mod environment;
mod errno;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod helper;
mod library;
mod mapping;
mod process;
mod shared_memory;
mod signal_stack;
mod signals;
mod spare_stack;
mod streams;
#[cfg_attr(target_vendor = "apple", path = "thread_exit_apple.rs")]
mod thread_exit;
mod threads;
mod usage;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod wrap;

pub use clocks::*;
pub use dying::*;
pub use environment::*;
pub use errno::*;
pub use library::*;
pub use mapping::*;
pub use process::*;
pub use shared_memory::*;
pub use signal_stack::*;
pub use signals::*;
pub use spare_stack::*;
pub use streams::file_status;
pub use thread_exit::*;
pub use threads::*;
pub use usage::*;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) use {helper::*, wrap::*};

/// Only Linux is known to fork safely in a signal handler.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub fn run_in_helper(_: &dyn Fn()) -> bool {
    false
}

pub const HAS_HELPERS: bool = cfg!(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")));
