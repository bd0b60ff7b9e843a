//! One span or pause, from its start until its guard is dropped.
//!
//! A span's frame is closed and opened again whenever one below it ends, and at each `.await`. Its lap stays the same,
//! and so tells it from other spans of its site, and keeps its length.

use super::site::Site;
use super::story::{SharedStory, Story};
use crate::live::base::{Arena, Link, Word};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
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

    pub(super) fn story(&self) -> Story {
        if self.has_story.load(Relaxed) { self.story.get() } else { Story::default() }
    }

    pub(super) fn append(&self, stretch: Story) {
        let mut story = self.story();
        story.append(stretch);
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
pub struct FreeLaps(Link<Lap>);

impl FreeLaps {
    pub fn start(&self, site: &'static Site, now: u64, arena: &Arena) -> Option<&'static Lap> {
        let lap = self.0.get().inspect(|lap| self.0.set(lap.next.get())).or_else(|| arena.keep(Lap::default()))?;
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
        if !is_held {
            lap.next.set(self.0.get());
            self.0.set(Some(lap));
        }
        is_held
    }
}
