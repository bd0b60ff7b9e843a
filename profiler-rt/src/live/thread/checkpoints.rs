//! When a thread of the program is to make a checkpoint: a copy of the profile that outlasts SIGKILL.
//!
//! A thread that runs makes one when it is due. One that is about to block may never run again, so it makes one early, for as
//! long as a second allowance lasts. Times are in ticks.

use crate::live::base::{AtomicRef, SharedU64, clock};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// The run takes this many times as long as its regular checkpoints, and as its early ones.
const REGULAR_RATIO: u64 = 400;
const EARLY_RATIO: u64 = 1_000;
const SHORTEST_PERIOD_NS: u64 = 100_000_000;
/// A kill may cost a second or a tenth of the run. Half of each leaves room for a late checkpoint.
const USUAL_PERIOD_NS: u64 = 500_000_000;
const RUN_OVER_PERIOD: u64 = 20;
/// How much of the allowance can be saved up, and how many checkpoints a place that is new may take in advance.
const MOST_SAVED_NS: u64 = 50_000_000;
const MOST_IN_ADVANCE: u64 = 6;

/// Makes a checkpoint, and returns the CPU time that it took. Set by `process`, which is above.
static JOB: AtomicRef<fn() -> Option<u64>> = AtomicRef::none();
static STARTED_AT: SharedU64 = SharedU64::new(0);
static LONGEST_PERIOD_NS: SharedU64 = SharedU64::new(0);
static LAST_COST_NS: SharedU64 = SharedU64::new(0);
static DUE_AT: SharedU64 = SharedU64::new(u64::MAX);
/// The allowance for early ones is spent up to then.
static AFFORDABLE_AT: SharedU64 = SharedU64::new(u64::MAX);
/// What to change at the first sign of life after a checkpoint.
pub static MOVES: AtomicRef<AtomicU64> = AtomicRef::none();

fn period_ns(run_ns: u64, cost_ns: u64) -> u64 {
    (run_ns / 4).clamp(SHORTEST_PERIOD_NS, USUAL_PERIOD_NS).max(run_ns / RUN_OVER_PERIOD).max(cost_ns * REGULAR_RATIO)
}

/// The user may have asked for a `longest_period_ns`.
pub fn start(job: &'static fn() -> Option<u64>, longest_period_ns: u64) {
    let now = clock::now();
    STARTED_AT.set(now);
    LONGEST_PERIOD_NS.set(longest_period_ns);
    LAST_COST_NS.set(0);
    AFFORDABLE_AT.set(0);
    MOVES.set(None);
    put_off(now);
    JOB.set(Some(job));
}

pub fn stop() {
    JOB.set(None);
}

#[inline(always)]
pub fn are_made() -> bool {
    JOB.get().is_some()
}

fn put_off(now: u64) {
    let period_ns = period_ns(clock::rough_ns(now.saturating_sub(STARTED_AT.get())), LAST_COST_NS.get());
    DUE_AT.set(now + clock::rough_ticks(period_ns.min(LONGEST_PERIOD_NS.get())));
}

/// Says whether it did.
pub fn make() -> bool {
    let cost_ns = JOB.get().and_then(|job| job());
    cost_ns.inspect(|&cost_ns| (LAST_COST_NS.set(cost_ns), put_off(clock::now())).0).is_some()
}

#[inline(always)]
pub fn is_due(now: u64) -> bool {
    now >= DUE_AT.get()
}

/// How long a thread may wait before it is to make the next, unless none are made.
pub fn ns_until_due(now: u64) -> Option<u64> {
    // If it is overdue, another thread is at it.
    are_made().then(|| clock::rough_ns(DUE_AT.get().saturating_sub(now)).max(SHORTEST_PERIOD_NS / 20))
}

#[inline(always)]
pub fn can_afford(now: u64) -> bool {
    now >= AFFORDABLE_AT.get()
}

pub fn can_borrow(now: u64) -> bool {
    can_afford(now + clock::rough_ticks(MOST_IN_ADVANCE * EARLY_RATIO * LAST_COST_NS.get()))
}

/// Takes `cost` off the allowance.
pub fn spend(now: u64, cost: u64) {
    AFFORDABLE_AT
        .set(AFFORDABLE_AT.get().max(now.saturating_sub(clock::rough_ticks(MOST_SAVED_NS))) + cost * EARLY_RATIO);
}

pub fn make_early(now: u64) {
    if make() {
        spend(now, clock::rough_ticks(LAST_COST_NS.get()));
    }
}

/// Notes that the process is no longer as its checkpoint has it.
#[inline]
pub fn note_move() {
    if let Some(moves) = MOVES.get() {
        MOVES.set(None);
        std::sync::atomic::fence(SeqCst);
        moves.fetch_add(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_period_is_half_of_what_may_be_lost_unless_that_costs_too_much() {
        const MS: u64 = 1_000_000;
        let period_ms = |(run_ms, cost_ms): (u64, u64)| super::period_ns(run_ms * MS, cost_ms * MS) / MS;
        assert_eq!(
            [(0, 0), (1_000, 0), (9_000, 1), (60_000, 1), (9_000, 4)].map(period_ms),
            [100, 250, 500, 3_000, 1_600]
        );
    }
}
