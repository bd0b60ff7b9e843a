//! Reporting as the program ends: by a signal, from a handler, or by turning into another.
//!
//! A signal may have landed inside the allocator, so nothing here allocates. The recorders are dumped, and the dump is
//! posted to the tool or a parent, or else made into a report by a [helper](os::run_in_helper). Then the program dies of the
//! signal, as it would have.

use super::{checkpoints, interval};
use crate::live::base::os::{self, Signal, SpareStack};
use crate::live::base::{Buffer, DumpSink, Receiver};
use crate::live::report::{mailbox, output, session, shared_state, slot};
use crate::live::{record, thread};
use profiler_report::dump::Sink;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};

/// The program dies after this long, reported or not.
const DEADLINE_SECONDS: u32 = 10;
/// `timeout` and the like signal both the process and its group. That is no second Ctrl-C.
const ECHO_NS: u64 = 50_000_000;

/// The signal that is ending the program, or 0.
static ENDING: AtomicI32 = AtomicI32::new(0);
static ENDING_SINCE_NS: AtomicU64 = AtomicU64::new(0);
/// Whether the signal interrupted the profiler's own work, which is to finish first.
static IS_DEFERRED: AtomicBool = AtomicBool::new(false);
static HAS_LEFT: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// By `exit`, which each copy of the runtime hears of.
    Orderly,
    /// By `_exit` or the like.
    Exit,
    /// This may fail, and the program go on.
    Exec,
    Signal,
}

/// Handles the signals that end a program, where it has left them as they were, unless profiling is off.
pub extern "C" fn watch() {
    if is_watching() {
        os::handle_endings(on_signal);
    }
}

pub fn is_watching() -> bool {
    record::is_enabled() && !os::is_sandboxed() && !HAS_LEFT.load(SeqCst)
}

/// Hands the signals on, since this copy of the runtime may be about to be unloaded.
pub fn leave() {
    HAS_LEFT.store(true, SeqCst);
    thread::checkpoints::stop();
    os::stop_handling_endings();
    shared_state::leave();
    shared_state::neighbours().for_each(|member| (member.watch)());
}

/// A child that was forked while its parent was dying is not dying itself.
pub fn become_child() {
    ENDING.store(0, SeqCst);
    IS_DEFERRED.store(false, SeqCst);
}

fn on_signal(signal: Signal) {
    if os::is_unnoted_child() {
        return os::die(signal.number);
    }
    if let Err(first) = ENDING.compare_exchange(0, signal.number, SeqCst, SeqCst) {
        let is_echo =
            !signal.is_from_terminal && os::monotonic_ns().saturating_sub(ENDING_SINCE_NS.load(SeqCst)) < ECHO_NS;
        return match signal.number {
            libc::SIGINT if is_echo => os::die_after(1, first),
            libc::SIGINT => os::die(first),
            _ if signal.is_crash() && thread::is_muted() => os::die(first),
            // The thread would not have seen its write fail.
            libc::SIGPIPE | libc::SIGXFSZ => wait_if_ending(),
            _ if signal.is_crash() => wait_if_ending(),
            _ => {}
        };
    }
    ENDING_SINCE_NS.store(os::monotonic_ns(), SeqCst);
    os::die_after(DEADLINE_SECONDS, signal.number);
    match (thread::is_muted(), signal.is_crash()) {
        (true, true) => os::die(signal.number),
        (true, _) => IS_DEFERRED.store(true, SeqCst),
        (false, _) => report_and_die(),
    }
}

/// To be called when the profiler's own work is done.
pub fn resume_deferred() {
    if !thread::is_muted() && IS_DEFERRED.load(SeqCst) && IS_DEFERRED.swap(false, SeqCst) {
        report_and_die();
    }
}

