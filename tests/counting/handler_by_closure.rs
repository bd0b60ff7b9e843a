//! A signal handler runs a closure that was registered with it, as signal-hook's does. The closure calls a small function
//! that the interrupted loop calls too. No call may be lost.
use std::hint::black_box;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

static ACTION: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();
static SEEN: AtomicU64 = AtomicU64::new(0);

fn mix(x: u64) -> u64 {
    x.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ x >> 29
}

extern "C" fn on_signal(_: libc::c_int) {
    if SEEN.fetch_add(1, SeqCst) < 20 {
        ACTION.get().unwrap()();
    }
}

fn main() {
    let _ = ACTION.set(Box::new(|| _ = black_box(mix(black_box(3)))));
    let period = libc::timeval { tv_sec: 0, tv_usec: 1000 };
    unsafe {
        libc::signal(libc::SIGALRM, on_signal as *const () as usize);
        libc::syscall(libc::SYS_setitimer, libc::ITIMER_REAL, &libc::itimerval { it_interval: period, it_value: period }, 0usize);
    }
    let mut state = 1;
    for _ in 0..black_box(400_000_000u64) {
        state = mix(state);
    }
    println!("{state} {}", SEEN.load(SeqCst) >= 20);
}
