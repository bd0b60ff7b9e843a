//! The static description of each probe, and the list of those that have run.

use super::name::Name;
use crate::live::base::{Link, Settle};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// Sites that run after this many others are counted, and not timed.
pub const MAX_SITES: usize = 1 << 17;
/// The slot of a site that has not run. Its word is never negative, so the probe takes the slow path.
const NEW_SLOT: u32 = 0;
/// The slot of every site while the profiler is disabled. Its word is never read.
pub const OFF_SLOT: u32 = 1;
/// Ids below this are the two slots above and those of [`Site::unlisted`].
const FIRST_ID: u32 = 8;

static ENABLED: AtomicBool = AtomicBool::new(true);
static NEXT_ID: AtomicU32 = AtomicU32::new(FIRST_ID);
static SITES: Link<Site> = Link::none();

/// When a site's calls are timed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Always.
    Timed,
    /// Until they prove hot and short, and again if they turn slow.
    Adaptive,
    /// Never.
    Counted,
    /// Never, since an earlier profile found them too short.
    Short,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SiteKind {
    Function,
    Async,
    Span,
    Pause,
}

/// One instrumented function, closure, async block or span.
#[repr(C)]
pub struct Site {
    /// The index of the word that the inline probe increments. It must be the first field.
    slot: AtomicU32,
    id: AtomicU32,
    pub(crate) mode: Mode,
    pub(crate) kind: SiteKind,
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) file: &'static str,
    pub(crate) name: Name,
    /// Calls that no recorder could take: from a signal handler inside a probe, or with no memory to be had.
    strays: AtomicU64,
    next: Link<Site>,
}

impl Site {
    /// The site of a function or closure.
    pub const fn function(mode: Mode, name: Name, file: &'static str, line: u32, column: u32) -> Self {
        let (slot, id) = (AtomicU32::new(NEW_SLOT), AtomicU32::new(0));
        Site {
            slot,
            id,
            mode,
            kind: SiteKind::Function,
            line,
            column,
            file,
            name,
            strays: AtomicU64::new(0),
            next: Link::none(),
        }
    }

    /// The site of async code.
    pub const fn future(mode: Mode, name: Name, file: &'static str, line: u32, column: u32) -> Self {
        Site { kind: SiteKind::Async, ..Site::function(mode, name, file, line, column) }
    }

    /// The site of a span.
    pub const fn span(mode: Mode, name: Name, file: &'static str, line: u32, column: u32) -> Self {
        Site { kind: SiteKind::Span, ..Site::function(mode, name, file, line, column) }
    }

    /// The one site of all pauses.
    pub(crate) const fn pause() -> Self {
        Site { kind: SiteKind::Pause, ..Site::function(Mode::Timed, Name::Text(""), "", 0, 0) }
    }

    /// A site of the profiler's own, which `disable` does not reach. Each needs a different small `number`.
    pub(crate) const fn unlisted(mode: Mode, number: u32) -> Self {
        let id = OFF_SLOT + 1 + number;
        assert!(id < FIRST_ID);
        Site { slot: AtomicU32::new(id), id: AtomicU32::new(id), ..Site::function(mode, Name::Text(""), "", 0, 0) }
    }

    /// What stands for the site in a dump.
    #[inline(always)]
    pub(crate) fn key(&self) -> u64 {
        std::ptr::from_ref(self).addr() as u64
    }

    #[inline(always)]
    pub(crate) fn slot(&self) -> u32 {
        self.slot.load(Relaxed)
    }

    /// The index that [`register`](Self::register) gave, or 0.
    #[inline(always)]
    pub(crate) fn id(&self) -> u32 {
        self.id.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn is_off(&self) -> bool {
        self.slot() == OFF_SLOT
    }

    /// Gives the site its index in every thread's tables, if it has none. The index may be past [`MAX_SITES`].
    pub(crate) fn register(&'static self) -> usize {
        if self.id.load(SeqCst) == 0
            && self.id.compare_exchange(0, NEXT_ID.fetch_add(1, Relaxed), SeqCst, SeqCst).is_ok()
        {
            SITES.push(self, &self.next);
            self.follow_switch();
        }
        self.id.load(SeqCst) as usize
    }

    fn follow_switch(&self) {
        let own_slot = Some(self.id.load(SeqCst)).filter(|&id| (id as usize) < MAX_SITES).unwrap_or(NEW_SLOT);
        loop {
            let enabled = is_enabled();
            self.slot.store(if enabled { own_slot } else { OFF_SLOT }, SeqCst);
            if enabled == is_enabled() {
                return;
            }
        }
    }

    pub(crate) fn count_stray(&'static self) {
        self.register();
        if is_enabled() {
            self.strays.fetch_add(1, Relaxed);
        }
    }

    pub(crate) fn strays(&self, settle: Settle) -> u64 {
        match self.strays.load(Relaxed) {
            1.. if settle == Settle::Drain => self.strays.swap(0, Relaxed),
            strays => strays,
        }
    }
}

/// Every site that has run.
pub fn sites() -> impl Iterator<Item = &'static Site> {
    std::iter::successors(SITES.get(), |site| site.next.get())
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
