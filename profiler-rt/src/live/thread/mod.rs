//! Which recorder each thread writes to.

#[cfg_attr(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"), path = "current_x86_64.rs")]
#[cfg_attr(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")), path = "current_portable.rs")]
pub mod current;
mod rules;
mod timers;

pub use current::recorder;
pub use rules::rules;
pub use timers::Timers;

use crate::live::base::{Link, Word, clock, os, settings};
use crate::live::record::{self, Recorder};
use current::set_recorder;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};
use std::{fmt, ptr};

/// Past this many records, a new thread carries on in the record of an ended one with the same name.
const SEPARATE_THREADS: u32 = 64;
/// Past this many, it takes any ended one.
const SEPARATE_NAMES: u32 = 256;

static THREADS: Link<Thread> = Link::none();
static THREAD_COUNT: AtomicU32 = AtomicU32::new(0);
/// The recorder of threads that have none yet.
static UNATTACHED: Recorder = Recorder::closed();
/// The recorder of a thread that is running the profiler's own code.
pub static MUTED: Recorder = Recorder::closed();

/// Set by the sampler, which is a layer above.
pub static WATCHER: Link<Watcher> = Link::none();

/// What is to run on each thread, as it gets a recorder and as it ends.
pub struct Watcher {
    pub attached: fn(&Thread),
    pub ending: fn(&Thread),
}

/// A recorder, and the threads that have used it.
pub struct Thread {
    pub recorder: &'static Recorder,
    pub id: u32,
    /// How many threads have used it.
    pub count: Word,
    #[allow(dead_code, reason = "not every platform samples")]
    pub timers: Timers,
    name: [u8; os::THREAD_NAME_BYTES],
    is_main: AtomicBool,
    has_other_names: AtomicBool,
    /// Whether the owner has sat out the first round of thread-exit destructors.
    has_waited_a_round: AtomicBool,
    has_ended: AtomicBool,
    #[cfg(unix)]
    signal_stack: os::SignalStack,
    next: Link<Thread>,
}

impl Thread {
    pub fn is_main(&self) -> bool {
        self.is_main.load(Relaxed)
    }
}

/// Its name.
impl fmt::Display for Thread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The system may have cut the name in the middle of a character.
        let name = self.name.utf8_chunks().next().map_or("", |chunk| chunk.valid().trim_end_matches('\0'));
        formatter.write_str(match name {
            _ if self.is_main() => "main",
            _ if self.has_other_names.load(Relaxed) => "other threads",
            name => name,
        })
    }
}

/// Makes ready for threads to record unless that has been done, and says whether it is. A probe may come before the
/// runtime's constructor, in another. Nothing here allocates.
pub fn start() -> bool {
    const NOT_STARTED: u8 = 0;
    const STARTING: u8 = 1;
    const STARTED: u8 = 2;
    static STATE: AtomicU8 = AtomicU8::new(NOT_STARTED);
    if let Err(state) = STATE.compare_exchange(NOT_STARTED, STARTING, Acquire, Acquire) {
        return state == STARTED;
    }
    clock::start(|| {
        record::set_enabled(settings::load().starts_enabled);
        os::install_thread_exit_hook(on_thread_exit);
        rules::PROBE_TICKS.set(clock::two_reads());
    });
    STATE.store(STARTED, Release);
    true
}

/// Every record, newest first.
pub fn all() -> impl Iterator<Item = &'static Thread> {
    std::iter::successors(THREADS.get(), |thread| thread.next.get())
}

/// The calling thread's recorder, which it gets now if it had none. That is still a closed one if there was no
/// memory, and `None` if the thread is muted.
pub fn attach() -> Option<&'static Recorder> {
    if ptr::eq(recorder(), &UNATTACHED) {
        // The sampler starts once signals are unblocked again, as it must see which the program itself blocks.
        os::keeping_errno(|| attach_record().zip(WATCHER.get()).map(|(thread, watcher)| (watcher.attached)(thread)));
    }
    (!is_muted()).then(recorder)
}

