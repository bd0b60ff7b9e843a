//! The record of each thread, and which one a new thread gets. That takes as long however many there are.

use super::counts::Counts;
use super::waits::Waits;
use super::{Timers, Turn, rules};
use crate::live::base::{AtomicRef, SharedU64, os};
use crate::live::record::Recorder;
use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

/// Past this many records, a new thread carries on in the record of an ended one with the same name.
const SEPARATE_THREADS: u32 = 64;
/// Past this many, it takes any ended one.
const SEPARATE_NAMES: u32 = 256;

/// A thread that holds itself may have been stopped by the program's handler.
const PATIENCE_NS: u64 = 1_000_000_000;

static THREADS: AtomicRef<Thread> = AtomicRef::none();
static THREAD_COUNT: AtomicU32 = AtomicU32::new(0);
/// The first records, which are searched by name.
static FIRST: [AtomicRef<Thread>; SEPARATE_NAMES as usize] = [const { AtomicRef::none() }; _];
/// Those of the later ones whose threads have ended.
static SPARE: AtomicRef<Thread> = AtomicRef::none();
/// Only one thread at a time may take from `SPARE`, or one could put back what another is about to unlink.
static IS_TAKING_SPARE: AtomicBool = AtomicBool::new(false);

/// A recorder, and the threads that have used it.
pub struct Thread {
    pub recorder: &'static Recorder,
    pub id: u32,
    /// How many threads have used it.
    pub count: SharedU64,
    pub timers: Timers,
    pub waits: Waits,
    pub counts: Counts,
    /// Taken while the thread is ending, or another is looking at it.
    pub turn: Turn,
    name: [AtomicU8; os::THREAD_NAME_BYTES],
    /// Whether the thread has had it from before it could name itself, and has run no probe yet.
    pub(super) is_provisional: AtomicBool,
    is_main: AtomicBool,
    has_other_names: AtomicBool,
    /// Whether the owner has sat out the first round of thread-exit destructors.
    pub(super) has_waited_a_round: AtomicBool,
    has_ended: AtomicBool,
    #[cfg(unix)]
    pub signal_stack: os::SignalStack,
    next: AtomicRef<Thread>,
    next_spare: AtomicRef<Thread>,
}

impl Thread {
    pub fn is_main(&self) -> bool {
        self.is_main.load(Relaxed)
    }

    /// While the watchers hear of it, whether the thread has only just started.
    pub fn is_new(&self) -> bool {
        self.is_provisional.load(Relaxed)
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Acquire)
    }

    /// Runs `work` on the thread itself, while no other looks at it.
    pub fn holding(&self, work: impl FnOnce()) {
        os::keeping_errno(|| self.turn.within(u64::MAX, work));
    }

    /// Runs `work` on any thread. This one does not end meanwhile, and so keeps its stack, its counters and its clocks.
    pub fn try_holding<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        os::keeping_errno(|| self.turn.within(PATIENCE_NS, work))
    }

    fn name(&self) -> [u8; os::THREAD_NAME_BYTES] {
        self.name.each_ref().map(|byte| byte.load(Relaxed))
    }

    /// Gives it the calling thread's name, unless it is shared by name. Says whether it now has that.
    pub fn follow_name(&self) -> bool {
        let name = os::thread_name();
        if self.id < SEPARATE_THREADS && self.count.get() == 1 {
            self.name.iter().zip(name).for_each(|(byte, own)| byte.store(own, Relaxed));
        }
        self.name() == name
    }

    /// Lets another thread have it.
    pub(super) fn give_back(&'static self) {
        self.has_ended.store(!self.is_main(), Release);
        if self.id >= SEPARATE_NAMES && !self.is_main() {
            SPARE.push(self, &self.next_spare);
        }
    }

    fn try_take(&self) -> bool {
        self.has_ended.load(Relaxed) && self.has_ended.compare_exchange(true, false, Acquire, Relaxed).is_ok()
    }
}

/// Its name.
impl fmt::Display for Thread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The system may have cut the name in the middle of a character.
        let name = self.name();
        let name = name.utf8_chunks().next().map_or("", |chunk| chunk.valid().trim_end_matches('\0'));
        formatter.write_str(match name {
            _ if self.is_main() => "main",
            _ if self.has_other_names.load(Relaxed) => "other threads",
            name => name,
        })
    }
}

/// Every record, newest first.
pub fn all() -> impl Iterator<Item = &'static Thread> {
    std::iter::successors(THREADS.get(), |thread| thread.next.get())
}

/// A record for the calling thread.
pub fn take() -> Option<&'static Thread> {
    let (name, is_main) = (os::thread_name(), os::is_main_thread());
    let records = if is_main { 0 } else { THREAD_COUNT.load(Relaxed) };
    let first = |suits: &dyn Fn(&Thread) -> bool| {
        FIRST.iter().filter_map(AtomicRef::get).find(|thread| suits(thread) && thread.try_take())
    };
    let is_mixed = |thread: &Thread| thread.has_other_names.load(Relaxed);
    if records >= SEPARATE_THREADS
        && let Some(thread) = first(&|thread| thread.name() == name && !is_mixed(thread))
    {
        return Some(thread);
    }
    if records >= SEPARATE_NAMES
        && let Some(thread) = first(&is_mixed).or_else(take_spare).or_else(|| first(&|_| true))
    {
        thread.has_other_names.fetch_or(thread.name() != name, Relaxed);
        return Some(thread);
    }
    let recorder = Recorder::new(rules())?;
    let thread = recorder.arena.keep(Thread {
        recorder,
        id: THREAD_COUNT.fetch_add(1, Relaxed),
        count: SharedU64::default(),
        timers: Timers::default(),
        waits: Waits::default(),
        counts: Counts::default(),
        turn: Turn::new(),
        name: name.map(AtomicU8::new),
        is_provisional: AtomicBool::new(false),
        is_main: AtomicBool::new(is_main),
        has_other_names: AtomicBool::new(false),
        has_waited_a_round: AtomicBool::new(false),
        has_ended: AtomicBool::new(false),
        #[cfg(unix)]
        signal_stack: os::SignalStack::default(),
        next: AtomicRef::none(),
        next_spare: AtomicRef::none(),
    })?;
    THREADS.push(thread, &thread.next);
    FIRST.get(thread.id as usize).inspect(|link| link.set(Some(thread)));
    Some(thread)
}

fn take_spare() -> Option<&'static Thread> {
    if IS_TAKING_SPARE.swap(true, Acquire) {
        return None;
    }
    let spare = SPARE.pop(|thread| &thread.next_spare);
    IS_TAKING_SPARE.store(false, Release);
    spare.filter(|thread| thread.try_take())
}

/// In a forked child, drops the records of the threads that were not copied.
pub fn keep_only_this_thread() {
    let own = super::owner_of(super::recorder());
    THREADS.set(own);
    FIRST.iter().chain([&SPARE]).for_each(|link| link.set(None));
    IS_TAKING_SPARE.store(false, Relaxed);
    if let Some(thread) = own {
        thread.next.set(None);
        thread.count.set(1);
        thread.turn.free();
        thread.is_main.store(true, Relaxed);
    }
}
