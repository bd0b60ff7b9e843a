//! A lock that allocates nothing, and that a signal's handler may take from the code which it has interrupted.

use super::current;
use crate::live::base::os;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The clock may have been stopped. No try takes less than this.
const LEAST_TRY_NS: u64 = 2;

/// The identity of the thread whose turn it is, or 0.
pub struct Turn(AtomicUsize);

impl Turn {
    pub const fn new() -> Turn {
        Turn(AtomicUsize::new(0))
    }

    pub fn is_own(&self) -> bool {
        self.0.load(Relaxed) == current::identity()
    }

    /// Runs `work` in the calling thread's turn, unless another has it for longer than `patience_ns`.
    pub fn within<T>(&self, patience_ns: u64, work: impl FnOnce() -> T) -> Option<T> {
        let is_nested = self.is_own();
        (is_nested || self.take() || self.wait(patience_ns)).then(|| {
            let result = work();
            if !is_nested {
                self.free();
            }
            result
        })
    }

    /// Also for when the thread that had it is gone.
    pub fn free(&self) {
        self.0.store(0, Release);
    }

    fn take(&self) -> bool {
        self.0.compare_exchange(0, current::identity(), Acquire, Relaxed).is_ok()
    }

    #[cold]
    #[inline(never)]
    fn wait(&self, patience_ns: u64) -> bool {
        let deadline_ns = os::monotonic_ns().saturating_add(patience_ns);
        (0..patience_ns / LEAST_TRY_NS).take_while(|_| os::monotonic_ns() < deadline_ns).any(|_| {
            // Every other thread has been killed by then.
            #[cfg(windows)]
            os::is_detaching().then(|| self.free());
            os::unless_sandboxed(std::thread::yield_now);
            self.take()
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn one_who_gives_up_does_no_work_and_leaves_the_turn_to_its_holder() {
        let turn = super::Turn::new();
        let from_another = || std::thread::scope(|scope| scope.spawn(|| turn.within(1_000, || 7)).join().unwrap());
        let tries = turn.within(0, || [from_another(), turn.within(0, || 1), from_another()]);
        assert_eq!((tries, from_another()), (Some([None, Some(1), None]), Some(7)));
    }
}
