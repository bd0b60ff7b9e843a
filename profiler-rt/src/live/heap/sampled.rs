//! The sampled blocks that are live, by address. Any thread may add or take one, and none waits for another.

use crate::live::base::{AtomicRef, SharedU64, memory};
use crate::live::record::meter::Origin;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

/// One bit for each 16 bytes, so that a free reads a line that the frees before it have read too. A bit that is set
/// belongs to one sample. Only the pages that are written take up memory.
static FILTER: [AtomicU64; 1 << 18] = [const { AtomicU64::new(0) }; _];

/// A block goes into the first level whose bucket for it has room. Each is four times as large as the one before.
static LEVELS: [AtomicPtr<Slot>; 6] = [const { AtomicPtr::new(null_mut()) }; _];
const FIRST_SLOTS: usize = 1 << 11;
const BUCKET_SLOTS: usize = 4;
const WEIGHT_BITS: u32 = 16;

/// A sample, which stands for `weight` blocks with that many `bytes` in all.
#[derive(Clone, Copy)]
pub struct Block {
    pub origin: &'static Origin,
    pub weight: u64,
    pub bytes: u64,
    pub born_at: u64,
}

/// All zeroes is a free one.
struct Slot {
    address: AtomicUsize,
    origin: AtomicRef<Origin>,
    bytes_and_weight: SharedU64,
    born_at: SharedU64,
}

impl Slot {
    fn block(&self) -> Option<Block> {
        let (origin, both, born_at) = (self.origin.get()?, self.bytes_and_weight.get(), self.born_at.get());
        Some(Block { origin, weight: (both % (1 << WEIGHT_BITS)).max(1), bytes: both >> WEIGHT_BITS, born_at })
    }
}

/// Threads have arenas at multiples of 64 MB, which must not share words.
#[inline(always)]
fn bit_of(address: usize) -> (&'static AtomicU64, u64) {
    let word = (address >> 10).wrapping_add((address >> 26).wrapping_mul(0x2779_b1c8));
    (&FILTER[word % FILTER.len()], 1 << ((address >> 4) % 64))
}

#[inline(always)]
pub fn may_hold(address: usize) -> bool {
    let (word, bit) = bit_of(address);
    word.load(Relaxed) & bit != 0
}

/// The slots of a level, if it has been made.
fn slots(level: usize) -> Option<&'static [Slot]> {
    let first = NonNull::new(LEVELS[level].load(Acquire))?;
    // SAFETY: the level has that many slots, in memory that is aligned, zeroed and lasting.
    Some(unsafe { std::slice::from_raw_parts(first.as_ptr(), FIRST_SLOTS << (2 * level)) })
}

fn bucket(level: usize, address: usize, makes_level: bool) -> Option<&'static [Slot]> {
    let length = FIRST_SLOTS << (2 * level);
    if makes_level && slots(level).is_none() {
        let memory = memory::lasting(length * size_of::<Slot>())?;
        let _ = LEVELS[level].compare_exchange(null_mut(), memory.cast().as_ptr(), Release, Relaxed);
    }
    let index = ((address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % length;
    slots(level)?[index / BUCKET_SLOTS * BUCKET_SLOTS..].get(..BUCKET_SLOTS)
}

/// Says whether there was room. No other thread has the address yet, so none can be taking it.
pub fn insert(address: usize, block: Block) -> bool {
    let (word, bit) = bit_of(address);
    if word.fetch_or(bit, Relaxed) & bit != 0 {
        return false;
    }
    let take = |slot: &&Slot| {
        slot.address.load(Relaxed) == 0 && slot.address.compare_exchange(0, address, Acquire, Relaxed).is_ok()
    };
    let Some(slot) = (0..LEVELS.len()).find_map(|level| bucket(level, address, true)?.iter().find(take)) else {
        word.fetch_and(!bit, Relaxed);
        return false;
    };
    slot.origin.set(Some(block.origin));
    slot.bytes_and_weight.set(block.bytes << WEIGHT_BITS | block.weight.min((1 << WEIGHT_BITS) - 1));
    slot.born_at.set(block.born_at);
    true
}

pub fn remove(address: usize) -> Option<Block> {
    let mut slots = (0..LEVELS.len()).map_while(|level| bucket(level, address, false)).flatten();
    let slot = slots.find(|slot| slot.address.load(Relaxed) == address)?;
    let block = slot.block()?;
    // A block that has been moved is taken only afterwards, when another thread may be freeing one at its old address.
    slot.address.compare_exchange(address, 0, Release, Relaxed).ok()?;
    let (word, bit) = bit_of(address);
    word.fetch_and(!bit, Release);
    Some(block)
}

/// Each with its address.
pub fn all() -> impl Iterator<Item = (usize, Block)> {
    let slots = (0..LEVELS.len()).map_while(slots).flatten();
    slots.filter_map(|slot| Some(slot.address.load(Relaxed)).filter(|&address| address != 0).zip(slot.block()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_blocks_are_each_found_once_and_their_neighbours_never() {
        static ORIGIN: std::sync::LazyLock<Origin> = std::sync::LazyLock::new(Origin::default);
        let origin = &*ORIGIN;
        let addresses = || (1..=50_000).map(|number| (number, (1 << 30) + 48 * number as usize));
        assert!(addresses().all(|(bytes, address)| insert(address, Block { origin, weight: 3, bytes, born_at: 0 })));
        for (bytes, address) in addresses() {
            assert!(may_hold(address) && remove(address + 8).is_none() && !may_hold(address + 16));
            assert_eq!(remove(address).map(|block| (block.bytes, block.weight)), Some((bytes, 3)));
            assert!(!may_hold(address) && remove(address).is_none());
        }
    }
}
