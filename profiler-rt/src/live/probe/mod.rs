//! The code that runs on every call.

mod arguments;
mod awaits;
pub mod calibrate;
mod counter;
mod future;
#[cfg(target_arch = "x86_64")]
mod gate;
mod return_type;
mod span;
mod tag;

pub use arguments::{Arguments, PolledWith};
pub use awaits::{Awaited, mark as mark_await};
pub use counter::{CountAtExit, count};
pub use future::Polled;
#[cfg(target_arch = "x86_64")]
pub use gate::gated;
pub use return_type::ReturnType;
pub use span::{SpanFrame, named_span, pause, span};
pub use tag::{HeldTag, hold_tag};

use crate::live::base::clock;
use crate::live::record::{Entry, Node, Recorder, Site};
use crate::live::thread;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;

/// Leaves a frame when dropped.
pub struct Frame<const IS_ADAPTIVE: bool>(Option<&'static Node>);

/// Enters a site that is always timed.
#[inline(always)]
pub fn timed(site: &'static Site) -> Frame<false> {
    Frame(if site.is_off() { None } else { enter_timed(site, stack_pointer()) })
}

/// Counts a call of a site that may be demoted, and enters it unless it is.
#[inline(always)]
pub fn adaptive(site: &'static Site) -> Frame<true> {
    Frame(if is_counted(site) { None } else { enter_uncounted(site, stack_pointer()) })
}

/// Only the probe, as a counter would take more than one instruction here, and could lose a signal handler's calls.
///
/// # Safety
/// There is no condition on this processor.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub unsafe fn gated(site: &'static Site, _: *const std::sync::atomic::AtomicU64) -> Frame<true> {
    adaptive(site)
}

/// Counts a call of a site that is never timed.
#[inline(always)]
pub fn counted(site: &'static Site) {
    if !is_counted(site) {
        count_slowly(site);
    }
}

/// Counts a call by the quickest way, and says whether that was all that it needs.
#[inline(always)]
fn is_counted(site: &Site) -> bool {
    // SAFETY: only `prepare` writes the distance.
    unsafe { thread::current::at_hand(&site.state.distance) }.is_some_and(|recorder| recorder.count(site))
}

/// The thread's recorder, unless it was not at hand, and has now counted the call as [`is_counted`] would have.
#[inline(always)]
fn recorder_unless_counted(site: &Site) -> Option<&'static Recorder> {
    Some(thread::recorder()).filter(|recorder| thread::current::prepare(&site.state.distance) || !recorder.count(site))
}

impl<const IS_ADAPTIVE: bool> Drop for Frame<IS_ADAPTIVE> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(node) = self.0 {
            if IS_ADAPTIVE { exit_adaptive(node) } else { exit_timed(node) }
        }
    }
}

impl<const IS_ADAPTIVE: bool> Frame<IS_ADAPTIVE> {
    /// Runs `body` in this frame, so that nothing follows it unless the call is timed. Its tail calls then stay tail
    /// calls. Few calls are both timed and nested, as direct recursion opens no frame and depth has a limit.
    #[inline(always)]
    pub fn around<R>(self, body: impl FnOnce() -> R) -> R {
        if self.0.is_some() {
            let _frame = self;
            // Or the optimiser would join the two branches again.
            std::hint::black_box(());
            body()
        } else {
            std::mem::forget(self);
            body()
        }
    }

    /// For a function that cannot unwind. With a guard to drop, it would abort when its thread is cancelled.
    #[inline(always)]
    pub fn unguarded(self) -> Unguarded<IS_ADAPTIVE> {
        Unguarded(ManuallyDrop::new(self).0)
    }
}

/// A frame that unwinding does not close.
pub struct Unguarded<const IS_ADAPTIVE: bool>(Option<&'static Node>);

impl<const IS_ADAPTIVE: bool> Unguarded<IS_ADAPTIVE> {
    /// As [`Frame::around`]. Nothing here may need dropping across a call, or rustc would inline the abort after all.
    #[inline(always)]
    pub fn around<R>(self, body: impl FnOnce() -> R) -> R {
        let body = ManuallyDrop::new(body);
        let Some(node) = self.0 else { return ManuallyDrop::into_inner(body)() };
        let result = ManuallyDrop::new(ManuallyDrop::into_inner(body)());
        if IS_ADAPTIVE {
            exit_adaptive(node)
        } else {
            exit_timed(node)
        }
        ManuallyDrop::into_inner(result)
    }
}

/// That of the function which this is inlined into, or 0 where it cannot be read.
#[inline(always)]
fn stack_pointer() -> usize {
    #[allow(unused_mut, unused_assignments, reason = "it depends on the processor")]
    let mut pointer = 0;
    // SAFETY: this only copies a register. Without `nostack`, the function's frame is complete by then.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, preserves_flags))
    };
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, preserves_flags))
    };
    pointer
}

