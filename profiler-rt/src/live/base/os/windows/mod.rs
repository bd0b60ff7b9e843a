//! Windows.

mod dying;
mod environment;
mod image;
mod mapping;
mod streams;
mod threads;
mod usage;

pub use dying::*;
pub use environment::*;
pub use image::*;
pub use mapping::*;
pub use std::process::id as process_id;
pub use threads::*;
pub use usage::*;

/// No signal interrupts a thread here.
pub struct BlockedSignals;

impl BlockedSignals {
    pub fn all() -> Self {
        BlockedSignals
    }

    pub fn all_but_requests_to_stop() -> Self {
        BlockedSignals
    }
}

/// Nor does a failed write raise one.
pub struct IgnoredWriteSignals;

impl IgnoredWriteSignals {
    pub fn new() -> Self {
        IgnoredWriteSignals
    }
}
