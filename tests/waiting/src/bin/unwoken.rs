//! A wait whose word changes while the thread is awake between two stretches, as it does by chance for a checkpoint.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;
use waiting::Watch;

static WORD: AtomicU32 = AtomicU32::new(0);

fn on_word() {
    let (watch, wait) = (Watch::start(), libc::FUTEX_WAIT_BITSET | libc::FUTEX_PRIVATE_FLAG);
    // SAFETY: the call only reads the word.
    unsafe { libc::syscall(libc::SYS_futex, WORD.as_ptr(), wait, 0, 0usize, 0usize, u32::MAX) };
    watch.print("on_word");
}

fn main() {
    let (end, has_ended) = mpsc::channel::<()>();
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(600));
        WORD.store(1, SeqCst);
        let _ = has_ended.recv_timeout(Duration::from_secs(30));
        // SAFETY: as above.
        unsafe { libc::syscall(libc::SYS_futex, WORD.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1) };
    });
    on_word();
    drop(end);
}
