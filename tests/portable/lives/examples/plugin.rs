//! A library whose thread is killed at the program's end, while it has the profiler's lock.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

/// Once this is set, the next allocation never returns.
struct Trap(AtomicBool);

// SAFETY: every call goes to the system's allocator.
unsafe impl GlobalAlloc for Trap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if self.0.swap(false, SeqCst) {
            thread::sleep(Duration::MAX);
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
static TRAP: Trap = Trap(AtomicBool::new(false));

#[profiler_rt::profiled]
fn prepare() {}

#[unsafe(no_mangle)]
extern "C" fn start() {
    (0..5).for_each(|_| prepare());
    drop(profiler_rt::snapshot());
    thread::spawn(|| {
        TRAP.0.store(cfg!(feature = "profile"), SeqCst);
        drop(profiler_rt::snapshot());
    });
    thread::sleep(Duration::from_millis(300));
}
