//! How long single calls took, in a form that merges and takes bounded room.

use crate::base::{sums, vec_of};

/// Durations are rounded to this many significant bits, which is within 0.8%.
const SIGNIFICANT_BITS: u32 = 7;

/// A histogram of one function's calls.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Durations {
    /// The longest call.
    pub max_ns: u64,
    /// Rounded durations in nanoseconds, each with its number of calls, in rising order.
    pub histogram: Vec<(u64, u64)>,
}

impl Durations {
    /// Adds the calls of `other`, whose durations need not be rounded or in order.
    pub(crate) fn add(&mut self, other: &Durations) {
        self.max_ns = self.max_ns.max(other.max_ns);
        if other.histogram.is_empty() {
            return;
        }
        let rounded = |&(ns, calls): &(u64, u64)| {
            let dropped_bits = (u64::BITS - ns.leading_zeros()).saturating_sub(SIGNIFICANT_BITS);
            (ns >> dropped_bits << dropped_bits | 1 << dropped_bits >> 1, calls)
        };
        self.histogram = sums(vec_of(self.histogram.iter().chain(&other.histogram).map(rounded)));
    }

    /// How many calls it holds.
    pub fn calls(&self) -> u64 {
        self.histogram.iter().fold(0, |sum, bucket| sum.saturating_add(bucket.1))
    }

    /// The duration that `percent` of the calls did not exceed, if there were any.
    pub fn percentile_ns(&self, percent: f64) -> Option<u64> {
        let rank = ((self.calls() as f64 * percent / 100.0).ceil() as u64).max(1);
        if rank >= self.calls() {
            return (self.calls() > 0).then_some(self.max_ns);
        }
        let mut seen = 0u64;
        let bucket = self.histogram.iter().find(|bucket| {
            seen = seen.saturating_add(bucket.1);
            seen >= rank
        });
        bucket.map(|bucket| bucket.0.min(self.max_ns))
    }
}

/// The futures of one async function that have completed or been cancelled.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Futures {
    /// How many ran to their end.
    pub completed: u64,
    /// How many were dropped before that.
    pub cancelled: u64,
    /// Their polls.
    pub polls: u64,
    /// Their time in polls.
    pub busy_ns: u64,
    /// Their time between polls.
    pub suspended_ns: u64,
}

impl Futures {
    /// Adds those of `other`.
    pub(crate) fn add(&mut self, other: &Futures) {
        self.completed = self.completed.saturating_add(other.completed);
        self.cancelled = self.cancelled.saturating_add(other.cancelled);
        self.polls = self.polls.saturating_add(other.polls);
        self.busy_ns = self.busy_ns.saturating_add(other.busy_ns);
        self.suspended_ns = self.suspended_ns.saturating_add(other.suspended_ns);
    }

    /// Their time from first poll to end.
    pub(crate) fn elapsed_ns(&self) -> u64 {
        self.busy_ns.saturating_add(self.suspended_ns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_again_and_again_neither_grows_nor_drifts() {
        let mut sum = Durations::default();
        for part in 0..100 {
            let histogram = (1..=1_000).map(|step| (step * 1_000 + part, 1)).collect();
            sum.add(&Durations { max_ns: 1_000_000 + part, histogram });
        }
        assert!(sum.histogram.len() < 400 && sum.calls() == 100_000);
        assert_eq!(
            [50.0, 99.0, 100.0].map(|percent| sum.percentile_ns(percent)),
            [501_760, 987_136, 1_000_099].map(Some)
        );
    }
}
