//! One span or pause, from its start until its guard is dropped.
//!
//! A span's frame is closed and opened again whenever one below it ends, and at each `.await`. Its lap stays the same,
//! and so tells it from other spans of its site, and keeps its length. A future that has a story keeps that in a lap too.

use super::site::Site;
use super::story::{SharedStory, Story};
use crate::live::base::{Arena, Link, Word};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};

/// Later than any time.
const RUNNING: u64 = u64::MAX;

#[derive(Default)]
pub struct Lap {
    pub(super) site: Link<Site>,
    /// Later than the true start by the time for which it has been paused or suspended.
    started_at: Word,
    suspended_at: Word,
    /// Its guard, and the future that it is suspended in. Either may go first, and on any thread.
    holders: AtomicU8,
    /// The next that is free, or suspended in the same future.
    pub(super) next: Link<Lap>,
    has_story: AtomicBool,
    story: SharedStory,
}

impl Lap {
    pub(super) fn ticks(&self, now: u64) -> u64 {
        now.min(self.suspended_at.get()).saturating_sub(self.started_at.get())
    }

    pub fn story(&self) -> Story {
        if self.has_story.load(Relaxed) { self.story.get() } else { Story::default() }
    }

    pub(super) fn amend(&self, change: impl FnOnce(&mut Story)) {
        let mut story = self.story();
        change(&mut story);
        self.story.set(story);
        self.has_story.store(true, Relaxed);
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

/// One thread's laps that are not in use. Only the probe that has claimed the recorder may touch them.
pub struct FreeLaps {
    first: Link<Lap>,
    count: Word,
}

/// A thread keeps this many. It may end what others begin, and they get the rest.
const MOST_FREE: u64 = 64;
static SPARE: Link<Lap> = Link::none();
/// Only one thread at a time may take from `SPARE`, or one could put back what another is about to unlink.
static IS_TAKING_SPARE: AtomicBool = AtomicBool::new(false);

#[cold]
fn take_spare() -> Option<&'static Lap> {
    (SPARE.get().is_some() && !IS_TAKING_SPARE.swap(true, Acquire)).then_some(())?;
    let lap = SPARE.pop(|lap| &lap.next);
    IS_TAKING_SPARE.store(false, Release);
    lap
}

/// Gives back a lap that has one holder, without any recorder.
pub(super) fn make_spare(lap: &'static Lap) {
    SPARE.push(lap, &lap.next);
}

impl FreeLaps {
    pub fn start(&self, site: &'static Site, now: u64, arena: &Arena) -> Option<&'static Lap> {
        let own = self.first.get().inspect(|lap| {
            self.first.set(lap.next.get());
            self.count.set(self.count.get() - 1);
        });
        let lap = own.or_else(take_spare).or_else(|| arena.keep(Lap::default()))?;
        lap.site.set(Some(site));
        lap.started_at.set(now);
        lap.suspended_at.set(RUNNING);
        lap.holders.store(1, Relaxed);
        lap.has_story.store(false, Relaxed);
        Some(lap)
    }

    /// Lets go of `lap` for one of its holders, and says whether the other still has it.
    pub fn let_go(&self, lap: &'static Lap) -> bool {
        let is_held = lap.holders.load(Acquire) > 1 && lap.holders.fetch_sub(1, AcqRel) > 1;
        if !is_held && self.count.get() < MOST_FREE {
            lap.next.set(self.first.get());
            self.first.set(Some(lap));
            self.count.add(1);
        } else if !is_held {
            make_spare(lap);
        }
        is_held
    }
}
