//! What exports find hard: direct and mutual recursion, threads, counted functions, allocations and awkward names.

use profiler_rt::{CountingAllocator, profiled, span};
use std::alloc::System;
use std::hint::black_box;

#[global_allocator]
static ALLOCATOR: CountingAllocator<System> = CountingAllocator::new(System);

const NAMES: [&str; 9] = [
    "phase 2",
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    "bell\x07\x1b[2J\nline",
    "(2)::f",
    "# 1",
    "a,\"b\"|`c`",
    "größe",
    "x_[k]",
];

fn spin(rounds: u64) {
    black_box((0..rounds * 20_000).map(black_box).sum::<u64>());
}

trait T {
    fn f(&self);
}

#[profiled]
impl T for [u8; 4] {
    fn f(&self) {
        black_box(self.to_vec());
        spin(40);
    }
}

#[profiled]
fn fib(n: u64) -> u64 {
    spin(1);
    if n < 2 { n } else { fib(n - 1) + fib(n - 2) }
}

#[profiled]
fn even(n: u64) -> bool {
    spin(5);
    n == 0 || odd(n - 1)
}

#[profiled]
fn odd(n: u64) -> bool {
    [1; 4].f();
    n != 0 && even(n - 1)
}

#[profiled(count)]
fn counted() {}

#[profiled]
fn in_parallel() {
    let work = || {
        fib(10);
        odd(3);
    };
    black_box(|| spin(9))();
    for thread in [std::thread::spawn(work), std::thread::spawn(work)] {
        thread.join().unwrap();
    }
}

#[profiled]
fn main() {
    fib(12);
    even(7);
    for (name, rounds) in NAMES.into_iter().zip(3..) {
        span!(name = name, spin(10 * rounds));
        counted();
    }
    in_parallel();
}
