//! Giving a thread its recorder, and taking that back as the thread ends.

use super::{
    DEFERRED_JOB, Thread, UNATTACHED, all, counts, current, increment, is_muted, locate_counters, recorder, records,
    rules, watchers,
};
use crate::live::base::{clock, os, settings};
use crate::live::record::{self, Counted, Recorder};
use std::ptr;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The recorder of a thread that has had one and is ending.
static ENDED: Recorder = Recorder::closed();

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
        increment::follow(recorder);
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
        thread.recorder.counter_increment.set(0);
        watchers().for_each(|watcher| (watcher.attached)(thread));
    }
}

/// The same as [`attach`], for a probe or a counter. The thread has named itself by then.
pub fn attach_named() -> Option<&'static Recorder> {
    if !recorder().enters_quickly.load(Relaxed) {
        os::keeping_errno(confirm_name);
        // A sampled main thread was attached too early for this.
        #[cfg(unix)]
        os::keeping_errno(os::handle_faults);
    }
    attach()
}

/// Lets go of a provisional record that is for threads of another name. Nothing has kept its address yet.
fn confirm_name() {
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
