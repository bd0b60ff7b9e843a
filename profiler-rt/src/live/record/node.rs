//! One call path of one thread.

use super::durations::{Durations, Histogram, NO_DURATION};
use super::lap::Lap;
use super::site::Site;
use super::tally::{Tally, Timing};
use crate::live::base::shared::Stopwatch;
use crate::live::base::{Counter, Ledger, Link, Word};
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
    pub(super) stack: Word,
    pub(super) next_in_bucket: Link<Node>,
    /// Unless it is there only for its path.
    pub is_clocked: bool,
    /// The site's tally, if its calls are being judged.
    pub watch: Option<&'static Tally>,
    /// See [`Tally::begin`].
    pub(super) mark: Word,
    /// How far [`shorten_call`](Self::shorten_call) has moved the start of the call that is under way. Only a timeline
    /// needs the true start, and only it sets this back.
    pub(super) moved_start: Word,
    pub allocations: Counter,
    pub bytes: Counter,
    /// `None` only for the root.
    pub tally: Option<&'static Tally>,
    /// Directly recursive calls, which read none.
    pub recursions: Counter,
    /// Entries that read the clock and are no new call, such as later polls.
    pub resumptions: Counter,
    /// An estimate of the calls made from here that were only counted.
    pub counted_callees: Counter,
    pub time: Ledger,
    /// The span or pause that has this frame open.
    pub(super) lap: Link<Lap>,
    /// See [`Histogram::lend_latest`].
    pub lent_duration: Word,
    /// The node that was made after this one.
    pub next: Link<Node>,
    /// The position in order of creation; the root is 0.
    pub index: u32,
}

impl Node {
    pub(super) fn new(
        site: &'static Site,
        parent: Option<&'static Node>,
        tally: Option<&'static Tally>,
        index: u32,
    ) -> Self {
        Node {
            site,
            parent,
            tally,
            watch: tally.filter(|tally| tally.timing == Timing::Judged),
            is_clocked: tally.is_none_or(|tally| tally.timing != Timing::Never),
            durations: tally.map_or(Histogram::unused(), |tally| tally.histogram).durations(),
            allocations: Counter::default(),
            bytes: Counter::default(),
            next_in_bucket: Link::none(),
            seed: index.wrapping_mul(0x9e37_79b9).rotate_left(16),
            stopwatch: Stopwatch::new(),
            stack: Word::default(),
            lap: Link::none(),
            mark: Word::default(),
            moved_start: Word::default(),
            calls: Counter::default(),
            recursions: Counter::default(),
            resumptions: Counter::default(),
            counted_callees: Counter::default(),
            time: Ledger::new(),
            lent_duration: Word::new(NO_DURATION),
            next: Link::none(),
            index,
            depth: parent.map_or(0, |parent| parent.depth + 1),
        }
    }

    /// Whether this is the node of `site` under `parent`.
    #[inline(always)]
    pub(super) fn is(&self, parent: &Node, site: &Site) -> bool {
        ptr::eq(self.site, site) && self.parent.is_some_and(|own| ptr::eq(own, parent))
    }

    /// See [`Stopwatch::shorten_call`].
    pub(super) fn shorten_call(&self, ticks: i64) {
        if self.is_clocked {
            self.stopwatch.shorten_call(ticks);
            self.moved_start.add(ticks.cast_unsigned());
        }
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
