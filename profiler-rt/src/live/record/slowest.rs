//! The slowest calls of one site on one thread.

use super::breakdown::{Breakdown, SharedBreakdown};
use crate::live::base::{ReadMode, SharedArray, SharedU64};
use profiler_report::KEPT;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::fence;

/// Times are in ticks.
#[derive(Clone, Copy)]
pub struct LongCall {
    pub start: u64,
    pub ticks: u64,
    pub suspended: u64,
    pub breakdown: Breakdown,
}

#[derive(Default)]
struct Slot {
    /// Odd while the thread is writing the rest.
    version: SharedU64,
    /// The version that a reader has taken.
    delivered: SharedU64,
    times: [SharedU64; 3],
    breakdown: SharedBreakdown,
}

#[derive(Default)]
pub struct Slowest([Slot; KEPT]);

impl Slowest {
    /// Asks for the call if it is among the slowest that are undelivered.
    pub fn offer(&self, ticks: u64, call: &dyn Fn() -> LongCall) {
        let length = |slot: &&Slot| if slot.version.get() == slot.delivered.get() { 0 } else { slot.times[1].get() };
        let Some(slot) = self.0.iter().min_by_key(length).filter(|slot| length(slot) < ticks) else { return };
        let LongCall { start, ticks, suspended, breakdown } = call();
        slot.version.add(1);
        fence(Release);
        slot.times.set_all([start, ticks, suspended]);
        slot.breakdown.set(breakdown);
        fence(Release);
        slot.version.add(1);
    }

    pub fn pending(&self, mode: ReadMode) -> impl Iterator<Item = LongCall> {
        self.0.iter().filter_map(move |slot| {
            let version = slot.version.get();
            fence(Acquire);
            let ([start, ticks, suspended], breakdown) = (slot.times.get_all(), slot.breakdown.get());
            fence(Acquire);
            let is_new = version.is_multiple_of(2) && version == slot.version.get() && version != slot.delivered.get();
            if is_new && mode == ReadMode::Drain {
                slot.delivered.set(version);
            }
            is_new.then_some(LongCall { start, ticks, suspended, breakdown })
        })
    }
}
