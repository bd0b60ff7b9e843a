//! Single calls that are kept whole, as they were the slowest of their function.

use super::{Cause, Profile};
use crate::base::OrderBy;
use std::cmp::Reverse;

/// How many calls of each function are kept, and as many polls.
pub const KEPT: usize = 4;
/// With this many calls, a function has percentiles that say something, and is taken to serve requests.
pub const MANY_CALLS: u64 = 20;

/// One call, span, future or poll.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SlowCall {
    /// An index into [`Profile::functions`].
    pub function: usize,
    /// Whether it is one poll of a future.
    pub is_poll: bool,
    /// When it began, on the clock of [`Profile::start_ns`].
    pub start_ns: u64,
    /// Its length.
    pub ns: u64,
    /// The part of that in which its thread was blocked.
    pub blocked_ns: u64,
    /// The part between its polls.
    pub suspended_ns: u64,
    /// The part of `suspended_ns` in which its executor was busy with other work, and it may have been ready.
    pub ready_ns: u64,
    /// The greatest shares of those, and its callees.
    pub parts: Vec<Part>,
}

/// A share of a [`SlowCall`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    /// What it is a share of.
    pub kind: PartKind,
    /// Its length.
    pub ns: u64,
    /// The function, unless the stack has one.
    pub function: Option<usize>,
    /// An index into [`Sampling::stacks`](crate::Sampling::stacks).
    pub stack: Option<usize>,
    /// What was blocked on there.
    pub cause: Option<Cause>,
}

/// What a [`Part`] stands for. The last four do not overlap, and the first overlaps with any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PartKind {
    /// The calls of a function that it made itself.
    Callee,
    /// What a sample found running.
    Running,
    /// Where its thread was blocked.
    Blocked,
    /// The innermost async function that it was suspended in.
    Awaiting,
    /// What kept its executor busy.
    Ready,
}

impl Profile {
    /// Drops all but the slowest calls of each function.
    pub(crate) fn keep_slowest(&mut self) {
        let (mut calls, mut counts) = (Vec::new(), vec![0usize; 2 * self.functions.len()]);
        for (index, thread) in self.threads.iter_mut().enumerate() {
            std::mem::take(&mut thread.slowest).into_iter().for_each(|call| calls.push((index, call)));
        }
        calls.order_by(|(_, call)| Reverse(call.ns));
        for (thread, call) in calls {
            let count = &mut counts[2 * call.function + usize::from(call.is_poll)];
            *count += 1;
            if *count <= KEPT {
                self.threads[thread].slowest.push(call);
            }
        }
    }
}
