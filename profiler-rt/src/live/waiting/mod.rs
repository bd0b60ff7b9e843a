//! Seeing where threads block, and why, from inside the calls of the C library that do so.
//!
//! A program that is instrumented as a whole is linked with `--wrap` for each of those. No signal is sent, so no call is
//! cut short, and a lock that is not contended makes no call, and so costs nothing.

mod blocking;
mod calls;
mod futex;
mod hangs;
mod intervals;
mod lives;

pub use calls::syscall;

use crate::live::base::{DumpSink, ReadMode, SharedArray, SharedU64, clock, os};
use crate::live::record::{Recorder, Subject, is_enabled};
use crate::live::stacks::{self, Registers, StackId, machine};
use crate::live::thread::waits::{Place, Sum};
use crate::live::thread::{self, Thread, Watcher};
use blocking::Call;
use profiler_report::Cause;
use profiler_report::dump::Sink;

/// A call shorter than this has not blocked, as going to sleep and waking up take longer.
const SHORTEST_WAIT_NS: u64 = 3_000;

static SHORTEST_WAIT_TICKS: SharedU64 = SharedU64::new(0);
/// The time before this has been delivered, or the profiler was disabled in it.
static COUNTED_FROM: SharedU64 = SharedU64::new(0);

/// Has threads watched from now on, if they are sampled and this program's calls pass through the hooks.
pub fn start() {
    if thread::is_sampled() && thread::WAIT_WATCHER.get().is_none() && calls::start() {
        SHORTEST_WAIT_TICKS.set(clock::rough_ticks(SHORTEST_WAIT_NS));
        thread::WAIT_WATCHER.set(Some(&Watcher {
            attached: |thread| lives::begin(thread, thread.is_new().then_some(0)),
            ticked: lives::catch_up,
            ending: |thread| {
                lives::end(thread);
                hangs::note_end_of_thread();
            },
        }));
        // No other thread is there yet, to see the descriptor.
        thread::own().inspect(|thread| lives::begin(thread, os::thread_ready_ns(os::thread_id() as u64)));
    }
}

pub fn restart_in_child() {
    hangs::restart_in_child();
    thread::all().filter(|_| thread::WAIT_WATCHER.get().is_some()).for_each(|thread| lives::begin(thread, Some(0)));
}

/// Notes that the profiler has just been enabled or disabled.
pub fn switch(enabled: bool) {
    COUNTED_FROM.set(clock::now());
    thread::all().for_each(|thread| lives::switch(thread, enabled));
}

/// The calling thread's recorder, if its waits are wanted. That of a muted thread has no frame.
#[inline(always)]
fn watched() -> Option<&'static Recorder> {
    thread::WAIT_WATCHER.get().map(|_| thread::recorder()).filter(|recorder| recorder.current().is_some())
}

/// A call that has returned.
#[derive(Clone, Copy)]
struct Ended {
    call: Call,
    /// Its first argument, or for a futex its key.
    subject: u64,
    registers: Registers,
    start: u64,
    end: u64,
}

/// Runs `real`, which is told the time, where a reader can see it. Nothing here has a destructor, as the thread may be cancelled in the call.
///
/// A short call must make few stores, and so no other call, which would save the arguments. Stores queue behind one of the
/// program's that has missed the cache. If they fill the queue, the kernel is not entered until that memory has come.
#[inline(always)]
fn timed<T>(recorder: &Recorder, call: Call, subject: u64, real: impl FnOnce(u64) -> T) -> (T, Option<Ended>) {
    let (Registers { counter, stack, frame, .. }, start) = (stacks::here(), clock::now());
    recorder.open_call.begin([call as u64, subject, counter, stack, frame], start);
    let result = real(start);
    recorder.open_call.end();
    let end = clock::now();
    if call == Call::Events {
        recorder.executor.note_event_check(end, false);
    }
    let is_long = end.saturating_sub(start) >= SHORTEST_WAIT_TICKS.get() && is_enabled();
    (result, is_long.then(|| Ended { call, subject, registers: stacks::here(), start, end }))
}

