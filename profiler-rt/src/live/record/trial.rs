//! Whether a demoted site's calls are long enough for bursts to measure.
//!
//! Each glimpse is off by a nanosecond or two, which also lands in its caller. So the shortest functions are left out of bursts.

use super::rules::Rules;
use super::stats::SiteStats;
use crate::live::base::{Counter, Link, Word};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};

/// A site is left out once its glimpses have fallen short by as much as this many empty ones would.
const PATIENCE: i64 = 256;
/// Long glimpses make up for at most this many times as much.
const MOST_CREDIT: i64 = 8;

#[derive(Default)]
pub struct Trial {
    pub(super) is_listed: AtomicBool,
    pub(super) next: Link<SiteStats>,
    /// The part of its quota that the present burst has taken.
    pub(super) withheld: Word,
    /// Its calls by the fast path before the latest burst.
    pub(super) seen_calls: Word,
    credit: AtomicI64,
    has_failed: AtomicBool,
    /// The calls that it was allowed while it was left out.
    pub unseen_calls: Counter,
}

impl Trial {
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// Takes in the self time of a glimpse.
    pub(super) fn weigh(&self, ticks: i64, rules: &Rules) {
        let least = rules.least_glimpse_ticks.cast_signed();
        let credit = (self.credit.load(Relaxed) + ticks - least).min(MOST_CREDIT * PATIENCE * least);
        self.credit.store(credit, Relaxed);
        self.has_failed.store(credit < -PATIENCE * least, Relaxed);
    }

    /// Lets it into bursts again.
    pub(super) fn renew(&self) {
        if self.has_failed() {
            self.has_failed.store(false, Relaxed);
            self.credit.store(0, Relaxed);
        }
    }
}
