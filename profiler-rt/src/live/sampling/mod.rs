//! Sampling where each thread is, by a signal that a timer of its own CPU time sends.
//!
//! The signal is [one that programs cannot see](os::RESERVED_SIGNAL).

mod depth;
mod event;
mod gauges;
mod kernel;
mod signal;
mod store;
mod timer;
#[cfg(test)]
mod weight;

pub use gauges::switch;
pub use store::{forget, taken};

use crate::live::base::{DumpSink, Notice, ReadMode, clock, os, settings};
use crate::live::record::{Mode, Site, SiteKind, is_enabled};
use crate::live::stacks::{self, machine, modules};
use crate::live::thread::{self, Thread, Watcher, checkpoints};
use libc::{c_int, c_void, siginfo_t};
use profiler_report::Side;
use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A thread whose program has given it a smaller signal stack is not sampled.
const LEAST_SIGNAL_STACK_BYTES: usize = 32 << 10;

static IS_RUNNING: AtomicBool = AtomicBool::new(false);
static SIGNAL_IS_TAKEN: Notice =
    Notice::new("sampling stopped early, as the program cancelled a thread; counts are whole");
static STACK_IS_SMALL: Notice =
    Notice::new("a thread lacks samples, as the program gave it a signal stack of under 32 KiB");

#[inline(never)]
fn own_handler() -> os::Handler {
    black_box(on_signal)
}

pub fn is_possible() -> bool {
    true
}

/// Makes ready for threads to start their samplers. This is for load time.
pub fn start() {
    modules::note_those_at_start();
    kernel::examine();
    timer::measure_tick();
    signal::take(own_handler());
    IS_RUNNING.store(true, Relaxed);
    thread::SAMPLER.set(Some(&Watcher { attached, ticked: |_| {}, ending }));
    thread::own().inspect(|thread| attached(thread));
    if settings::get().only_samples {
        // A profile without a call would not be delivered.
        static STAND_IN: Site = Site::new(SiteKind::Function, Mode::Counted, "(a thread)");
        thread::attach().inspect(|recorder| recorder.with_stats(&STAND_IN, |stats| stats.refused.total.add(1)));
    }
    // The constructors of an executable run before it has other threads, which would see the descriptors.
    if os::is_in_main_program()
        && thread::attach().is_some()
        && thread::own().is_some_and(|own| own.timers.timer.get() != 0)
    {
        event::open_all();
    }
}

fn attached(thread: &Thread) {
    if IS_RUNNING.load(Relaxed) {
        gauges::start(thread);
    }
    start_thread(thread);
}

fn ending(thread: &Thread) {
    stop_thread(thread);
    gauges::stop(thread);
}

fn start_thread(thread: &Thread) {
    // It may have got a large one before it was known here.
    if os::signal_stack().ss_size >= LEAST_SIGNAL_STACK_BYTES {
        thread.signal_stack.stand_in();
    }
    thread.signal_stack.install(true);
    start_if_room(thread);
}

fn start_if_room(thread: &Thread) {
    let stack = os::signal_stack();
    if IS_RUNNING.load(Relaxed) && stack.ss_size >= LEAST_SIGNAL_STACK_BYTES {
        thread.timers.start(kernel::can_be_sampled());
    } else if IS_RUNNING.load(Relaxed) && stack.ss_size > 0 {
        STACK_IS_SMALL.post();
    }
}

fn stop_thread(thread: &Thread) {
    thread.try_holding(|| thread.timers.stop());
    if thread.is_main() {
        event::close_all();
    }
}

/// Lets the program make its `call` of `sigaltstack`, which may set a new stack and tell the `old` one. The kernel would
/// kill it for a signal that does not fit there, or that comes once the stack has been freed.
///
/// # Safety
/// If the call succeeds, it must have written to `old`, unless that is null.
pub unsafe fn around_sigaltstack(sets_new: bool, old: *mut libc::stack_t, call: impl FnOnce() -> isize) -> isize {
    let Some(thread) = thread::own() else { return call() };
    let is_change = sets_new && IS_RUNNING.load(Relaxed) && !os::is_sandboxed() && !os::is_unnoted_child();
    let (_signals, result) = (is_change.then(os::BlockedSignals::all), call());
    if result == 0 && !old.is_null() {
        // SAFETY: the caller vouches for it.
        thread.signal_stack.disguise(unsafe { &mut *old });
    }
    os::keeping_errno(|| match (is_change && result == 0).then(os::signal_stack) {
        None => {}
        // Rust takes its own away as a thread ends, and then unmaps it.
        Some(stack) if stack.ss_size == 0 => start_thread(thread),
        Some(stack) if stack.ss_size >= LEAST_SIGNAL_STACK_BYTES && thread.signal_stack.stand_in() => {
            start_if_room(thread)
        }
        Some(_) => {
            stop_thread(thread);
            signal::discard_pending();
            STACK_IS_SMALL.post();
        }
    });
    result
}

