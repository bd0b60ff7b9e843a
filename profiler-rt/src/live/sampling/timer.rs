//! What interrupts a thread: two timers that run only while it does, so that neither cuts a system call short.
//!
//! A timer of CPU time is nearly free, but fires only on the scheduler's tick, some 250 times a second. A performance
//! event adds to that where the kernel lets a process watch itself. Both run out unless the handler renews them, so
//! that a program that takes the signal over gets few that are not its own.

use super::event::{self, POLL_HUP, POLL_IN};
use super::period::period_after;
use super::{SIGNAL, kernel, store};
use crate::live::base::os;
use crate::live::thread::Timers;
use libc::c_int;
use std::{mem, ptr};

/// The calling thread's time in user code alone, as `posix-timers.h` numbers it.
const USER_TIME_CLOCK: libc::clockid_t = !0 << 3 | 4 | 1;
/// An event is good for one sample at first, when programs set their handlers up, and for more each time after.
const MAX_BATCH: u64 = 64;
/// The `si_code` of a timer's signal, which older releases of the libc crate lack.
const SI_TIMER: c_int = -2;
/// A timer that is set to this fires on the next tick.
const AT_ONCE_NS: u64 = 10_000;

impl Timers {
    /// Starts to sample the calling thread, if that is wanted and possible.
    pub fn start(&self) {
        if super::can_sample_thread() {
            let _signals = os::BlockedSignals::all();
            self.batch.set(0);
            self.last_cpu_ns.set(0);
            // Other threads get theirs at their first tick, which keeps them cheap to start.
            if os::is_main_thread() {
                self.renew_event();
            }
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
        if self.timer.get() == 0 || ![POLL_IN, POLL_HUP, SI_TIMER].contains(&cause) {
            return None;
        }
        // Both timers see all of the user code's time, so each gets a share by its rate. Only one sees the kernel's.
        let (now_ns, period_ns, has_event) = (os::monotonic_ns(), self.period_ns.get(), self.event.get() != 0);
        let timers_share = if has_event { period_ns as f64 / (period_ns + tick_ns()) as f64 } else { 1.0 };
        let ns = if cause == SI_TIMER {
            let earlier_ns = self.last_cpu_ns.get();
            self.last_cpu_ns.set(os::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID));
            // A thread's first tick stands for a whole one, so that threads shorter than that get their share.
            let since_ns = if earlier_ns == 0 { tick_ns() } else { self.last_cpu_ns.get().saturating_sub(earlier_ns) };
            match kernel::can_be_sampled() {
                true if is_after_system_call => since_ns as f64,
                true => since_ns as f64 * timers_share,
                false => tick_ns() as f64 * timers_share,
            }
        } else {
            period_ns as f64 * (1.0 - timers_share)
        };
        // Whichever has fired, since its signal may have swallowed the other's.
        self.set_timer();
        if self.batch.get() == 0 || has_event && (cause == POLL_HUP || now_ns >= self.renew_at_ns.get()) {
            self.renew_event();
        }
        Some(ns as u64)
    }

    fn renew_event(&self) {
        self.close_event();
        let (is_first, now_ns) = (self.batch.get() == 0, os::monotonic_ns());
        let mean_ns = period_after(store::taken());
        // Jitter keeps samples from falling in step with the program. The first comes at any point of a period, so
        // that threads shorter than one get their share.
        let random = store::scrambled(now_ns);
        let period_ns = if is_first { 1 + random % mean_ns } else { mean_ns * 9 / 10 + random % (mean_ns / 5) };
        self.period_ns.set(if is_first { mean_ns } else { period_ns });
        self.batch.set((2 * self.batch.get()).clamp(1, MAX_BATCH));
        if let Some((page, started_at_ns)) = event::open(period_ns, self.batch.get()) {
            self.event.set(page);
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
        let clock = if kernel::can_be_sampled() { libc::CLOCK_THREAD_CPUTIME_ID } else { USER_TIME_CLOCK };
        // SAFETY: zeroes are a valid `sigevent`, and the call writes only the id.
        let failure = unsafe {
            let mut request: libc::sigevent = mem::zeroed();
            (request.sigev_notify, request.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            request.sigev_notify_thread_id = os::thread_id();
            libc::syscall(libc::SYS_timer_create, clock, &raw mut request, &raw mut timer)
        };
        if failure != 0 {
            return self.close_event();
        }
        self.timer.set(timer as u64 + 1);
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
