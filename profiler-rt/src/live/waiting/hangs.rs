//! Getting a [checkpoint](checkpoints) of a process whose threads all block, and so are sent no ticks.
//!
//! A wait for a lock, a thread or events can be broken off and taken up again, so it ends when a checkpoint is due. Any other
//! call would show that, so the checkpoint comes before it. No signal is ever sent to a thread that sleeps.

use super::blocking::Call;
use crate::live::base::{SharedU64, clock, os};
use crate::live::thread::{self, checkpoints};
use libc::c_int;
use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Asking takes less, unless the thread loses its core.
const LONGEST_QUESTION_NS: u64 = 2_000;
/// From one wait to the next. A timeout costs a thousandth of this.
const QUICK_EXCHANGE_NS: u64 = 100_000;

/// The places that have had their chance of an early checkpoint.
static SEEN: [SharedU64; 256] = [const { SharedU64::new(0) }; _];
/// While the main thread wakes for each checkpoint, no other need care.
static MAIN_IS_WATCHING: AtomicBool = AtomicBool::new(false);

pub fn restart_in_child() {
    MAIN_IS_WATCHING.store(false, Relaxed);
}

/// Tells places apart by the depth of the stack, and the standard streams from other descriptors.
#[inline(always)]
fn place(call: Call, subject: usize) -> (&'static SharedU64, u64) {
    let key = crate::live::stacks::here().stack << 6 | (call as u64) << 2 | (subject as u32).min(3) as u64;
    (&SEEN[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize], key)
}

/// To be called before a call that cannot be broken off. It hands the `arguments` back, so that a hook need not save them.
#[inline(always)]
pub fn before(call: Call, events: libc::c_short, now: u64, arguments: [usize; 6]) -> [usize; 6] {
    if !checkpoints::are_made() || MAIN_IS_WATCHING.load(Relaxed) {
        return arguments;
    }
    let (seen, key) = place(call, arguments[0]);
    if checkpoints::can_afford(now) || checkpoints::is_due(now) || seen.get() != key {
        let mut saved = arguments;
        consider(&mut saved, events, seen, key);
        return saved;
    }
    arguments
}

/// `events` are those that the descriptor in the first argument is awaited for, or 0.
#[cold]
#[inline(never)]
extern "C" fn consider(arguments: &mut [usize; 6], events: libc::c_short, seen: &SharedU64, key: u64) {
    let (now, mut request) = (clock::now(), libc::pollfd { fd: black_box(arguments)[0] as c_int, events, revents: 0 });
    if checkpoints::is_due(now) {
        checkpoints::make();
    } else if checkpoints::can_borrow(now) && !os::is_sandboxed() {
        seen.set(key);
        let (request, at_once) = (&raw mut request, [0u64; 2]);
        // SAFETY: the call writes only to the request.
        let is_ready = events != 0
            && unsafe { os::system_call(libc::SYS_ppoll, [request as usize, 1, at_once.as_ptr() as usize]) } != 0;
        let longest = clock::rough_ticks(LONGEST_QUESTION_NS);
        checkpoints::spend(now, clock::now().saturating_sub(now).min(longest));
        if !is_ready {
            checkpoints::make_early(now);
        }
    }
}

/// All the others may be waiting for ever.
pub fn note_end_of_thread() {
    let now = clock::now();
    checkpoints::note_move();
    if checkpoints::are_made() && checkpoints::can_afford(now) && !MAIN_IS_WATCHING.load(Relaxed) {
        checkpoints::make_early(now);
    }
}

/// Notes that the calling thread has woken another.
#[inline]
pub fn note_wake() {
    if checkpoints::are_made() {
        thread::own().inspect(|thread| thread.waits.woke_at.set(clock::now()));
    }
}

/// Whether the calling thread, which is about to wait for a futex, is in a quick exchange with one that it has just woken. A
/// timeout would be a good part of the cost there, and the last to be woken will have one.
#[inline]
pub fn has_handed_on(now: u64) -> bool {
    let Some(waits) = checkpoints::are_made().then(thread::own).flatten().map(|thread| &thread.waits) else {
        return false;
    };
    let (woke_at, last_wait_at) = (waits.woke_at.get(), waits.last[2].get());
    waits.woke_at.set(0);
    woke_at != 0 && clock::rough_ns(now.saturating_sub(last_wait_at)) < QUICK_EXCHANGE_NS && !checkpoints::is_due(now)
}

