//! Whether the program has sandboxed itself. It may then be killed for any system call, so the runtime makes none.

use crate::live::base::SharedU64;

/// When it did, on the monotonic clock; or 0.
pub static SANDBOXED_AT_NS: SharedU64 = SharedU64::new(0);

/// It holds for the whole process, though a filter may be for one thread.
#[inline]
pub fn is_sandboxed() -> bool {
    SANDBOXED_AT_NS.get() != 0
}

/// Runs `work`, which makes system calls, if it may.
#[inline]
pub fn unless_sandboxed<T>(work: impl FnOnce() -> T) -> Option<T> {
    (!is_sandboxed()).then(work)
}

/// Sleeps for a millisecond, if it may.
pub fn nap() {
    unless_sandboxed(|| std::thread::sleep(std::time::Duration::from_millis(1)));
}
