//! Keeping the profiler's own work out of the profile.

use super::{current, owner_of, recorder, set_recorder};
use crate::live::base::os;
use crate::live::record::{Counted, Recorder};
use std::ptr;

/// The recorder of a thread that is running the profiler's own code.
pub static MUTED: Recorder = Recorder::closed();

pub fn is_muted() -> bool {
    ptr::eq(recorder(), &MUTED)
}

/// Runs the profiler's own `work` with this thread's probes ignored, since it may call an instrumented allocator.
/// Signals wait meanwhile, so that their handlers' calls are not ignored too.
pub fn muted<T>(work: impl FnOnce() -> T) -> T {
    let _signals = os::BlockedSignals::all_but_requests_to_stop();
    recording_to(&MUTED, work)
}

/// Runs `work` with this thread's probes sent to `recorder`.
pub fn recording_to<T>(recorder: &'static Recorder, work: impl FnOnce() -> T) -> T {
    struct Restore(&'static Recorder);
    impl Drop for Restore {
        fn drop(&mut self) {
            switch_to(self.0);
        }
    }
    let _own = Restore(current::recorder());
    switch_to(recorder);
    work()
}

#[inline(never)]
fn switch_to(next: &'static Recorder) {
    // A counter with a gate does not ask whether its thread is muted.
    for (own, is_muted) in [(recorder(), true), (next, false)].into_iter().filter(|_| Counted::newest().is_some()) {
        owner_of(own).inspect(|thread| thread.holding(|| thread.counts.mute(is_muted)));
    }
    set_recorder(next);
}
