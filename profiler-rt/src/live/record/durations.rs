//! Histograms of how long calls take, cheap enough to keep on every timed call.

use crate::live::base::{Arena, ReadMode, SharedU64};

/// Sixteen for each power of two, so that a bucket's middle is within 3.2% of all that it holds.
const BUCKETS: usize = 1024;
/// Histograms are interleaved in blocks, so that many quick functions touch few cache lines and pages.
const LANES: usize = 8;
const BLOCK_WORDS: usize = BUCKETS * LANES;
/// The bits of an `f32` below its exponent and the first four of its fraction.
const DROPPED_BITS: u32 = 19;
const BUCKET_OF_ONE: usize = (1f32.to_bits() >> DROPPED_BITS) as usize;

/// Every `LANES`th word is one of a histogram's buckets.
type Lane = [SharedU64; BLOCK_WORDS - LANES + 1];

/// Stands for no duration. It is longer than any, so its bucket is never read.
pub const NO_DURATION: u64 = 1 << 62;

/// For sites that keep no durations.
static UNUSED: Lane = [const { SharedU64::new(0) }; _];

/// The bucket of `ticks`, not yet wrapped into range. A conversion to floating point is the quickest logarithm.
#[inline(always)]
fn bucket(ticks: u64) -> usize {
    (((ticks | 1).cast_signed() as f32).to_bits() >> DROPPED_BITS) as usize
}

#[inline(always)]
fn index(ticks: u64) -> usize {
    bucket(ticks) % BUCKETS * LANES
}

/// Where one node or site notes durations. Those of one site share their buckets.
#[repr(C)]
pub struct Durations {
    counts: &'static Lane,
    longest: SharedU64,
    /// The latest duration, which goes into its bucket with the next one. A read of the clock waits for all earlier
    /// instructions, so work that depends on the previous read costs several times as much as work that does not.
    latest: SharedU64,
}

impl Durations {
    #[inline(always)]
    pub fn add(&self, ticks: u64) {
        self.counts[index(self.latest.get())].add(1);
        self.latest.set(ticks);
        if ticks > self.longest.get() {
            self.longest.set(ticks);
        }
    }

    pub fn longest(&self, mode: ReadMode) -> u64 {
        let longest = self.longest.get();
        if mode == ReadMode::Drain && longest > 0 {
            self.longest.set(0);
        }
        longest
    }
}

/// One site's buckets in one thread, and how much of each has been delivered.
#[derive(Clone, Copy)]
pub struct Histogram {
    counts: &'static Lane,
    delivered: &'static Lane,
    /// Its block, from its first bucket on.
    words: &'static [SharedU64],
}

impl Histogram {
    pub fn unused() -> Histogram {
        Histogram { counts: &UNUSED, delivered: &UNUSED, words: &[] }
    }

    /// The lane after `previous` if its block has one, or else the first of a new block.
    pub fn after(previous: Option<&Histogram>, arena: &Arena) -> Option<Histogram> {
        let starting = |words: &'static [SharedU64]| {
            Some(Histogram { counts: words.first_chunk()?, delivered: words.get(BLOCK_WORDS..)?.first_chunk()?, words })
        };
        previous
            .and_then(|own| starting(own.words.get(1..)?))
            .or_else(|| starting(arena.zeroed_words(2 * BLOCK_WORDS)?))
    }

    pub fn durations(self) -> Durations {
        Durations { counts: self.counts, longest: SharedU64::default(), latest: SharedU64::new(NO_DURATION) }
    }

    /// Makes the latest of `durations` part of what is pending. `lent` remembers which one was made so before, and has
    /// reached its bucket since.
    pub fn lend_latest(self, durations: &Durations, lent: &SharedU64) {
        let latest = durations.latest.get();
        if latest != lent.get() {
            self.delivered[index(lent.get())].add(1);
            self.delivered[index(latest)].add(u64::MAX);
            lent.set(latest);
        }
    }

    /// The middle of each bucket up to that of `longest`, in ticks, with its undelivered calls.
    pub fn pending(self, longest: u64, mode: ReadMode) -> impl Iterator<Item = (u64, u64)> {
        (BUCKET_OF_ONE..=bucket(longest).min(BUCKET_OF_ONE + BUCKETS - 1)).filter_map(move |bucket| {
            let index = bucket % BUCKETS * LANES;
            let total = self.counts[index].get();
            let calls = total.wrapping_sub(self.delivered[index].get()).cast_signed().max(0).cast_unsigned();
            if mode == ReadMode::Drain && calls > 0 {
                self.delivered[index].set(total);
            }
            let middle = f32::from_bits((bucket as u32) << DROPPED_BITS | 1 << (DROPPED_BITS - 1));
            (calls > 0).then_some((middle as u64, calls))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn histograms_of_one_block_and_of_the_next_share_no_bucket() {
        let arena = Arena::new();
        let all = std::iter::successors(Histogram::after(None, &arena), |own| Histogram::after(Some(own), &arena));
        for histogram in all.take(2 * LANES + 1) {
            let buckets =
                [histogram.counts, histogram.delivered].into_iter().flat_map(|lane| lane.iter().step_by(LANES));
            assert!(buckets.inspect(|bucket| bucket.add(1)).all(|bucket| bucket.get() == 1));
        }
    }
}
