//! What `waiting` keeps for each thread.

use crate::live::base::{Chains, Counter, Ledger, SharedU64};
use crate::live::stacks::StackId;
use profiler_report::Cause;

#[derive(Default)]
pub struct Waits {
    /// How often the thread is known to have blocked.
    pub switches: SharedU64,
    /// The monotonic clock and the thread's CPU time, when that was last read.
    pub cpu_seen: [SharedU64; 2],
    /// Its last wait: what it was, on which key, and its start and end.
    pub last: [SharedU64; 4],
    /// When it woke another thread, if it has since its last wait for a futex; or 0.
    pub woke_at: SharedU64,
    /// The index of the last interval that it has kept.
    pub last_interval: SharedU64,
    pub sums: Chains<Place, Sum>,
    pub lives: Lives,
}

/// Each list is elapsed, running and perhaps ready time, in nanoseconds.
#[derive(Default)]
pub struct Lives {
    /// The kernel's id for the thread that has the record, or 0.
    pub system_id: SharedU64,
    /// The sums over all that have had it, as last read.
    pub totals: [SharedU64; 2],
    /// What turns that thread's clocks into those.
    pub offsets: [SharedU64; 2],
    /// The least time for which they have been ready.
    pub ready_ns: SharedU64,
    /// The last readings of what that is worked out from.
    pub off_core_ns: SharedU64,
    pub switches: SharedU64,
    /// 1 while the kernel's own figure for it covers nothing that is left out, or 0; and what turns that into a sum.
    pub is_whole: SharedU64,
    pub ready_offset: SharedU64,
    pub ledgers: [Ledger; 3],
}

/// What tells one kind of wait from another.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    /// The index of the innermost timed frame.
    pub node: u32,
    pub stack: StackId,
    pub cause: Cause,
    /// The address of the lock, if it is a static.
    pub lock: StackId,
    pub holder: StackId,
    /// Where that was blocked itself.
    pub holders_wait: Option<(StackId, Cause)>,
}

/// All the waits in one place.
#[derive(Default)]
pub struct Sum {
    pub count: Counter,
    pub ticks: Counter,
    /// The part of those that is known to have come after the thread was due to run again.
    pub late_ticks: Counter,
}
