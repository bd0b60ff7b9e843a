//! Linux and macOS.

mod dying;
mod fresh_copy;
mod helper;
mod process;
mod signals;
mod streams;

pub use dying::*;
pub use fresh_copy::*;
pub use helper::*;
pub use process::*;
pub use signals::*;