/// Keeps a thread from ending the program in another way while a signal is doing so.
pub fn wait_if_ending() {
    while ENDING.load(SeqCst) != 0 {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
}

fn report_and_die() {
    static STACK: SpareStack = SpareStack::new();
    // A handler of the program's that runs on the signal stack would write over the frame of this one.
    let _signals = os::is_on_signal_stack().then(os::BlockedSignals::all_but_the_deadline);
    // SAFETY: only one signal gets to end the program.
    unsafe { STACK.run(&mut || report(Ending::Signal)) };
    os::die(ENDING.load(SeqCst));
}

/// Makes the last report of a program that is about to end in that way.
pub fn report_before(ending: Ending) {
    // A child that passed no hook has its parent's calls, and a muted thread may have a report's lock.
    if !(os::is_unnoted_child() || thread::is_muted() || HAS_LEFT.load(SeqCst)) && os::has_room_to_report() {
        wait_if_ending();
        os::keeping_errno(|| report(ending));
        resume_deferred();
    }
}

fn report(ending: Ending) {
    if ending != Ending::Exec {
        interval::finish();
        checkpoints::stop();
    }
    mailbox::close();
    // Another thread may have had the allocator at a fork, and a handler may have interrupted it.
    let is_interrupted = ending == Ending::Signal || os::may_be_in_handler();
    let may_allocate = !is_interrupted && (ending == Ending::Orderly || !mailbox::is_child());
    thread::IS_INTERRUPTED.store(is_interrupted, SeqCst);
    // The other copies would not learn of what a helper has written.
    let is_for_all = !(ending == Ending::Orderly && may_allocate) && shared_state::neighbours().next().is_some();
    if session::may_have_calls() || is_for_all {
        thread::muted(|| {
            let mut dump = Buffer::new();
            if !drain(&mut dump, may_allocate, is_for_all) && !mailbox::post(dump.written()) {
                write(dump.written(), may_allocate, ending);
            }
        });
    }
    session::drop_checkpoint(true);
    mailbox::note_delivery();
    output::print_notices();
}

/// Drains the profile, with those of the other copies if it `is_for_all`. That goes straight into the tool's mailbox if it can,
/// which needs no memory, and otherwise into `buffer`. Says whether the tool has it.
fn drain(buffer: &mut Buffer, may_free: bool, is_for_all: bool) -> bool {
    let is_for_tool = slot::is_possible() && mailbox::is_for_tool();
    let add_others = |append: Receiver| _ = is_for_all.then(|| shared_state::gather(|member| member.drain, append));
    session::at_the_end(|session| {
        let mut write = |sink: &mut DumpSink| session.drain(sink, may_free, &add_others);
        if !is_for_tool {
            return write(&mut DumpSink::to(&mut |bytes| buffer.raw(bytes)));
        }
        session::in_turn(&mut || {
            slot::replace(true, &mut write);
            slot::leave();
        });
    });
    is_for_tool
}

fn write(dump: &[u8], may_allocate: bool, ending: Ending) {
    let in_helper = || {
        shared_state::unlock();
        output::write(dump);
    };
    // Whoever has the lock may be waiting for an allocator that this thread was interrupted in.
    let is_written = || shared_state::with_texts(200, |_| (0..3).any(|_| os::run_in_helper(&in_helper)));
    if !os::is_sandboxed() && (may_allocate || !is_written()) {
        // No helper can have a lock that another thread spins on. A deadline covers one that this thread has.
        if may_allocate || ending == Ending::Signal || !os::HAS_HELPERS {
            output::write(dump);
        } else {
            output::LOST_IN_ALLOCATOR.post();
        }
    }
}

/// Hands this copy's last profile to the copy of the runtime that is making the last report.
pub extern "C" fn drain_for_neighbour(buffer: &mut Buffer) {
    interval::finish();
    checkpoints::stop();
    mailbox::close();
    thread::IS_INTERRUPTED.store(os::may_be_in_handler(), SeqCst);
    thread::muted(|| drain(buffer, false, false));
    session::drop_checkpoint(true);
    mailbox::note_delivery();
}