/// Adds the wait that a call had, if any, with whatever held it up, and when it was `due` to end, or 0.
#[inline(never)]
extern "C" fn note(ended: &Ended, holder: futex::Holder, due: u64) {
    thread::checkpoints::note_move();
    let Some(thread) = thread::own() else { return };
    let (recorder, start) = (thread.recorder, ended.start.max(COUNTED_FROM.get()));
    let Some(node) = recorder.claim() else { return };
    os::keeping_errno(|| {
        let Some(ticks) = ended.call.blocked_ticks(&thread.waits, ended.end.saturating_sub(start)) else { return };
        let place = place(ended.call, ended.subject, node.index, stacks::capture(ended.registers, &recorder.stack));
        let late_ticks = if due > ended.start { ended.end.saturating_sub(due).min(ticks) } else { 0 };
        add(thread, Place { holder: holder.stack(), holders_wait: holder.wait(), ..place }, ticks, late_ticks);
        if node.parent.is_some() && matches!(place.cause, Cause::Channel | Cause::Join) {
            intervals::note(thread, place.stack, start, ended.end);
        }
        let wait = Subject::wait(place.stack, place.cause);
        recorder.note_wait(node, wait, ticks);
        let last = [wait.0.into(), ended.subject, ended.start, ended.end];
        thread.waits.last.set_all(last);
        if !node.is_polling() && matches!(place.cause, Cause::Channel | Cause::Event | Cause::Sleep) {
            recorder.executor.note_event_check(ended.end, true);
        }
    });
    recorder.release(node);
}

/// The recorder must be claimed.
fn add(thread: &Thread, place: Place, ticks: u64, late_ticks: u64) {
    let plain = Place { lock: 0, holder: 0, holders_wait: None, ..place };
    let places = [place, plain, Place { stack: 0, ..plain }, Place { stack: 0, node: 0, ..plain }];
    let hash = |place: &Place| place.node as usize + 7 * usize::from(place.stack) + 61 * usize::from(place.holder);
    let sum_of = |places: &[Place]| thread.waits.sums.find_or_add(places, 4_096, hash, &thread.recorder.arena);
    if let Some(sum) = sum_of(&[place]).or_else(|| (stacks::note_cut(), sum_of(&places)).1) {
        sum.count.total.add(1);
        sum.ticks.total.add(ticks);
        sum.late_ticks.total.add(late_ticks);
    }
}

fn place(call: Call, subject: u64, node: u32, stack: StackId) -> Place {
    let is_static = call == Call::Futex && stacks::modules::is_static(subject);
    let lock = if is_static { stacks::number([subject]) } else { 0 };
    Place { node, stack, cause: call.cause(subject), lock, holder: 0, holders_wait: None }
}

/// The wait that `thread` is in, and its length so far. The thread must be [held](Thread::holding).
fn under_way(thread: &Thread, now: u64) -> Option<(Place, u64)> {
    let open_call = &thread.recorder.open_call;
    let since = open_call.since().filter(|_| is_enabled())?;
    let [call, subject, counter, stack, frame] = open_call.words.get_all();
    let ticks = now.checked_sub(since.max(COUNTED_FROM.get())).filter(|&ticks| ticks >= SHORTEST_WAIT_TICKS.get())?;
    let (registers, mut memory) = (Registers { counter, stack, frame, link: None }, machine::Memory::new());
    let stack = stacks::number(stacks::walk(Some(registers), |address| memory.word(address)).take(stacks::MOST_FRAMES));
    let place = place(*Call::ALL.get(call as usize)?, subject, thread.recorder.current()?.index, stack);
    (open_call.since() == Some(since)).then_some((place, ticks))
}

/// Writes each thread's life and waits.
pub fn dump(sink: &mut DumpSink, mode: ReadMode, for_a_report: bool) {
    let now = clock::now();
    // Without a thread's CPU time, nothing tells running from waiting.
    let is_known = thread::WAIT_WATCHER.get().is_some() && !os::is_sandboxed();
    sink.list(thread::all().filter(|_| is_known), |sink, thread| {
        let read = || (lives::pending(thread, mode, for_a_report), under_way(thread, now));
        let (life, under_way) = thread.try_holding(read).unwrap_or_default();
        sink.numbers([thread.id.into(), (thread.waits.lives.system_id.get() != 0 && is_enabled()).into()]);
        sink.numbers(life);
        let under_way = under_way.map(|(place, ticks)| (place, [1, ticks, 0], true));
        let figures = |sum: &Sum| [&sum.count, &sum.ticks, &sum.late_ticks].map(|counter| counter.pending(mode));
        let ended =
            thread.waits.sums.iter().map(|(place, sum)| (place, figures(sum), false)).filter(|sum| sum.1 != [0; 3]);
        sink.list(ended.chain(under_way), |sink, (place, figures, is_under_way)| {
            let (holders_stack, holders_cause) =
                place.holders_wait.map_or((0, u64::MAX), |wait| (wait.0, wait.1 as u64));
            sink.numbers([place.node.into(), place.cause as u64, holders_cause]);
            sink.numbers(figures);
            sink.numbers([is_under_way.into()]);
            for stack in [place.stack, place.lock, place.holder, holders_stack] {
                sink.stack(stacks::frames(stack));
            }
        });
    });
    intervals::dump(sink, mode);
    if mode == ReadMode::Drain {
        COUNTED_FROM.set(now);
    }
}
