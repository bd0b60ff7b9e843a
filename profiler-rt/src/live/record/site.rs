//! The static description of each probe, and the list of those that have run.

use super::name::Name;
use crate::live::base::{AtomicRef, ReadMode};
use profiler_report::dump::SiteKind;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU32, AtomicU64};

/// Sites that run after this many others are counted, and not timed.
pub const MAX_SITES: usize = 1 << 17;
/// The slot of a site that has not run. Its word is never negative, so the probe takes the slow path.
const NEW_SLOT: u32 = 0;
/// The slot of every site while the profiler is disabled. Its word is never read.
pub const OFF_SLOT: u32 = 1;
/// Ids below this are the two slots above and those of [`Site::unlisted`].
const FIRST_ID: u32 = 16;

static ENABLED: AtomicBool = AtomicBool::new(true);
static NEXT_ID: AtomicU32 = AtomicU32::new(FIRST_ID);
static SITES: AtomicRef<Site> = AtomicRef::none();

/// When a site's calls are timed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Always.
    Timed,
    /// Until they prove hot and short, and again if they turn slow.
    Adaptive,
    /// Never, as the source asks.
    Counted,
    /// Never, as its body is too quick for that.
    Quick,
}

/// One instrumented function, closure, async block or span.
///
/// Generated code writes it as a literal, which the compiler evaluates several times as fast as a call.
#[allow(missing_docs, reason = "the names say it")]
pub struct Site {
    pub state: SiteState,
    pub mode: Mode,
    pub kind: SiteKind,
    pub line: u32,
    pub column: u32,
    /// That of its file, or 0.
    pub digest: u32,
    /// Whether its probe may slow a loop, and is there only on request.
    pub is_tiny: bool,
    pub file: &'static str,
    pub name: Name,
}

/// What changes in a site.
pub struct SiteState {
    /// Which of a recorder's words counts its calls.
    slot: AtomicU32,
    id: AtomicU32,
    /// What its probe finds the thread's recorder by, or 0.
    pub(crate) distance: AtomicIsize,
    /// Calls that no recorder could take: from a signal handler inside a probe, or with no memory to be had.
    strays: AtomicU64,
    next: AtomicRef<Site>,
}

impl SiteState {
    /// That of a site which has not run.
    #[allow(clippy::declare_interior_mutable_const, reason = "each site is to have a copy")]
    pub const NEW: SiteState = SiteState::with_id(NEW_SLOT);

    const fn with_id(id: u32) -> Self {
        SiteState {
            slot: AtomicU32::new(id),
            id: AtomicU32::new(id),
            distance: AtomicIsize::new(0),
            strays: AtomicU64::new(0),
            next: AtomicRef::none(),
        }
    }
}

impl Site {
    /// A site with no place in the source.
    pub(crate) const fn new(kind: SiteKind, mode: Mode, name: &'static str) -> Self {
        let name = Name::Text(name);
        Site { state: SiteState::NEW, mode, kind, line: 0, column: 0, digest: 0, is_tiny: false, file: "", name }
    }

    /// A site of the profiler's own, which `disable` does not reach. Each needs a different small `number`.
    pub(crate) const fn unlisted(mode: Mode, number: u32) -> Self {
        let id = OFF_SLOT + 1 + number;
        assert!(id < FIRST_ID);
        Site { state: SiteState::with_id(id), ..Site::new(SiteKind::Function, mode, "") }
    }

    /// What stands for the site in a dump.
    #[inline(always)]
    pub(crate) fn key(&self) -> u64 {
        std::ptr::from_ref(self).addr() as u64
    }

    #[inline(always)]
    pub(crate) fn slot(&self) -> usize {
        self.state.slot.load(Relaxed) as usize
    }

    /// The index that [`register`](Self::register) gave, or 0.
    #[inline(always)]
    pub(crate) fn id(&self) -> u32 {
        self.state.id.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn is_off(&self) -> bool {
        self.state.slot.load(Relaxed) == OFF_SLOT
    }

    /// Gives the site its index in every thread's tables, if it has none. The index may be past [`MAX_SITES`].
    pub(crate) fn register(&'static self) -> usize {
        if self.state.id.load(SeqCst) == 0
            && self.state.id.compare_exchange(0, NEXT_ID.fetch_add(1, Relaxed), SeqCst, SeqCst).is_ok()
        {
            SITES.push(self, &self.state.next);
            self.follow_switch();
        }
        self.state.id.load(SeqCst) as usize
    }

    fn follow_switch(&self) {
        let id = self.state.id.load(SeqCst);
        let own_slot = if (id as usize) < MAX_SITES { id } else { NEW_SLOT };
        loop {
            let enabled = is_enabled();
            self.state.slot.store(if enabled || id < FIRST_ID { own_slot } else { OFF_SLOT }, SeqCst);
            if enabled == is_enabled() {
                return;
            }
        }
    }

    pub(crate) fn count_stray(&'static self) {
        self.register();
        if is_enabled() {
            self.state.strays.fetch_add(1, Relaxed);
        }
    }

    pub(crate) fn strays(&self, mode: ReadMode) -> u64 {
        mode.read(&self.state.strays)
    }
}

/// Every site that has run.
pub fn sites() -> impl Iterator<Item = &'static Site> {
    std::iter::successors(SITES.get(), |site| site.state.next.get())
}

#[inline(always)]
pub fn is_enabled() -> bool {
    ENABLED.load(SeqCst)
}

/// Points every probe at its own word or at the unread one. No thread's words need to be touched.
pub fn set_enabled(enabled: bool) {
    ENABLED.store(enabled, SeqCst);
    sites().for_each(Site::follow_switch);
}