/// Has a thread `wait` until the next checkpoint, and the main thread until each, unless that gives a result.
#[inline(always)]
pub fn in_stretches<T>(mut now: u64, mut wait: impl FnMut(u64) -> Option<T>) -> Option<T> {
    if !is_on_watch(now) {
        return None;
    }
    let (is_main, mut result) = (thread::own().is_some_and(thread::Thread::is_main), None);
    if is_main {
        MAIN_IS_WATCHING.store(true, Relaxed);
    }
    while let Some(ns) = checkpoints::ns_until_due(now) {
        result = wait(ns);
        if result.is_some() {
            break;
        }
        make_if_nearly_due();
        if !is_main {
            break;
        }
        now = clock::now();
    }
    if is_main {
        MAIN_IS_WATCHING.store(false, Relaxed);
    }
    result
}

/// Has a thread `wait` for events for up to `timeout_ms`, or for ever if that is negative, with a break for the next checkpoint.
/// `resume` waits under a mask, so that a signal which comes during the checkpoint still ends the wait.
#[inline(always)]
pub fn with_break(
    now: u64,
    timeout_ms: c_int,
    wait: impl Fn(c_int) -> isize,
    resume: impl FnOnce(c_int, *const libc::sigset_t) -> isize,
) -> isize {
    let first_ms = is_on_watch(now).then(|| checkpoints::ns_until_due(now)).flatten().map(|ns| ns.div_ceil(1_000_000));
    let first_ms = first_ms.and_then(|ms| c_int::try_from(ms).ok()).filter(|&ms| timeout_ms < 0 || ms < timeout_ms);
    let result = wait(first_ms.unwrap_or(timeout_ms));
    let Some(first_ms) = first_ms.filter(|_| result as c_int == 0) else { return result };
    let signals = os::BlockedSignals::all_but_samples();
    make_if_nearly_due();
    let passed_ms = (clock::now().saturating_sub(now) as f64 * clock::ns_per_tick() / 1e6) as c_int;
    let rest_ms = if timeout_ms < 0 { -1 } else { timeout_ms.saturating_sub(passed_ms.max(first_ms)).max(0) };
    let result = signals.previous().map_or_else(|| wait(rest_ms), |mask| resume(rest_ms, mask));
    os::keeping_errno(|| drop(signals));
    result
}

/// Whether it is for the calling thread to see to the next checkpoint. It makes one that is overdue.
#[inline(always)]
fn is_on_watch(now: u64) -> bool {
    let is_on_watch = checkpoints::are_made() && !MAIN_IS_WATCHING.load(Relaxed);
    if is_on_watch && checkpoints::is_due(now) {
        checkpoints::make();
    }
    is_on_watch
}

/// After a wait that was to last until then. If none is due, the last is from after the wait began.
fn make_if_nearly_due() {
    if checkpoints::is_due(clock::now() + clock::rough_ticks(2_000_000)) {
        checkpoints::make();
    }
}

pub fn timespec(ns: u64) -> libc::timespec {
    libc::timespec { tv_sec: (ns / 1_000_000_000) as _, tv_nsec: (ns % 1_000_000_000) as _ }
}

/// `pthread_join`, for up to `ns`.
///
/// # Safety
/// As for that.
#[inline(always)]
pub unsafe fn join(thread: usize, result: usize, ns: u64) -> Option<isize> {
    unsafe extern "C" {
        fn pthread_timedjoin_np(thread: usize, result: usize, deadline: *const libc::timespec) -> c_int;
    }
    let deadline = timespec(std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64 + ns);
    // SAFETY: the caller vouches for it.
    let failure = unsafe { pthread_timedjoin_np(thread, result, &deadline) };
    (failure != libc::ETIMEDOUT).then_some(failure as isize)
}
