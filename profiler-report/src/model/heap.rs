//! Who allocated memory, and who held it.

use crate::base::{OrderBy, vec_of};
use crate::model::{Measure, Profile, Thread};

/// The level of the heap, in the process that had the highest peak.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heap {
    /// When that came, on the clock of [`Profile::start_ns`]; or 0 if only allocations are known.
    pub peak_at_ns: u64,
    /// Whether every process that has live bytes returned from `main`, so that those are never freed.
    pub has_returned: bool,
    /// Times on that clock, each with the bytes that were live from then on.
    pub levels: Vec<(u64, u64)>,
}

/// The blocks that were allocated in one place, as their samples have it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Blocks {
    /// The innermost timed call, as an index into [`Thread::nodes`].
    pub node: Option<usize>,
    /// An index into [`Sampling::stacks`](crate::Sampling::stacks).
    pub stack: Option<usize>,
    /// Such as `Vec<u8>`, if the stack tells.
    pub type_name: Option<String>,
    /// Whether they replaced smaller ones, by reallocation.
    pub is_growth: bool,
    /// Whether each sample stands for itself alone.
    pub is_exact: bool,
    /// How many there were.
    pub allocations: u64,
    /// Their bytes.
    pub bytes: u64,
    /// How many were freed within a millisecond.
    pub short_lived: u64,
    /// The bytes of those that were live at the peak.
    pub peak_bytes: u64,
    /// The same at the end.
    pub live_bytes: u64,
    /// The part of `peak_bytes` that was never touched, and so took no RAM.
    pub untouched_bytes: u64,
}

impl Blocks {
    /// The [`type_name`](Self::type_name) of what C code has taken.
    pub(crate) const OF_C: &str = "C's malloc";

    /// Its amount of a measure of memory.
    pub fn figure(&self, measure: Measure) -> u64 {
        match measure {
            Measure::Allocations => self.allocations,
            Measure::Bytes => self.bytes,
            Measure::Peak => self.peak_bytes,
            Measure::Live => self.live_bytes,
            Measure::Cpu | Measure::Elapsed | Measure::Wait => 0,
        }
    }

    /// Adds the figures of `other`.
    pub fn add(&mut self, other: &Blocks) {
        self.allocations = self.allocations.saturating_add(other.allocations);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.short_lived = self.short_lived.saturating_add(other.short_lived);
        self.peak_bytes = self.peak_bytes.saturating_add(other.peak_bytes);
        self.live_bytes = self.live_bytes.saturating_add(other.live_bytes);
        self.untouched_bytes = self.untouched_bytes.saturating_add(other.untouched_bytes);
        self.is_exact &= other.is_exact;
    }

    /// A sum of nothing.
    pub fn none() -> Blocks {
        Blocks { is_exact: true, ..Blocks::default() }
    }
}

/// Makes one figure of `blocks` add up to `total`, by scaling those that are estimates. Returns what is left over if
/// there are none.
fn scale(blocks: &mut [&mut Blocks], figure: fn(&mut Blocks) -> &mut u64, total: u64) -> u64 {
    let mut sum = |is_exact: bool| -> u128 {
        blocks.iter_mut().filter(|own| own.is_exact == is_exact).map(|own| u128::from(*figure(own))).sum()
    };
    let (exact, estimated) = (sum(true), sum(false));
    let mut rest = u128::from(total);
    for (is_exact, mut sum, mut wanted) in
        [(true, exact, exact.min(rest)), (false, estimated, rest.saturating_sub(exact))]
    {
        for own in blocks.iter_mut().filter(|own| own.is_exact == is_exact) {
            let old = u128::from(*figure(own));
            let new = old * wanted / sum.max(1);
            (*figure(own), sum, wanted, rest) = (new as u64, sum - old, wanted - new, rest - new);
        }
    }
    rest as u64
}

