//! What the blocks say of each function.

use crate::base::{OrderBy, distinct, joined, vec_of};
use crate::model::{Blocks, Measure, Profile, Thread};
use std::cmp::Reverse;

/// What the blocks say of each function, and of the whole. Only the figures of each entry mean anything.
#[derive(Debug, PartialEq)]
pub struct Memory {
    /// For each function, the blocks from when it was the innermost with probes.
    pub own: Vec<Blocks>,
    /// For each function, those from when it was running at all.
    pub total: Vec<Blocks>,
    /// All of them, which is exact.
    pub whole: Blocks,
}

/// Blocks, with the innermost function that they were allocated in.
pub type PlacedBlocks = (Option<usize>, Blocks);

/// The sums of those of `placed` that have a `key`, in the order of their `rank`, the greatest first. Those that have none
/// are left out.
pub fn ranked_blocks<'a, K: Ord + Copy>(
    placed: &'a [PlacedBlocks],
    key: &dyn Fn(&'a PlacedBlocks) -> Option<K>,
    rank: &dyn Fn(&Blocks) -> u64,
) -> Vec<(K, Blocks)> {
    let keyed = placed.iter().filter_map(|own| Some((key(own)?, own.1.clone())));
    let mut sums = joined(vec_of(keyed), |own| own.0, |sum, own| sum.1.add(&own.1));
    sums.retain(|sum| rank(&sum.1) > 0);
    sums.order_by(|sum| Reverse(rank(&sum.1)));
    sums
}

impl Memory {
    /// The measure of which `sum` has the greatest share, and that share in millionths, rounded up. What is left of a small
    /// heap is no leak.
    pub(crate) fn main_measure(&self, sum: &Blocks) -> (Measure, u64) {
        let share = |measure| {
            let least = if measure == Measure::Live { self.whole.peak_bytes } else { 0 };
            let whole = self.whole.figure(measure).max(least).max(1);
            (measure, (1e6 * sum.figure(measure) as f64 / whole as f64).ceil() as u64)
        };
        let shares = [Measure::Peak, Measure::Live, Measure::Allocations, Measure::Bytes].map(share);
        shares.into_iter().max_by_key(|own| own.1).unwrap_or((Measure::Peak, 0))
    }
}

impl Profile {
    /// The blocks of all threads.
    pub(crate) fn placed_blocks(&self) -> Vec<PlacedBlocks> {
        let mut placed = Vec::new();
        for thread in &self.threads {
            for blocks in thread.all_blocks() {
                placed.push((self.allocated_in(thread, &blocks).first().copied(), blocks));
            }
        }
        placed
    }

    /// The most that was in RAM, as Rust's heap, C's, and the rest. The two peaks need not have come at the same time.
    pub(crate) fn resident_parts(&self) -> [u64; 3] {
        let (mut rust, mut c) = (0u64, 0);
        for own in self.threads.iter().flat_map(|thread| &thread.blocks) {
            let sum = if own.type_name.as_deref() == Some(Blocks::OF_C) { &mut c } else { &mut rust };
            *sum = sum.saturating_add(own.peak_bytes.saturating_sub(own.untouched_bytes));
        }
        let (c, rust) = (c.min(self.resident_bytes), rust.min(self.resident_bytes.saturating_sub(c)));
        [rust, c, self.resident_bytes - rust - c]
    }

    /// The functions and spans that were running when `blocks` of `thread` were allocated, innermost first.
    pub(crate) fn allocated_in(&self, thread: &Thread, blocks: &Blocks) -> Vec<usize> {
        match blocks.stack {
            Some(stack) => self.running_at(thread, blocks.node, stack),
            None => vec_of(crate::model::path(thread, blocks.node)),
        }
    }

    /// What the blocks say.
    pub fn memory(&self) -> Memory {
        let none = || vec![Blocks::none(); self.functions.len()];
        let mut sums = Memory { own: none(), total: none(), whole: Blocks::none() };
        for thread in self.threads.iter().filter(|_| self.has_allocations()) {
            for blocks in thread.all_blocks() {
                let running = self.allocated_in(thread, &blocks);
                sums.whole.add(&blocks);
                running.first().inspect(|&&innermost| sums.own[innermost].add(&blocks));
                distinct(running).into_iter().for_each(|function| sums.total[function].add(&blocks));
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::allocating;

    #[test]
    fn samples_share_exact_totals_out_to_functions_that_were_only_counted() {
        let memory = allocating().memory();
        let figures = Vec::from_iter(memory.own.iter().map(|own| (own.allocations, own.bytes, own.is_exact)));
        assert_eq!(figures, [(5, 50, true), (0, 0, true), (1, 8_000, true), (1_000, 16_000, false)]);
        assert_eq!((memory.total[1].allocations, memory.whole.bytes, memory.own[3].short_lived), (1_001, 24_050, 500));
    }

    #[test]
    fn a_sum_has_the_highest_peak_and_what_each_process_left_last() {
        let part = |process, start_ns, factor: u64| {
            let mut part = Profile { processes: vec![process], start_ns, ..allocating() };
            part.threads[0].process = process;
            for own in &mut part.threads[0].blocks {
                (own.peak_bytes, own.live_bytes) = (own.peak_bytes * factor, own.live_bytes * factor);
            }
            part
        };
        let whole = Profile::merged([part(1, 900, 2), part(1, 0, 3), part(2, 0, 1)]).memory().whole;
        assert_eq!((whole.peak_bytes, whole.live_bytes, whole.allocations), (3 * 9_000, 3 * 320, 3 * 1_006));
    }

    #[test]
    fn resident_memory_is_rusts_heap_cs_and_the_rest() {
        let mut sample = Profile { resident_bytes: 20_000, ..allocating() };
        sample.threads[0].blocks[0].untouched_bytes = 3_000;
        sample.threads[0].blocks[1].type_name = Some(Blocks::OF_C.into());
        assert_eq!(sample.resident_parts(), [5_000, 1_000, 14_000]);
    }
}
