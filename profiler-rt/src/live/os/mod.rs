//! Everything that the runtime asks of the operating system.

#[cfg(not(unix))]
compile_error!("profiler-rt can only be turned on for Unix targets");

mod process;
mod signals;
mod streams;

pub use process::*;
pub use signals::*;
pub use streams::*;
