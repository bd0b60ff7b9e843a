//! Windows.

mod dying;
mod image;
mod process;
mod streams;
mod threads;

pub use dying::*;
pub use image::*;
pub use process::*;
pub use threads::*;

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
