//! A search still runs on a detached thread when `main` returns. By then it has called `mix` over 20,000,000 times. The
//! report must have those calls, or at the least must not say that a total of under a million is exact.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{thread, time::Duration};

static TRIED: AtomicU64 = AtomicU64::new(0);

fn mix(x: u64) -> u64 {
    (x ^ x >> 29).wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407)
}

fn search(mut x: u64) -> u64 {
    let mut tried = 0;
    while x != 0 {
        x = mix(x);
        tried += 1;
        TRIED.store(tried, Relaxed);
    }
    tried
}

fn main() {
    thread::spawn(|| println!("found after {}", search(7)));
    while TRIED.load(Relaxed) < 20_000_000 {
        thread::sleep(Duration::from_millis(10));
    }
    println!("gave up");
}
