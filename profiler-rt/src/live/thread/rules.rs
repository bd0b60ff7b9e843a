//! The limits and thresholds of every thread.

use crate::live::base::cpu_clock::CpuClock;
use crate::live::base::{SharedU64, clock, os, settings};
use crate::live::record::Rules;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A call shorter than this is too short to time: the clock reads would distort it and slow the program.
const SHORT_CALL_NS: u64 = 4_000;
/// The same for a timeline, and for allocations that may have no stacks. Those know only of timed calls.
const SHORT_FRAME_NS: u64 = 400;
const BURST_CALLS: u64 = 256;
/// A function whose calls take less than this gets no estimate.
const LEAST_GLIMPSE_NS: u64 = 15;

/// Whether only attributes have had sampling started. The samples may then come to nothing, as in a stripped program.
pub static IS_FOR_ATTRIBUTES: AtomicBool = AtomicBool::new(false);
pub static PROBE_TICKS: SharedU64 = SharedU64::new(0);

/// The rules for a thread's recorder. `docs/method.md` gives the reasons for the figures.
pub fn rules() -> Rules {
    let (counts_paths, has_timeline) = (settings::get().counts_paths, settings::get().trace_file.is_some());
    let may_lack_samples =
        !super::is_sampled() || IS_FOR_ATTRIBUTES.load(Relaxed) || settings::get().samples == Some(true);
    let needs_frames = has_timeline || !super::is_sampled() && super::HEAP_WATCHER.get().is_some();
    let short_ns = if needs_frames { SHORT_FRAME_NS } else { SHORT_CALL_NS };
    Rules {
        counts_paths,
        max_depth: 1_024,
        max_nodes: if counts_paths { 1 << 20 } else { 1 << 17 },
        reads_counter: clock::uses_counter(),
        probe_ticks: PROBE_TICKS.get(),
        // A timed call includes about half of its own probe.
        short_ticks: clock::rough_ticks(short_ns) + PROBE_TICKS.get() / 2,
        debt_ticks: clock::rough_ticks(1_000 * short_ns),
        credit_ticks: clock::rough_ticks(10_000_000),
        check_interval: if may_lack_samples || has_timeline { 1_024 } else { 8_192 },
        burst_calls: if may_lack_samples { BURST_CALLS } else { 0 },
        least_glimpse_ticks: clock::rough_ticks(LEAST_GLIMPSE_NS),
        usage: os::thread_usage,
        cpu_ns: CpuClock::now,
        long_ticks: clock::rough_ticks(20_000),
        timeline_slices: if has_timeline { 1 << 17 } else { 0 },
        insists_on: |site| settings::get().insists_on(&site.name),
    }
}
