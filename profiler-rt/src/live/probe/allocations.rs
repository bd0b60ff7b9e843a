//! What `CountingAllocator` does for each allocation.

use crate::live::base::Settle;
use crate::live::record::is_enabled;
use crate::live::thread;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The allocations and bytes of threads that have no recorder.
static STRAYS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

#[inline(always)]
pub fn count_allocation(bytes: usize) {
    if is_enabled() && !thread::recorder().count_allocation(bytes as u64) {
        count_stray(bytes as u64);
    }
}

#[cold]
extern "C" fn count_stray(bytes: u64) {
    thread::COUNTS_ALLOCATIONS.store(true, Relaxed);
    // With a recorder of its own, the thread shares no cache line from now on.
    if thread::attach().is_some_and(|recorder| !recorder.count_allocation(bytes)) {
        STRAYS[0].fetch_add(1, Relaxed);
        STRAYS[1].fetch_add(bytes, Relaxed);
    }
}

pub fn stray_allocations(settle: Settle) -> [u64; 2] {
    STRAYS.each_ref().map(|total| if settle == Settle::Drain { total.swap(0, Relaxed) } else { total.load(Relaxed) })
}
