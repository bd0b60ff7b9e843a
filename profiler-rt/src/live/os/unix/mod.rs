//! Linux and macOS.

mod dying;
mod fresh_copy;
mod process;
mod signals;
mod streams;

pub use dying::*;
pub use fresh_copy::*;
pub use process::*;
pub use signals::*;
