//! What `CountingAllocator` does for each block.
//!
//! Every block is counted, and moves the level of the heap. A few are sampled: they get a stack, and are remembered until
//! they are freed. No block is given a header, and the usual path writes only to the thread's own recorder.

#[cfg_attr(
    not(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "no_c_library.rs"
)]
pub mod c_library;
mod history;
mod level;
mod pace;
mod sampled;
mod untouched;

pub use c_library::{DEFAULT_ALLOCATOR, DefaultAllocator, uncounted};
pub use level::restart_in_child;

use crate::live::base::{DumpSink, ReadMode, clock, os};
use crate::live::record::meter::{Kind, Source};
use crate::live::record::{Node, Recorder, is_enabled};
use crate::live::stacks;
use crate::live::thread::{self, Watcher};
use profiler_report::dump::Sink;
use sampled::Block;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// A block that is freed within this time is short-lived.
const SHORT_LIFE_NS: u64 = 1_000_000;

/// The allocations and bytes of threads that have no recorder.
static STRAYS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
/// Whether `main` has returned, so that what is still live is never freed.
static HAS_RETURNED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn note_allocation(block: *mut u8, bytes: usize, is_growth: bool) {
    note(block, bytes, if is_growth { Kind::Growth } else { Kind::New });
}

#[inline(always)]
fn note(block: *mut u8, bytes: usize, kind: Kind) {
    let recorder = thread::recorder();
    match recorder.current().filter(|_| is_enabled()) {
        Some(node) if count(recorder, node, bytes) => {}
        Some(_) => sample_and_check_peak(block.addr(), bytes, kind),
        None => note_unusually(block.addr(), bytes, kind),
    }
}

/// Says whether that was all that the block needs.
#[inline(always)]
fn count(recorder: &Recorder, node: &Node, bytes: usize) -> bool {
    let (meter, countdown) = (&recorder.heap, &recorder.heap.countdowns[pace::class(bytes)]);
    node.allocations.total.add(1);
    node.bytes.total.add(bytes as u64);
    let (room, left) = (meter.room.get().wrapping_sub(bytes as u64), countdown.load(Relaxed).wrapping_sub(1));
    meter.room.set(room);
    countdown.store(left, Relaxed);
    room.cast_signed() | i64::from(left) >= 0
}

#[inline(always)]
pub fn note_free(block: *mut u8, bytes: usize) {
    let recorder = thread::recorder();
    if recorder.current().is_some() {
        recorder.heap.room.add(bytes as u64);
    } else {
        adopt(-(bytes as i64));
    }
    if sampled::may_hold(block.addr()) {
        forget(block.addr());
    }
}

/// Changes the level of the heap for a thread whose recorder cannot, or for a block that the profiler hands over.
#[cold]
#[inline(never)]
pub extern "C" fn adopt(bytes: i64) {
    if !thread::is_muted() {
        level::add(bytes);
    }
}

#[cold]
#[inline(never)]
extern "C" fn note_unusually(block: usize, bytes: usize, kind: Kind) {
    // With a recorder of its own, the thread shares no cache line from now on.
    let Some(recorder) = thread::attach() else { return };
    match recorder.current() {
        Some(_) if !is_enabled() => recorder.heap.room.add((bytes as u64).wrapping_neg()),
        Some(node) if count(recorder, node, bytes) => {}
        Some(_) => sample_and_check_peak(block, bytes, kind),
        None => {
            level::add(bytes as i64);
            STRAYS[0].fetch_add(is_enabled().into(), Relaxed);
            STRAYS[1].fetch_add(if is_enabled() { bytes as u64 } else { 0 }, Relaxed);
        }
    }
}

