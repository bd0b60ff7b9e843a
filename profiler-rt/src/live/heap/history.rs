//! The level of the heap over time, in a fixed number of stretches, which double in length as the run goes on.

use crate::live::base::{SharedArray, SharedU64};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

const STRETCHES: usize = 256;

struct History {
    /// When the first stretch began, or 0.
    start: SharedU64,
    /// Each is two to the power of this many ticks long.
    length_bits: SharedU64,
    /// The highest level in each and the last, each plus one; or 0.
    levels: [[SharedU64; 2]; STRETCHES],
}

static HISTORY: History = History::new();
/// A thread that finds another at work leaves its level out.
static IS_BUSY: AtomicBool = AtomicBool::new(false);

impl History {
    const fn new() -> History {
        History {
            start: SharedU64::new(0),
            length_bits: SharedU64::new(0),
            levels: [const { [const { SharedU64::new(0) }; 2] }; _],
        }
    }

    fn note(&self, now: u64, level: u64) {
        if self.start.get() == 0 {
            self.start.set(now);
            self.length_bits.set(10);
            self.levels.as_flattened().iter().for_each(|word| word.set(0));
        }
        let index = || (now.saturating_sub(self.start.get()) >> self.length_bits.get()) as usize;
        while index() >= STRETCHES {
            for (index, [highest, last]) in self.levels.iter().enumerate() {
                let half = |index: usize| self.levels.get(index).map_or([0; 2], SharedArray::get_all);
                let [first, second] = [2 * index, 2 * index + 1].map(half);
                highest.set(first[0].max(second[0]));
                last.set(if second[1] > 0 { second[1] } else { first[1] });
            }
            self.length_bits.add(1);
        }
        let [highest, last] = &self.levels[index()];
        highest.set(highest.get().max(level + 1));
        last.set(level + 1);
    }

    fn levels(&self) -> impl Iterator<Item = [u64; 2]> {
        let points = self.levels.as_flattened().iter().map(SharedU64::get).zip(0u64..);
        let points = points.filter(|point| point.0 > 0 && self.start.get() > 0);
        points.map(|(level, halves)| [self.start.get() + (halves << self.length_bits.get()) / 2, level - 1])
    }
}

pub fn note(now: u64, level: u64) {
    if !IS_BUSY.swap(true, Acquire) {
        HISTORY.note(now, level);
        IS_BUSY.store(false, Release);
    }
}

/// Each time in ticks, with the level from then on.
pub fn levels() -> impl Iterator<Item = [u64; 2]> {
    HISTORY.levels()
}

pub fn forget() {
    HISTORY.start.set(0);
    // In a forked child, another thread may have been at work.
    IS_BUSY.store(false, Release);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_peak_survives_a_long_run() {
        let history = History::new();
        (1..100_000).for_each(|step| history.note(step << 12, if step == 300 { 900 } else { 5 }));
        let levels = Vec::from_iter(history.levels());
        assert_eq!((levels[0], levels[1][1]), ([1 << 12, 900], 5));
        assert!((STRETCHES..=2 * STRETCHES).contains(&levels.len()) && levels.is_sorted_by_key(|level| level[0]));
    }
}
