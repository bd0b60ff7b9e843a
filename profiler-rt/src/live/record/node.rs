//! One call path of one thread.

use super::cells::{Counter, Ledger, Link, Word};
use super::durations::{Durations, Histogram};
use super::site::Site;
use super::tally::Tally;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Later than any time, so that a closed node has no call under way.
const CLOSED: u64 = u64::MAX;

/// A site, reached by way of its parent. What a call touches comes first, to share a cache line.
#[repr(C, align(64))]
pub struct Node {
    pub site: &'static Site,
    /// `None` only for the root, which stands for code outside any probe.
    pub parent: Option<&'static Node>,
    /// Where its children's buckets start.
    pub(super) seed: u32,
    pub depth: u32,
    /// When the call that is under way began, or [`CLOSED`].
    opened_at: AtomicU64,
    /// The time of the calls that have ended.
    clocked: AtomicU64,
    pub durations: Durations,
    /// Calls that read the clock.
    pub calls: Counter,
    pub(super) next_in_bucket: Link<Node>,
    /// The site's tally, if its calls are being judged.
    pub watch: Option<&'static Tally>,
    /// See [`Tally::begin`]. While the frame is detached, this is instead the time that it has had.
    pub(super) mark: Word,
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
            watch: tally.filter(|tally| tally.watched),
            durations: tally.map_or(Histogram::UNUSED, |tally| tally.histogram).durations(),
            allocations: Counter::default(),
            bytes: Counter::default(),
            next_in_bucket: Link::none(),
            seed: index.wrapping_mul(0x9e37_79b9).rotate_left(16),
            opened_at: AtomicU64::new(CLOSED),
            clocked: AtomicU64::new(0),
            mark: Word::default(),
            calls: Counter::default(),
            recursions: Counter::default(),
            resumptions: Counter::default(),
            counted_callees: Counter::default(),
            time: Ledger::new(),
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

    #[inline(always)]
    pub(super) fn open(&self, now: u64) {
        self.opened_at.store(now, Relaxed);
    }

    /// When the call that is under way began.
    pub fn opened_at(&self) -> u64 {
        self.opened_at.load(Relaxed)
    }

    /// Returns the length of the call. A clock that has jumped back adds no time.
    #[inline(always)]
    pub(super) fn close(&self, now: u64) -> u64 {
        let elapsed = now.saturating_sub(self.opened_at.load(Relaxed));
        self.opened_at.store(CLOSED, Relaxed);
        self.clocked.store(self.clocked.load(Relaxed).wrapping_add(elapsed), Release);
        elapsed
    }

    /// Makes the call that is under way seem `ticks` shorter when it ends, without changing the node's time.
    pub(super) fn shorten_call(&self, ticks: i64) {
        self.opened_at.store(self.opened_at.load(Relaxed).wrapping_add_signed(ticks), Relaxed);
        self.clocked.store(self.clocked.load(Relaxed).wrapping_add_signed(ticks), Release);
    }

    /// All time spent on this path, with a call that is under way. A call that is ending at this very moment may be
    /// missed until the next reading, but is never seen twice.
    pub fn ticks(&self, now: u64) -> u64 {
        let ticks = self.clocked.load(Acquire).wrapping_add(now.saturating_sub(self.opened_at.load(Relaxed)));
        // Half of a `shorten_call` may look negative.
        ticks.cast_signed().max(0).cast_unsigned()
    }

    /// This node, its parent and so on up to the root.
    pub fn path(&'static self) -> impl Iterator<Item = &'static Node> {
        std::iter::successors(Some(self), |node| node.parent)
    }
}
