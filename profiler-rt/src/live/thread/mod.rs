//! Which recorder each thread writes to.

pub mod checkpoints;
mod counts;
#[cfg_attr(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")), path = "current/linux.rs")]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "current/portable.rs"
)]
pub mod current;
#[cfg(target_arch = "x86_64")]
mod keeping_all;
mod ready;
mod records;
mod rules;
mod timers;
mod turn;
pub mod waits;

pub use current::recorder;
pub use ready::ready;
pub use records::{Thread, all, keep_only_this_thread};
pub use rules::{IS_FOR_ATTRIBUTES, rules};
pub use timers::{DeepStacks, Timers};
pub use turn::Turn;

use crate::live::base::{Link, Word, clock, os, settings};
use crate::live::record::{self, Counted, Recorder};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, fence};

/// The recorder of threads that have none yet.
static UNATTACHED: Recorder = Recorder::closed();
/// The same, for one that has had one and is ending.
static ENDED: Recorder = Recorder::closed();
/// The recorder of a thread that is running the profiler's own code.
pub static MUTED: Recorder = Recorder::closed();

/// Set by `sampling`, `waiting` and `heap`, which are a layer above.
pub static SAMPLER: Link<Watcher> = Link::none();
pub static WAIT_WATCHER: Link<Watcher> = Link::none();
pub static HEAP_WATCHER: Link<Watcher> = Link::none();

/// When any thread was last sampled, in ticks.
pub static LAST_SAMPLE_AT: Word = Word::new(0);

/// Whether the program is ending from a signal's handler.
pub static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Work that has to wait for a probe, as the profiler has no thread to do it on. It says whether it is done.
pub static DEFERRED_JOB: Link<fn() -> bool> = Link::none();

/// What is to run on each thread, as it gets a recorder and as it ends.
pub struct Watcher {
    pub attached: fn(&Thread),
    /// In the sampler's handler, on each tick of the scheduler.
    pub ticked: fn(&Thread),
    pub ending: fn(&Thread),
}

fn watchers() -> impl Iterator<Item = &'static Watcher> {
    [&SAMPLER, &WAIT_WATCHER, &HEAP_WATCHER].into_iter().filter_map(Link::get)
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
    current::start();
    clock::start(|| {
        record::set_enabled(settings::load().starts_enabled);
        counts::keep_from_now(record::is_enabled());
        os::install_thread_exit_hook(on_thread_exit);
        #[cfg(target_os = "linux")]
        os::may_open_files();
        rules::PROBE_TICKS.set(clock::two_reads());
    });
    STATE.store(STARTED, Release);
    true
}

/// Sends the calling thread's probes and counters to `recorder`.
pub fn set_recorder(recorder: &'static Recorder) {
    current::set(recorder);
    // Without counters, a library is to touch no thread-local.
    if Counted::newest().is_some() {
        ready::follow(recorder);
    }
}

/// The calling thread's recorder, which it gets now if it had none. That is still a closed one if there was no
/// memory, and `None` if the thread is muted.
pub fn attach() -> Option<&'static Recorder> {
    if lacks_recorder() {
        os::keeping_errno(|| attach_record().map(|thread| watchers().for_each(|watcher| (watcher.attached)(thread))));
    }
    (!is_muted()).then(recorder)
}

/// Attaches a thread that has just started, and has yet to name itself. Its first probe sees to the name.
pub fn attach_new() {
    if let Some(thread) = os::keeping_errno(attach_record) {
        thread.is_provisional.store(true, Relaxed);
        thread.recorder.step.set(0);
        watchers().for_each(|watcher| (watcher.attached)(thread));
    }
}

/// The same as [`attach`], for a probe or a counter. The thread has named itself by then.
pub fn attach_named() -> Option<&'static Recorder> {
    if !recorder().enters_quickly.load(Relaxed) {
        os::keeping_errno(settle_name);
        // A sampled main thread was attached too early for this.
        #[cfg(unix)]
        os::keeping_errno(os::handle_faults);
    }
    attach()
}

/// Lets go of a provisional record that is for threads of another name. Nothing has kept its address yet.
fn settle_name() {
    if let Some(thread) = own().filter(|thread| ptr::eq(thread.recorder, recorder()))
        && thread.is_provisional.swap(false, Relaxed)
        && !thread.follow_name()
        && thread.recorder.current().is_some_and(|node| node.parent.is_none())
        && !os::is_on_signal_stack()
    {
        let _signals = os::BlockedSignals::all();
        thread.count.set(thread.count.get() - 1);
        detach(thread, &UNATTACHED);
        attach();
    }
}

fn lacks_recorder() -> bool {
    ptr::eq(recorder(), &UNATTACHED) || ptr::eq(recorder(), &ENDED)
}

/// The rare path of [`ready`].
#[cold]
pub extern "C" fn get_ready() -> u64 {
    let Some(recorder) = attach_named() else { return 0 };
    ready::follow(recorder);
    if recorder.step.get() == 0
        && let Some(thread) = owner_of(recorder)
    {
        let _signals = os::BlockedSignals::all();
        thread.holding(|| _ = locate_counters(thread));
    }
    // With no memory for a recorder, the counters still count, and a later try finds them.
    1
}

fn locate_counters(thread: &Thread) -> bool {
    // First, so that a site which is listed meanwhile sets it back.
    thread.recorder.step.set(1);
    fence(SeqCst);
    let has_located = thread.counts.locate(thread.recorder.arena()).is_some();
    if !has_located {
        thread.recorder.step.set(0);
    }
    has_located
}

