//! A thread of the profiler's own.

use std::ffi::c_void;
use std::{mem, ptr};

/// Says whether it was started. One of Rust's threads would take the id that the program's first is to have.
pub fn spawn_thread(run: extern "C" fn(*mut c_void) -> *mut c_void) -> bool {
    // SAFETY: zeroes are a valid `pthread_t`, which is all that the call writes, and `run` does not unwind.
    unsafe {
        let mut thread: libc::pthread_t = mem::zeroed();
        libc::pthread_create(&mut thread, ptr::null(), run, ptr::null_mut()) == 0 && libc::pthread_detach(thread) == 0
    }
}

/// If this code is in a library, keeps it loaded under the thread that runs it.
pub fn never_unload() {
    // SAFETY: zeroes are a valid `Dl_info`, and its name is a C string if the call succeeds. Nothing new is loaded.
    #[cfg(not(target_feature = "crt-static"))]
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        if libc::dladdr(never_unload as *const c_void, &mut info) != 0
            && libc::dlopen(info.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE).is_null()
        {
            // It is the executable. The program must not find this error.
            libc::dlerror();
        }
    }
}
