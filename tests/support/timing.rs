//! Timing whole programs, for the benchmarks.

use std::process::{Command, Stdio};
use std::time::Instant;

/// The median wall time of each command. They take turns, so that a change of the machine's speed affects them alike.
pub fn median_seconds<const N: usize>(rounds: usize, mut commands: [Command; N]) -> [f64; N] {
    let time = |command: &mut Command| {
        let start = Instant::now();
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        assert!(status.success(), "{command:?} failed");
        start.elapsed().as_secs_f64()
    };
    let all: Vec<[f64; N]> = (0..rounds).map(|_| commands.each_mut().map(time)).collect();
    std::array::from_fn(|command| {
        let mut times: Vec<f64> = all.iter().map(|round| round[command]).collect();
        times.sort_by(f64::total_cmp);
        times[rounds / 2]
    })
}

/// Whether `measured` is at most `target`, in words.
pub fn verdict(measured: f64, target: f64, unit: &str) -> String {
    format!("{target}{unit} {}", if measured <= target { "met" } else { "MISSED" })
}

/// The CPU time of the processes that `work` runs.
#[cfg(unix)]
pub fn cpu_seconds_of(work: impl FnOnce()) -> f64 {
    let so_far = || {
        // SAFETY: zeroes are a valid `rusage`, which is all that the call writes.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum::<f64>()
    };
    let before = so_far();
    work();
    so_far() - before
}
