//! Linux and macOS.

mod dying;
mod library;
mod process;
mod signals;
mod streams;

pub use dying::*;
pub use library::*;
pub use process::*;
pub use signals::*;
