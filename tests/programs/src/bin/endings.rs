//! Ends in the way that its argument says, after five calls of `prepare`.

use profiler_rt::profiled;
use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};

/// An allocator with one lock, that can raise a signal while it holds it, or kill the helper that makes the last report.
struct Locking(Mutex<()>);

static ONLY_PROCESS: AtomicU32 = AtomicU32::new(0);
static RAISE_INSIDE_ALLOCATOR: AtomicI32 = AtomicI32::new(0);

// SAFETY: every call goes to the system's allocator.
unsafe impl GlobalAlloc for Locking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let _held = self.0.lock();
        if ![0, std::process::id()].contains(&ONLY_PROCESS.load(Ordering::Relaxed)) {
            raise(libc::SIGKILL);
        }
        if let signal @ 1.. = RAISE_INSIDE_ALLOCATOR.swap(0, Ordering::Relaxed) {
            raise(signal);
        }
        // SAFETY: see above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Locking = Locking(Mutex::new(()));

fn raise(signal: i32) {
    // SAFETY: the call takes a plain number.
    unsafe { libc::raise(signal) };
}

#[profiled]
fn prepare() {}

#[profiled]
mod busy {
    pub fn first(size: usize) {
        std::hint::black_box(vec![0u8; size]);
    }

    pub fn second() {}
}

fn churn() -> ! {
    println!("ready");
    loop {
        busy::first(black_box(5_000));
        busy::second();
    }
}

#[profiled]
fn overflow(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { black_box([depth; 64])[1] + black_box(overflow(depth + 1)) }
}

extern "C" fn exit_with_3(_: i32) {
    std::process::exit(3)
}

extern "C" fn say_that_a_child_ended(_: i32) {
    println!("a child has ended");
}

fn set_limit(resource: u32) {
    // SAFETY: the call only reads its argument.
    assert_eq!(unsafe { libc::setrlimit(resource as _, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) }, 0);
}

/// What the second argument asks for, before the ending.
fn set_up(circumstance: &str) {
    match circumstance {
        // SAFETY: the call takes a plain number.
        "as another user" => assert_eq!(unsafe { libc::seteuid(65_534) }, 0),
        "killing helpers" => ONLY_PROCESS.store(std::process::id(), Ordering::Relaxed),
        "with no files" => set_limit(libc::RLIMIT_NOFILE),
        "with empty files" => set_limit(libc::RLIMIT_FSIZE),
        // SAFETY: the handler has the right type, and nothing else prints meanwhile.
        "minding children" => unsafe {
            libc::signal(libc::SIGCHLD, say_that_a_child_ended as extern "C" fn(i32) as usize);
        },
        other => panic!("unknown: {other}"),
    }
}

fn main() {
    std::env::args().skip(2).for_each(|circumstance| set_up(&circumstance));
    (0..5).for_each(|_| prepare());
    match std::env::args().nth(1).unwrap().as_str() {
        "churn" => churn(),
        "churn on threads" => std::thread::scope(|scope| {
            scope.spawn(|| {
                loop {
                    drop(profiler_rt::snapshot());
                }
            });
            churn()
        }),
        "inside the allocator" => RAISE_INSIDE_ALLOCATOR.store(libc::SIGTERM, Ordering::Relaxed),
        "inside a snapshot" => {
            RAISE_INSIDE_ALLOCATOR.store(libc::SIGHUP, Ordering::Relaxed);
            drop(profiler_rt::snapshot());
        }
        "exit in a handler" => {
            // SAFETY: the handler has the right type.
            unsafe { libc::signal(libc::SIGTERM, exit_with_3 as extern "C" fn(i32) as usize) };
            RAISE_INSIDE_ALLOCATOR.store(libc::SIGTERM, Ordering::Relaxed);
        }
        "after a report" => {
            profiler_rt::report();
            prepare();
            std::env::set_current_dir("/").unwrap();
            raise(libc::SIGINT);
        }
        // SAFETY: the program has one thread, and `wait` accepts a null pointer.
        "in a child" => unsafe {
            if libc::fork() == 0 {
                prepare();
            } else {
                libc::wait(std::ptr::null_mut());
            }
            raise(libc::SIGTERM);
        },
        "stack overflow" => drop(black_box(overflow(0))),
        "return" => {}
        "abort" => std::process::abort(),
        // SAFETY: it is not, and the process dies of it.
        "fault" => unsafe { black_box(8 as *mut u8).write_volatile(1) },
        "illegal instruction" => raise(libc::SIGILL),
        "raise" => raise(libc::SIGTERM),
        other => panic!("unknown: {other}"),
    }
    black_box(Box::new(1));
}
