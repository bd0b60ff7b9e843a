//! The calling thread's `errno`, which the program must find as it left it.

#[cfg(target_os = "linux")]
use libc::__errno_location as errno_location;
#[cfg(not(target_os = "linux"))]
use libc::__error as errno_location;

#[inline]
pub fn errno() -> libc::c_int {
    // SAFETY: the C library gives each thread a valid pointer to its own.
    unsafe { *errno_location() }
}

#[inline]
pub fn set_errno(value: libc::c_int) {
    // SAFETY: as above.
    unsafe { *errno_location() = value };
}

/// Runs `work`, and leaves `errno` as it was.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let (saved, result) = (errno(), work());
    set_errno(saved);
    result
}
