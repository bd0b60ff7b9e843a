//! The code that runs on every call.

pub mod calibrate;
mod future;
mod handover;
#[cfg(all(
    target_arch = "x86_64",
    any(windows, all(target_os = "linux", any(target_env = "gnu", target_feature = "crt-static")))
))]
pub mod keeping_all;
mod span;
mod tag;

#[cfg(all(
    target_arch = "x86_64",
    any(windows, all(target_os = "linux", any(target_env = "gnu", target_feature = "crt-static")))
))]
#[path = "inline_x86_64.rs"]
pub mod inline;
#[cfg(not(all(
    target_arch = "x86_64",
    any(windows, all(target_os = "linux", any(target_env = "gnu", target_feature = "crt-static")))
)))]
#[path = "inline_portable.rs"]
pub mod inline;

pub use future::Polled;
pub use handover::{Handover, PolledWith, ReturnType};
pub use span::{SpanFrame, named_span, pause, span};
pub use tag::{HeldTag, hold_tag};

use crate::live::base::clock;
use crate::live::record::{Entry, Node, Site};
use crate::live::thread;
use std::sync::atomic::Ordering::Relaxed;

/// Leaves a frame when dropped.
pub struct Frame(Option<&'static Node>);

/// The same, for a site that is mostly on the fast path.
pub struct AdaptiveFrame(pub inline::Token);

/// Enters a site that is always timed.
#[inline(always)]
pub fn timed(site: &'static Site) -> Frame {
    Frame(if site.is_off() { None } else { enter_timed(site, stack_pointer()) })
}

/// What the inline probe does, in Rust, and so for a site that need not be known at compile time.
#[inline(always)]
pub fn count_or_enter(site: &'static Site) -> Option<&'static Node> {
    if thread::recorder().count(site) { None } else { enter_uncounted(site, stack_pointer()) }
}

impl Drop for Frame {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(node) = self.0 {
            exit_timed(node);
        }
    }
}

impl Drop for AdaptiveFrame {
    #[inline(always)]
    fn drop(&mut self) {
        inline::exit_if_timed(self.0);
    }
}

macro_rules! around {
    ($frame:ident, $is_timed:expr) => {
        impl $frame {
            /// Runs `body` in this frame, so that nothing follows it unless the call is timed. Its tail calls then
            /// stay tail calls. Few calls are both timed and nested, as direct recursion opens no frame and depth has
            /// a limit.
            #[inline(always)]
            pub fn around<R>(self, body: impl FnOnce() -> R) -> R {
                if $is_timed(&self) {
                    let _frame = self;
                    // Or the optimiser would join the two branches again.
                    std::hint::black_box(());
                    body()
                } else {
                    std::mem::forget(self);
                    body()
                }
            }
        }
    };
}

around!(Frame, |frame: &Frame| frame.0.is_some());
around!(AdaptiveFrame, |frame: &AdaptiveFrame| frame.0.is_timed());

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
    enter(site, Entry::Call, stack_pointer)
}

#[cold]
#[inline(never)]
extern "C" fn enter_uncounted(site: &'static Site, stack_pointer: usize) -> Option<&'static Node> {
    if thread::attach()?.has_interrupted_a_count() {
        site.count_stray();
        return None;
    }
    enter_unusually(site, Entry::AdaptiveCall, stack_pointer)
}

#[inline(never)]
extern "C" fn exit_timed(node: &'static Node) {
    let recorder = thread::recorder();
    if !recorder.exits_quickly.load(Relaxed) {
        return exit_unusually(node, Entry::Call);
    }
    recorder.exit(node, Entry::Call, clock::counter_now());
}

#[inline(never)]
extern "C" fn exit_unusually(node: &'static Node, entry: Entry) {
    let now = clock::now();
    thread::recorder().trace_and_exit(node, entry, now);
}

/// The usual case makes no call that returns here, so it saves no registers. A span's `stack_pointer` is 0.
#[inline(always)]
fn enter(site: &'static Site, entry: Entry, stack_pointer: usize) -> Option<&'static Node> {
    let recorder = thread::recorder();
    if recorder.enters_quickly.load(Relaxed)
        && let Some(parent) = recorder.claim()
    {
        return recorder.enter(parent, (site, entry), stack_pointer, &clock::counter_now);
    }
    enter_unusually(site, entry, stack_pointer)
}

#[inline(never)]
extern "C" fn enter_unusually(site: &'static Site, entry: Entry, stack_pointer: usize) -> Option<&'static Node> {
    let recorder = thread::attach()?;
    thread::run_errand(recorder);
    let Some(parent) = recorder.claim() else {
        if entry != Entry::Resume {
            site.count_stray();
        }
        return None;
    };
    recorder.rewind_word(site);
    // A thread's first probe comes here even if the site is off, as its word was not yet negative.
    if site.is_off() {
        recorder.release(parent);
        return None;
    }
    recorder.enter(parent, (site, entry), stack_pointer, &clock::now)
}
