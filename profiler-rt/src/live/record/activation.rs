//! One span or pause, from its start until its guard is dropped.
//!
//! A span's frame is closed and opened again whenever one below it ends, and at each `.await`. Its activation stays the same,
//! and so tells it from other spans of its site, and keeps its length. A future that has a breakdown keeps that in an activation too.

use super::breakdown::{Breakdown, SharedBreakdown};
use super::site::Site;
use crate::live::base::{Arena, AtomicRef, SharedU64};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};

/// Later than any time.
const RUNNING: u64 = u64::MAX;

#[derive(Default)]
pub struct Activation {
    pub(super) site: AtomicRef<Site>,
    /// Later than the true start by the time for which it has been paused or suspended.
    started_at: SharedU64,
    suspended_at: SharedU64,
    /// Its guard, and the future that it is suspended in. Either may go first, and on any thread.
    holders: AtomicU8,
    /// The next that is free, or suspended in the same future.
    pub(super) next: AtomicRef<Activation>,
    has_breakdown: AtomicBool,
    breakdown: SharedBreakdown,
}

impl Activation {
    pub(super) fn ticks(&self, now: u64) -> u64 {
        now.min(self.suspended_at.get()).saturating_sub(self.started_at.get())
    }

    pub fn breakdown(&self) -> Breakdown {
        if self.has_breakdown.load(Relaxed) { self.breakdown.get() } else { Breakdown::default() }
    }

    pub(super) fn amend(&self, change: impl FnOnce(&mut Breakdown)) {
        let mut breakdown = self.breakdown();
        change(&mut breakdown);
        self.breakdown.set(breakdown);
        self.has_breakdown.store(true, Relaxed);
    }

    pub(super) fn shorten(&self, ticks: u64) {
        self.started_at.add(ticks);
    }

    pub(super) fn suspend(&self, now: u64) {
        self.suspended_at.set(now);
        self.holders.fetch_add(1, Relaxed);
    }

    pub(super) fn resume(&self, now: u64) {
        self.shorten(now.saturating_sub(self.suspended_at.get()));
        self.suspended_at.set(RUNNING);
    }
}

/// One thread's activations that are not in use. Only the probe that has claimed the recorder may touch them.
pub struct FreeActivations {
    first: AtomicRef<Activation>,
    count: SharedU64,
}

/// A thread keeps this many. It may end what others begin, and they get the rest.
const MOST_FREE: u64 = 64;
static SPARE: AtomicRef<Activation> = AtomicRef::none();
/// Only one thread at a time may take from `SPARE`, or one could put back what another is about to unlink.
static IS_TAKING_SPARE: AtomicBool = AtomicBool::new(false);

#[cold]
fn take_spare() -> Option<&'static Activation> {
    (SPARE.get().is_some() && !IS_TAKING_SPARE.swap(true, Acquire)).then_some(())?;
    let activation = SPARE.pop(|activation| &activation.next);
    IS_TAKING_SPARE.store(false, Release);
    activation
}

/// Gives back an activation that has one holder, without any recorder.
pub(super) fn make_spare(activation: &'static Activation) {
    SPARE.push(activation, &activation.next);
}

impl FreeActivations {
    pub fn start(&self, site: &'static Site, now: u64, arena: &Arena) -> Option<&'static Activation> {
        let own = self.first.get().inspect(|activation| {
            self.first.set(activation.next.get());
            self.count.set(self.count.get() - 1);
        });
        let activation = own.or_else(take_spare).or_else(|| arena.keep(Activation::default()))?;
        activation.site.set(Some(site));
        activation.started_at.set(now);
        activation.suspended_at.set(RUNNING);
        activation.holders.store(1, Relaxed);
        activation.has_breakdown.store(false, Relaxed);
        Some(activation)
    }

    /// Lets go of `activation` for one of its holders, and says whether the other still has it.
    pub fn let_go(&self, activation: &'static Activation) -> bool {
        let is_held = activation.holders.load(Acquire) > 1 && activation.holders.fetch_sub(1, AcqRel) > 1;
        if !is_held && self.count.get() < MOST_FREE {
            activation.next.set(self.first.get());
            self.first.set(Some(activation));
            self.count.add(1);
        } else if !is_held {
            make_spare(activation);
        }
        is_held
    }
}
