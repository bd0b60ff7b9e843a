//! When threads waited for others, and where. That tells whose work the samples of a pool are.

use crate::live::base::{DumpSink, Pages, ReadMode, SharedArray, SharedU64};
use crate::live::stacks::{self, StackId};
use crate::live::thread::{self, Thread};
use profiler_report::dump::Sink;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Each has a thread's id with a stack, a start and an end.
// SAFETY: they are only atomics.
static STORE: Pages<[SharedU64; 3]> = unsafe { Pages::zeroed() };
static TAKEN: AtomicU64 = AtomicU64::new(0);

/// Keeps a wait if a sample fell in it. One in the same place as the thread's last only makes that longer.
pub fn note(thread: &Thread, stack: StackId, start: u64, end: u64) {
    let (place, last) = (u64::from(thread.id) << 32 | u64::from(stack), &thread.waits.last_interval);
    if thread::LAST_SAMPLE_AT.get() < start {
        return;
    }
    let is_the_same = |interval: &&[SharedU64; 3]| interval[0].get() == place && last.get() < TAKEN.load(Relaxed);
    match STORE.get(last.get() as usize).filter(is_the_same) {
        Some([_, _, earlier_end]) => earlier_end.set(end),
        None => {
            last.set(TAKEN.fetch_add(1, Relaxed));
            STORE.make(last.get() as usize).inspect(|interval| interval.set_all([place, start, end]));
        }
    }
}

/// Writes how many there was no room for, and then the others.
pub fn dump(sink: &mut DumpSink, mode: ReadMode) {
    let taken = mode.read(&TAKEN) as usize;
    sink.numbers([taken.saturating_sub(Pages::<[SharedU64; 3]>::LENGTH) as u64]);
    sink.list((0..taken).map_while(|index| STORE.get(index)), |sink, [place, start, end]| {
        sink.numbers([place.get() >> 32, start.get(), end.get()]);
        sink.stack(stacks::frames(place.get() as StackId));
    });
}
