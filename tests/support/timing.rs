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
