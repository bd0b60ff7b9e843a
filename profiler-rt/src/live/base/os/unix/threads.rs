//! Starting threads, and telling them apart. None of it allocates, but for the start.

use super::process_id;
use crate::live::base::SharedU64;
use crate::live::base::os::is_sandboxed;
use std::ffi::c_void;
use std::ptr;

pub const THREAD_NAME_BYTES: usize = if cfg!(target_os = "linux") { 16 } else { 64 };

/// The C library's record of the process's first thread, if the start or a fork was on it.
pub(super) static MAIN_THREAD: SharedU64 = SharedU64::new(0);

/// The address of the C library's record of the calling thread.
#[inline]
pub fn own_record() -> u64 {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { libc::pthread_self() as usize as u64 }
}

/// An address above the calling thread's stack, and below the next: the C library keeps its record of a thread there.
/// The main thread's stack is above everything, which 0 stands for.
pub fn stack_top() -> usize {
    if is_main_thread() { 0 } else { own_record() as usize }
}

/// The calling thread's name, padded with zeroes.
pub fn thread_name() -> [u8; THREAD_NAME_BYTES] {
    let mut name = [0; THREAD_NAME_BYTES];
    if !is_sandboxed() {
        // SAFETY: the call writes within the length that it is given.
        unsafe { libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), name.len()) };
    }
    name
}

/// The kernel's id for the calling thread, or 0.
#[cfg(target_os = "linux")]
pub fn thread_id() -> libc::pid_t {
    // SAFETY: the call takes nothing and cannot fail.
    if is_sandboxed() { 0 } else { unsafe { libc::syscall(libc::SYS_gettid) as libc::pid_t } }
}

pub fn is_main_thread() -> bool {
    #[cfg(target_os = "linux")]
    return match MAIN_THREAD.get() {
        0 => thread_id() as u32 == process_id(),
        main => main == own_record(),
    };
    // SAFETY: the call takes nothing and cannot fail.
    #[cfg(not(target_os = "linux"))]
    return unsafe { libc::pthread_main_np() } == 1;
}

/// Starts a thread, and says whether it did. One of Rust's threads would take the id that the program's first is to have.
pub fn spawn_thread(run: extern "C" fn(*mut c_void) -> *mut c_void) -> bool {
    // SAFETY: zeroes are a valid `pthread_t`, which is all that the call writes, and `run` does not unwind.
    unsafe {
        let mut thread: libc::pthread_t = std::mem::zeroed();
        libc::pthread_create(&mut thread, ptr::null(), run, ptr::null_mut()) == 0 && libc::pthread_detach(thread) == 0
    }
}
