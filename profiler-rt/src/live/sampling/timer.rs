//! What interrupts a thread. Both kinds of timer run only while it does, so neither cuts a system call short.
//!
//! A timer of CPU time fires only on the scheduler's tick, some 250 times a second. The kernel's performance events
//! can do better, where it lets a process watch itself. Either kind runs out unless the handler renews it, so that a
//! program that takes the signal over gets few that are not its own.

use super::SIGNAL;
use crate::live::os;
use crate::live::record::Word;
use libc::c_int;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

/// A sample costs a few microseconds on real hardware, and may cost a hundred in a virtual machine. The period is
/// chosen between these to keep that to a few percent.
const SHORTEST_PERIOD_NS: u64 = 500_000;
const LONGEST_PERIOD_NS: u64 = 2_500_000;
/// The period is this many times the delay of a signal, which is about half of what a sample costs.
const PERIOD_IN_DELAYS: u64 = 70;
/// An event is good for one sample at first, when programs set their handlers up, and for more each time after.
const MAX_BATCH: u64 = 64;

/// The least time that any signal has taken to arrive after its period was over.
static LEAST_DELAY_NS: AtomicU64 = AtomicU64::new(u64::MAX);

// From the kernel's `perf_event.h`, `fcntl.h` and `siginfo.h`.
const SOFTWARE_EVENT: u32 = 1;
const TASK_CLOCK: u64 = 1;
const DISABLED_AND_IN_USER_CODE_ONLY: u64 = 1 | 1 << 5 | 1 << 6;
const CLOSE_ON_EXEC: libc::c_ulong = 8;
const IOC_REFRESH: u32 = 0x2402;
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;
const POLL_IN: c_int = 1;
const POLL_HUP: c_int = 6;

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

/// One thread's timer. Only that thread uses it, with the signal blocked or in its handler.
#[derive(Default)]
pub struct Sampler {
    /// The address of the page that keeps the event alive, or 0.
    event: Word,
    batch: Word,
    /// What each of its samples stands for.
    period_ns: Word,
    /// When its first period is over, if the thread runs all the while.
    due_at_ns: Word,
    /// From when the event may have run out. Signals cannot be counted instead, since blocked ones merge.
    renew_at_ns: Word,
    /// The id of the timer of CPU time, plus one; or 0.
    timer: Word,
    last_cpu_ns: Word,
}

impl Sampler {
    /// Starts to sample the calling thread, if that is wanted and possible.
    pub fn start(&self) {
        if super::can_sample_thread() {
            let _signals = os::BlockedSignals::all();
            self.batch.set(0);
            self.renew();
        }
    }

    pub fn stop(&self) {
        let _signals = (self.event.get() | self.timer.get() != 0).then(os::BlockedSignals::all);
        self.close_event();
        if let Some(timer) = self.timer.get().checked_sub(1) {
            self.timer.set(0);
            // SAFETY: the timer is ours.
            unsafe { libc::syscall(libc::SYS_timer_delete, timer) };
        }
    }

    /// A child inherits neither the page nor the timer.
    pub fn restart_in_child(&self) {
        if self.event.get() | self.timer.get() != 0 {
            self.event.set(0);
            self.timer.set(0);
            self.start();
        }
    }

    /// If the signal is the timer's, going by its `si_code`, returns the CPU time that it stands for.
    pub fn tick(&self, cause: c_int) -> Option<u64> {
        match cause {
            POLL_IN | POLL_HUP if self.event.get() != 0 => {
                let (period_ns, now_ns) = (self.period_ns.get(), os::monotonic_ns());
                LEAST_DELAY_NS.fetch_min(now_ns.saturating_sub(self.due_at_ns.get()), Relaxed);
                if cause == POLL_HUP || now_ns >= self.renew_at_ns.get() {
                    self.renew();
                }
                Some(period_ns)
            }
            libc::SI_TIMER if self.timer.get() != 0 => {
                let earlier_ns = self.last_cpu_ns.get();
                self.set_timer();
                Some(self.last_cpu_ns.get().saturating_sub(earlier_ns))
            }
            _ => None,
        }
    }

    fn renew(&self) {
        self.close_event();
        let (is_first, now_ns) = (self.batch.get() == 0, os::monotonic_ns());
        let mean_ns =
            LEAST_DELAY_NS.load(Relaxed).saturating_mul(PERIOD_IN_DELAYS).clamp(SHORTEST_PERIOD_NS, LONGEST_PERIOD_NS);
        // Jitter keeps samples from falling in step with the program. The first comes at any point of a period, so
        // that threads shorter than one get their share.
        let random = super::store::scrambled(now_ns);
        let period_ns = if is_first { 1 + random % mean_ns } else { mean_ns * 9 / 10 + random % (mean_ns / 5) };
        self.period_ns.set(if is_first { mean_ns } else { period_ns });
        self.batch.set((2 * self.batch.get()).clamp(1, MAX_BATCH));
        self.renew_at_ns.set(now_ns + self.batch.get() * period_ns);
        match open_event(period_ns, self.batch.get()) {
            Some((page, started_at_ns)) => {
                self.event.set(page);
                self.due_at_ns.set(started_at_ns + period_ns);
            }
            None => self.create_timer(),
        }
    }

    fn close_event(&self) {
        if self.event.get() != 0 {
            // SAFETY: the page is ours, and nothing points into it.
            unsafe { libc::munmap(self.event.get() as *mut _, page_bytes()) };
            self.event.set(0);
        }
    }

    fn create_timer(&self) {
        let mut timer: c_int = 0;
        // SAFETY: zeroes are a valid `sigevent`, and the call writes only the id.
        let failure = unsafe {
            let mut request: libc::sigevent = mem::zeroed();
            (request.sigev_notify, request.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            request.sigev_notify_thread_id = thread_id();
            libc::syscall(libc::SYS_timer_create, libc::CLOCK_THREAD_CPUTIME_ID, &raw mut request, &raw mut timer)
        };
        if failure == 0 {
            self.timer.set(timer as u64 + 1);
            self.set_timer();
        }
    }

    fn set_timer(&self) {
        self.last_cpu_ns.set(os::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID));
        // SAFETY: zeroes are a valid `itimerspec`, which the call only reads, and the timer is ours.
        unsafe {
            let mut once: libc::itimerspec = mem::zeroed();
            once.it_value.tv_nsec = SHORTEST_PERIOD_NS as _;
            libc::syscall(libc::SYS_timer_settime, self.timer.get() - 1, 0, &raw const once, ptr::null_mut::<u8>());
        }
    }
}

fn thread_id() -> c_int {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as c_int }
}

fn page_bytes() -> usize {
    // SAFETY: the call takes a plain number.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// Has the calling thread signalled after each of `batch` periods. A mapping of the event keeps it alive, so that no
/// descriptor stays open for the program to see, close or reuse. Returns its address, and when the event started.
fn open_event(period_ns: u64, batch: u64) -> Option<(u64, u64)> {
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
        let opened = libc::syscall(libc::SYS_perf_event_open, &raw const attributes, 0, -1, -1, CLOSE_ON_EXEC);
        let event = (opened >= 0).then(|| OwnedFd::from_raw_fd(opened as c_int))?;
        let (event, owner) = (event.as_raw_fd(), [F_OWNER_TID, thread_id()]);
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
