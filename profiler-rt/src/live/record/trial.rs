//! Whether a demoted site's calls are long enough for bursts to measure.
//!
//! Each glimpse is off by a nanosecond or two, which also lands in its caller. So the shortest functions are left out of bursts.

use super::rules::Rules;
use super::stats::SiteStats;
use crate::live::base::{AtomicRef, Counter, SharedU64};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};

/// A site is left out once its glimpses have fallen short by as much as this many empty ones would.
const PATIENCE: i64 = 256;
/// Long glimpses make up for at most this many times as much.
const MOST_CREDIT: i64 = 8;
/// A timed call is long if it exceeds twice the usual by this many times the least glimpse.
const LONG_FACTOR: i64 = 16;

#[derive(Default)]
pub struct Trial {
    pub(super) is_listed: AtomicBool,
    pub(super) next: AtomicRef<SiteStats>,
    /// The part of its quota that the present burst has taken.
    pub(super) withheld: SharedU64,
    /// Its calls by the fast path before the latest burst.
    pub(super) seen_calls: SharedU64,
    credit: AtomicI64,
    has_failed: AtomicBool,
    /// The length of its latest timed calls, with their callees, until it failed.
    usual_ticks: AtomicI64,
    was_long: AtomicBool,
    visits_to_gate: SharedU64,
    /// The calls that it was allowed while it was left out.
    pub unseen_calls: Counter,
}

impl Trial {
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// Takes in the length of a glimpse.
    pub(super) fn weigh(&self, ticks: i64, rules: &Rules) {
        let least = rules.least_glimpse_ticks.cast_signed();
        let credit = (self.credit.load(Relaxed) + ticks - least).min(MOST_CREDIT * PATIENCE * least);
        self.credit.store(credit, Relaxed);
        self.has_failed.store(credit < -PATIENCE * least, Relaxed);
    }

    /// Takes in the length of a timed call. Two long ones in a row let it into bursts again, as one may only have been cold.
    pub(super) fn reconsider(&self, ticks: i64, rules: &Rules) {
        let usual = self.usual_ticks.load(Relaxed);
        let is_long = ticks > 2 * usual + LONG_FACTOR * rules.least_glimpse_ticks.cast_signed();
        if !self.has_failed() {
            self.usual_ticks.store(usual + (ticks.min(rules.short_ticks.cast_signed()) - usual) / 8, Relaxed);
        } else if self.was_long.swap(is_long, Relaxed) && is_long {
            self.has_failed.store(false, Relaxed);
            self.was_long.store(false, Relaxed);
            self.credit.store(0, Relaxed);
        }
    }

    /// Whether its counter takes the place of its quotas.
    pub(super) fn is_counted_at_gate(&self, rules: &Rules) -> bool {
        self.visits_to_gate.get() > 0 && (self.has_failed() || rules.burst_calls == 0)
    }

    /// For a demoted site. Every other call that comes here is a look, in case the function has turned slow.
    pub(super) fn opens_gate(&self, rules: &Rules) -> bool {
        self.visits_to_gate.add(1);
        // A burst that has its quota would never end.
        let is_needed = self.was_long.load(Relaxed) || self.withheld.get() > 0;
        self.is_counted_at_gate(rules) && self.visits_to_gate.get().is_multiple_of(2) && !is_needed
    }
}
