//! The dearest case for samples: all the work is at the bottom of a stack that is deeper than any walk.

use std::hint::black_box;

fn churn() {
    for round in 0..if cfg!(debug_assertions) { 400_000_000u64 } else { 8_000_000_000 } {
        black_box(round);
    }
}

fn descend(depth: u32) {
    if depth > 0 {
        descend(black_box(depth) - 1)
    } else {
        churn()
    }
    black_box(());
}

fn main() {
    std::thread::Builder::new().stack_size(64 << 20).spawn(|| descend(50_000)).unwrap().join().unwrap();
}
