//! Software performance events, which give a short run the samples that the tick cannot.
//!
//! Each signals the main thread after every period of running user code, until it has run out. They are opened before
//! `main`, since a descriptor at any later time could take a number that the program counts on.

use crate::live::base::os::{self, RESERVED_SIGNAL};
use crate::live::base::{SharedArray, SharedU64};
use libc::c_int;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr;

/// The period of each, and its number of signals, in the order in which they run out. A sample costs tens of microseconds
/// in a virtual machine. The periods are unlike any that a program would choose.
const EVENTS: [(u64, u64); 2] = [(283_000, 100), (1_370_000, 200)];

/// The address of the page that keeps each alive, or 0.
static PAGES: [SharedU64; 2] = [const { SharedU64::new(0) }; _];
/// How many have run out, or were never opened.
static ENDED: SharedU64 = SharedU64::new(0);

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

/// Opens them for the calling thread, where that is allowed.
pub fn open_all() {
    let _signals = os::BlockedSignals::all();
    let pages = EVENTS.into_iter().rev().map_while(|(period_ns, signals)| open(period_ns, signals));
    ENDED.set((EVENTS.len() - PAGES.iter().rev().zip(pages).map(|(word, page)| word.set(page)).count()) as u64);
}

/// Their samples in each nanosecond.
pub fn rate() -> f64 {
    let live = EVENTS.iter().zip(&PAGES).skip(ENDED.get() as usize).filter(|(_, page)| page.get() != 0);
    live.map(|((period_ns, _), _)| 1.0 / *period_ns as f64).sum()
}

pub fn note_end_of_one() {
    ENDED.add(1);
}

pub fn close_all() {
    for page in PAGES.iter().filter_map(|page| ptr::NonNull::new(page.get() as *mut u8)) {
        // SAFETY: the page is ours, and nothing points into it.
        unsafe { os::unmap(page, os::page_bytes()) };
    }
    forget_all();
}

pub fn forget_all() {
    PAGES.set_all([0; 2]);
}

/// A mapping of the event keeps it alive, so that no descriptor stays open. Returns its address.
fn open(period_ns: u64, signals: u64) -> Option<u64> {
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
        // A seccomp filter may kill for this call, and not just refuse it.
        (libc::prctl(libc::PR_GET_SECCOMP) != libc::SECCOMP_MODE_FILTER as c_int).then_some(())?;
        let opened = libc::syscall(libc::SYS_perf_event_open, &raw const attributes, 0, -1, -1, CLOSE_ON_EXEC);
        let event = (opened >= 0).then(|| OwnedFd::from_raw_fd(opened as c_int))?;
        let (event, owner) = (event.as_raw_fd(), [F_OWNER_TID, os::thread_id()]);
        let is_set_up = libc::fcntl(event, F_SETOWN_EX, owner.as_ptr()) == 0
            && libc::fcntl(event, F_SETSIG, RESERVED_SIGNAL) == 0
            && libc::fcntl(event, libc::F_SETFL, libc::O_ASYNC) == 0
            && libc::ioctl(event, IOC_REFRESH as _, signals) == 0;
        let page = is_set_up
            .then(|| libc::mmap(ptr::null_mut(), os::page_bytes(), libc::PROT_READ, libc::MAP_SHARED, event, 0))?;
        (page != libc::MAP_FAILED).then_some(page as u64)
    }
}
