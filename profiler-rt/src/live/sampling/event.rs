//! A software performance event, which signals its thread after each period of running user code.

use super::SIGNAL;
use crate::live::base::os;
use libc::c_int;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr;

// From the kernel's `perf_event.h`, `fcntl.h` and `siginfo.h`.
const SOFTWARE_EVENT: u32 = 1;
const TASK_CLOCK: u64 = 1;
const DISABLED_AND_IN_USER_CODE_ONLY: u64 = 1 | 1 << 5 | 1 << 6;
const CLOSE_ON_EXEC: libc::c_ulong = 8;
const IOC_REFRESH: u32 = 0x2402;
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;
pub const POLL_IN: c_int = 1;
pub const POLL_HUP: c_int = 6;

/// The first version of `perf_event_attr`.
#[repr(C)]
#[derive(Default)]
struct EventAttributes {
    kind: u32,
    size: u32,
    config: u64,
    sample_period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    unused: [u64; 2],
}

fn page_bytes() -> usize {
    // SAFETY: the call takes a plain number.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// Has the calling thread signalled after each of `batch` periods. A mapping of the event keeps it alive, so that no
/// descriptor stays open for the program to see, close or reuse. Returns its address, and when the event started.
pub fn open(period_ns: u64, batch: u64) -> Option<(u64, u64)> {
    let attributes = EventAttributes {
        kind: SOFTWARE_EVENT,
        size: size_of::<EventAttributes>() as u32,
        config: TASK_CLOCK,
        sample_period: period_ns,
        flags: DISABLED_AND_IN_USER_CODE_ONLY,
        ..EventAttributes::default()
    };
    // SAFETY: the calls only read what they are given, and the descriptor is new and ours alone. The mapping is at an
    // address of the kernel's choice.
    unsafe {
        // A seccomp filter may kill for this call, and not just refuse it. A program can install one at any time.
        (libc::prctl(libc::PR_GET_SECCOMP) != libc::SECCOMP_MODE_FILTER as c_int).then_some(())?;
        let opened = libc::syscall(libc::SYS_perf_event_open, &raw const attributes, 0, -1, -1, CLOSE_ON_EXEC);
        let event = (opened >= 0).then(|| OwnedFd::from_raw_fd(opened as c_int))?;
        let (event, owner) = (event.as_raw_fd(), [F_OWNER_TID, os::thread_id()]);
        let is_set_up = libc::fcntl(event, F_SETOWN_EX, owner.as_ptr()) == 0
            && libc::fcntl(event, F_SETSIG, SIGNAL) == 0
            && libc::fcntl(event, libc::F_SETFL, libc::O_ASYNC) == 0;
        let started_at_ns = os::monotonic_ns();
        let is_set_up = is_set_up && libc::ioctl(event, IOC_REFRESH as _, batch) == 0;
        let page = is_set_up
            .then(|| libc::mmap(ptr::null_mut(), page_bytes(), libc::PROT_READ, libc::MAP_SHARED, event, 0))?;
        (page != libc::MAP_FAILED).then_some((page as u64, started_at_ns))
    }
}

/// Ends the event that `open` returned `page` for.
pub fn close(page: u64) {
    // SAFETY: the page is ours, and nothing points into it.
    unsafe { libc::munmap(page as *mut _, page_bytes()) };
}
