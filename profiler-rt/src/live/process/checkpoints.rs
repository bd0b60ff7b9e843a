//! Keeping a recent copy of the profile in the tool's mailbox, in case the process is killed.

use super::interval;
use crate::live::base::os::{self, SpareStack};
use crate::live::record::is_enabled;
use crate::live::report::{session, slot};
use crate::live::thread::{self, checkpoints};

static STACK: SpareStack = SpareStack::new();

/// This is for load time, and for a forked child.
pub fn start() {
    if slot::is_possible() && !os::is_sandboxed() {
        let longest_period_ns = interval::interval().map_or(u64::MAX, |interval| interval.as_nanos() as u64);
        checkpoints::start(&(make as fn() -> Option<u64>), longest_period_ns);
    }
}

/// None is under way once this returns.
pub fn stop() {
    checkpoints::stop();
    session::in_turn(&mut || {});
}

/// This may run in a signal's handler, and on a small stack.
fn make() -> Option<u64> {
    let has_interrupted_own_work = session::DUMPING.is_own() || thread::own().is_some_and(|own| own.turn.is_own());
    if has_interrupted_own_work || os::is_unnoted_child() {
        return None;
    }
    let (_signals, mut cost_ns) = (os::BlockedSignals::all(), None);
    let mut work = || {
        let is_wanted = checkpoints::are_made() && (is_enabled() || session::may_have_calls());
        cost_ns = if is_wanted { os::keeping_errno(session::checkpoint) } else { Some(0) };
    };
    // SAFETY: only the thread whose turn it is runs there, and it is not interrupted.
    session::DUMPING.within(0, || unsafe { STACK.run(&mut work) });
    cost_ns
}
