//! The calling thread's recorder, where it is always a thread-local.

use crate::live::record::Recorder;
use crate::live::thread::UNATTACHED;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicPtr};

#[cfg(not(all(windows, target_arch = "x86_64")))]
thread_local!(static RECORDER: AtomicPtr<Recorder> = const { AtomicPtr::new((&raw const UNATTACHED).cast_mut()) });

/// A thread-local by virtue of its section, as `thread_local!` allocates on windows-gnu.
#[cfg(all(windows, target_arch = "x86_64"))]
#[unsafe(link_section = ".tls$")]
static RECORDER: AtomicPtr<Recorder> = AtomicPtr::new((&raw const UNATTACHED).cast_mut());

#[cfg(not(all(windows, target_arch = "x86_64")))]
#[inline(always)]
fn slot() -> *const AtomicPtr<Recorder> {
    RECORDER.with(std::ptr::from_ref)
}

/// Where the calling thread keeps it. That lasts until the thread has ended.
#[cfg(all(windows, target_arch = "x86_64"))]
#[inline(always)]
pub fn slot() -> *const AtomicPtr<Recorder> {
    crate::__profiler_address_by_section!(RECORDER, readonly)
}

pub fn start() {}

pub fn end() {}

#[inline(always)]
pub fn prepare(_: &AtomicIsize) -> bool {
    true
}

/// # Safety
/// There is no condition here.
#[inline(always)]
pub unsafe fn at_hand(_: &AtomicIsize) -> Option<&'static Recorder> {
    Some(recorder())
}

#[inline(always)]
pub fn recorder() -> &'static Recorder {
    looked_up()
}

/// Inlined, it would keep the thread-local's address while a coroutine moves to another thread, unless assembly finds that.
#[cfg_attr(all(windows, target_arch = "x86_64"), inline(always))]
#[cfg_attr(not(all(windows, target_arch = "x86_64")), inline(never))]
extern "C" fn looked_up() -> &'static Recorder {
    // SAFETY: the slot is this thread's, and always holds a `&'static Recorder`.
    unsafe { &*(*slot()).load(Relaxed) }
}

pub fn set(recorder: &'static Recorder) {
    // SAFETY: the slot is this thread's.
    unsafe { (*slot()).store(std::ptr::from_ref(recorder).cast_mut(), Relaxed) };
}

/// What tells this thread from the others.
pub fn identity() -> usize {
    slot().addr()
}
