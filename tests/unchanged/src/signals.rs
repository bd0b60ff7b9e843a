//! A program gets the signals that are sent to it, and no others.

use crate::{compute, do_work};
use libc::*;
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The last signal that was handled, and where its handler had its stack.
static CAUGHT: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

extern "C" fn note(signal: c_int) {
    CAUGHT[0].store(signal as usize, Relaxed);
    CAUGHT[1].store(std::hint::black_box(&raw const signal).addr(), Relaxed);
}

extern "C" fn die_by_default(number: c_int) {
    unsafe {
        signal(number, SIG_DFL);
        raise(number);
    }
}

unsafe fn handle(signal: c_int, handler: extern "C" fn(c_int)) -> sighandler_t {
    let (new, mut old) = (sigaction { sa_sigaction: handler as usize, sa_flags: SA_ONSTACK, ..zeroed() }, zeroed());
    sigaction(signal, &new, &mut old);
    old.sa_sigaction
}

unsafe fn block_all() -> sigset_t {
    let mut all = zeroed();
    sigfillset(&mut all);
    pthread_sigmask(SIG_BLOCK, &all, null_mut());
    all
}

unsafe fn set_signal_stack(bytes: usize) -> std::ops::Range<usize> {
    let guard = mmap(null_mut(), 4096 + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(guard, 4096, PROT_NONE);
    println!("{}", sigaltstack(&stack_t { ss_sp: guard.add(4096), ss_size: bytes, ss_flags: 0 }, null_mut()));
    guard.addr()..guard.addr() + 4096 + bytes
}

pub unsafe fn run(case: &str) {
    do_work(500);
    match case {
        "a handler for each" => {
            (1..=SIGRTMAX()).for_each(|signal| _ = handle(signal, note));
            compute(50);
            println!("{:?}", CAUGHT[0]);
        }
        "sigwait" => {
            let (all, mut signal) = (block_all(), 0);
            compute(50);
            kill(getpid(), SIGRTMAX());
            println!("{} {signal}", sigwait(&all, &mut signal));
        }
        "signalfd" => {
            let descriptor = signalfd(-1, &block_all(), SFD_NONBLOCK);
            compute(50);
            println!("{}", read(descriptor, [0u8; 128].as_mut_ptr().cast(), 128));
        }
        "ppoll" => {
            block_all();
            let wait = || ppoll(null_mut(), 0, &timespec { tv_sec: 0, tv_nsec: 1_000_000 }, &zeroed());
            println!("{:?}", [(); 5].map(|()| (compute(10), wait()).1));
        }
        "a tiny stack" => {
            set_signal_stack(MINSIGSTKSZ);
            compute(50);
        }
        "its own stack" => {
            let stack = set_signal_stack(16 << 10);
            handle(SIGUSR1, note);
            compute(20);
            raise(SIGUSR1);
            println!("{}", stack.contains(&CAUGHT[1].load(Relaxed)));
        }
        "a freed stack" => {
            let (stack, mut told) = (set_signal_stack(256 << 10), zeroed());
            sigaltstack(null(), &mut told);
            println!("{} {}", stack.contains(&told.ss_sp.addr()), told.ss_size);
            munmap(stack.start as _, stack.len());
            compute(50);
        }
        "long waits" => {
            // Each is broken off for a checkpoint, and the last is then ended by a signal.
            let (events, mut event) = (epoll_create1(0), zeroed());
            let lasts = |wait: &mut dyn FnMut() -> c_int| {
                let start = std::time::Instant::now();
                println!("{} {}", wait(), start.elapsed().as_millis() >= 250);
            };
            lasts(&mut || poll(null_mut(), 0, 250));
            lasts(&mut || epoll_wait(events, &mut event, 1, 250));
            handle(SIGALRM, note);
            lasts(&mut || (alarm(1), epoll_wait(events, &mut event, 1, -1)).1);
        }
        "the defaults" => {
            let mut current: sigaction = zeroed();
            sigaction(SIGINT, null(), &mut current);
            println!("{} {}", current.sa_sigaction, signal(SIGTERM, SIG_IGN));
        }
        "raised again" => {
            handle(SIGTERM, die_by_default);
            raise(SIGTERM);
        }
        "SIGTERM" => _ = raise(SIGTERM),
        "an exit with all blocked" => {
            handle(SIGUSR1, note);
            block_all();
        }
        _ => unreachable!(),
    }
}
