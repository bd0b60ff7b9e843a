//! Where the samples of all threads are kept. Once it is full, a new one replaces an old one with a chance that keeps
//! every sample of the run equally likely to be there.

use crate::live::base::{AtomicRef, DumpSink, Pages, ReadMode, SharedArray, SharedU64, os};
use crate::live::record::TagName;
use crate::live::stacks::{self, StackId};
use profiler_report::Side;
use profiler_report::dump::Sink;
use std::cell::LazyCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

const SLOTS: usize = Pages::<Slot>::LENGTH;
/// Samples are most of what a checkpoint costs. It has a sixteenth of them, within these bounds.
const IN_A_CHECKPOINT: [u64; 2] = [1_024, 4_096];
/// Those further out are in the table of stacks, as they repeat.
const INNER_FRAMES: usize = 25;
/// Walking this many takes an optimised build about a tenth of a tick.
const MOST_FRAMES: usize = 1 << 15;

// SAFETY: a slot holds only atomics.
static STORE: Pages<Slot> = unsafe { Pages::zeroed() };
static TAKEN: AtomicU64 = AtomicU64::new(0);

/// All zeroes is a slot that has never been written.
struct Slot {
    /// Odd while a thread is writing the rest.
    version: AtomicU64,
    /// The thread with the node; the gauge with the side, each plus one or else 0; when it was taken; the time that it stands
    /// for; and the outer part of its stack.
    figures: [SharedU64; 5],
    tag: AtomicRef<TagName>,
    /// Innermost first, and then zeroes.
    stack: [SharedU64; INNER_FRAMES],
}

#[derive(Clone, Copy)]
pub struct Place {
    pub thread: u32,
    /// The index of the innermost timed frame, and of that whose gauge was running.
    pub node: u32,
    pub gauge: Option<u32>,
    pub side: Option<Side>,
}

/// A number that has nothing in common with `number`'s neighbours'.
pub fn scrambled(number: u64) -> u64 {
    let round = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    round(round(round(number))) >> 16
}

/// Counts that many like samples, which share `ns`. Their stack is walked once, if any is to be kept.
pub fn add(place: Place, (samples, ns): (u64, u64), tag: Option<&'static TagName>, frames: impl Iterator<Item = u64>) {
    let stack = LazyCell::new(|| {
        let mut frames = frames.take(MOST_FRAMES).fuse();
        ([(); INNER_FRAMES].map(|()| frames.next().unwrap_or(0)), stacks::number_outer(frames))
    });
    let [gauge, side] = [place.gauge, place.side.map(|side| side as u32)].map(|own| own.map_or(0, |own| own + 1));
    let place = [[place.thread, place.node], [gauge, side]].map(|[high, low]| u64::from(high) << 32 | u64::from(low));
    for _ in 0..samples {
        let number = TAKEN.fetch_add(1, Relaxed);
        let position = if number < SLOTS as u64 { number } else { scrambled(number) % (number + 1) };
        let Some(slot) = STORE.make(position as usize) else { continue };
        let version = slot.version.fetch_or(1, Acquire);
        if version.is_multiple_of(2) {
            fence(Release);
            let at_ns = os::monotonic_ns();
            slot.figures.set_all([place[0], place[1], at_ns, ns / samples, stack.1.into()]);
            slot.tag.set(tag);
            slot.stack.set_all(stack.0);
            slot.version.store(version + 2, Release);
        }
    }
}

pub fn taken() -> u64 {
    TAKEN.load(Relaxed)
}

pub fn forget() {
    TAKEN.store(0, Relaxed);
}

/// Writes how many were taken, and those that are kept, each standing for its share of the others.
pub fn dump(sink: &mut DumpSink, mode: ReadMode) {
    let taken = taken();
    sink.numbers([taken]);
    let stored = taken.min(SLOTS as u64);
    let most =
        if mode == ReadMode::Checkpoint { (stored / 16).clamp(IN_A_CHECKPOINT[0], IN_A_CHECKPOINT[1]) } else { stored };
    let kept = stored.min(most);
    let read = |slot: &Slot| {
        let version = slot.version.load(Acquire);
        let sample = (slot.figures.get_all(), slot.tag.get(), slot.stack.get_all());
        fence(Acquire);
        (version > 0 && version.is_multiple_of(2) && version == slot.version.load(Relaxed)).then_some(sample)
    };
    // One at random from each stretch, since a fixed step could keep pace with threads that take turns.
    let pick = |number: u64| {
        let [first, next] = [number, number + 1].map(|number| number * stored / kept);
        first + scrambled(number) % (next - first)
    };
    let samples = (0..kept).filter_map(|number| read(STORE.get(pick(number) as usize)?));
    sink.list(samples, |sink, ([first, second, at_ns, ns, outer], tag, stack)| {
        [first, second].into_iter().for_each(|pair| sink.numbers([pair >> 32, pair & u64::from(u32::MAX)]));
        sink.numbers([at_ns, (ns as f64 * taken as f64 / kept as f64) as u64]);
        sink.list(tag, |sink, name| sink.text(name));
        let inner = stack.into_iter().take_while(|&address| address != 0);
        sink.stack(inner.chain(stacks::frames(outer as StackId)));
    });
    if mode == ReadMode::Drain {
        forget();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::dump::Source;

    #[test]
    fn a_long_run_is_kept_evenly_and_keeps_its_time() {
        let all = 8 * SLOTS as u64;
        let place = |number| Place { thread: (4 * number / all) as u32, node: 0, gauge: None, side: None };
        (0..all).step_by(4).for_each(|number| add(place(number), (4, 40), None, std::iter::empty()));
        let (mut bytes, mut quarters) = (Vec::new(), [0u64; 4]);
        dump(&mut DumpSink::to(&mut |piece| bytes.extend(piece)), ReadMode::Drain);
        let mut source = Source(&bytes);
        assert_eq!(source.numbers(), [all]);
        source.list(|source| {
            let [thread, _, _, _, _, ns] = source.numbers();
            quarters[thread as usize] += ns;
            assert!(!source.more() && !source.more());
        });
        assert_eq!((quarters.iter().sum::<u64>(), taken()), (10 * all, 0));
        assert!(quarters.iter().all(|ns| ns.abs_diff(10 * all / 4) < 10 * all / 100), "{quarters:?}");
    }
}
