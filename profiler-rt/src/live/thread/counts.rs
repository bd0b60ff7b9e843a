//! Collecting one thread's [counters](Counted), which are in its own thread-local storage.
//!
//! Everything here is done with the thread [held](super::Thread::holding), so that it cannot end under a reader.

use crate::live::base::{Arena, List, ReadMode, SharedU64};
use crate::live::record::{Counted, Site};
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Counters run on while the profiler is disabled, and what they gain then is dropped.
static IS_KEPT: AtomicBool = AtomicBool::new(true);

/// To be followed by [`Counts::collect`] for every thread.
pub fn keep_from_now(is_kept: bool) {
    IS_KEPT.store(is_kept, SeqCst);
}

#[derive(Default)]
pub struct Counts {
    batches: List<Batch>,
    /// Whether other threads may read the words.
    is_shared: AtomicBool,
    /// [`IS_KEPT`], as it has been since they were last read.
    is_kept: AtomicBool,
    /// Whether the thread is running the profiler's own code, whose calls are dropped too.
    is_muted: AtomicBool,
    /// The thread's identity.
    owner: SharedU64,
    /// Whether it is waiting in a call, before which it has had to store all its counts.
    pub is_parked: AtomicBool,
}

/// Some sites that follow each other in the list. Most programs have one batch, and a library that comes later adds one.
struct Batch {
    first: &'static Counted,
    addresses: &'static [SharedU64],
    /// For each site: its word when that was last read, and its undelivered calls. Only pages with calls take up room.
    figures: &'static [[SharedU64; 2]],
}

impl Counts {
    /// Has the calling thread, whose record this is, say where its words are. It fails if there is no memory.
    pub fn locate(&self, arena: &Arena) -> Option<()> {
        let older = self.batches.iter().next();
        let is_new = |counted: &&Counted| older.is_none_or(|older| !ptr::eq(*counted, older.first));
        if let Some(first) = Counted::newest().filter(is_new) {
            let length = first.and_older().take_while(is_new).count();
            let (addresses, figures) = arena.zeroed_words(3 * length)?.split_at(length);
            self.batches.add(Batch { first, addresses, figures: figures.as_chunks().0 }, arena)?;
        }
        for (counted, address) in self.batches.iter().flat_map(|batch| batch.first.and_older().zip(batch.addresses)) {
            address.set((counted.word)().expose_provenance() as u64);
        }
        Some(())
    }

    /// For a thread that has just been [located](Self::locate). `is_shared` promises a call of [`Self::withdraw`] before
    /// it ends.
    pub fn begin(&self, is_shared: bool) {
        self.is_shared.store(is_shared, Relaxed);
        self.is_kept.store(IS_KEPT.load(SeqCst), Relaxed);
        self.is_parked.store(false, Relaxed);
        self.owner.set(super::current::identity() as u64);
    }

    /// Whether they are those of another thread, which may be running.
    pub fn may_lag(&self) -> bool {
        self.is_shared.load(Relaxed)
            && !self.is_parked.load(SeqCst)
            && self.owner.get() != super::current::identity() as u64
    }

    /// Takes in what the words have gained, if they can be read.
    pub fn collect(&self) {
        if self.is_shared.load(Relaxed) {
            self.read(|_, _| {});
        }
    }

    pub fn mute(&self, is_muted: bool) {
        self.collect();
        self.is_muted.store(is_muted, Relaxed);
    }

    /// Collects for the last time from another thread.
    pub fn withdraw(&self) {
        self.collect();
        self.is_shared.store(false, Relaxed);
    }

    /// Has the thread itself collect for the last time. Its words start afresh, in case it makes yet another call.
    pub fn end(&self) {
        self.read(|word, seen| {
            word.store(0, Relaxed);
            seen.set(0);
        });
    }

    /// `then` gets each word that is not 0, and what has been seen of it.
    fn read(&self, then: impl Fn(&AtomicU64, &SharedU64)) {
        let is_kept = self.is_kept.swap(IS_KEPT.load(SeqCst), Relaxed) && !self.is_muted.load(Relaxed);
        let all = self.batches.iter().flat_map(|batch| batch.first.and_older().zip(batch.addresses).zip(batch.figures));
        for ((counted, address), [seen, calls]) in all {
            // SAFETY: the word is that of a thread which has not ended. Its owner stores it whole, but not as an atomic.
            let word = unsafe { &*ptr::with_exposed_provenance::<AtomicU64>(address.get() as usize) };
            if let now @ 1.. = counted.calls(word.load(Relaxed)) {
                if now > seen.get() {
                    calls.add(if is_kept { now - seen.get() } else { 0 });
                    seen.set(now);
                }
                then(word, seen);
            }
        }
    }

    /// The sites with calls that have been collected and not delivered.
    pub fn pending(&self, mode: ReadMode) -> impl Iterator<Item = (&'static Site, u64)> + use<> {
        let all = self.batches.iter().flat_map(|batch| batch.first.and_older().zip(batch.figures));
        all.filter(|(_, [_, calls])| calls.get() > 0).map(move |(counted, [_, calls])| {
            let pending = calls.get();
            calls.set(if mode == ReadMode::Drain { 0 } else { pending });
            (&counted.site, pending)
        })
    }
}
