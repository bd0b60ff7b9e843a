//! Which blocks are sampled. Each class of sizes has a countdown, so that rare and large blocks are all seen.

use crate::live::base::clock;
use crate::live::record::meter::{Meter, SIZE_CLASSES};
use std::sync::atomic::Ordering::Relaxed;

/// A class starts with no gap, and doubles it after each this many samples.
const SAMPLES_WHILE_YOUNG: i32 = 128;
/// The mean gap is at least this, and is doubled up to seven times while samples come closer than the time below.
const LEAST_GAP: u64 = 8;
const MOST_DOUBLINGS: u64 = 7;
const CLOSEST_NS: u64 = 12_000;
const SAMPLES_TO_JUDGE_BY: u64 = 64;
/// Not before this many, which take some milliseconds, and which a short run needs.
const FREE_SAMPLES: u64 = 1 << 15;
/// A large heap is sampled more thinly, to about this many samples for each peak's worth of bytes.
const SAMPLES_PER_PEAK: u64 = 4_096;
const GREATEST_GAP: u64 = 4_096;
/// No sample stands for more than this, unless that is under a 128th of the peak.
const MOST_BYTES: u64 = 256 << 10;

/// A conversion to floating point is the quickest logarithm.
#[inline(always)]
pub fn class(bytes: usize) -> usize {
    ((bytes.cast_signed() as f32).to_bits() >> 21) as usize % SIZE_CLASSES
}

/// How many blocks the one that has just been counted would stand for, if it is due to be sampled.
pub fn due(meter: &Meter, bytes: usize) -> Option<u64> {
    let left = meter.countdowns[class(bytes)].load(Relaxed);
    (left < 0).then(|| meter.classes[class(bytes)][0].load(Relaxed).abs_diff(left).into())
}

fn mean_gap(samples: i32, doublings: u64, bytes: u64, peak: u64) -> u64 {
    let wanted = (LEAST_GAP << doublings).max(peak / SAMPLES_PER_PEAK / bytes);
    let limits = [1 << (samples / SAMPLES_WHILE_YOUNG).min(16), MOST_BYTES.max(peak / 128) / bytes, GREATEST_GAP];
    limits.into_iter().fold(wanted, u64::min).max(1)
}

/// Starts the countdown again, after a sample.
pub fn restart(meter: &Meter, bytes: usize, peak: u64, now: u64) {
    let ([start, samples], [doublings, all_samples, judged_at]) = (&meter.classes[class(bytes)], &meter.pace);
    samples.store(samples.load(Relaxed).saturating_add(1), Relaxed);
    all_samples.add(1);
    if all_samples.get() >= FREE_SAMPLES && all_samples.get().is_multiple_of(SAMPLES_TO_JUDGE_BY) {
        let apart_ns = clock::rough_ns(now.saturating_sub(judged_at.get()) / SAMPLES_TO_JUDGE_BY);
        let change = i64::from(apart_ns < CLOSEST_NS) - i64::from(apart_ns > 3 * CLOSEST_NS);
        doublings.set(doublings.get().saturating_add_signed(change).min(MOST_DOUBLINGS));
        judged_at.set(now);
    }
    let mean = mean_gap(samples.load(Relaxed), doublings.get(), bytes.max(1) as u64, peak);
    // Jitter keeps samples from falling in step with a loop.
    let random = (all_samples.get() ^ now << 20).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
    let skipped = if mean == 1 { 0 } else { (mean / 2 + random % mean) as i32 };
    [start, &meter.countdowns[class(bytes)]].into_iter().for_each(|word| word.store(skipped, Relaxed));
}

/// Samples every block again, for a while.
pub fn be_young(meter: &Meter) {
    let words = meter.countdowns.iter().chain(meter.classes.as_flattened());
    words.filter(|word| word.load(Relaxed) != 0).for_each(|word| word.store(0, Relaxed));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rare_and_large_blocks_are_all_sampled_and_a_huge_heap_thinly() {
        let gaps = [(100, 32, 0), (9_999, 1 << 20, 1 << 24), (9_999, 32, 1 << 16), (9_999, 32, 1 << 33)];
        assert_eq!(gaps.map(|(samples, bytes, peak)| mean_gap(samples, 0, bytes, peak)), [1, 1, 8, 4_096]);
    }
}
