//! What each of our probes adds to a call.

use bench_programs::{call_patterns, measure, on_two_threads, print};
use profiler_rt::{CountingAllocator, profiled};
use std::alloc::{GlobalAlloc, Layout, System};

call_patterns!(plain, #[cfg(true)], {});
call_patterns!(timed, #[profiler_rt::profiled], {});
call_patterns!(counted, #[profiler_rt::profiled(count)], {});

#[profiled]
mod swept {
    #[inline(never)]
    pub fn leaf(n: u64) -> u64 {
        std::hint::black_box("swept".as_ptr());
        n + 1
    }
}

fn swept_leaf() {
    (0..bench_programs::CALLS).for_each(|n| {
        std::hint::black_box(swept::leaf(n));
    });
}

fn allocate(allocator: &impl GlobalAlloc) {
    let layout = Layout::new::<[u64; 4]>();
    // SAFETY: the layout is not empty, and each block goes back to where it came from.
    (0..bench_programs::CALLS)
        .for_each(|_| unsafe { allocator.dealloc(std::hint::black_box(allocator.alloc(layout)), layout) });
}

fn main() {
    print("leaf", measure(plain::one_leaf, timed::one_leaf));
    print("eight callers", measure(plain::eight_callers, timed::eight_callers));
    print("thousand functions", measure(plain::thousand_functions, timed::thousand_functions));
    print("two threads", on_two_threads(|| measure(plain::one_leaf, timed::one_leaf)));
    print("recursion", measure(plain::recursion, timed::recursion));
    print("counted", measure(plain::one_leaf, counted::one_leaf));
    print("swept", measure(plain::one_leaf, swept_leaf));
    print("allocation", measure(|| allocate(&System), || allocate(&CountingAllocator::new(System))));
}
