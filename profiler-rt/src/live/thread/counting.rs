//! Keeping every thread's [`counts`] in step with the list of counters, and with the profiler's switch.

use super::{Thread, all, attach_named, counts, increment, own, owner_of};
use crate::live::base::os;
use crate::live::record::Counted;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, fence};

/// Whether the program is ending from a signal's handler.
pub static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The rare path of [`increment`](increment::increment).
#[cold]
pub extern "C" fn attach_for_counters() -> u64 {
    let Some(recorder) = attach_named() else { return 0 };
    increment::follow(recorder);
    if recorder.counter_increment.get() == 0
        && let Some(thread) = owner_of(recorder)
    {
        let _signals = os::BlockedSignals::all();
        thread.holding(|| _ = locate_counters(thread));
    }
    // With no memory for a recorder, the counters still count, and a later try finds them.
    1
}

pub(super) fn locate_counters(thread: &Thread) -> bool {
    // First, so that a site which is listed meanwhile sets it back.
    thread.recorder.counter_increment.set(1);
    fence(SeqCst);
    let has_located = thread.counts.locate(&thread.recorder.arena).is_some();
    if !has_located {
        thread.recorder.counter_increment.set(0);
    }
    has_located
}

/// Has every thread find the counter of a site, unless that has been seen to. This is for load time.
pub fn announce(counted: &'static Counted) {
    if counted.list() {
        fence(SeqCst);
        all().for_each(|thread| thread.recorder.counter_increment.set(0));
    }
}

/// Has what the counters gain from now on kept, or dropped.
pub fn switch_counters(enabled: bool) {
    counts::keep_from_now(enabled);
    all().for_each(|thread| _ = thread.try_holding(|| thread.counts.collect()));
}

/// Whether a thread may be in the middle of a loop, which can keep the calls of its counters in registers.
pub fn counters_may_lag() -> bool {
    // A count that comes on the way out of its function waits for the unwinding.
    let is_cut_short = IS_INTERRUPTED.load(Relaxed) || std::thread::panicking();
    Counted::newest().is_some() && (is_cut_short || all().any(|thread| thread.counts.may_lag()))
}

/// Runs a call in which the thread waits. The idle threads of a pool thus cast no doubt on the counters.
#[inline(always)]
pub fn parked<T>(wait: impl FnOnce() -> T) -> T {
    let thread = Counted::newest().and_then(|_| own());
    thread.inspect(|thread| thread.counts.is_parked.store(true, Release));
    let result = wait();
    thread.inspect(|thread| thread.counts.is_parked.store(false, Release));
    result
}
