//! Learning of a thread's end, while its thread-locals are still there.
//!
//! Nothing here allocates while the key is among glibc's first 32. An executable's is, as it is taken before `main`.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

/// The key whose destructor tells us of a thread's end, plus one; or 0.
static THREAD_KEY: AtomicUsize = AtomicUsize::new(0);

/// `hook` gets the token that the thread passed to [`call_at_thread_exit`].
pub fn install_thread_exit_hook(hook: extern "C" fn(*mut c_void)) {
    let mut key = 0;
    // SAFETY: the hook does not unwind, and the key is deleted before this code is unloaded.
    if unsafe { libc::pthread_key_create(&mut key, Some(hook)) } == 0 {
        THREAD_KEY.store(key as usize + 1, SeqCst);
    }
}

/// Says whether the hook will be called.
pub fn call_at_thread_exit(token: *const c_void) -> bool {
    // SAFETY: the key is ours, and the call only stores the token.
    let store = |key: usize| unsafe { libc::pthread_setspecific(key as libc::pthread_key_t, token) } == 0;
    THREAD_KEY.load(SeqCst).checked_sub(1).is_some_and(store)
}

/// What the calling thread passed to [`call_at_thread_exit`], or null.
pub fn thread_exit_token() -> *const c_void {
    // SAFETY: the key is ours, and the call only reads the token.
    let read = |key: usize| unsafe { libc::pthread_getspecific(key as libc::pthread_key_t) }.cast_const();
    THREAD_KEY.load(SeqCst).checked_sub(1).map_or(ptr::null(), read)
}

pub fn remove_thread_exit_hook() {
    if let Some(key) = THREAD_KEY.swap(0, SeqCst).checked_sub(1) {
        // SAFETY: the key is ours, and the swap lets it be deleted only once.
        unsafe { libc::pthread_key_delete(key as libc::pthread_key_t) };
    }
}
