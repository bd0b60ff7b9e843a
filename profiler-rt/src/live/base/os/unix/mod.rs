//! Linux and macOS.

mod dying;
mod library;
mod process;
mod signals;
mod streams;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod wrap;

pub use dying::*;
pub use library::*;
pub use process::*;
pub use signals::*;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) use wrap::{real, wrap};
