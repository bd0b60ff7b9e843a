//! The calling thread's recorder on Linux.
//!
//! In an executable it is a thread-local, which assembly reads at its distance from the thread pointer. The compiler would
//! keep the address while a coroutine moves to another thread. A library keeps it under a key: the loader allocates a
//! library's thread-locals on their first use, and has too little room to give them all a fixed place.

use crate::live::base::os;
use crate::live::record::Recorder;
use crate::live::thread::UNATTACHED;
use std::arch::asm;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicPtr, AtomicUsize};

thread_local!(static RECORDER: AtomicPtr<Recorder> = const { AtomicPtr::new((&raw const UNATTACHED).cast_mut()) });

/// From the thread pointer to `RECORDER`, or 0 if that is not known to be the same for all threads.
static DISTANCE: AtomicIsize = AtomicIsize::new(0);
/// The key that stands in for `RECORDER`, plus one; or 0.
static KEY: AtomicUsize = AtomicUsize::new(0);

/// To be called once, before any thread has a recorder.
pub fn start() {
    let mut key = 0;
    if os::is_in_main_program() {
        DISTANCE.store(slot().expose_provenance().wrapping_sub(identity()).cast_signed(), Relaxed);
    // SAFETY: the call only writes the key.
    } else if unsafe { libc::pthread_key_create(&mut key, None) } == 0 {
        KEY.store(key as usize + 1, Relaxed);
    }
}

/// Gives the key back, as this code is being unloaded.
pub fn end() {
    if let Some(key) = KEY.swap(0, Relaxed).checked_sub(1) {
        // SAFETY: the key is ours, and the swap lets it be deleted only once.
        unsafe { libc::pthread_key_delete(key as libc::pthread_key_t) };
    }
}

/// Gives a site its own copy of the distance, which is one load nearer to its probe. Says whether it had that already.
#[inline(always)]
pub fn prepare(copy: &AtomicIsize) -> bool {
    let had_it = copy.load(Relaxed) != 0;
    if !had_it && DISTANCE.load(Relaxed) != 0 {
        copy.store(DISTANCE.load(Relaxed), Relaxed);
    }
    had_it
}

/// The recorder, if that takes no call.
///
/// # Safety
/// `distance` must be 0, or have been [prepared](prepare).
#[inline(always)]
pub unsafe fn at_hand(distance: &AtomicIsize) -> Option<&'static Recorder> {
    let distance = Some(distance.load(Relaxed)).filter(|&distance| distance != 0)?;
    let recorder: *const Recorder;
    // SAFETY: this reads the calling thread's `RECORDER`, which always holds a `&'static Recorder`.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, qword ptr fs:[{}]", lateout(reg) recorder, in(reg) distance, options(readonly, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {0}, tpidr_el0", "ldr {0}, [{0}, {1}]", out(reg) recorder, in(reg) distance, options(readonly, nostack, preserves_flags));
        std::hint::assert_unchecked(!recorder.is_null());
        Some(&*recorder)
    }
}

#[inline(always)]
pub fn recorder() -> &'static Recorder {
    // SAFETY: that is the distance itself.
    unsafe { at_hand(&DISTANCE) }.unwrap_or_else(|| looked_up())
}

#[cold]
#[inline(never)]
extern "C" fn looked_up() -> &'static Recorder {
    // SAFETY: the key is ours, and the slot this thread's. Each holds a `&'static Recorder`, or the key null.
    unsafe {
        let recorder = match KEY.load(Relaxed).checked_sub(1) {
            Some(key) => libc::pthread_getspecific(key as libc::pthread_key_t).cast(),
            None => (*slot()).load(Relaxed),
        };
        recorder.as_ref().unwrap_or(&UNATTACHED)
    }
}

pub fn set(recorder: &'static Recorder) {
    let recorder = ptr::from_ref(recorder);
    // SAFETY: the key is ours, and the slot this thread's.
    unsafe {
        match KEY.load(Relaxed).checked_sub(1) {
            Some(key) => _ = libc::pthread_setspecific(key as libc::pthread_key_t, recorder.cast()),
            None => (*slot()).store(recorder.cast_mut(), Relaxed),
        }
    }
}

/// By itself, or the compiler could work the address out where it is not asked for, and so allocate.
#[inline(never)]
fn slot() -> *const AtomicPtr<Recorder> {
    std::hint::black_box(RECORDER.with(ptr::from_ref))
}

/// What tells this thread from the others: its thread pointer.
pub fn identity() -> usize {
    let pointer;
    // SAFETY: this reads the register, or the first word of the thread's record, which points to itself.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, qword ptr fs:[0]", out(reg) pointer, options(readonly, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    pointer
}
