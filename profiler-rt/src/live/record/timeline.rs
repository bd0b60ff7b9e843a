//! The newest frames that one thread has left, with their times.

use crate::live::base::{Arena, ReadMode, SharedArray, SharedU64};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::fence;

/// The index of a frame's node, and its start and end in ticks.
pub type Slice = [u64; 3];

/// A ring that its thread overwrites without ever waiting for a reader.
pub struct Timeline {
    written: SharedU64,
    delivered: SharedU64,
    mask: u64,
    slices: &'static [[SharedU64; 3]],
}

impl Timeline {
    /// `capacity` must be a power of two.
    pub fn new(capacity: usize, arena: &Arena) -> Option<&'static Timeline> {
        let slices = arena.zeroed_words(3 * capacity)?.as_chunks().0;
        let (written, delivered, mask) = (SharedU64::default(), SharedU64::default(), capacity as u64 - 1);
        arena.keep(Timeline { written, delivered, mask, slices })
    }

    #[inline(always)]
    pub fn add(&self, slice: Slice) {
        let written = self.written.get();
        if let Some(words) = self.slices.get((written & self.mask) as usize) {
            fence(Release);
            words.set_all(slice);
        }
        fence(Release);
        self.written.set(written + 1);
    }

    pub fn forget(&self) {
        self.delivered.set(self.written.get());
    }

    /// Shows `read` the undelivered slices, newest first, and returns how many have been overwritten.
    pub fn pending(&self, mode: ReadMode, mut read: impl FnMut(Slice)) -> u64 {
        let (first, mut next) = (self.delivered.get(), self.written.get());
        fence(Acquire);
        if mode == ReadMode::Drain {
            self.delivered.set(next);
        }
        while next > first {
            let slice = self.slices[((next - 1) & self.mask) as usize].get_all();
            fence(Acquire);
            // The thread may be writing the slice after the last that it has counted.
            if self.written.get() - (next - 1) > self.mask {
                break;
            }
            read(slice);
            next -= 1;
        }
        next - first
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_are_kept_and_each_is_delivered_once() {
        let timeline = Timeline::new(4, &Arena::new()).unwrap();
        let read = |mode| {
            let mut nodes = Vec::new();
            (timeline.pending(mode, |slice| nodes.push(slice[0])), nodes)
        };
        (0..10).for_each(|node| timeline.add([node, 0, 0]));
        assert_eq!([read(ReadMode::Peek), read(ReadMode::Drain)], [(7, vec![9, 8, 7]), (7, vec![9, 8, 7])]);
        timeline.add([10, 0, 0]);
        assert_eq!(read(ReadMode::Drain), (0, vec![10]));
    }
}
