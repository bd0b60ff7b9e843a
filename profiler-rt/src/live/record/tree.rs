//! A thread's nodes, and how a child is found.
//!
//! Lookup is one hash table keyed on parent and site. A few slots in each parent would be as quick for most calls,
//! but would always miss in a caller of many functions.

use super::node::Node;
use super::site::{Mode, Site};
use super::stats::SiteStats;
use crate::live::base::{Arena, AtomicRef, SharedU64};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

/// Chains stay short, and their branches predictable, with this many buckets for each node.
const BUCKETS_PER_NODE: usize = 4;
const FIRST_BUCKETS: usize = 256;

static ROOT_SITE: Site = Site::unlisted(Mode::Timed, 0);

/// All zeroes is a tree that is yet to be planted.
pub struct Tree {
    /// The first of `mask + 1` buckets. A slice behind a link would cost the probe two more loads and a bounds check.
    buckets: AtomicPtr<AtomicRef<Node>>,
    mask: SharedU64,
    root: AtomicRef<Node>,
    newest: AtomicRef<Node>,
}

impl Tree {
    /// Siblings have neighbouring buckets, so they never collide with each other.
    #[inline(always)]
    fn bucket(&self, parent: &Node, site: &Site) -> &AtomicRef<Node> {
        let index = u64::from(parent.seed.wrapping_add(site.id())) & self.mask.get();
        // SAFETY: a tree with nodes is planted, so `rehash` has stored `mask + 1` buckets, which are never freed.
        // Only the probe that has claimed the recorder gets here, so it never sees half of a `rehash`.
        unsafe { &*self.buckets.load(Relaxed).add(index as usize) }
    }

    fn insert(&self, node: &'static Node) {
        if let Some(bucket) = node.parent.map(|parent| self.bucket(parent, node.site)) {
            node.next_in_bucket.set(bucket.get());
            bucket.set(Some(node));
        }
    }

    /// Makes the root.
    pub fn plant(&self, arena: &Arena) -> Option<&'static Node> {
        self.rehash(FIRST_BUCKETS, arena)?;
        let root = arena.keep(Node::new(&ROOT_SITE, None, None, 0, u64::MAX))?;
        root.stack.set(u64::MAX);
        self.root.set(Some(root));
        self.newest.set(Some(root));
        Some(root)
    }

    /// The child, if it is the first in its bucket, as it nearly always is.
    #[inline(always)]
    pub fn first_candidate(&self, parent: &Node, site: &Site) -> Option<&'static Node> {
        self.bucket(parent, site).get().filter(|node| node.is(parent, site))
    }

    /// Finds the child wherever it is in its bucket, and moves it to the front for the next call.
    pub fn child(&self, parent: &Node, site: &Site) -> Option<&'static Node> {
        let mut link = self.bucket(parent, site);
        while !link.get()?.is(parent, site) {
            link = &link.get()?.next_in_bucket;
        }
        let node = link.get()?;
        link.set(node.next_in_bucket.get());
        self.insert(node);
        Some(node)
    }

    pub fn add(
        &self,
        parent: &'static Node,
        stats: &'static SiteStats,
        notable: u64,
        arena: &Arena,
    ) -> Option<&'static Node> {
        let index = self.size() + 1;
        let buckets = self.mask.get() as usize + 1;
        if index * BUCKETS_PER_NODE > buckets {
            self.rehash(buckets * 2, arena)?;
        }
        let node = arena.keep(Node::new(stats.site, Some(parent), Some(stats), index as u32, notable))?;
        self.insert(node);
        self.newest.get()?.next.set(Some(node));
        self.newest.set(Some(node));
        Some(node)
    }

    fn rehash(&self, length: usize, arena: &Arena) -> Option<()> {
        let buckets = arena.keep_slice(length, |_| AtomicRef::<Node>::none())?;
        self.buckets.store(buckets.as_ptr().cast_mut(), Relaxed);
        self.mask.set(length as u64 - 1);
        self.nodes().for_each(|node| self.insert(node));
        Some(())
    }

    pub fn root(&self) -> Option<&'static Node> {
        self.root.get()
    }

    /// The number of nodes, without the root.
    pub fn size(&self) -> usize {
        self.newest.get().map_or(0, |node| node.index as usize)
    }

    /// Every node but the root, in order of creation, and so parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &'static Node> + use<> {
        std::iter::successors(self.root.get(), |node| node.next.get()).skip(1)
    }
}
