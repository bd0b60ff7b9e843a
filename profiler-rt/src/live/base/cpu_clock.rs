//! A thread's CPU clock, read in a way that does not hide the thread from samples.
//!
//! A reading has the scheduler notice that the thread's turn is over. On a busy machine, a thread that reads often thus loses its
//! core just before each tick. So the clock is read only once after each switch, and then followed by the time that passes while
//! the kernel's counts show that the thread has kept its core.

use super::{SharedArray, SharedU64};

/// The length of the scheduler's tick, once sampling has started.
pub static TICK_NS: SharedU64 = SharedU64::new(0);

/// All zeroes is one that has never been read.
#[derive(Default)]
pub struct CpuClock {
    /// At the last reading: the CPU time, the monotonic clock, and the number of switches plus one.
    read: [SharedU64; 3],
    latest_ns: SharedU64,
}

impl CpuClock {
    /// For a thread that takes it over.
    pub fn reset(&self) {
        self.read.set_all([0; 3]);
        self.latest_ns.set(0);
    }

    /// The calling thread's CPU time.
    #[cfg(target_os = "linux")]
    pub fn now(&self) -> u64 {
        use super::os;
        let read = || [os::own_cpu_ns(), os::monotonic_ns()];
        let (now_ns, [counted_ns, sleeps, preemptions]) = (os::monotonic_ns(), os::thread_usage().unwrap_or_default());
        self.at(now_ns, (counted_ns, sleeps + preemptions), TICK_NS.get(), read)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn now(&self) -> u64 {
        0
    }

    /// `counted_ns` is the CPU time as of the last tick or switch. It falls further behind if a hypervisor takes the core.
    fn at(
        &self,
        now_ns: u64,
        (counted_ns, switches): (u64, u64),
        tick_ns: u64,
        read: impl FnOnce() -> [u64; 2],
    ) -> u64 {
        let [read_ns, read_at_ns, known_switches] = self.read.get_all();
        let mut ns = read_ns + now_ns.saturating_sub(read_at_ns);
        if switches + 1 != known_switches || ns > counted_ns + tick_ns {
            let [read_ns, read_at_ns] = read();
            self.read.set_all([read_ns, read_at_ns, switches + 1]);
            ns = read_ns;
        }
        self.latest_ns.set(self.latest_ns.get().max(ns));
        self.latest_ns.get()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_is_read_after_a_switch_and_after_time_that_the_kernel_did_not_count() {
        let clock = super::CpuClock::default();
        let at = |now_ns, usage, true_ns: Option<u64>| clock.at(now_ns, usage, 40, || [true_ns.unwrap(), now_ns]);
        assert_eq!([at(1_000, (0, 0), Some(5)), at(1_030, (0, 0), None), at(1_060, (45, 0), None)], [5, 35, 65]);
        assert_eq!(
            [at(2_000, (70, 1), Some(72)), at(2_010, (70, 1), None), at(2_500, (80, 1), Some(90))],
            [72, 82, 90]
        );
    }
}