fn attach_record() -> Option<&'static Thread> {
    // With signals blocked, no handler can find this thread half attached.
    let _signals = os::BlockedSignals::all();
    let thread = (start() && ptr::eq(recorder(), &UNATTACHED)).then(take_record)??;
    thread.count.add(1);
    thread.has_waited_a_round.store(false, Relaxed);
    set_recorder(thread.recorder);
    #[cfg(unix)]
    thread.signal_stack.install(settings::get().samples);
    os::call_at_thread_exit(ptr::from_ref(thread).cast());
    Some(thread)
}

fn take_record() -> Option<&'static Thread> {
    let (name, is_main) = (os::thread_name(), os::is_main_thread());
    let take_ended = |suits: &dyn Fn(&Thread) -> bool| {
        all().find(|thread| suits(thread) && thread.has_ended.compare_exchange(true, false, Acquire, Relaxed).is_ok())
    };
    let records = if is_main { 0 } else { THREAD_COUNT.load(Relaxed) };
    if records >= SEPARATE_THREADS
        && let Some(thread) = take_ended(&|thread| thread.name == name && !thread.has_other_names.load(Relaxed))
    {
        return Some(thread);
    }
    if records >= SEPARATE_NAMES
        && let Some(thread) =
            take_ended(&|thread| thread.has_other_names.load(Relaxed)).or_else(|| take_ended(&|_| true))
    {
        thread.has_other_names.store(true, Relaxed);
        return Some(thread);
    }
    let recorder = Recorder::new(rules())?;
    let thread = recorder.arena().keep(Thread {
        recorder,
        id: THREAD_COUNT.fetch_add(1, Relaxed),
        count: Word::default(),
        timers: Timers::default(),
        name,
        is_main: AtomicBool::new(is_main),
        has_other_names: AtomicBool::new(false),
        has_waited_a_round: AtomicBool::new(false),
        has_ended: AtomicBool::new(false),
        #[cfg(unix)]
        signal_stack: os::SignalStack::new(),
        next: Link::none(),
    })?;
    THREADS.push(thread, &thread.next);
    Some(thread)
}

/// The calling thread's record, even while it is muted.
#[cfg(target_os = "linux")]
#[allow(dead_code, reason = "not every processor is sampled")]
pub fn own() -> Option<&'static Thread> {
    // SAFETY: the token is null, or the `&'static Thread` that `attach` registered.
    unsafe { os::thread_exit_token().cast::<Thread>().as_ref() }
}

/// Frees the record of a thread that is ending. A probe in a still later destructor attaches the thread again.
extern "C" fn on_thread_exit(token: *mut std::ffi::c_void) {
    // SAFETY: the token is the `&'static Thread` that `attach` registered.
    let thread = unsafe { &*token.cast::<Thread>() };
    if !thread.has_waited_a_round.swap(true, Relaxed) {
        // The program's own destructors run in this round.
        return os::call_at_thread_exit(token);
    }
    WATCHER.get().inspect(|watcher| (watcher.ending)(thread));
    set_recorder(&UNATTACHED);
    #[cfg(unix)]
    thread.signal_stack.remove();
    thread.recorder.close_all(clock::now());
    thread.has_ended.store(!thread.is_main(), Release);
}

/// In a forked child, drops the records of the threads that were not copied.
#[cfg(unix)]
pub fn keep_only_this_thread() {
    let own = all().find(|thread| ptr::eq(thread.recorder, recorder()));
    THREADS.set(own);
    if let Some(thread) = own {
        thread.next.set(None);
        thread.count.set(1);
        thread.is_main.store(true, Relaxed);
    }
}

pub fn is_muted() -> bool {
    ptr::eq(recorder(), &MUTED)
}

/// Runs the profiler's own `work` with this thread's probes ignored, since it may call an instrumented allocator.
/// Signals wait meanwhile, so that their handlers' calls are not ignored too.
pub fn muted<T>(work: impl FnOnce() -> T) -> T {
    let _signals = os::BlockedSignals::all_but_requests_to_stop();
    recording_to(&MUTED, work)
}

/// Runs `work` with this thread's probes sent to `recorder`.
pub fn recording_to<T>(recorder: &'static Recorder, work: impl FnOnce() -> T) -> T {
    struct Restore(&'static Recorder);
    impl Drop for Restore {
        fn drop(&mut self) {
            set_recorder(self.0);
        }
    }
    let _own = Restore(current::recorder());
    set_recorder(recorder);
    work()
}
