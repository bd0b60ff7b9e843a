//! A stackful coroutine starts on the main thread and goes on on another, as under `may`. It uses no thread-local itself.
//! Then both threads call `digits`, which has a probe and is inlined. Counts must be exact.
//! The loss shows only while both threads have a core, so it may take a second run.
use std::{hint::black_box, mem, thread};

static mut COROUTINE: libc::ucontext_t = unsafe { mem::zeroed() };
static mut HOST: libc::ucontext_t = unsafe { mem::zeroed() };

#[inline(always)]
fn digits(mut x: u64) -> u64 {
    let mut count = 0;
    while x > 0 {
        (x, count) = (x / 10, count + 1);
    }
    count
}

extern "C" fn body() {
    unsafe { libc::swapcontext(&raw mut COROUTINE, &raw const HOST) };
    for _ in 0..100_000_000 {
        black_box(digits(black_box(7)));
    }
    unsafe { libc::swapcontext(&raw mut COROUTINE, &raw const HOST) };
}

fn resume() {
    unsafe { libc::swapcontext(&raw mut HOST, &raw const COROUTINE) };
}

fn main() {
    unsafe {
        libc::getcontext(&raw mut COROUTINE);
        COROUTINE.uc_stack = libc::stack_t { ss_sp: vec![0u8; 1 << 20].leak().as_mut_ptr().cast(), ss_flags: 0, ss_size: 1 << 20 };
        libc::makecontext(&raw mut COROUTINE, body, 0);
    }
    resume();
    let other = thread::spawn(resume);
    for _ in 0..100_000_000 {
        black_box(digits(black_box(7)));
    }
    other.join().unwrap();
}