// These are `extern "C"` so that callers know that they cannot unwind.

#[inline(never)]
extern "C" fn enter_timed(site: &'static Site, stack_pointer: usize) -> Option<&'static Node> {
    enter(thread::recorder(), site, Entry::Call, stack_pointer)
}

#[cold]
#[inline(never)]
extern "C" fn count_slowly(site: &'static Site) {
    let Some(recorder) = recorder_unless_counted(site).and_then(|_| thread::attach_named()) else { return };
    if recorder.has_interrupted_a_count() || !recorder.count_and_allow(site) {
        site.count_stray();
    }
}

#[cold]
#[inline(never)]
extern "C" fn enter_uncounted(site: &'static Site, stack_pointer: usize) -> Option<&'static Node> {
    let recorder = recorder_unless_counted(site)?;
    if site.is_off() || recorder.has_interrupted_a_count() || recorder.is_word_high(site) {
        return enter_unusually(site, Entry::AdaptiveCall, stack_pointer);
    }
    if recorder.is_in_burst() {
        return enter_in_burst(recorder, site, stack_pointer);
    }
    enter(recorder, site, Entry::AdaptiveCall, stack_pointer)
}

#[inline(never)]
extern "C" fn enter_in_burst(
    recorder: &'static Recorder,
    site: &'static Site,
    stack_pointer: usize,
) -> Option<&'static Node> {
    if recorder.continues_glimpse(site) {
        return None;
    }
    let glimpse = recorder.enter_glimpse(site, clock::now(), clock::now);
    glimpse.or_else(|| enter(recorder, site, Entry::AdaptiveCall, stack_pointer))
}

#[inline(never)]
extern "C" fn exit_timed(node: &'static Node) {
    exit(node, Entry::Call);
}

#[cold]
#[inline(never)]
extern "C" fn exit_adaptive(node: &'static Node) {
    if node.parent.is_none() {
        return exit_glimpse();
    }
    exit(node, Entry::AdaptiveCall);
}

#[inline(never)]
extern "C" fn exit_glimpse() {
    let now = clock::now();
    thread::recorder().exit_glimpse(now, clock::now);
}

#[inline(always)]
fn exit(node: &'static Node, entry: Entry) {
    let recorder = thread::recorder();
    if !recorder.exits_quickly.load(Relaxed) {
        return exit_unusually(node, entry);
    }
    recorder.exit(node, entry, clock::counter_now());
}

#[inline(never)]
extern "C" fn exit_unusually(node: &'static Node, entry: Entry) {
    let now = clock::now();
    thread::recorder().trace_and_exit(node, entry, now);
}

/// The usual case makes no call that returns here, so it saves no registers. A span's `stack_pointer` is 0.
#[inline(always)]
fn enter(
    recorder: &'static Recorder,
    site: &'static Site,
    entry: Entry,
    stack_pointer: usize,
) -> Option<&'static Node> {
    if recorder.enters_quickly.load(Relaxed)
        && let Some(parent) = recorder.claim()
    {
        return recorder.enter(parent, (site, entry), stack_pointer, &clock::counter_now);
    }
    enter_unusually(site, entry, stack_pointer)
}

#[inline(never)]
extern "C" fn enter_unusually(site: &'static Site, entry: Entry, stack_pointer: usize) -> Option<&'static Node> {
    let recorder = thread::attach_named()?;
    thread::run_deferred_job(recorder);
    let may_claim = entry != Entry::AdaptiveCall || !recorder.has_interrupted_a_count();
    let Some(parent) = may_claim.then(|| recorder.claim()).flatten() else {
        if entry != Entry::Resume {
            site.count_stray();
        }
        return None;
    };
    recorder.rewind_word(site);
    // The word that a disabled site counts in comes here too, when it has run out.
    if site.is_off() {
        recorder.release(parent);
        return None;
    }
    recorder.enter(parent, (site, entry), stack_pointer, &clock::now)
}
