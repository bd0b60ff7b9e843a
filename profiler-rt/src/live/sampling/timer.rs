//! What interrupts a thread: two timers that run only while it does, so that neither cuts a system call short.
//!
//! A timer of CPU time is nearly free, but fires only on the scheduler's tick, some 250 times a second. A performance
//! event adds to that where the kernel lets a process watch itself. Both run out unless the handler renews them, so
//! that a program that takes the signal over gets few that are not its own.

use super::event::{self, POLL_HUP, POLL_IN};
use super::{SIGNAL, store};
use crate::live::base::os;
use crate::live::thread::Timers;
use libc::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

/// An event's sample costs a few microseconds on real hardware, and may cost a hundred in a virtual machine. Its period
/// is chosen between these to keep that to a few percent.
const SHORTEST_PERIOD_NS: u64 = 500_000;
const LONGEST_PERIOD_NS: u64 = 10_000_000;
/// The period is this many times the least delay of a signal, which is about a third of what a sample costs.
const PERIOD_IN_DELAYS: u64 = 300;
/// An event is good for one sample at first, when programs set their handlers up, and for more each time after.
const MAX_BATCH: u64 = 64;
/// A timer that is set to this fires on the next tick.
const AT_ONCE_NS: u64 = 10_000;

/// The least time that any signal has taken to arrive after its period was over.
static LEAST_DELAY_NS: AtomicU64 = AtomicU64::new(u64::MAX);

impl Timers {
    /// Starts to sample the calling thread, if that is wanted and possible.
    pub fn start(&self) {
        if super::can_sample_thread() {
            let _signals = os::BlockedSignals::all();
            self.batch.set(0);
            self.renew_event();
            self.create_timer();
        }
    }

    pub fn stop(&self) {
        if let Some(timer) = self.timer.get().checked_sub(1) {
            let _signals = os::BlockedSignals::all();
            // SAFETY: the timer is ours.
            unsafe { libc::syscall(libc::SYS_timer_delete, timer) };
            self.timer.set(0);
            self.close_event();
        }
    }

    /// A child inherits neither the timer nor the page.
    pub fn restart_in_child(&self) {
        if self.timer.get() != 0 {
            self.timer.set(0);
            self.event.set(0);
            self.start();
        }
    }

    /// If the signal is from one of the timers, going by its `si_code`, returns the CPU time that it stands for.
    pub fn tick(&self, cause: c_int, is_after_system_call: bool) -> Option<u64> {
        if self.timer.get() == 0 || ![POLL_IN, POLL_HUP, libc::SI_TIMER].contains(&cause) {
            return None;
        }
        // Both timers see all of the user code's time, so each gets a share by its rate. Only one sees the kernel's.
        let (now_ns, period_ns, has_event) = (os::monotonic_ns(), self.period_ns.get(), self.event.get() != 0);
        let timers_share = if has_event { period_ns as f64 / (period_ns + tick_ns()) as f64 } else { 1.0 };
        let ns = if cause == libc::SI_TIMER {
            let earlier_ns = self.last_cpu_ns.get();
            self.last_cpu_ns.set(os::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID));
            self.last_cpu_ns.get().saturating_sub(earlier_ns) as f64
                * if is_after_system_call { 1.0 } else { timers_share }
        } else {
            LEAST_DELAY_NS.fetch_min(now_ns.checked_sub(self.due_at_ns.get()).unwrap_or(u64::MAX), Relaxed);
            period_ns as f64 * (1.0 - timers_share)
        };
        // Whichever has fired, since its signal may have swallowed the other's.
        self.set_timer();
        if has_event && (cause == POLL_HUP || now_ns >= self.renew_at_ns.get()) {
            self.renew_event();
        }
        Some(ns as u64)
    }

    fn renew_event(&self) {
        self.close_event();
        let (is_first, now_ns) = (self.batch.get() == 0, os::monotonic_ns());
        let mean_ns =
            LEAST_DELAY_NS.load(Relaxed).saturating_mul(PERIOD_IN_DELAYS).clamp(SHORTEST_PERIOD_NS, LONGEST_PERIOD_NS);
        // Jitter keeps samples from falling in step with the program. The first comes at any point of a period, so
        // that threads shorter than one get their share.
        let random = store::scrambled(now_ns);
        let period_ns = if is_first { 1 + random % mean_ns } else { mean_ns * 9 / 10 + random % (mean_ns / 5) };
        self.period_ns.set(if is_first { mean_ns } else { period_ns });
        self.batch.set((2 * self.batch.get()).clamp(1, MAX_BATCH));
        if let Some((page, started_at_ns)) = event::open(period_ns, self.batch.get()) {
            self.event.set(page);
            self.due_at_ns.set(started_at_ns + period_ns);
            self.renew_at_ns.set(started_at_ns + self.batch.get() * period_ns);
        }
    }

    fn close_event(&self) {
        if self.event.get() != 0 {
            event::close(self.event.get());
            self.event.set(0);
        }
    }

    fn create_timer(&self) {
        let mut timer: c_int = 0;
        // SAFETY: zeroes are a valid `sigevent`, and the call writes only the id.
        let failure = unsafe {
            let mut request: libc::sigevent = mem::zeroed();
            (request.sigev_notify, request.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            request.sigev_notify_thread_id = os::thread_id();
            libc::syscall(libc::SYS_timer_create, libc::CLOCK_THREAD_CPUTIME_ID, &raw mut request, &raw mut timer)
        };
        if failure != 0 {
            return self.close_event();
        }
        self.timer.set(timer as u64 + 1);
        self.last_cpu_ns.set(os::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID));
        self.set_timer();
    }

    fn set_timer(&self) {
        // SAFETY: zeroes are a valid `itimerspec`, which the call only reads, and the timer is ours.
        unsafe {
            let mut once: libc::itimerspec = mem::zeroed();
            once.it_value.tv_nsec = AT_ONCE_NS as _;
            libc::syscall(libc::SYS_timer_settime, self.timer.get() - 1, 0, &raw const once, ptr::null_mut::<u8>());
        }
    }
}

/// The length of the scheduler's tick.
fn tick_ns() -> u64 {
    // SAFETY: zeroes are a valid `timespec`, which is all that the call writes.
    unsafe {
        let mut resolution: libc::timespec = mem::zeroed();
        libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut resolution);
        resolution.tv_nsec as u64
    }
}
