//! Linux and macOS.

mod dying;
mod helper;
mod process;
mod signals;
mod streams;

pub use dying::*;
pub use helper::*;
pub use process::*;
pub use signals::*;
