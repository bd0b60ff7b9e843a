//! What interrupts a thread: a timer of its CPU time, which runs only while it does, and so cuts no system call short.
//!
//! That is nearly free, but fires only on the scheduler's tick, some 250 times a second. [Events](super::event) add to it
//! at the start of a run.
//!
//! The kernel adds each tick to the thread's CPU time, and to its user time too if the tick fell in user code. So the steps of
//! those two clocks tell what a signal stands for, and whether that was the kernel's.

use super::event;
use crate::live::base::cpu_clock::TICK_NS;
use crate::live::base::os::{self, RESERVED_SIGNAL};
use crate::live::thread::Timers;
use libc::c_int;
use std::mem;

/// The calling thread's ticks in user code, and all its ticks, as `posix-timers.h` numbers them.
const CLOCKS: [libc::clockid_t; 2] = [!0 << 3 | 4 | 1, !0 << 3 | 4];
/// The `si_code` of a timer's signal. Older releases of the libc crate lack this and the next.
pub const SI_TIMER: c_int = -2;
const SIGEV_THREAD_ID: c_int = 4;
/// With so short a period the timer fires on every tick.
const PERIOD_NS: u64 = 20_000;
/// A longer call of the kernel gets this many samples, each standing for more.
const MOST_SAMPLES: u64 = 256;

pub fn measure_tick() {
    // SAFETY: zeroes are a valid `timespec`, which is all that the call writes.
    TICK_NS.set(unsafe {
        let mut resolution: libc::timespec = mem::zeroed();
        libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut resolution);
        resolution.tv_nsec as u64
    });
}

/// What one signal has seen.
pub struct Weight {
    pub samples: u64,
    /// The CPU time of them all.
    pub ns: u64,
    /// `None` if the clocks do not tell.
    pub is_kernels: Option<bool>,
}

impl Timers {
    /// Starts to sample the calling thread. Unless its timer `sees_kernel`, that fires only in user code.
    pub fn start(&self, sees_kernel: bool) {
        if self.timer.get() != 0 || os::is_sandboxed() {
            return;
        }
        let (clock, mut timer): (_, c_int) = (CLOCKS[usize::from(sees_kernel)], 0);
        // SAFETY: zeroes are a valid `sigevent`, and the call writes only the id.
        let failure = unsafe {
            let mut request: libc::sigevent = mem::zeroed();
            (request.sigev_notify, request.sigev_signo) = (SIGEV_THREAD_ID, RESERVED_SIGNAL);
            request.sigev_notify_thread_id = os::thread_id();
            os::system_call(
                libc::SYS_timer_create,
                [clock as usize, (&raw const request) as usize, (&raw mut timer) as usize],
            )
        };
        if failure == 0 {
            self.has_fired.set(0);
            self.sees_kernel.set(sees_kernel.into());
            self.read_gains_ns();
            self.timer.set(timer as u64 + 1);
            self.set_running(true);
        }
    }

    /// The thread must be [held](crate::live::thread::Thread::holding), unless it is the caller.
    pub fn set_running(&self, is_running: bool) {
        let period = libc::timespec { tv_sec: 0, tv_nsec: if is_running { PERIOD_NS as _ } else { 0 } };
        let schedule = libc::itimerspec { it_interval: period, it_value: period };
        if let Some(timer) = self.timer.get().checked_sub(1) {
            // SAFETY: the timer is ours, and the call only reads the schedule.
            unsafe { os::system_call(libc::SYS_timer_settime, [timer as usize, 0, (&raw const schedule) as usize]) };
        }
    }

    /// The same holds here.
    pub fn stop(&self) {
        if let Some(timer) = self.timer.get().checked_sub(1).filter(|_| !os::is_sandboxed()) {
            // SAFETY: the timer is ours.
            unsafe { os::system_call(libc::SYS_timer_delete, [timer as usize]) };
        }
        self.timer.set(0);
    }

    /// What each of the two clocks has gained since this was last called.
    fn read_gains_ns(&self) -> [u64; 2] {
        [0, 1].map(|index| {
            let (earlier_ns, ns) = (self.seen_ns[index].get(), os::cpu_clock_ns(CLOCKS[index]));
            self.seen_ns[index].set(ns);
            ns.saturating_sub(earlier_ns)
        })
    }

    /// What a signal stands for, which is from the timer or else from an event.
    pub fn weigh(&self, is_timers: bool, has_events: bool) -> Weight {
        let (tick_ns, rate) = (TICK_NS.get().max(1), if has_events { event::rate() } else { 0.0 });
        let gains_ns = if is_timers { self.read_gains_ns() } else { [tick_ns; 2] };
        weight(gains_ns, self.sees_kernel.get() != 0, tick_ns, rate)
    }
}

/// `rate` is that of the events, in samples a nanosecond.
fn weight([user_ns, all_ns]: [u64; 2], sees_kernel: bool, tick_ns: u64, rate: f64) -> Weight {
    let ns = if sees_kernel { all_ns } else { user_ns };
    let is_kernels = (sees_kernel && (user_ns == 0 || user_ns >= all_ns)).then_some(user_ns == 0);
    // The signal for all the ticks of one long call comes as that returns.
    let samples = ((ns + tick_ns / 2) / tick_ns).clamp(u64::from(ns > 0), MOST_SAMPLES);
    // All see the time in user code, so each gets a share by its rate. Only the timer sees the kernel's.
    let share = if is_kernels == Some(true) { 1.0 } else { 1.0 / (1.0 + tick_ns as f64 * rate) };
    Weight { samples, ns: (ns as f64 * share) as u64, is_kernels }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_steps_of_the_two_clocks_tell_whose_a_tick_was() {
        let weigh = |gains_ns, sees_kernel, rate| {
            let own = super::weight(gains_ns, sees_kernel, 4_000, rate);
            (own.samples, own.ns, own.is_kernels)
        };
        assert_eq!(weigh([4_000, 4_000], true, 0.0), (1, 4_000, Some(false)));
        assert_eq!(weigh([4_000, 4_000], true, 0.001), (1, 800, Some(false)));
        assert_eq!(weigh([0, 20_000], true, 0.001), (5, 20_000, Some(true)));
        assert_eq!(weigh([1_000, 4_000], true, 0.0), (1, 4_000, None));
        assert_eq!(weigh([4_000, 20_000], false, 0.0), (1, 4_000, None));
        assert_eq!(weigh([0, 0], true, 0.0).0, 0);
    }
}
