//! The dearest case for gauges: calls that are only just long enough for one, deep inside others.

use std::hint::black_box;
use std::time::{Duration, Instant};

fn churn(rounds: u64) {
    (0..rounds).for_each(|round| _ = black_box(round));
}

fn outer(depth: u32, rounds: u64) {
    if depth > 0 { inner(black_box(depth), rounds) } else { work(rounds) }
}

fn inner(depth: u32, rounds: u64) {
    outer(depth - 1, rounds);
    black_box(());
}

#[inline(never)]
fn work(rounds: u64) {
    churn(rounds);
}

fn main() {
    // The sum of the work does not depend on this.
    let time = |_| {
        let start = Instant::now();
        work(100_000);
        start.elapsed()
    };
    let rounds = (Duration::from_micros(110).as_nanos() * 100_000 / (0..50).map(time).min().unwrap().as_nanos()) as u64;
    (0..3_000_000_000 / rounds).for_each(|_| outer(4, rounds));
}
