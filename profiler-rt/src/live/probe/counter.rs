//! All that a small function has: an addition that the optimiser can see, and so keep in a register through a loop.

use crate::live::thread;
use std::sync::atomic::AtomicU64;

/// Counts a call when it is dropped.
pub struct CountAtExit(*const AtomicU64);

impl CountAtExit {
    /// A count between two bounds checks keeps a loop from being vectorised, so it is put off. Where a panic aborts,
    /// it would never be made.
    ///
    /// # Safety
    /// As for [`count`].
    #[inline(always)]
    pub unsafe fn new(word: *const AtomicU64, panics_unwind: bool) -> Option<CountAtExit> {
        if !panics_unwind {
            // SAFETY: the caller vouches for it.
            unsafe { count(word) };
            return None;
        }
        Some(CountAtExit(word))
    }
}

impl Drop for CountAtExit {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `new` was given this thread's word, and the guard cannot be sent to another.
        unsafe { count(self.0) };
    }
}

/// Counts a call now.
///
/// # Safety
/// `word` must be the calling thread's copy of a thread-local.
#[inline(always)]
pub unsafe fn count(word: *const AtomicU64) {
    let (word, increment) = (word.cast::<u64>().cast_mut(), thread::increment());
    // SAFETY: the word is this thread's, and no other writes it. An atomic store could not be moved out of a loop.
    unsafe { *word = (*word).wrapping_add(increment) };
}
