//! The three lock-free protocols between a writer and a reader. Each takes its atomics from this module, so that
//! `tests/interleavings.rs` can run the same files under a model checker.

mod grants;
#[cfg(unix)]
mod slots;
mod stopwatch;

pub use grants::Grants;
#[cfg(unix)]
pub use slots::Slots;
pub use stopwatch::Stopwatch;

use std::sync::atomic::{AtomicI32, AtomicU64};
