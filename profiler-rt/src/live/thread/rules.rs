//! The limits and thresholds of every thread.

use crate::live::base::{Word, clock, settings};
use crate::live::record::Rules;

/// A call shorter than this is too short to time: the clock reads would distort it and slow the program.
const SHORT_CALL_NS: u64 = 1_000;
pub static PROBE_TICKS: Word = Word::new(0);

/// The rules for a thread's recorder. `docs/method.md` gives the reasons for the figures.
pub fn rules() -> Rules {
    let ticks = |ns: u64| (ns as f64 / clock::first_ns_per_tick()) as u64;
    Rules {
        max_depth: 1_024,
        max_nodes: 1 << 17,
        reads_counter: clock::uses_counter(),
        probe_ticks: PROBE_TICKS.get(),
        // A timed call includes about half of its own probe.
        short_ticks: ticks(SHORT_CALL_NS) + PROBE_TICKS.get() / 2,
        debt_ticks: ticks(1_000 * SHORT_CALL_NS),
        credit_ticks: ticks(10_000_000),
        look_interval: 4_096,
        timeline_slices: if settings::get().trace_file.is_some() { 1 << 17 } else { 0 },
        insists_on: |site| settings::get().insists_on(&site.name),
    }
}
