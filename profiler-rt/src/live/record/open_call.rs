//! The call of the C library that a thread is in, which may block.

use crate::live::base::SharedU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::fence;

/// Its own thread writes it, and any may read it.
pub struct OpenCall {
    /// When it began, or 0 if there is none.
    since: SharedU64,
    /// Its kind, its first argument, and the registers of its hook.
    pub words: [SharedU64; 5],
}

impl OpenCall {
    #[inline(always)]
    pub fn begin(&self, words: [u64; 5], now: u64) {
        // In a loop they are the same each time, and a load holds nothing up as a store can.
        self.words.iter().zip(words).filter(|(word, own)| word.get() != *own).for_each(|(word, own)| word.set(own));
        fence(Release);
        self.since.set(now);
    }

    #[inline(always)]
    pub fn end(&self) {
        self.since.set(0);
    }

    /// If this is the same before and after the words are read, they are that call's.
    pub fn since(&self) -> Option<u64> {
        fence(Acquire);
        let since = self.since.get();
        fence(Acquire);
        (since > 0).then_some(since)
    }
}
