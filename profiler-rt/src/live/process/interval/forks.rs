//! Keeping a fork apart from a rewrite, and giving the child a thread of its own.

use super::{FORKS_UNDER_WAY, HAS_ENDED, IS_WRITING, spawn, wait_for_rewrite};
use crate::live::base::{SharedU64, os};
use crate::live::thread;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

/// A forked child gets its thread once it has run for this long, and so none if it only forks to exec.
const CHILDS_DELAY_NS: u64 = 100_000_000;

static CHILD_IS_DUE_AT_NS: SharedU64 = SharedU64::new(0);
static CHILD_HAS_THREAD: AtomicBool = AtomicBool::new(false);

pub fn install_hooks() {
    os::install_fork_hooks(before_fork, Some(after_fork), in_child);
}

/// A program with one thread may fork at any time, and its child must not find the allocator locked by ours.
extern "C" fn before_fork() {
    FORKS_UNDER_WAY.fetch_add(1, SeqCst);
    os::keeping_errno(wait_for_rewrite);
}

extern "C" fn after_fork() {
    FORKS_UNDER_WAY.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    FORKS_UNDER_WAY.store(0, SeqCst);
    IS_WRITING.store(false, SeqCst);
    HAS_ENDED.store(false, SeqCst);
    CHILD_HAS_THREAD.store(false, SeqCst);
    CHILD_IS_DUE_AT_NS.set(os::monotonic_ns() + CHILDS_DELAY_NS);
    thread::DEFERRED_JOB.set(Some(&(spawn_in_child as fn() -> bool)));
    thread::recorder().enters_quickly.store(false, SeqCst);
}

fn spawn_in_child() -> bool {
    os::keeping_errno(|| {
        let now_ns = os::monotonic_ns();
        if now_ns < CHILD_IS_DUE_AT_NS.get() {
            return false;
        }
        // Starting a thread calls the C allocator, which a signal may have interrupted.
        if os::may_be_in_handler() {
            CHILD_IS_DUE_AT_NS.set(now_ns + CHILDS_DELAY_NS);
            return false;
        }
        if !CHILD_HAS_THREAD.swap(true, SeqCst) {
            thread::DEFERRED_JOB.set(None);
            spawn();
        }
        true
    })
}
