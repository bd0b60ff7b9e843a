//! What one thread knows of one site: its untimed calls, and whether it is worth timing.

use super::durations::{Durations, Histogram, NO_DURATION};
use super::rules::Rules;
use super::site::Site;
use super::slowest::Slowest;
use super::trial::Trial;
use crate::live::base::shared::Quota;
use crate::live::base::{AtomicRef, Counter, ReadMode, SharedU64};
use profiler_report::Timing;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64};

/// A call is slow, not just long enough to time, at this many times the limit for a short one.
const SLOW_FACTOR: i64 = 2;
/// A call that is slow on its own earns at most as much as this many short ones cost. The thread may only have been
/// descheduled in it.
const MOST_EARNED: i64 = 64;
/// A site is in a slow run while its recent slow calls lead the others by this many.
const SLOW_RUN: u64 = 16;

/// The futures of a site that ended on this thread.
#[derive(Default)]
pub struct Futures {
    pub completed: Counter,
    pub cancelled: Counter,
    pub polls: Counter,
    pub busy: Counter,
    pub suspended: Counter,
}

pub struct SiteStats {
    pub site: &'static Site,
    /// `Requested`, `Timed` until its calls prove too short, or `Counted`, where any frames are there for their paths.
    pub timing: Timing,
    /// The site's time so far, with recursion counted once and callees' probes left out.
    covered: SharedU64,
    /// How far that time exceeds what as many short calls would take, within the limits that the rules set.
    credit: AtomicI64,
    slow_run: SharedU64,
    was_slow_for_long: AtomicBool,
    word: &'static AtomicI32,
    quota: Quota,
    last_quota: SharedU64,
    pub trial: Trial,
    /// The part of the quotas that has been used, as last seen by a reader.
    used: Counter,
    /// Untimed calls that took the slow path.
    pub refused: Counter,
    /// Frames that were found to have been left by `longjmp` or by a switch of stacks.
    pub abandoned: Counter,
    /// The index of the last node under which this site was refused a node for being too deep, or 0.
    pub(super) too_deep_under: SharedU64,
    pub histogram: Histogram,
    /// From first poll to completion, for async code, and the lengths of spans. Functions' durations are noted in their nodes.
    pub lifetimes: Durations,
    /// See [`Histogram::lend_latest`].
    pub lent_lifetime: SharedU64,
    /// The longest undelivered call in the site's nodes, as gathered by a reader.
    pub longest_seen: SharedU64,
    pub futures: Futures,
    /// Its slowest calls, and its slowest polls.
    pub slowest: [AtomicRef<Slowest>; 2],
    pub(super) nodes: SharedU64,
}

impl SiteStats {
    pub(super) fn new(site: &'static Site, word: &'static AtomicI32, timing: Timing, histogram: Histogram) -> Self {
        SiteStats {
            site,
            timing,
            covered: SharedU64::default(),
            credit: AtomicI64::new(0),
            slow_run: SharedU64::default(),
            was_slow_for_long: AtomicBool::new(false),
            word,
            quota: Quota::default(),
            last_quota: SharedU64::default(),
            trial: Trial::default(),
            used: Counter::default(),
            refused: Counter::default(),
            abandoned: Counter::default(),
            too_deep_under: SharedU64::default(),
            histogram,
            lifetimes: histogram.durations(),
            lent_lifetime: SharedU64::new(NO_DURATION),
            longest_seen: SharedU64::default(),
            futures: Futures::default(),
            slowest: Default::default(),
            nodes: SharedU64::default(),
        }
    }

    /// The mark to pass to [`judge`](Self::judge) when the call that starts at `net_now` ends.
    #[inline(always)]
    pub(super) fn begin(&self, net_now: u64) -> u64 {
        net_now.wrapping_sub(self.covered.get())
    }

    /// Weighs a call that has ended, and says whether the site is too short to time.
    ///
    /// Every timed call costs the site the length of a short call, and earns it its own length. So one stall cannot
    /// keep a short function timed for long, nor a few quick calls demote a long one.
    #[inline(always)]
    pub(super) fn judge(&self, mark: u64, net_now: u64, rules: &Rules) -> bool {
        let covered = net_now.wrapping_sub(mark);
        let own = covered.wrapping_sub(self.covered.get()).cast_signed().max(0);
        self.covered.set(covered);
        let (short, debt) = (rules.short_ticks.cast_signed(), rules.debt_ticks.cast_signed());
        let is_slow = own > short * SLOW_FACTOR;
        let run =
            if is_slow { (self.slow_run.get() + 1).min(2 * SLOW_RUN) } else { self.slow_run.get().saturating_sub(1) };
        self.slow_run.set(run);
        self.trial.reconsider(own, rules);
        let own = if run <= 1 { own.min(short * MOST_EARNED) } else { own };
        let credit = self.credit.load(Relaxed).wrapping_add(own).wrapping_sub(short);
        if credit >= rules.credit_ticks.cast_signed() && run >= SLOW_RUN {
            self.was_slow_for_long.store(true, Relaxed);
        }
        self.credit.store(credit.min(rules.credit_ticks.cast_signed()).max(-debt), Relaxed);
        credit <= -debt
    }

    /// Lets the next `calls` calls take the fast path, unless an earlier quota is still running. Returns the size of
    /// the quota that has just been used up, if any.
    pub(super) fn allow(&self, calls: u64, rules: &Rules) -> u64 {
        if self.trial.withheld.get() > 0 || !self.quota.allow(self.word, calls) {
            return 0;
        }
        self.trial.unseen_calls.total.add(if self.trial.has_failed() { calls } else { 0 });
        // An enclosing call of the same site must not earn credit for the time of these.
        self.covered.add(calls.wrapping_mul(rules.short_ticks));
        let used_up = self.last_quota.get();
        self.last_quota.set(calls);
        used_up
    }

    pub(super) fn is_demoted(&self, rules: &Rules) -> bool {
        self.credit.load(Relaxed) <= -rules.debt_ticks.cast_signed()
    }

    /// Sends its calls down the slow path for a burst, if it takes part. Returns how many it has had since the last.
    pub(super) fn withhold(&self) -> u64 {
        if self.trial.has_failed() {
            return 0;
        }
        self.trial.withheld.set(self.quota.revoke(self.word));
        let (earlier, calls) =
            (self.trial.seen_calls.get(), self.quota.sum() - self.trial.unseen_calls.total.get().min(self.quota.sum()));
        self.trial.seen_calls.set(calls);
        calls.saturating_sub(earlier)
    }

    /// Undoes [`withhold`](Self::withhold).
    pub(super) fn give_back(&self) {
        if let calls @ 1.. = self.trial.withheld.get() {
            self.trial.withheld.set(0);
            self.quota.allow(self.word, calls + 1);
        }
    }

    /// Calls that took the fast path.
    pub fn fast_calls(&self, mode: ReadMode) -> u64 {
        self.used.total.set(self.used.total.get().max(self.quota.used(self.word)));
        self.used.pending(mode)
    }

    pub fn outcome(&self) -> Timing {
        match self.timing {
            Timing::Counted | Timing::Requested => self.timing,
            _ if self.slow_run.get() >= SLOW_RUN || self.was_slow_for_long.load(Relaxed) => Timing::Slow,
            // Such quotas are made whatever the length of its calls.
            _ if self.too_deep_under.get() > 0 && self.credit.load(Relaxed) >= 0 => Timing::Timed,
            _ if self.quota.any() => Timing::Short,
            _ => Timing::Timed,
        }
    }
}
