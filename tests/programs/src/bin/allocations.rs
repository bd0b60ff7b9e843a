//! Allocates known amounts, and pauses.

use profiler_rt::{CountingAllocator, pause, profiled, snapshot};
use std::alloc::System;
use std::hint::black_box;

#[global_allocator]
static ALLOCATOR: CountingAllocator<System> = CountingAllocator::new(System);

#[profiled]
fn inner() {
    black_box(vec![0u8; 1_000]);
}

#[profiled]
fn outer() {
    let mut grown = black_box(Vec::<u8>::with_capacity(10));
    grown.reserve_exact(30);
    black_box(grown);
    (0..3).for_each(|_| inner());
    let _paused = pause();
    std::thread::sleep(std::time::Duration::from_millis(20));
}

#[profiled]
fn only_the_profiler_allocates() {
    drop(snapshot());
}

fn main() {
    outer();
    std::thread::spawn(outer).join().unwrap();
    only_the_profiler_allocates();
    let profile = snapshot();
    let inner = profile.function("inner").unwrap();
    assert_eq!((inner.allocations(), inner.allocated_bytes()), (6, 6_000));
    assert!(inner.percentile(50.0).is_some() && inner.percentile(50.0) <= inner.percentile(100.0));
}
