//! A thread's nodes, and how a child is found.
//!
//! Lookup is one hash table keyed on parent and site. A few slots in each parent would be as quick for most calls,
//! but would always miss in a caller of many functions.

use super::arena::Arena;
use super::cells::{Link, Word};
use super::node::Node;
use super::site::{Mode, Site};
use super::tally::Tally;
use std::ptr;

/// Chains stay short, and their branches predictable, with this many buckets for each node.
const BUCKETS_PER_NODE: usize = 4;
const FIRST_BUCKETS: usize = 256;

static ROOT_SITE: Site = Site::unlisted(Mode::Timed, 0);

struct Buckets(&'static [Link<Node>]);

impl Buckets {
    #[inline(always)]
    fn of(&self, parent: &Node, site: &Site) -> Option<&Link<Node>> {
        let key = (ptr::from_ref(parent).addr() ^ ptr::from_ref(site).addr()) as u64;
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        self.0.get(hash as usize & self.0.len().wrapping_sub(1))
    }

    fn insert(&self, node: &'static Node) {
        if let Some(bucket) = node.parent.and_then(|parent| self.of(parent, node.site)) {
            node.next_in_bucket.set(bucket.get());
            bucket.set(Some(node));
        }
    }
}

/// All zeroes is a tree that is yet to be planted.
pub struct Tree {
    buckets: Link<Buckets>,
    root: Link<Node>,
    newest: Link<Node>,
    size: Word,
}

impl Tree {
    /// Makes the root.
    pub fn plant(&self, arena: &Arena) -> Option<&'static Node> {
        self.rehash(FIRST_BUCKETS, arena)?;
        let root = arena.keep(Node::new(&ROOT_SITE, None, None, 0))?;
        self.root.set(Some(root));
        self.newest.set(Some(root));
        Some(root)
    }

    #[inline(always)]
    pub fn child(&self, parent: &Node, site: &Site) -> Option<&'static Node> {
        let mut node = self.buckets.get()?.of(parent, site)?.get()?;
        while !(ptr::eq(node.site, site) && node.parent.is_some_and(|own| ptr::eq(own, parent))) {
            node = node.next_in_bucket.get()?;
        }
        Some(node)
    }

    pub fn add(&self, parent: &'static Node, tally: &'static Tally, arena: &Arena) -> Option<&'static Node> {
        let index = self.size() + 1;
        let buckets = self.buckets.get()?.0.len();
        if index * BUCKETS_PER_NODE > buckets {
            self.rehash(buckets * 2, arena)?;
        }
        let node = arena.keep(Node::new(tally.site, Some(parent), tally.watched.then_some(tally), index as u32))?;
        self.buckets.get()?.insert(node);
        self.newest.get()?.next.set(Some(node));
        self.newest.set(Some(node));
        self.size.add(1);
        Some(node)
    }

    fn rehash(&self, length: usize, arena: &Arena) -> Option<()> {
        let buckets = arena.keep(Buckets(arena.keep_slice(length, |_| Link::none())?))?;
        self.nodes().for_each(|node| buckets.insert(node));
        self.buckets.set(Some(buckets));
        Some(())
    }

    /// The number of nodes, without the root.
    pub fn size(&self) -> usize {
        self.size.get() as usize
    }

    /// Every node but the root, in order of creation, and so parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &'static Node> + use<> {
        std::iter::successors(self.root.get(), |node| node.next.get()).skip(1)
    }
}
