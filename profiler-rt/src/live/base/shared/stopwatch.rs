//! The time of one call path, which another thread can read while a call is under way.

use super::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Later than any time, so that a stopped watch has no call under way.
const STOPPED: u64 = u64::MAX;

pub struct Stopwatch {
    /// When the call that is under way began, or [`STOPPED`].
    pub(crate) started_at: AtomicU64,
    /// The time of the calls that have ended.
    pub(crate) total: AtomicU64,
}

impl Stopwatch {
    pub fn new() -> Self {
        Stopwatch { started_at: AtomicU64::new(STOPPED), total: AtomicU64::new(0) }
    }

    #[inline(always)]
    pub fn start(&self, now: u64) {
        self.started_at.store(now, Relaxed);
    }

    #[inline(always)]
    pub fn started_at(&self) -> u64 {
        self.started_at.load(Relaxed)
    }

    pub fn is_running(&self) -> bool {
        self.started_at() != STOPPED
    }

    /// Returns the length of the call. A clock that has jumped back adds no time.
    #[inline(always)]
    pub fn stop(&self, now: u64) -> u64 {
        let elapsed = now.saturating_sub(self.started_at.load(Relaxed));
        self.started_at.store(STOPPED, Relaxed);
        self.total.store(self.total.load(Relaxed).wrapping_add(elapsed), Release);
        elapsed
    }

    /// Makes the call that is under way seem `ticks` shorter when it ends, without changing the total.
    pub fn shorten_call(&self, ticks: i64) {
        self.started_at.store(self.started_at.load(Relaxed).wrapping_add_signed(ticks), Relaxed);
        self.total.store(self.total.load(Relaxed).wrapping_add_signed(ticks), Release);
    }

    /// All time so far. A call that is ending at this very moment may be missed until the next reading, but is never
    /// seen twice.
    pub fn ticks(&self, now: u64) -> u64 {
        let ticks = self.total.load(Acquire).wrapping_add(now.saturating_sub(self.started_at.load(Relaxed)));
        // Half of a `shorten_call` may look negative.
        ticks.cast_signed().max(0).cast_unsigned()
    }
}
