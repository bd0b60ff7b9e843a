//! A small number for each distinct stack, which all threads share. Nothing here locks or allocates.

use crate::live::base::{Pages, ReadMode, SharedU64};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU16, AtomicU64, AtomicUsize};

/// 0 is the empty stack, which also stands for any that there was no room for.
pub type StackId = u16;

const SLOTS: usize = 1 << StackId::BITS;
const SLOT_FRAMES: usize = 30;
/// Past the first slot, a stack has each address only once, so that recursion takes no room.
const OUTER_FRAMES: usize = 4 * SLOT_FRAMES;
/// Once half of the slots are taken, new stacks are cut to this, and so mostly fall together.
const FRAMES_WHEN_CROWDED: usize = 6;

struct Slot {
    hash: SharedU64,
    /// Innermost first, and then zeroes.
    frames: [SharedU64; SLOT_FRAMES],
    /// The stack that it goes on in.
    outer: SharedU64,
}

// SAFETY: a slot holds only atomics.
static STORE: Pages<Slot> = unsafe { Pages::zeroed() };
static TAKEN: AtomicUsize = AtomicUsize::new(1);
/// Open addressing, never more than half full.
static INDEX: [AtomicU16; 2 * SLOTS] = [const { AtomicU16::new(0) }; _];

static CUT: AtomicU64 = AtomicU64::new(0);

/// Notes that a sample, a wait or a block has lost some of its stack, for lack of room.
pub fn note_cut() {
    CUT.fetch_add(1, Relaxed);
}

/// How many have.
pub fn cut(mode: ReadMode) -> u64 {
    mode.read(&CUT)
}

/// The number of the stack with these frames.
#[inline]
pub fn number(frames: impl IntoIterator<Item = u64>) -> StackId {
    let (mut frames, mut addresses) = (frames.into_iter(), [0; SLOT_FRAMES]);
    let length = addresses.iter_mut().zip(&mut frames).map(|(place, address)| *place = address).count();
    let outer = if length == SLOT_FRAMES { number_outer(frames) } else { 0 };
    let cut = &addresses[..length.min(FRAMES_WHEN_CROWDED)];
    find_or_add(&addresses[..length], outer, SLOTS / 2).unwrap_or_else(|| {
        let id = find_or_add(cut, 0, SLOTS);
        (id.is_none() || cut.len() < length).then(note_cut);
        id.unwrap_or(0)
    })
}

/// The number of the outer part of a deep stack.
#[inline(never)]
pub fn number_outer(frames: impl Iterator<Item = u64>) -> StackId {
    let (mut kept, mut length) = ([0; OUTER_FRAMES], 0);
    for address in frames {
        if !kept[..length].contains(&address) {
            let Some(place) = kept.get_mut(length) else { break };
            (*place, length) = (address, length + 1);
        }
    }
    let id = kept[..length].rchunks(SLOT_FRAMES).try_fold(0, |outer, part| find_or_add(part, outer, SLOTS / 4 * 3));
    id.is_none().then(note_cut);
    id.unwrap_or(0)
}

fn find_or_add(frames: &[u64], outer: StackId, limit: usize) -> Option<StackId> {
    let mix = |hash: u64, address: &u64| (hash.rotate_left(26) ^ address).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let hash = frames.iter().fold(1 + u64::from(outer), mix);
    let mut position = (hash >> 40) as usize;
    loop {
        position = (position + 1) % INDEX.len();
        let mut id = INDEX[position].load(Acquire);
        if id == 0 {
            let new = TAKEN.fetch_update(Relaxed, Relaxed, |taken| (taken < limit).then_some(taken + 1)).ok()?;
            let slot = STORE.make(new)?;
            slot.hash.set(hash);
            slot.outer.set(outer.into());
            slot.frames.iter().zip(frames).for_each(|(word, &address)| word.set(address));
            id = INDEX[position].compare_exchange(0, new as StackId, AcqRel, Acquire).err().unwrap_or(new as StackId);
        }
        if STORE.get(id.into())?.hash.get() == hash {
            return Some(id);
        }
    }
}

/// The addresses of a stack, innermost first.
pub fn frames(id: StackId) -> impl Iterator<Item = u64> {
    let slot = |id: u64| STORE.get(id as usize).filter(|_| id != 0);
    let slots = std::iter::successors(slot(id.into()), move |inner| slot(inner.outer.get()));
    slots.flat_map(|slot| slot.frames.iter().map(SharedU64::get).take_while(|&address| address != 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deep_stack_keeps_its_owner_and_a_crowded_table_the_innermost_frames() {
        let recursive = [7, 8].repeat(500).into_iter().chain(100..170);
        assert!(frames(number(recursive)).eq([7, 8].repeat(16).into_iter().chain(100..170)));

        assert_eq!(cut(ReadMode::Drain), 0);

        let stack = |seed: u64| (1..=40).map(move |depth| if depth < 10 { depth } else { seed << 8 | depth });
        let ids = Vec::from_iter((0..SLOTS as u64).map(|seed| number(stack(seed))));
        assert!(frames(ids[7]).eq(stack(7)) && number(stack(7)) == ids[7]);
        assert!(frames(ids[SLOTS - 1]).eq(1..=FRAMES_WHEN_CROWDED as u64));
        assert!(cut(ReadMode::Drain) >= SLOTS as u64 / 2);
    }
}
