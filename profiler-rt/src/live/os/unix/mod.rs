//! Linux and macOS.

mod buffer;
mod dying;
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), path = "no_fresh_copy.rs")]
mod fresh_copy;
mod helper;
mod process;
mod signals;
mod streams;

pub use buffer::*;
pub use dying::*;
pub use fresh_copy::*;
pub use helper::*;
pub use process::*;
pub use signals::*;
