//! Counting the calls that take the fast path.
//!
//! The inline probe increments the site's word, and goes no further if the result is negative. Setting the word to
//! `-1 - n` thus sets a *quota* of `n` calls that are only counted. Increments after those mean nothing: such calls take the
//! slow path, which counts them itself.

use super::{AtomicI32, AtomicU64};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Set in the sum while the word is being set to match.
const RENEWING: u64 = 1 << 63;

/// The sum of all quotas to one word.
#[derive(Default)]
#[repr(transparent)]
pub struct Quota(AtomicU64);

impl Quota {
    /// Allows `calls`, unless an earlier quota is still running, and says whether it did. Only the word's owner may.
    pub fn allow(&self, word: &AtomicI32, calls: u64) -> bool {
        if word.load(Relaxed) < -1 {
            return false;
        }
        let before = self.0.load(Relaxed);
        self.0.store(before | RENEWING, Release);
        word.store(-1 - calls as i32, Release);
        self.0.store(before + calls, Release);
        true
    }

    /// Takes back the unused part of the quota, and returns that. Only the word's owner may.
    ///
    /// The next quota must be larger. If the sum came back to what it was, a reader could miss that the word has changed.
    pub fn revoke(&self, word: &AtomicI32) -> u64 {
        let unused = |word: i32| (-1 - word).max(0) as u64;
        let (before, at_most @ 1..) = (self.0.load(Relaxed), unused(word.load(Relaxed))) else { return 0 };
        self.0.store((before - at_most) | RENEWING, Release);
        // A signal handler may have counted meanwhile.
        let taken = unused(word.swap(0, Release));
        self.0.store(before - taken, Release);
        taken
    }

    /// The sum of all quotas.
    pub fn sum(&self) -> u64 {
        self.0.load(Relaxed) & !RENEWING
    }

    pub fn any(&self) -> bool {
        self.0.load(Relaxed) != 0
    }

    /// How many calls have taken the fast path. This never waits for the owner, which may be the interrupted thread.
    pub fn used(&self, word: &AtomicI32) -> u64 {
        loop {
            let allowed = self.0.load(Acquire);
            let unused = (-1 - word.load(Acquire)).max(0) as u64;
            if allowed & RENEWING != 0 {
                return allowed & !RENEWING;
            } else if allowed == self.0.load(Acquire) {
                return allowed.saturating_sub(unused);
            }
        }
    }
}