/// To be called before the thread enters `io_uring_enter`, which a timer that fires in [the kernel](kernel) can cut short.
pub fn before_io_uring() {
    let sees_kernel = |own: &&Thread| own.timers.sees_kernel.get() != 0 && own.timers.timer.get() != 0;
    if let Some(thread) = thread::own().filter(sees_kernel).filter(|_| !os::is_sandboxed()) {
        let _signals = os::BlockedSignals::all();
        thread.holding(|| {
            thread.timers.stop();
            thread.timers.start(false);
        });
    }
}

/// To be called once the C library has set its own handler, which ignores our signals.
pub fn take_signal_again() {
    if IS_RUNNING.load(Relaxed) {
        signal::take(own_handler());
    }
}

/// Stops the timers of every thread.
pub fn stop_all() {
    thread::all().for_each(stop_thread);
}

/// Stops the signals, as their handler is about to be out of bounds, or lets them come again.
pub fn set_running(is_running: bool) {
    event::close_all();
    thread::all().for_each(|thread| _ = thread.try_holding(|| thread.timers.set_running(is_running)));
}

/// A child inherits neither timers nor events.
pub fn restart_in_child() {
    event::forget_all();
    thread::all().filter(|thread| thread.recorder.gauged().is_some()).for_each(gauges::start);
    for thread in thread::all().filter(|thread| thread.timers.timer.get() != 0) {
        thread.timers.timer.set(0);
        start_if_room(thread);
    }
}

/// Gives the signal back, since this code may be about to be unloaded.
pub fn finish() {
    thread::own().inspect(|thread| gauges::stop(thread));
    if IS_RUNNING.swap(false, Relaxed) && !os::is_sandboxed() {
        if signal::is_taken_by(own_handler()) { signal::give_back() } else { SIGNAL_IS_TAKEN.post() }
    }
}

/// Writes the gauges, and then the samples.
pub fn dump(sink: &mut DumpSink, mode: ReadMode) {
    gauges::dump(sink, mode);
    store::dump(sink, mode);
}

/// A thread that is cancelled unwinds through this, so it has nothing to drop.
extern "C" fn on_signal(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel has called our handler, with valid pointers.
    let cause = unsafe { (*info).si_code };
    if ![event::POLL_IN, event::POLL_HUP, timer::SI_TIMER].contains(&cause) {
        return signal::pass_on(number, info, context);
    }
    let Some(thread) = thread::own() else { return };
    // SAFETY: as above.
    let context = unsafe { &*context.cast::<libc::ucontext_t>() };
    let is_timers = cause == timer::SI_TIMER;
    if thread.timers.has_fired.get() == 0 && !thread.is_main() {
        // It may never run a probe.
        os::keeping_errno(|| thread.follow_name());
        thread.timers.has_fired.set(1);
    }
    let weight = os::keeping_errno(|| thread.timers.weigh(is_timers, thread.is_main()));
    if cause == event::POLL_HUP {
        event::note_end_of_one();
    }
    // A program may have changed the stack by a way that has no hook.
    if is_enabled() && IS_RUNNING.load(Relaxed) && !(1..LEAST_SIGNAL_STACK_BYTES).contains(&context.uc_stack.ss_size) {
        if weight.samples > 0 {
            os::keeping_errno(|| take_sample(thread, &weight, context));
        }
        thread::WAIT_WATCHER.get().filter(|_| is_timers).inspect(|own| os::keeping_errno(|| (own.ticked)(thread)));
        if checkpoints::is_due(clock::now()) && thread.recorder.current().is_some() && !thread::is_muted() {
            checkpoints::make();
        }
    }
    // A hook sees to that once its call returns. Till then, this may be a tick that fell in the hook's checkpoint.
    if thread.recorder.open_call.since().is_none() {
        checkpoints::note_move();
    }
}

/// By itself, so that its large frame is made only where there is room.
#[inline(never)]
fn take_sample(thread: &Thread, weight: &timer::Weight, context: &libc::ucontext_t) {
    // There is no current frame while a probe is at work, and such a sample needs no stack.
    let node = thread.recorder.current();
    let side = weight.is_kernels.map(|is_kernels| match is_kernels {
        false => Side::User,
        true if machine::has_made_system_call(context) => Side::SystemCall,
        true => Side::Kernel,
    });
    let gauge = thread.recorder.gauged().map(|node| node.index);
    let place = store::Place { thread: thread.id, node: node.map_or(0, |node| node.index), gauge, side };
    let registers = node.map(|_| machine::registers(context));
    thread::LAST_SAMPLE_AT.set(clock::now());
    let frames = stacks::walk_interrupted(registers, &thread.recorder.stack);
    thread.timers.deep.ration(frames, weight.ns, os::own_cpu_ns, |ns, frames| {
        store::add(place, (weight.samples, ns), thread.recorder.tags.newest(), frames);
    });
}
