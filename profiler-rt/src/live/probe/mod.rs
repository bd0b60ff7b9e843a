//! The code that runs on every call.

mod allocations;
pub mod calibrate;
mod future;
mod span;
mod tag;

#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
#[path = "inline_x86_64.rs"]
mod inline;
#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
#[path = "inline_portable.rs"]
mod inline;

pub use allocations::{count_allocation, stray_allocations};
pub use future::{Polled, ReturnType};
pub use span::{SpanFrame, named_span, pause, span};
pub use tag::{HeldTag, hold_tag};

use crate::live::base::clock;
use crate::live::record::{Entry, Node, Site};
use crate::live::thread;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Whether the clock is the counter and there is no timeline. With one test for both, a timeline costs nothing unused.
pub static EXITS_ARE_PLAIN: AtomicBool = AtomicBool::new(false);

/// Leaves a frame when dropped.
pub struct Frame(Option<&'static Node>);

/// The same, for a site that is mostly on the fast path.
pub struct AdaptiveFrame(Option<&'static Node>);

impl Frame {
    /// Enters a site that is always timed.
    #[inline(always)]
    pub fn timed(site: &'static Site) -> Frame {
        Frame(if site.is_off() { None } else { enter_timed(site) })
    }

    /// Enters a site that is timed unless it has proved short.
    #[inline(always)]
    pub fn adaptive(site: &'static Site) -> AdaptiveFrame {
        AdaptiveFrame(inline::count_or_enter(site))
    }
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
        if let Some(node) = self.0 {
            inline::exit_rarely(node);
        }
    }
}

/// Counts a call of a site that is never timed.
#[inline(always)]
pub fn count(site: &'static Site) {
    inline::count_or_enter(site);
}

// These are `extern "C"` so that callers know that they cannot unwind. A site that is always timed has copies of its
// own, without the judging.

#[inline(never)]
extern "C" fn enter_timed(site: &'static Site) -> Option<&'static Node> {
    enter(site, Entry::Call)
}

#[inline(never)]
extern "C" fn exit_timed(node: &'static Node) {
    exit(node, Entry::Call);
}

#[inline(never)]
extern "C" fn enter_adaptive(site: &'static Site) -> Option<&'static Node> {
    enter(site, Entry::AdaptiveCall)
}

#[inline(never)]
extern "C" fn exit_adaptive(node: &'static Node) {
    exit(node, Entry::AdaptiveCall);
}

#[inline(always)]
fn exit(node: &'static Node, entry: Entry) {
    if !EXITS_ARE_PLAIN.load(Relaxed) {
        return exit_unusually(node, entry);
    }
    let now = clock::counter_now();
    thread::recorder().exit(node, entry, now);
}

#[inline(never)]
extern "C" fn exit_unusually(node: &'static Node, entry: Entry) {
    let now = clock::now();
    thread::recorder().trace_and_exit(node, entry, now);
}

/// The usual case makes no call that returns here, so it saves no registers.
#[inline(always)]
fn enter(site: &'static Site, entry: Entry) -> Option<&'static Node> {
    let recorder = thread::recorder();
    if clock::uses_counter()
        && let Some(parent) = recorder.claim()
    {
        return recorder.enter(parent, site, entry, &clock::counter_now);
    }
    enter_unusually(site, entry)
}

#[cold]
#[inline(never)]
extern "C" fn enter_unusually(site: &'static Site, entry: Entry) -> Option<&'static Node> {
    let recorder = thread::attach()?;
    // A thread's first probe comes here even if the site is off, as its word was not yet negative.
    if site.is_off() {
        return None;
    }
    match recorder.claim() {
        Some(parent) => recorder.enter(parent, site, entry, &clock::now),
        None if entry == Entry::Resume => None,
        None => {
            site.count_stray();
            None
        }
    }
}
