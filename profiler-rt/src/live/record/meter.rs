//! What `heap` keeps for each thread.

use crate::live::base::{Chains, Counter, SharedU64};
use crate::live::stacks::StackId;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU64};

/// Four for each power of two.
pub const SIZE_CLASSES: usize = 128;

/// All zeroes is valid.
pub struct Meter {
    /// How many more bytes the thread may take before the heap may have a new peak. It is signed.
    pub room: SharedU64,
    /// What `room` would be if the thread had nothing to add to the level of the heap.
    pub flushed_room: SharedU64,
    /// How many blocks of each size are still to go by before one is sampled.
    pub countdowns: [AtomicI32; SIZE_CLASSES],
    /// What each of those started from, and how many samples it has led to.
    pub classes: [[AtomicI32; 2]; SIZE_CLASSES],
    /// How often the gap between samples has been doubled, the samples so far, and when that was last judged.
    pub pace: [SharedU64; 3],
    pub origins: Chains<Source, Origin>,
}

/// What tells one kind of block from another.
#[derive(Clone, Copy, PartialEq)]
pub struct Source {
    /// The index of the innermost timed frame.
    pub node: u32,
    pub stack: StackId,
    pub kind: Kind,
    /// Whether each sample stands for itself alone.
    pub is_exact: bool,
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Kind {
    New,
    /// It replaces a smaller one.
    Growth,
    OfC,
}

/// The blocks from one source, as their samples have it. Any thread may free one.
#[derive(Default)]
pub struct Origin {
    pub allocations: Counter,
    pub bytes: Counter,
    pub short_lived: AtomicU64,
    pub live_bytes: AtomicI64,
    /// What `live_bytes` was at the peak with that number. It has not changed since any later peak.
    pub bytes_at_peak: AtomicI64,
    pub peak_number: AtomicU64,
    /// The time of a peak, and the bytes that were never touched in the blocks of that peak that have been freed.
    pub untouched: [AtomicU64; 2],
    /// The same bytes in those that are live, as the last dump found them.
    pub untouched_live: SharedU64,
}
