//! One call path of one thread.

use super::cells::{Counter, Ledger, Link, Word};
use super::site::Site;
use super::tally::Tally;

/// A site, reached by way of its parent. What a call touches comes first, to share a cache line.
#[repr(C)]
pub struct Node {
    pub site: &'static Site,
    /// `None` only for the root, which stands for code outside any probe.
    pub parent: Option<&'static Node>,
    /// The site's tally, if its calls are being judged.
    pub watch: Option<&'static Tally>,
    pub(super) next_in_bucket: Link<Node>,
    opened_at: Word,
    /// Twice the time so far. While the node is open it is odd, and less the opening time, so that a reader gets a
    /// consistent figure from one load.
    clocked: Word,
    /// See [`Tally::begin`].
    pub(super) mark: Word,
    /// Calls that read the clock.
    pub calls: Counter,
    /// Directly recursive calls, which read none.
    pub recursions: Counter,
    /// Entries that read the clock and are no new call, such as later polls.
    pub resumptions: Counter,
    pub time: Ledger,
    /// The node that was made after this one.
    pub next: Link<Node>,
    /// The position in order of creation; the root is 0.
    pub index: u32,
    pub depth: u32,
}

impl Node {
    pub(super) fn new(
        site: &'static Site,
        parent: Option<&'static Node>,
        watch: Option<&'static Tally>,
        index: u32,
    ) -> Self {
        Node {
            site,
            parent,
            watch,
            next_in_bucket: Link::none(),
            opened_at: Word::default(),
            clocked: Word::default(),
            mark: Word::default(),
            calls: Counter::default(),
            recursions: Counter::default(),
            resumptions: Counter::default(),
            time: Ledger::new(),
            next: Link::none(),
            index,
            depth: parent.map_or(0, |parent| parent.depth + 1),
        }
    }

    #[inline(always)]
    pub(super) fn open(&self, now: u64) {
        self.opened_at.set(now);
        self.clocked.add(1u64.wrapping_sub(now << 1));
    }

    /// A clock that has jumped back adds no time.
    #[inline(always)]
    pub(super) fn close(&self, now: u64) {
        self.clocked.add((now.max(self.opened_at.get()) << 1).wrapping_sub(1));
    }

    /// All time spent on this path, with a call that is under way.
    pub fn ticks(&self, now: u64) -> u64 {
        let clocked = self.clocked.get();
        let doubled = if clocked & 1 == 1 { clocked.wrapping_add(now << 1) } else { clocked };
        (doubled.cast_signed() >> 1).max(0).cast_unsigned()
    }

    /// This node, its parent and so on up to the root.
    pub fn path(&'static self) -> impl Iterator<Item = &'static Node> {
        std::iter::successors(Some(self), |node| node.parent)
    }
}