impl Thread {
    /// Its blocks, with the exact allocations and bytes of each node shared out among them.
    pub fn all_blocks(&self) -> Vec<Blocks> {
        let (mut blocks, mut unsampled) = (self.blocks.clone(), Vec::new());
        blocks.order_by(|own| own.node);
        let mut rest = &mut blocks[..];
        let nodes = self.nodes.iter().enumerate().map(|(index, node)| (Some(index), node.allocations, node.bytes));
        for (node, allocations, bytes) in [(None, self.allocations, self.bytes)].into_iter().chain(nodes) {
            let length = rest.iter().take_while(|own| own.node == node).count();
            let mut own = vec_of(rest.split_off_mut(..length).unwrap_or_default());
            let short_shares = vec_of(own.iter().map(|own| own.short_lived as f64 / own.allocations.max(1) as f64));
            let allocations = scale(&mut own, |own| &mut own.allocations, allocations);
            let bytes = scale(&mut own, |own| &mut own.bytes, bytes);
            for (own, share) in own.iter_mut().zip(&short_shares) {
                own.short_lived = (own.allocations as f64 * share.min(1.0)).round() as u64;
            }
            if allocations > 0 || bytes > 0 {
                unsampled.push(Blocks { node, allocations, bytes, ..Blocks::none() });
            }
        }
        blocks.append(&mut unsampled);
        blocks
    }
}

impl Profile {
    /// Whether it knows what was live, and not only what was allocated.
    pub fn knows_heap(&self) -> bool {
        self.heap.peak_at_ns > 0
    }

    /// Makes the blocks of one process add up to its exact peak and live bytes.
    pub(crate) fn scale_heap_to(&mut self, peak_bytes: u64, live_bytes: u64) {
        let mut blocks = vec_of(self.threads.iter_mut().flat_map(|thread| &mut thread.blocks));
        // A forked child knows only roughly what it has freed of its parent's, so its totals may be too low.
        let mut known = Blocks::none();
        blocks.iter().filter(|own| own.is_exact).for_each(|own| known.add(own));
        let peak_bytes = scale(&mut blocks, |own| &mut own.peak_bytes, peak_bytes.max(known.peak_bytes));
        let live_bytes = scale(&mut blocks, |own| &mut own.live_bytes, live_bytes.max(known.live_bytes));
        if let Some(thread) = self.threads.last_mut().filter(|_| peak_bytes + live_bytes > 0) {
            thread.blocks.push(Blocks { peak_bytes, live_bytes, ..Blocks::default() });
        }
    }

    fn held(&self, measure: Measure) -> u64 {
        let blocks = self.threads.iter().flat_map(|thread| &thread.blocks);
        blocks.fold(0, |sum, own| sum.saturating_add(own.figure(measure)))
    }

    /// Readies this sum and `part` to be added up. Only the higher peak stays, and of one process only what was live later.
    pub(crate) fn reconcile_heaps(&mut self, part: &mut Profile, is_later: Option<bool>) {
        self.resident_bytes = self.resident_bytes.max(part.resident_bytes);
        if !part.knows_heap() {
            return;
        }
        if let Some(is_later) = is_later {
            for thread in if is_later { &mut self.threads } else { &mut part.threads } {
                if part.processes.contains(&thread.process) {
                    thread.blocks.iter_mut().for_each(|blocks| blocks.live_bytes = 0);
                }
            }
        }
        let has_returned = [&*self, &*part].iter().all(|own| own.heap.has_returned || own.held(Measure::Live) == 0);
        let is_higher = !self.knows_heap() || part.held(Measure::Peak) > self.held(Measure::Peak);
        for thread in if is_higher { &mut self.threads } else { &mut part.threads } {
            thread.blocks.iter_mut().for_each(|blocks| (blocks.peak_bytes, blocks.untouched_bytes) = (0, 0));
        }
        self.heap = Heap { has_returned, ..std::mem::take(if is_higher { &mut part.heap } else { &mut self.heap }) };
    }
}

/// Joins those that differ only in their figures.
pub(crate) fn join(blocks: &mut Vec<Blocks>) {
    let key = |own: &Blocks| (own.node, own.stack, own.type_name.clone(), own.is_growth, own.is_exact);
    *blocks = crate::base::joined(std::mem::take(blocks), key, |sum, own| sum.add(&own));
}
