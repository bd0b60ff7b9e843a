//! How many bytes are live, the most there have been, and who held those.
//!
//! A thread adds to the shared level only when it has enough to add, or may have passed the peak. The peak of one thread
//! is thus right to a thousandth, and that of several to within what each allocates between two samples.

use super::history;
use crate::live::base::{ReadMode, SharedU64, clock};
use crate::live::record::is_enabled;
use crate::live::record::meter::{Meter, Origin};
use crate::live::thread;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};

const PEAK_OVER_SLACK: i64 = 1_024;
/// Less than this is never worth a write to a shared cache line.
const LEAST_FLUSHED_BYTES: i64 = 4_096;

/// On lines of their own, as the flags that every allocation reads would otherwise be near.
#[repr(align(128))]
struct Shared {
    live: AtomicI64,
    peak: AtomicI64,
    peak_at: SharedU64,
    /// How many peaks there have been.
    peak_number: AtomicU64,
}

static SHARED: Shared = Shared {
    live: AtomicI64::new(0),
    peak: AtomicI64::new(0),
    peak_at: SharedU64::new(0),
    peak_number: AtomicU64::new(0),
};
static FORKED_AT: SharedU64 = SharedU64::new(0);

pub fn add(bytes: i64) {
    SHARED.live.fetch_add(bytes, Relaxed);
}

pub fn peak() -> u64 {
    SHARED.peak.load(Relaxed).cast_unsigned()
}

pub fn peak_at() -> u64 {
    SHARED.peak_at.get()
}

fn unflushed(meter: &Meter) -> i64 {
    meter.flushed_room.get().wrapping_sub(meter.room.get()).cast_signed()
}

/// Adds what a thread has kept to itself.
pub fn flush(meter: &Meter) {
    add(unflushed(meter));
    meter.flushed_room.set(meter.room.get());
}

/// Notes a new peak if there is one, and gives the calling thread room up to the next.
pub fn check(meter: &Meter) {
    let slack = SHARED.peak.load(Relaxed) / PEAK_OVER_SLACK;
    if meter.room.get().cast_signed() < 0 || unflushed(meter).abs() > slack.max(LEAST_FLUSHED_BYTES) {
        flush(meter);
        history::note(clock::now(), SHARED.live.load(Relaxed).max(0).cast_unsigned());
    }
    let own = unflushed(meter);
    let live = SHARED.live.load(Relaxed) + own;
    let room = (raise_peak(live) - live).max(0) + slack;
    meter.room.set(room.cast_unsigned());
    meter.flushed_room.set((room + own).cast_unsigned());
}

/// The same, unless the calling thread is inside a probe.
pub fn check_own() {
    let recorder = thread::recorder();
    if let Some(node) = recorder.claim() {
        check(&recorder.heap);
        recorder.release(node);
    }
}

/// Returns the peak.
fn raise_peak(live: i64) -> i64 {
    if live > SHARED.peak.load(Relaxed) && is_enabled() && SHARED.peak.fetch_max(live, Relaxed) < live {
        SHARED.peak_at.set(clock::now());
        SHARED.peak_number.fetch_add(1, Relaxed);
    }
    SHARED.peak.load(Relaxed)
}

/// Changes what an origin holds. The first change after a peak saves what it held then, so a peak itself costs nothing.
pub fn change(origin: &Origin, bytes: i64) {
    let (before, number) = (origin.live_bytes.fetch_add(bytes, Relaxed), SHARED.peak_number.load(Relaxed));
    if origin.peak_number.load(Relaxed) != number && origin.peak_number.swap(number, Relaxed) != number {
        origin.bytes_at_peak.store(before, Relaxed);
    }
}

/// What it held at the peak, and what it holds now.
pub fn held(origin: &Origin) -> [u64; 2] {
    let has_changed = origin.peak_number.load(Relaxed) == SHARED.peak_number.load(Relaxed);
    [if has_changed { &origin.bytes_at_peak } else { &origin.live_bytes }, &origin.live_bytes]
        .map(|bytes| bytes.load(Relaxed).max(0).cast_unsigned())
}

/// The exact level, the peak, and when that was.
pub fn now(mode: ReadMode) -> [u64; 3] {
    let live = SHARED.live.load(Relaxed) + thread::all().map(|thread| unflushed(&thread.recorder.heap)).sum::<i64>();
    // A checkpoint may come between a block's being counted and its being sampled.
    let peak = if mode == ReadMode::Checkpoint { SHARED.peak.load(Relaxed).max(live) } else { raise_peak(live) };
    [live.max(0).cast_unsigned(), peak.cast_unsigned(), SHARED.peak_at.get()]
}

/// Looks for a new peak from the level of `live` on. Each thread learns of it at its next sample.
pub fn forget_peak(live: u64) {
    SHARED.peak.store(live.cast_signed(), Relaxed);
    SHARED.peak_at.set(clock::now());
    SHARED.peak_number.fetch_add(1, Relaxed);
    history::forget();
    check_own();
}

/// What a forked child inherits is its parent's to report.
pub fn restart_in_child() {
    FORKED_AT.set(clock::now());
    SHARED.live.store(0, Relaxed);
    for meter in thread::all().map(|thread| &thread.recorder.heap) {
        meter.flushed_room.set(meter.room.get());
        meter.origins.iter().for_each(|(_, origin)| origin.live_bytes.store(0, Relaxed));
        super::pace::be_young(meter);
    }
}

/// Whether a block of that age is from before this process was forked.
pub fn is_inherited(born_at: u64) -> bool {
    born_at < FORKED_AT.get()
}
