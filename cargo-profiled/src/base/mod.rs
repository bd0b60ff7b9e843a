//! The tool's streams and child processes.

pub mod child;
pub mod console;
