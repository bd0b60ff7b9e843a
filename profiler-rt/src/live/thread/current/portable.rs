//! The calling thread's recorder, where there is no assembly for it.

use crate::live::record::Recorder;
use crate::live::thread::UNATTACHED;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicPtr};

thread_local!(static RECORDER: AtomicPtr<Recorder> = const { AtomicPtr::new((&raw const UNATTACHED).cast_mut()) });

pub fn start() {}

#[cfg(unix)]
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

/// Inlined, it would keep the thread-local's address while a coroutine moves to another thread.
#[inline(never)]
extern "C" fn looked_up() -> &'static Recorder {
    // SAFETY: it always holds a `&'static Recorder`.
    unsafe { &*RECORDER.with(|slot| slot.load(Relaxed)) }
}

pub fn set(recorder: &'static Recorder) {
    RECORDER.with(|slot| slot.store(std::ptr::from_ref(recorder).cast_mut(), Relaxed));
}

/// What tells this thread from the others.
pub fn identity() -> usize {
    RECORDER.with(|slot| std::ptr::from_ref(slot).addr())
}
