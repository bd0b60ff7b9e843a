//! Gathering the stories of long calls, and keeping the slowest. Only frames and waits that are long get here.

use super::{Node, Recorder, Site, SiteKind, Tally};
use crate::live::record::lap::{self, Lap};
use crate::live::record::node::Draft;
use crate::live::record::slowest::{LongCall, Slowest};
use crate::live::record::story::{Story, Subject};
use profiler_report::PartKind;

impl Recorder {
    /// Notes a frame that has just been left, and was longer than its node's `notable`.
    #[cold]
    #[inline(never)]
    pub(super) extern "C" fn note_long_frame(&self, node: &Node, ticks: u64, now: u64) {
        let Some(current) = self.claim() else { return };
        self.note_stretch(node, ticks, now);
        self.note_long_call(node, ticks, now);
        self.release(current);
    }

    /// Notes a frame that is being closed, whether or not its call ends. The recorder must be claimed.
    pub(super) fn note_stretch(&self, node: &Node, ticks: u64, now: u64) {
        if let Some(parent) = node.parent.filter(|parent| parent.is_watched && node.site.kind != SiteKind::Pause) {
            self.amend(parent, |story| story.add(PartKind::Callee, Subject::site(node.site), ticks));
        }
        let story = || node.story().unwrap_or_default();
        match (node.site.kind, node.lap.get()) {
            (SiteKind::Span, Some(lap)) => {
                node.story().into_iter().for_each(|stretch| lap.amend(|story| story.append(stretch)))
            }
            (SiteKind::Async, _) if !node.is_in_poll => {
                let main_parts = story().parts().filter(|part| part.2 >= ticks / 3);
                let culprit = main_parts.max_by_key(|part| (part.0 == PartKind::Blocked, part.2)).map(|part| part.1);
                self.executor.note_long_poll(culprit.unwrap_or(Subject::site(node.site)), ticks, now);
                node.tally.inspect(|tally| self.offer(tally, true, [ticks, 0, now], story));
            }
            _ => {}
        }
    }

    /// Notes the end of a function's call. The recorder must be claimed.
    pub(super) fn note_long_call(&self, node: &Node, ticks: u64, now: u64) {
        if let Some(tally) = node.tally.filter(|_| node.is_watched && node.site.kind == SiteKind::Function) {
            self.offer(tally, false, [ticks, 0, now], || node.story().unwrap_or_default());
        }
    }

    /// Keeps a call or a poll of that length, time suspended and end, if it is slow enough. The recorder must be claimed.
    #[inline]
    pub fn offer(
        &self,
        tally: &Tally,
        is_poll: bool,
        [ticks, suspended, now]: [u64; 3],
        story: impl FnOnce() -> Story,
    ) {
        let link = &tally.slowest[usize::from(is_poll)];
        if self.is_long(ticks)
            && let Some(slowest) = link.get().or_else(|| Some(link.get_or_set(self.arena.keep(Slowest::default())?)))
        {
            slowest.offer(ticks, || LongCall { start: now.saturating_sub(ticks), ticks, suspended, story: story() });
        }
    }

    #[inline]
    fn is_long(&self, ticks: u64) -> bool {
        self.rules.get().is_some_and(|rules| ticks > rules.long_ticks)
    }

    /// Adds a wait to the stories of `innermost` and its callers. The recorder must be claimed.
    #[allow(dead_code, reason = "not every platform sees waits")]
    pub fn note_wait(&self, innermost: &'static Node, wait: Subject, ticks: u64) {
        let first = if innermost.is_watched { Some(innermost) } else { innermost.watched_caller };
        for node in std::iter::successors(first, |node| node.watched_caller) {
            self.amend(node, |story| {
                story.blocked += ticks;
                story.add(PartKind::Blocked, wait, ticks);
            });
        }
    }

    /// Adds a poll of `node` that is ending to the story of its future, which is in `lap`.
    #[inline]
    pub fn note_poll(&self, lap: &mut Option<&'static Lap>, node: &Node) {
        if let Some(stretch) = node.story() {
            self.amend_future(lap, node.site, |story| story.append(stretch));
        }
    }

    /// The same for the time before a poll, from `start` on, in which it was suspended in `awaited`.
    #[inline]
    pub fn note_suspension(&self, lap: &mut Option<&'static Lap>, node: &Node, awaited: Subject, start: u64) {
        let now = node.stopwatch.started_at();
        if self.is_long(now.saturating_sub(start)) {
            self.amend_future(lap, node.site, |story| self.executor.explain(story, awaited, start, now));
        }
    }

    #[inline(never)]
    fn amend_future(&self, lap: &mut Option<&'static Lap>, site: &'static Site, change: impl FnOnce(&mut Story)) {
        let Some(current) = self.claim() else { return };
        *lap = lap.or_else(|| self.free_laps.start(site, 0, &self.arena));
        lap.inspect(|lap| lap.amend(change));
        self.release(current);
    }

    /// Takes back the lap of a future that has ended, and returns its story.
    pub fn end_story(&self, lap: &'static Lap) -> Story {
        let story = lap.story();
        match self.claim() {
            Some(current) => {
                self.free_laps.let_go(lap);
                self.release(current);
            }
            None => lap::make_spare(lap),
        }
        story
    }

    fn amend(&self, node: &Node, change: impl FnOnce(&mut Story)) {
        let mut story = node.story().unwrap_or_default();
        if let Some(draft) =
            node.draft.get().or_else(|| Some(node.draft.get_or_set(self.arena.keep(Draft::default())?)))
        {
            change(&mut story);
            draft.story.set(story);
            draft.entry.set(node.entries());
        }
    }
}
