//! One call path of one thread.

use super::Timing;
use super::activation::Activation;
use super::breakdown::{Breakdown, SharedBreakdown};
use super::durations::{Durations, Histogram, NO_DURATION};
use super::recorder::Gauge;
use super::stats::SiteStats;
use super::{Site, SiteKind};
use crate::live::base::shared::Stopwatch;
use crate::live::base::{AtomicRef, Counter, Ledger, SharedU64};
use std::ptr;

/// A site, reached by way of its parent. What a call touches comes first, to share a cache line.
#[repr(C, align(64))]
pub struct Node {
    pub site: &'static Site,
    /// `None` only for the root, which stands for code outside any probe.
    pub parent: Option<&'static Node>,
    /// Where its children's buckets start.
    pub(super) seed: u32,
    pub depth: u32,
    pub stopwatch: Stopwatch,
    pub durations: Durations,
    /// Calls that read the clock.
    pub calls: Counter,
    /// The [height](super::Recorder::height) of the stack in the call that is under way. A span has its parent's.
    pub(super) stack: SharedU64,
    pub(super) next_in_bucket: AtomicRef<Node>,
    /// Unless it is there only for its path.
    pub is_clocked: bool,
    /// Whether the lengths and the breakdowns of its calls are kept.
    pub(super) is_watched: bool,
    /// Whether a frame below it is a poll.
    pub is_in_poll: bool,
    /// A frame this long may matter to a breakdown or a gauge. It is 0 while its frames are to have a gauge.
    pub(super) notable: SharedU64,
    /// The site's statistics, if its calls are being judged.
    pub watch: Option<&'static SiteStats>,
    /// See [`SiteStats::begin`].
    pub(super) mark: SharedU64,
    /// How far [`shorten_call`](Self::shorten_call) has moved the start of the call that is under way. Only a timeline
    /// needs the true start, and only it sets this back.
    pub(super) moved_start: SharedU64,
    pub allocations: Counter,
    pub bytes: Counter,
    /// `None` only for the root.
    pub stats: Option<&'static SiteStats>,
    /// Directly recursive calls, which read none.
    pub recursions: Counter,
    /// Entries that read the clock and are no new call, such as later polls.
    pub resumptions: Counter,
    pub time: Ledger,
    /// The span or pause that has this frame open.
    pub(super) activation: AtomicRef<Activation>,
    /// See [`Histogram::lend_latest`].
    pub lent_duration: SharedU64,
    /// The node that was made after this one.
    pub next: AtomicRef<Node>,
    /// The position in order of creation; the root is 0.
    pub index: u32,
    /// The nearest watched frame below it, with no pause between.
    pub(super) watched_caller: Option<&'static Node>,
    pub(super) draft: AtomicRef<Draft>,
    pub glimpses: AtomicRef<Glimpses>,
    pub(super) gauge: AtomicRef<Gauge>,
    /// What bursts have cost while it was the innermost frame.
    pub burst_ticks: Counter,
}

/// The calls on one path that were timed in bursts. All but `count` are sums in which each has the weight of its burst.
#[derive(Default)]
pub struct Glimpses {
    pub count: Counter,
    pub weight: Counter,
    /// That of those which were directly in a frame, and not in another glimpse.
    pub outermost_weight: Counter,
    pub ticks: Counter,
    pub stretches: Counter,
    pub recursions: Counter,
    /// The time of the frame between each and the one before.
    pub gap_ticks: Counter,
}

/// The breakdown of a node's latest frame that had any. Entering a frame thus need not clear it.
#[derive(Default)]
pub(super) struct Draft {
    /// The node's [`entries`](Node::entries) at the time.
    pub entry: SharedU64,
    pub breakdown: SharedBreakdown,
}

impl Node {
    pub(super) fn new(
        site: &'static Site,
        parent: Option<&'static Node>,
        stats: Option<&'static SiteStats>,
        index: u32,
        notable: u64,
    ) -> Self {
        let is_requested = stats.is_some_and(|stats| stats.timing == Timing::Requested);
        let is_watched = site.kind == SiteKind::Async || is_requested && site.kind != SiteKind::Pause;
        let caller = parent.filter(|_| site.kind != SiteKind::Pause);
        Node {
            is_watched,
            is_in_poll: parent.is_some_and(Node::is_polling),
            notable: SharedU64::new(notable),
            watched_caller: caller
                .and_then(|caller| if caller.is_watched { Some(caller) } else { caller.watched_caller }),
            draft: AtomicRef::none(),
            glimpses: AtomicRef::none(),
            gauge: AtomicRef::none(),
            burst_ticks: Counter::default(),
            site,
            parent,
            stats,
            watch: stats.filter(|stats| stats.timing == Timing::Timed),
            is_clocked: stats.is_none_or(|stats| stats.timing != Timing::Counted),
            durations: stats.map_or(Histogram::unused(), |stats| stats.histogram).durations(),
            allocations: Counter::default(),
            bytes: Counter::default(),
            next_in_bucket: AtomicRef::none(),
            seed: index.wrapping_mul(0x9e37_79b9).rotate_left(16),
            stopwatch: Stopwatch::new(),
            stack: SharedU64::default(),
            activation: AtomicRef::none(),
            mark: SharedU64::default(),
            moved_start: SharedU64::default(),
            calls: Counter::default(),
            recursions: Counter::default(),
            resumptions: Counter::default(),
            time: Ledger::new(),
            lent_duration: SharedU64::new(NO_DURATION),
            next: AtomicRef::none(),
            index,
            depth: parent.map_or(0, |parent| parent.depth + 1),
        }
    }

    /// Whether this is the node of `site` under `parent`.
    #[inline(always)]
    pub(super) fn is(&self, parent: &Node, site: &Site) -> bool {
        ptr::eq(self.site, site) && self.parent.is_some_and(|own| ptr::eq(own, parent))
    }

    #[inline(always)]
    pub(super) fn is_gauged(&self) -> bool {
        self.notable.get() == 0
    }

    /// See [`Stopwatch::shorten_call`].
    pub(super) fn shorten_call(&self, ticks: i64) {
        if self.is_clocked {
            self.stopwatch.shorten_call(ticks);
            self.moved_start.add(ticks.cast_unsigned());
        }
    }

    /// Those among it and the frames below it whose lengths are kept, as far as the nearest pause.
    pub(super) fn watched_frames(&'static self) -> impl Iterator<Item = &'static Node> {
        let first = if self.is_watched { Some(self) } else { self.watched_caller };
        std::iter::successors(first, |node| node.watched_caller)
    }

    /// Whether it or a frame below it is a poll.
    pub fn is_polling(&self) -> bool {
        self.is_in_poll || self.site.kind == SiteKind::Async
    }

    pub(super) fn entries(&self) -> u64 {
        self.calls.total.get() + self.resumptions.total.get()
    }

    /// The breakdown of its latest frame, if that has any.
    #[inline]
    pub fn breakdown(&self) -> Option<Breakdown> {
        self.draft.get().filter(|draft| draft.entry.get() == self.entries()).map(|draft| draft.breakdown.get())
    }

    /// When the frame was opened.
    #[inline(always)]
    pub fn opened_at(&self) -> u64 {
        self.stopwatch.started_at().wrapping_sub(self.moved_start.get())
    }

    /// This node, its parent and so on up to the root.
    pub fn path(&'static self) -> impl Iterator<Item = &'static Node> {
        std::iter::successors(Some(self), |node| node.parent)
    }
}