/// For a block that is due to be sampled, or that may make a new peak.
#[inline(never)]
extern "C" fn sample_and_check_peak(address: usize, bytes: usize, kind: Kind) {
    let (recorder, meter) = (thread::recorder(), &thread::recorder().heap);
    let Some(node) = recorder.claim() else { return };
    os::keeping_errno(|| {
        if thread::HEAP_WATCHER.get().is_none() {
            stacks::start();
            thread::HEAP_WATCHER.set(Some(&Watcher {
                ticked: |_| {},
                attached: |_| {},
                ending: |thread| level::flush(&thread.recorder.heap),
            }));
            recorder.demote_as_in(thread::rules());
        }
        // If another sample has its place, the next block of its size stands for it too.
        if let Some(weight) = pace::due(meter, bytes).filter(|_| !sampled::may_hold(address)) {
            let (now, stack) = (clock::now(), stacks::capture(stacks::here(), &recorder.stack));
            pace::restart(meter, bytes, level::peak(), now);
            let source = Source { node: node.index, stack, kind, is_exact: weight == 1 };
            let sources = [source, Source { stack: 0, ..source }, Source { stack: 0, node: 0, ..source }];
            let hash = |source: &Source| 7 * source.node as usize + usize::from(source.stack);
            if let Some(origin) = meter.origins.find_or_add(&sources, 16_384, hash, &recorder.arena) {
                let bytes = bytes as u64 * weight;
                origin.allocations.total.add(weight);
                origin.bytes.total.add(bytes);
                if sampled::insert(address, Block { origin, weight, bytes, born_at: now }) {
                    level::change(origin, bytes.cast_signed());
                }
            }
        }
        level::check(meter);
    });
    recorder.release(node);
}

#[inline(never)]
extern "C" fn forget(address: usize) {
    let Some(block @ Block { origin, weight, bytes, born_at }) = sampled::remove(address) else { return };
    if level::is_inherited(born_at) {
        return level::add(bytes.cast_signed());
    }
    level::change(origin, -bytes.cast_signed());
    untouched::note_free(address, &block);
    if clock::rough_ns(clock::now().saturating_sub(born_at)) < SHORT_LIFE_NS {
        origin.short_lived.fetch_add(weight, Relaxed);
    }
    level::check_own();
}

pub fn stray_allocations(mode: ReadMode) -> [u64; 2] {
    STRAYS.each_ref().map(|total| mode.read(total))
}

/// To be called by the exit hook. `process::exit` runs no destructors, so what it leaves is no leak.
pub fn note_exit() {
    if thread::HEAP_WATCHER.get().is_some() {
        let is_in_a_call = thread::recorder().current().is_some_and(|node| node.parent.is_some());
        let was_called = is_in_a_call || os::keeping_errno(|| stacks::is_inside(std::process::exit as *const ()));
        HAS_RETURNED.store(os::is_main_thread() && !was_called, Relaxed);
    }
}

/// Writes whether there is a heap to speak of, its levels, and the origins of each thread.
pub fn dump(sink: &mut DumpSink, mode: ReadMode) {
    sink.more(thread::HEAP_WATCHER.get().is_some());
    if thread::HEAP_WATCHER.get().is_none() {
        return;
    }
    let [live, peak, peak_at] = level::now(mode);
    sink.numbers([live, peak, peak_at, HAS_RETURNED.load(Relaxed).into()]);
    sink.list(history::levels().chain([[clock::now(), live]]), |sink, level| sink.numbers(level));
    if mode != ReadMode::Checkpoint {
        untouched::measure_live();
    }
    let origins =
        thread::all().flat_map(|thread| thread.recorder.heap.origins.iter().map(|origin| (thread.id, origin)));
    let figures = origins.map(|(id, (source, origin))| {
        let [allocations, bytes] = [&origin.allocations, &origin.bytes].map(|counter| counter.pending(mode));
        let [peak, live] = level::held(origin);
        (id, source, [allocations, bytes, mode.read(&origin.short_lived), peak, live, untouched::at_peak(origin)])
    });
    sink.list(figures.filter(|origin| origin.2 != [0; 6]), |sink, (id, source, figures)| {
        sink.numbers([id.into(), source.node.into(), source.kind as u64, source.is_exact.into()]);
        sink.numbers(figures);
        sink.stack(stacks::frames(source.stack));
    });
    if mode == ReadMode::Drain {
        level::forget_peak(live);
    }
}
