//! Gathering the breakdowns of long calls, and keeping the slowest. Only frames and waits that are long get here.

use super::{Node, Recorder, Site, SiteKind, SiteStats};
use crate::live::record::activation::{self, Activation};
use crate::live::record::breakdown::{Breakdown, Subject};
use crate::live::record::node::Draft;
use crate::live::record::slowest::{LongCall, Slowest};
use profiler_report::PartKind;

impl Recorder {
    /// Notes a frame that has just been left, and was as long as its node's `notable`.
    #[cold]
    #[inline(never)]
    pub(super) extern "C" fn note_long_frame(&self, node: &Node, ticks: u64, now: u64) {
        let Some(current) = self.claim() else { return };
        self.leave_gauge(node, ticks);
        self.note_stretch(node, ticks, now);
        self.note_long_call(node, ticks, now);
        self.release(current);
    }

    /// Notes a frame that is being closed, whether or not its call ends. The recorder must be claimed.
    pub(super) fn note_stretch(&self, node: &Node, ticks: u64, now: u64) {
        if !self.is_long(ticks) {
            return;
        }
        if let Some(parent) = node.parent.filter(|parent| parent.is_watched && node.site.kind != SiteKind::Pause) {
            self.amend(parent, |breakdown| breakdown.add(PartKind::Callee, Subject::site(node.site), ticks));
        }
        let breakdown = || node.breakdown().unwrap_or_default();
        match (node.site.kind, node.activation.get()) {
            (SiteKind::Span, Some(activation)) => {
                node.breakdown().into_iter().for_each(|stretch| activation.amend(|breakdown| breakdown.append(stretch)))
            }
            (SiteKind::Async, _) if !node.is_in_poll => {
                let main_parts = breakdown().parts().filter(|part| part.2 >= ticks / 3);
                let culprit = main_parts.max_by_key(|part| (part.0 == PartKind::Blocked, part.2)).map(|part| part.1);
                self.executor.note_long_poll(culprit.unwrap_or(Subject::site(node.site)), ticks, now);
                node.stats.inspect(|stats| self.offer(stats, true, [ticks, 0, now], breakdown));
            }
            _ => {}
        }
    }

    /// Notes the end of a function's call. The recorder must be claimed.
    pub(super) fn note_long_call(&self, node: &Node, ticks: u64, now: u64) {
        if let Some(stats) = node.stats.filter(|_| node.is_watched && node.site.kind == SiteKind::Function) {
            self.offer(stats, false, [ticks, 0, now], || node.breakdown().unwrap_or_default());
        }
    }

    /// Keeps a call or a poll of that length, time suspended and end, if it is slow enough. The recorder must be claimed.
    #[inline]
    pub fn offer(
        &self,
        stats: &SiteStats,
        is_poll: bool,
        [ticks, suspended, now]: [u64; 3],
        breakdown: impl Fn() -> Breakdown,
    ) {
        let link = &stats.slowest[usize::from(is_poll)];
        if self.is_long(ticks)
            && let Some(slowest) = link.get_or_make(|| self.arena.keep(Slowest::default()))
        {
            let start = now.saturating_sub(ticks);
            slowest.offer(ticks, &|| LongCall { start, ticks, suspended, breakdown: breakdown() });
        }
    }

    #[inline]
    fn is_long(&self, ticks: u64) -> bool {
        self.rules.get().is_some_and(|rules| ticks > rules.long_ticks)
    }

    /// Adds a wait to the breakdowns of `innermost` and its callers. The recorder must be claimed.
    pub fn note_wait(&self, innermost: &'static Node, wait: Subject, ticks: u64) {
        for node in innermost.watched_frames() {
            self.amend(node, |breakdown| {
                breakdown.blocked += ticks;
                breakdown.add(PartKind::Blocked, wait, ticks);
            });
        }
    }

    /// Adds a poll of `node` that is ending to the breakdown of its future, which is in `activation`.
    #[inline]
    pub fn note_poll(&self, activation: &mut Option<&'static Activation>, node: &Node) {
        if let Some(stretch) = node.breakdown() {
            self.amend_future(activation, node.site, |breakdown| breakdown.append(stretch));
        }
    }

    /// The same for the time before a poll, from `start` on, in which it was suspended in `awaited`.
    #[inline]
    pub fn note_suspension(
        &self,
        activation: &mut Option<&'static Activation>,
        node: &Node,
        awaited: Subject,
        start: u64,
    ) {
        let now = node.stopwatch.started_at();
        if self.is_long(now.saturating_sub(start)) {
            self.amend_future(activation, node.site, |breakdown| self.executor.explain(breakdown, awaited, start, now));
        }
    }

    #[inline(never)]
    fn amend_future(
        &self,
        activation: &mut Option<&'static Activation>,
        site: &'static Site,
        change: impl FnOnce(&mut Breakdown),
    ) {
        let Some(current) = self.claim() else { return };
        *activation = activation.or_else(|| self.free_activations.start(site, 0, &self.arena));
        activation.inspect(|activation| activation.amend(change));
        self.release(current);
    }

    /// Takes back the activation of a future that has ended, and returns its breakdown.
    pub fn end_breakdown(&self, activation: &'static Activation) -> Breakdown {
        let breakdown = activation.breakdown();
        match self.claim() {
            Some(current) => {
                self.free_activations.let_go(activation);
                self.release(current);
            }
            None => activation::make_spare(activation),
        }
        breakdown
    }

    fn amend(&self, node: &Node, change: impl FnOnce(&mut Breakdown)) {
        let mut breakdown = node.breakdown().unwrap_or_default();
        if let Some(draft) = node.draft.get_or_make(|| self.arena.keep(Draft::default())) {
            change(&mut breakdown);
            draft.breakdown.set(breakdown);
            draft.entry.set(node.entries());
        }
    }
}
