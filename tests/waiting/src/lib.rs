//! The kernel's own account of a thread's time, for the profiler's to be held against.

use std::time::Instant;

pub struct Watch(Instant, [u128; 2]);

/// For how long this thread has run, and has been ready without a core.
fn scheduled_ns() -> [u128; 2] {
    let figures = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap();
    [0, 1].map(|field| figures.split(' ').nth(field).unwrap().parse().unwrap())
}

impl Watch {
    pub fn start() -> Watch {
        let scheduled = scheduled_ns();
        Watch(Instant::now(), scheduled)
    }

    /// Prints `name`, and the nanoseconds since the start: all, those of running, and those without a core.
    pub fn print(self, name: &str) {
        let (elapsed, [running, ready]) = (self.0.elapsed().as_nanos(), scheduled_ns());
        println!("{name} {elapsed} {} {}", running - self.1[0], ready - self.1[1]);
    }
}
