//! Learning of a thread's end on macOS, where a key's destructor would run after dyld has freed the thread-locals.

use std::ffi::c_void;
use std::sync::OnceLock;

static HOOK: OnceLock<extern "C" fn(*mut c_void)> = OnceLock::new();

/// `hook` gets the token that the thread passed to [`call_at_thread_exit`].
pub fn install_thread_exit_hook(hook: extern "C" fn(*mut c_void)) {
    HOOK.get_or_init(|| hook);
}

/// Says whether the hook will be called.
pub fn call_at_thread_exit(token: *const c_void) -> bool {
    unsafe extern "C" {
        fn _tlv_atexit(destructor: extern "C" fn(*mut c_void), argument: *const c_void);
    }
    // SAFETY: the hook does not unwind. dyld takes a new destructor even while it is running the others.
    HOOK.get().map(|&hook| unsafe { _tlv_atexit(hook, token) }).is_some()
}

/// dyld does not give it back.
pub fn thread_exit_token() -> *const c_void {
    std::ptr::null()
}

/// dyld never unloads a library that has thread-locals.
pub fn remove_thread_exit_hook() {}
