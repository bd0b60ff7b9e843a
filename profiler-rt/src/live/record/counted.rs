//! The sites that have a counter: a thread-local word that their code adds to, without calling the runtime.

use super::site::{Mode, Site};
use crate::live::base::{AtomicRef, SharedU64};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

const CALLS_PER_OPENING: u64 = 8_192;

static ALL: AtomicRef<Counted> = AtomicRef::none();
static HOW_MANY: SharedU64 = SharedU64::new(0);

/// A site with a counter. Generated code writes it as a literal.
pub struct Counted {
    /// What it is.
    pub site: Site,
    /// Gives the calling thread's word. It is also the constructor that lists the site.
    pub word: extern "C" fn() -> *const AtomicU64,
    /// Its place in the list.
    pub listing: Listing,
}

/// What changes in a [`Counted`].
pub struct Listing {
    is_listed: AtomicBool,
    next: AtomicRef<Counted>,
}

impl Listing {
    /// That of a site which is not in the list.
    #[allow(clippy::declare_interior_mutable_const, reason = "each site is to have a copy")]
    pub const NEW: Listing = Listing { is_listed: AtomicBool::new(false), next: AtomicRef::none() };
}

impl Counted {
    /// The calls that a value of its word stands for. With a gate, the high half says how often that has been opened, and
    /// the low half how many more calls may pass.
    pub(crate) fn calls(&self, word: u64) -> u64 {
        let left = (word as i32).max(0) as u64;
        if self.site.mode == Mode::Adaptive { (word >> 32) * CALLS_PER_OPENING - left } else { word }
    }

    /// The word of a shut gate once that has been opened, and one call has passed.
    pub(crate) fn opened(word: u64) -> Option<u64> {
        word.checked_add(1 << 32 | (CALLS_PER_OPENING - 1)).filter(|_| word as u32 == 0)
    }

    /// Puts it in the list, and says whether it is new there. The loader runs one constructor at a time.
    pub(crate) fn list(&'static self) -> bool {
        let is_new = !self.listing.is_listed.load(Relaxed);
        if is_new {
            self.listing.is_listed.store(true, Relaxed);
            HOW_MANY.add(1);
            ALL.push(self, &self.listing.next);
        }
        is_new
    }

    pub(crate) fn how_many() -> usize {
        HOW_MANY.get() as usize
    }

    /// The site that was listed last.
    pub(crate) fn newest() -> Option<&'static Counted> {
        ALL.get()
    }

    /// This site and all that were listed before it, newest first.
    pub(crate) fn and_older(&'static self) -> impl Iterator<Item = &'static Counted> {
        std::iter::successors(Some(self), |counted| counted.listing.next.get())
    }
}
