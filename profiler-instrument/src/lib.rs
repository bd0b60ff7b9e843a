//! Puts probes into Rust source, and compiles crates with them.
//!
//! This is an internal part of `profiler-rt`, with no stable interface of its own.
#![forbid(unsafe_code)]

#[cfg(feature = "engine")]
pub mod mirror;
pub mod options;
#[cfg(feature = "engine")]
pub mod sweep;
#[cfg(feature = "engine")]
pub mod wrapped;
