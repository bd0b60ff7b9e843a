//! Timing whole programs, for the benchmarks.

use std::process::{Command, Stdio};
use std::time::Instant;

/// The wall time of each command in each round. They take turns, so that a change of the machine's speed affects them
/// alike.
fn seconds<const N: usize>(rounds: usize, mut commands: [Command; N]) -> Vec<[f64; N]> {
    let time = |command: &mut Command| {
        let start = Instant::now();
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        assert!(status.success(), "{command:?} failed");
        start.elapsed().as_secs_f64()
    };
    (0..rounds).map(|_| commands.each_mut().map(time)).collect()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median wall time of each command.
pub fn median_seconds<const N: usize>(rounds: usize, commands: [Command; N]) -> [f64; N] {
    let all = seconds(rounds, commands);
    std::array::from_fn(|command| median(all.iter().map(|round| round[command])))
}

/// The median of the second command's time over the first's, for a difference that is smaller than the machine's drift.
pub fn median_ratio(rounds: usize, commands: [Command; 2]) -> f64 {
    median(seconds(rounds, commands).into_iter().map(|[first, second]| second / first))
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
