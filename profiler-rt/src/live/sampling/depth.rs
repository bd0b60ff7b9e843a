//! Sampling deep stacks less often, so that walking them is never much of the program's time.
//!
//! In an unoptimised build one walk may outlast a tick. With a walk on every tick, the program would then stand still.

use crate::live::thread::DeepStacks;

/// A stack of fewer is always sampled. Even an unoptimised build walks it in a small part of a tick.
const SHALLOW_FRAMES: usize = 64;
/// Walks of deeper stacks may take one part in this many of the time on such stacks.
const PARTS: u64 = 64;
/// They may be this far ahead of that. The first are dear, and a short run needs them.
const MOST_DEBT_NS: u64 = 4_000_000;

impl DeepStacks {
    /// Has `take` make a sample of `ns` of the thread's time on the stack of `frames`, unless that time must wait and be
    /// part of a later sample. `clock` gives nanoseconds.
    pub fn ration(
        &self,
        mut frames: impl Iterator<Item = u64>,
        ns: u64,
        clock: impl Fn() -> u64,
        take: impl FnOnce(u64, &mut dyn Iterator<Item = u64>),
    ) {
        let mut inner = [0; SHALLOW_FRAMES];
        let length = inner.iter_mut().zip(&mut frames).map(|(place, address)| *place = address).count();
        if length < SHALLOW_FRAMES {
            return take(ns, &mut inner[..length].iter().copied());
        }
        self.unsampled_ns.add(ns);
        self.debt_ns.set(self.debt_ns.get().saturating_sub(ns / PARTS));
        if self.debt_ns.get() <= MOST_DEBT_NS {
            let start_ns = clock();
            take(self.unsampled_ns.get(), &mut inner.iter().copied().chain(frames));
            self.unsampled_ns.set(0);
            self.debt_ns.add(clock().saturating_sub(start_ns));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    const MS: u64 = 1_000_000;

    /// A deep stack and a shallow one take turns, for 5,000 ticks of 4 ms each. Returns the samples of each, and their time.
    fn sampled(walk_ns: u64) -> [(u64, u64); 2] {
        let (deep, clock, mut sums) = (DeepStacks::default(), Cell::new(0), [(0, 0); 2]);
        for kind in [0, 1].repeat(5_000) {
            let frames = 0..[100, 20][kind];
            let take = |ns, taken: &mut dyn Iterator<Item = u64>| {
                assert!(taken.eq(frames.clone()));
                clock.set(clock.get() + [walk_ns, 1_000][kind]);
                sums[kind] = (sums[kind].0 + 1, sums[kind].1 + ns / MS);
            };
            deep.ration(frames.clone(), 4 * MS, || clock.get(), take);
        }
        sums
    }

    #[test]
    fn a_dear_stack_has_fewer_samples_and_keeps_its_time() {
        assert_eq!(sampled(50_000), [(5_000, 20_000); 2]);
        // The second waits for 6 ms of debt to be paid, and each later one for 10 ms.
        assert_eq!(sampled(10 * MS), [(32, 4 + 384 + 30 * 640), (5_000, 20_000)]);
    }
}