/// Has every thread find the counter of a site, unless that has been seen to. This is for load time.
pub fn announce(counted: &'static Counted) {
    if counted.list() {
        fence(SeqCst);
        all().for_each(|thread| thread.recorder.step.set(0));
    }
}

/// Has what the counters gain from now on kept, or dropped.
pub fn switch_counters(enabled: bool) {
    counts::keep_from_now(enabled);
    all().for_each(|thread| _ = thread.try_holding(|| thread.counts.collect()));
}

/// Whether a thread may be in the middle of a loop, which can keep the calls of its counters in registers.
pub fn counters_may_lag() -> bool {
    // A count that comes on the way out of its function waits for the unwinding.
    let is_cut_short = IS_INTERRUPTED.load(Relaxed) || std::thread::panicking();
    Counted::newest().is_some() && (is_cut_short || all().any(|thread| thread.counts.may_lag()))
}

/// Runs a call in which the thread waits. The idle threads of a pool thus cast no doubt on the counters.
#[inline(always)]
pub fn parked<T>(wait: impl FnOnce() -> T) -> T {
    let thread = Counted::newest().and_then(|_| own());
    thread.inspect(|thread| thread.counts.is_parked.store(true, Release));
    let result = wait();
    thread.inspect(|thread| thread.counts.is_parked.store(false, Release));
    result
}

/// Stops following the ends of threads, since this code may be about to be unloaded.
pub fn finish() {
    os::remove_thread_exit_hook();
    all().for_each(|thread| _ = thread.try_holding(|| thread.counts.withdraw()));
}

fn attach_record() -> Option<&'static Thread> {
    // With signals blocked, no handler can find this thread half attached.
    let _signals = os::BlockedSignals::all();
    let thread = (start() && lacks_recorder()).then(records::take)??;
    thread.count.add(1);
    thread.has_waited_a_round.store(false, Relaxed);
    let top = os::stack_top();
    thread.recorder.stack_top.set(top as u64);
    thread.recorder.stack.start(top);
    thread.recorder.enters_quickly.store(false, Relaxed);
    // So late in a thread's end, the C library may have no round of destructors left.
    let is_followed = os::call_at_thread_exit(ptr::from_ref(thread).cast()) && !ptr::eq(recorder(), &ENDED);
    thread.holding(|| thread.counts.begin(locate_counters(thread) && is_followed));
    set_recorder(thread.recorder);
    #[cfg(unix)]
    thread.signal_stack.install(false);
    #[cfg(unix)]
    os::handle_faults();
    Some(thread)
}

/// The calling thread's record, even while it is muted. On macOS it is never known.
pub fn own() -> Option<&'static Thread> {
    // SAFETY: the token is null, or the `&'static Thread` that `attach` registered.
    unsafe { os::thread_exit_token().cast::<Thread>().as_ref() }
}

/// The record that has `recorder`, which is most likely the calling thread's.
pub fn owner_of(recorder: &Recorder) -> Option<&'static Thread> {
    let has_it = |thread: &&Thread| ptr::eq(thread.recorder, recorder);
    os::keeping_errno(own).filter(has_it).or_else(|| all().find(has_it))
}

/// Frees the record of a thread that is ending. A probe in a still later destructor attaches the thread again.
extern "C" fn on_thread_exit(token: *mut std::ffi::c_void) {
    // SAFETY: the token is the `&'static Thread` that `attach` registered.
    let thread = unsafe { &*token.cast::<Thread>() };
    if !thread.has_waited_a_round.swap(true, Relaxed) {
        // The C library has cleared the key that a library keeps it under.
        current::set(thread.recorder);
        // The program's own destructors run in this round, which may also be the last.
        thread.holding(|| thread.counts.withdraw());
        os::call_at_thread_exit(token);
        return;
    }
    detach(thread, &ENDED);
}

fn detach(thread: &'static Thread, closed: &'static Recorder) {
    thread.is_provisional.store(false, Relaxed);
    watchers().for_each(|watcher| (watcher.ending)(thread));
    {
        let _signals = os::BlockedSignals::all();
        thread.holding(|| thread.counts.end());
        set_recorder(closed);
    }
    #[cfg(unix)]
    thread.signal_stack.remove();
    thread.recorder.close_all(clock::now());
    thread.give_back();
}

/// To be called by probes that do not enter quickly. They do from now on, unless there is a reason left.
#[inline]
pub fn run_deferred_job(recorder: &Recorder) {
    if !recorder.enters_quickly.load(Relaxed)
        && recorder.current().is_some()
        && DEFERRED_JOB.get().is_none_or(|deferred_job| deferred_job())
    {
        recorder.enters_quickly.store(clock::uses_counter(), Relaxed);
    }
}

/// Frees the signal stacks that no thread can still have, as this code is being unloaded.
#[cfg(unix)]
pub fn free_signal_stacks() {
    for thread in all() {
        if thread.signal_stack.remove() || thread.has_ended() {
            // SAFETY: its thread has given it up.
            unsafe { thread.signal_stack.free() };
        }
    }
}

#[inline]
pub fn is_sampled() -> bool {
    SAMPLER.get().is_some()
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
            switch_to(self.0);
        }
    }
    let _own = Restore(current::recorder());
    switch_to(recorder);
    work()
}

fn switch_to(next: &'static Recorder) {
    // A counter with a gate does not ask whether its thread is muted.
    for (own, is_muted) in [(recorder(), true), (next, false)].into_iter().filter(|_| Counted::newest().is_some()) {
        owner_of(own).inspect(|thread| thread.holding(|| thread.counts.mute(is_muted)));
    }
    set_recorder(next);
}
