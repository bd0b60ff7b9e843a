//! The calling thread's recorder, for macOS. dyld allocates a thread's thread-locals on their first use, which a probe
//! in a signal handler or an allocator must not cause. A key's value is in the thread's own record.

use super::{Recorder, UNATTACHED};
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// The key plus one, or 0.
static KEY: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
fn key() -> Option<libc::pthread_key_t> {
    KEY.load(Acquire).checked_sub(1).map(|key| key as libc::pthread_key_t)
}

#[inline(always)]
pub fn recorder() -> &'static Recorder {
    // SAFETY: the key is ours, and its value is null or a `&'static Recorder`.
    key().and_then(|key| unsafe { libc::pthread_getspecific(key).cast::<Recorder>().as_ref() }).unwrap_or(&UNATTACHED)
}

pub fn set_recorder(recorder: &'static Recorder) {
    store(if ptr::eq(recorder, &UNATTACHED) { ptr::null_mut() } else { ptr::from_ref(recorder).cast_mut().cast() });
}

/// This is also the key's destructor, so that the value lasts while the thread's other destructors run.
extern "C" fn store(value: *mut c_void) {
    // SAFETY: the calls write only the new key, and a key is deleted only if nobody has seen it.
    unsafe {
        let mut new = 0;
        if key().is_none()
            && libc::pthread_key_create(&mut new, Some(store)) == 0
            && KEY.compare_exchange(0, new as usize + 1, AcqRel, Acquire).is_err()
        {
            libc::pthread_key_delete(new);
        }
        key().map(|key| libc::pthread_setspecific(key, value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::thread::MUTED;
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Relaxed;

    #[test]
    fn a_thread_has_its_own_until_the_last_destructor() {
        static WAS_KEPT: AtomicBool = AtomicBool::new(false);
        extern "C" fn later_destructor(_: *mut c_void) {
            WAS_KEPT.store(ptr::eq(recorder(), &MUTED), Relaxed);
        }
        let work = || {
            set_recorder(&MUTED);
            let mut later = 0;
            // SAFETY: the calls write only the key, and the destructor ignores its value.
            unsafe {
                libc::pthread_key_create(&mut later, Some(later_destructor));
                libc::pthread_setspecific(later, ptr::dangling());
            }
        };
        std::thread::spawn(work).join().unwrap();
        assert!(WAS_KEPT.load(Relaxed) && ptr::eq(recorder(), &UNATTACHED));
    }
}
