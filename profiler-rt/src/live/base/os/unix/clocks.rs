//! The system's clocks. All of it is safe in a signal handler and before `main`, and none allocates.

use crate::live::base::SharedU64;
use crate::live::base::os::is_sandboxed;

/// The reading of the monotonic clock from when it could last be read, or 0.
pub static STOPPED_AT_NS: SharedU64 = SharedU64::new(0);

/// One of the clocks of CPU time, or 0.
pub fn cpu_clock_ns(clock: libc::clockid_t) -> u64 {
    if is_sandboxed() { 0 } else { clock_ns(clock) }
}

#[inline(never)]
fn clock_ns(clock: libc::clockid_t) -> u64 {
    // SAFETY: zeroes are a valid `timespec`, which is all that the call writes.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(clock, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[inline(never)]
pub fn monotonic_ns() -> u64 {
    if let stopped_at_ns @ 1.. = STOPPED_AT_NS.get() {
        return stopped_at_ns;
    }
    // On macOS that steps by microseconds, which is too coarse for the first estimate of the counter's rate.
    #[cfg(not(target_vendor = "apple"))]
    return clock_ns(libc::CLOCK_MONOTONIC);
    #[cfg(target_vendor = "apple")]
    return clock_ns(libc::CLOCK_UPTIME_RAW);
}

/// The CPU time of the calling thread, or 0.
pub fn own_cpu_ns() -> u64 {
    cpu_clock_ns(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The CPU time of all this process's threads, or 0.
pub fn cpu_ns() -> u64 {
    cpu_clock_ns(libc::CLOCK_PROCESS_CPUTIME_ID)
}
