//! One rule for seccomp: before any filter, hand over, and stop whatever needs a system call.
//!
//! Probes need none, and nor does posting to a mailbox that is mapped. So under the tool, calls are counted to the end.

use crate::live::base::{Notice, clock, os};
use crate::live::probe::calibrate;
use crate::live::process::{checkpoints, control, endings, interval};
use crate::live::record::is_enabled;
use crate::live::report::{mailbox, output, session};
use crate::live::{sampling, thread};
use std::sync::atomic::Ordering::Relaxed;

static REPORTED_EARLY: Notice = Notice::new(
    "the program is about to sandbox itself, and its calls under the sandbox are left out; `cargo profiled run` keeps them",
);
static SAVED_EARLY: Notice = Notice::new("files lack the calls from after the program shut itself off from them");
static CLOCKS_STOPPED: Notice = Notice::new("times end where the program forbade reading the clock; counts are whole");

/// Lets the program `install` a filter, or enter the strict mode. That returns -1 if it fails.
pub fn around_filter(is_strict: bool, install: impl FnOnce() -> isize) -> isize {
    // The child of `vfork` would stop its parent's profile.
    if os::is_sandboxed() || os::is_unnoted_child() {
        return install();
    }
    // Under a filter the strict mode is refused, and clocks cannot be started again.
    // SAFETY: the call takes a plain number.
    let stops_clocks = is_strict && cfg!(target_arch = "x86_64") && unsafe { libc::prctl(libc::PR_GET_SECCOMP) } == 0;
    os::keeping_errno(|| enter(stops_clocks));
    let result = install();
    if result == -1 {
        os::keeping_errno(leave);
    }
    result
}

fn enter(stops_clocks: bool) {
    thread::attach();
    calibrate::costs();
    // The program may ask for a snapshot later, whose first hash table would ask the system for a seed.
    std::hint::black_box(std::hash::RandomState::new());
    if !mailbox::has_reader() && is_enabled() && session::may_have_calls() {
        control::report();
    }
    if !mailbox::has_reader() {
        REPORTED_EARLY.post();
    }
    // It stands if the program is killed, as no handler will be left to see that.
    thread::checkpoints::make();
    checkpoints::stop();
    // Whatever it waits for from now on, the checkpoint will not show.
    thread::checkpoints::note_move();
    sampling::set_running(false);
    os::set_memory_aside();
    mailbox::widen();
    session::stop_cpu_clock();
    os::stop_handling_endings();
    if stops_clocks {
        stop_clocks();
    }
    output::print_notices();
    // Another thread may be in the sampler's handler.
    thread::all().nth(1).inspect(|_| os::nap());
    os::SANDBOXED_AT_NS.set(os::monotonic_ns().max(1));
}

fn leave() {
    os::SANDBOXED_AT_NS.set(0);
    endings::watch();
    checkpoints::start();
    sampling::set_running(true);
}

pub fn stop_clocks() {
    calibrate::costs();
    clock::stop();
    for recorder in thread::all().map(|thread| thread.recorder) {
        [&recorder.enters_quickly, &recorder.exits_quickly].into_iter().for_each(|flag| flag.store(false, Relaxed));
    }
    CLOCKS_STOPPED.post();
}

/// Writes the files while that is possible.
pub extern "C" fn before_chroot() {
    if !mailbox::has_reader() && !mailbox::is_child() && !os::is_unnoted_child() && interval::has_files() {
        os::unless_sandboxed(|| control::own_work(interval::rewrite_files));
        SAVED_EARLY.post();
    }
}
