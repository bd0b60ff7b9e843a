//! One caller makes 70 million calls of `tiny`, and another 10 million.

use std::hint::black_box;

fn tiny(n: u64) -> u64 {
    black_box(n).wrapping_mul(31)
}

fn often(rounds: u64) -> u64 {
    (0..7 * rounds).fold(0, |sum, n| sum ^ tiny(n))
}

fn seldom(rounds: u64) -> u64 {
    (0..rounds).fold(0, |sum, n| sum ^ tiny(n))
}

fn main() {
    black_box(often(black_box(10_000_000)) ^ seldom(black_box(10_000_000)));
}
