//! What a thread that polls futures knows of why one was suspended.
//!
//! Wakers are the program's own, so when a future became ready is unknown. But an executor polls what is ready before it
//! goes idle, and checks for events between rounds of polls. That bounds how long one can have been ready.

use super::breakdown::{Breakdown, Subject};
use crate::live::base::{Chains, Counter, SharedArray, SharedU64};
use profiler_report::PartKind;

/// An `.await`. Sites are given by their keys.
#[derive(Clone, Copy, PartialEq)]
pub struct AwaitPlace {
    pub site: u64,
    pub line: u32,
    /// If it is for a lock, who had that, or 0.
    pub holder: Option<u64>,
}

/// All zeroes is valid.
pub struct Executor {
    /// How often futures were suspended in each place, and for how many ticks.
    pub awaits: Chains<AwaitPlace, [Counter; 2]>,
    /// The future that is being polled: its site, the line and the lock of its last `.await`, and since when it has that.
    pub polling: [SharedU64; 4],
    /// The last async function that was pending with none pending inside it, and when.
    awaited: [SharedU64; 2],
    /// The last check for events, and the one before. Waking up counts as both.
    event_checks: [SharedU64; 2],
    /// What took the time of the longest poll since then, its length, and its end.
    long_poll: [SharedU64; 3],
}

impl Executor {
    /// Notes that the poll of `own` from `start` to `now` is pending, and returns what it awaits.
    #[inline]
    pub fn pending(&self, own: Subject, start: u64, now: u64) -> Subject {
        if self.awaited[1].get() <= start {
            self.awaited[0].set(own.0.into());
        }
        self.awaited[1].set(now);
        Subject(self.awaited[0].get() as u32)
    }

    pub fn note_event_check(&self, now: u64, was_idle: bool) {
        self.event_checks[1].set(if was_idle { now } else { self.event_checks[0].get() });
        self.event_checks[0].set(now);
    }

    pub(super) fn note_long_poll(&self, culprit: Subject, ticks: u64, now: u64) {
        if ticks > self.long_poll[1].get() || self.long_poll[2].get() < self.event_checks[1].get() {
            self.long_poll.set_all([culprit.0.into(), ticks, now]);
        }
    }

    /// Adds a suspension in `awaited`, from `start` to `now`, to a future's breakdown.
    pub(super) fn explain(&self, breakdown: &mut Breakdown, awaited: Subject, start: u64, now: u64) {
        breakdown.add(PartKind::Awaiting, awaited, now - start);
        if self.event_checks[1].get() > 0 {
            let earliest = self.event_checks[1].get().max(start);
            let [culprit, ticks, end] = self.long_poll.get_all();
            breakdown.ready += now.saturating_sub(earliest);
            if end > earliest {
                breakdown.add(PartKind::Ready, Subject(culprit as u32), ticks.min(end - earliest));
            }
        }
    }
}
