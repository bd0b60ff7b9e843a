//! A profile's call trees by one measure or another.

use crate::base::Interner;
use crate::model::{Function, Kind, Measure, NodeIndex, Profile, Sampling, Thread, Timing};
use std::borrow::Cow;
use std::collections::HashMap;

/// The name and the kind of something that has no probe.
type Leaf<'a> = (Cow<'a, str>, &'a str);

impl Profile {
    /// This profile with `measure` as the [cost](crate::Node::cost) of its trees, which gain the paths that only stacks know.
    /// Symbols without probes and the causes of waits and the types of blocks follow its functions, with line 0.
    pub fn on(&self, measure: Measure) -> Cow<'_, Profile> {
        match measure {
            Measure::Elapsed => Cow::Borrowed(self),
            measure => Cow::Owned(self.extended(measure)),
        }
    }

    fn extended(&self, measure: Measure) -> Profile {
        let mut leaves = Interner::default();
        let extend = |thread: &Thread| {
            let index = thread.nodes.iter().zip(0..).map(|(node, index)| ((node.parent, node.function), index));
            let calls = Thread { nodes: thread.nodes.clone(), untimed: thread.untimed.clone(), ..thread.header() };
            let mut tree = Tree { profile: self, thread: calls, index: index.collect(), leaves: &mut leaves };
            tree.thread.nodes.iter_mut().for_each(|node| node.cost = 0);
            match measure {
                Measure::Cpu => tree.add_samples(thread),
                Measure::Wait => tree.add_waits(thread),
                _ => {}
            }
            if self.has_allocations() {
                tree.add_blocks(thread, measure);
            }
            tree.thread
        };
        let threads: Vec<Thread> = self.threads.iter().map(extend).collect();

        let mut functions = self.functions.clone();
        let leaf = |(name, kind): Leaf| Function::new(name.into(), kind.into(), 0, 0, Kind::Function);
        functions.extend(leaves.list().into_iter().map(leaf));
        for node in threads.iter().flat_map(|thread| &thread.nodes) {
            if functions[node.function].timing != Timing::Uncounted {
                functions[node.function].timing = Timing::Timed;
            }
        }
        let sampling = Sampling { taken: self.sampling.taken, ..Default::default() };
        let sample_ns = if measure == Measure::Cpu { self.estimates().sample_ns() as u64 } else { 0 };
        Profile { functions, threads, sampling, sample_ns, ..self.header() }
    }
}

/// The tree of a thread, to which paths are being added. Calls stay where they are.
struct Tree<'a, 'b> {
    profile: &'a Profile,
    thread: Thread,
    index: NodeIndex,
    /// They are numbered on from the functions.
    leaves: &'b mut Interner<Leaf<'a>>,
}

impl<'a> Tree<'a, '_> {
    /// The node of `functions`, which are innermost first.
    fn node(&mut self, functions: &[usize]) -> Option<usize> {
        functions.iter().rfold(None, |parent, &function| Some(self.thread.child(&mut self.index, parent, function)))
    }

    fn leaf(&mut self, parent: Option<usize>, leaf: Leaf<'a>) -> Option<usize> {
        Some(self.thread.child(&mut self.index, parent, self.profile.functions.len() + self.leaves.index(leaf)))
    }

    fn add_cost(&mut self, node: Option<usize>, cost: u64) {
        node.inspect(|&node| self.thread.nodes[node].cost += cost);
    }

    /// Each goes under the symbols that it was in.
    fn add_samples(&mut self, thread: &Thread) {
        let (profile, mut known) = (self.profile, HashMap::new());
        for sample in &thread.samples {
            let node = *known.entry((sample.node, sample.stack)).or_insert_with(|| {
                let unprobed = profile.spot(thread, sample).ok()?.unprobed;
                let caller = self.node(&profile.running_at(thread, sample.node, sample.stack));
                unprobed.iter().rfold(caller, |node, own| self.leaf(node, (Cow::from(&own.symbol), own.code.label())))
            });
            self.add_cost(node, sample.ns);
        }
    }

    /// Those that are not idle go under their causes.
    fn add_waits(&mut self, thread: &Thread) {
        for wait in thread.waits.iter().filter(|wait| !self.profile.is_idle(thread, wait)) {
            let function = self.node(&self.profile.running_at(thread, wait.node, wait.stack));
            let cause = self.leaf(function, (wait.cause.label().into(), "blocked"));
            self.add_cost(cause, wait.ns);
        }
    }

    /// Moves allocations to the innermost functions with probes, and adds their amount of `measure` under their types.
    fn add_blocks(&mut self, thread: &Thread, measure: Measure) {
        self.thread.nodes.iter_mut().for_each(|node| (node.allocations, node.bytes) = (0, 0));
        for blocks in thread.all_blocks() {
            let function = self.node(&self.profile.allocated_in(thread, &blocks));
            function.inspect(|_| self.thread.add_allocations(function, blocks.allocations, blocks.bytes));
            if let amount @ 1.. = blocks.figure(measure) {
                let node = blocks.type_name.map_or(function, |name| self.leaf(function, (name.into(), "type")));
                self.add_cost(node, amount);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::sampled;

    #[test]
    fn samples_and_measured_times_are_never_mixed() {
        let times = |profile: Profile| {
            let rows = profile.functions.iter().zip(profile.summaries());
            rows.map(|(function, row)| format!("{} {} {}", function.name, row.own, row.total)).collect::<Vec<_>>()
        };
        assert_eq!(
            times(sampled().on(Measure::Elapsed).into_owned()),
            ["main 150 400", "phase 250 250", "outer 0 0", "inner 0 0"]
        );
        let alone = ["main 100 600", "phase 100 500", "outer 100 400", "inner 200 300", "memcpy 100 100"];
        assert_eq!(times(sampled().on(Measure::Cpu).into_owned()), alone);
    }

    #[test]
    fn a_counted_function_keeps_its_place_between_timed_ones() {
        let mut sample = sampled();
        let thread = &mut sample.threads[0];
        thread.nodes.push(crate::Node { parent: Some(1), function: 3, calls: 1, ..Default::default() });
        let stack = thread.samples[3].stack;
        assert_eq!(sample.running_at(&sample.threads[0], Some(2), stack), [3, 2, 1, 0]);
    }

    #[test]
    fn waits_stand_under_their_causes_and_blocks_under_their_types() {
        let paths = |profile: Profile, measure| {
            let profile = profile.on(measure);
            let nodes = &profile.threads[0].nodes;
            let path = |index| {
                let outward = std::iter::successors(Some(index), |&own: &usize| nodes[own].parent);
                Vec::from_iter(outward.map(|own| &*profile.functions[nodes[own].function].name)).join(" in ")
            };
            let costly = (0..nodes.len()).filter(|&index| nodes[index].cost > 0);
            Vec::from_iter(costly.map(|index| format!("{} {}", nodes[index].cost, path(index))))
        };
        assert_eq!(
            paths(crate::examples::blocked(), Measure::Wait),
            ["4000 lock in inner in outer in phase in main", "2000 sleep in outer in phase in main"]
        );
        assert_eq!(
            paths(crate::examples::allocating(), Measure::named("peak").unwrap()),
            ["8000 Vec<u8> in outer in phase in main", "1000 Box<Node> in inner in outer in phase in main"]
        );
    }
}
