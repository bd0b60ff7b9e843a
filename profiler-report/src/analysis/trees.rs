//! A profile's call trees by one measure or another.

use super::cpu::Spot;
use crate::base::Interner;
use crate::model::Measure;

use crate::model::{Function, Kind, Node, Profile, Sampling, Thread, Timing};
use std::borrow::Cow;
use std::collections::HashMap;

/// The name and the kind of something that has no probe.
type Leaf<'a> = (Cow<'a, str>, &'a str);

impl Profile {
    /// This profile with `measure` as the [`Node::cost`] of its trees, which gain the paths that only stacks know.
    /// Symbols without probes and the causes of waits and the types of blocks follow its functions, with line 0.
    pub fn on(&self, measure: Measure) -> Cow<'_, Profile> {
        match measure {
            Measure::Elapsed => Cow::Borrowed(self),
            measure => Cow::Owned(self.extended(measure)),
        }
    }

    fn extended(&self, measure: Measure) -> Profile {
        let mut symbols = Interner::default();
        let extend = |thread: &Thread| {
            let mut tree = Growing::from(thread.nodes.clone());
            match measure {
                Measure::Cpu => self.replace_times(thread, &mut tree, &mut symbols),
                Measure::Wait => self.place_waits(thread, &mut tree, &mut symbols),
                _ => tree.nodes.iter_mut().for_each(|node| node.cost = 0),
            }
            if self.has_allocations() {
                self.place_blocks(thread, measure, &mut tree, &mut symbols);
            }
            Thread { nodes: tree.nodes, untimed: thread.untimed.clone(), ..thread.header() }
        };
        let threads: Vec<Thread> = self.threads.iter().map(extend).collect();

        let mut functions = self.functions.clone();
        let symbol = |(name, kind): Leaf| Function::new(name.into(), kind.into(), 0, 0, Kind::Function);
        functions.extend(symbols.list().into_iter().map(symbol));
        threads
            .iter()
            .flat_map(|thread| &thread.nodes)
            .filter(|node| self.functions.get(node.function).is_none_or(|own| own.timing != Timing::Uncounted))
            .for_each(|node| functions[node.function].timing = Timing::Timed);
        let sampling = Sampling { taken: self.sampling.taken, ..Default::default() };
        let sample_ns = if measure == Measure::Cpu { self.estimates().sample_ns() as u64 } else { 0 };
        Profile { functions, threads, sampling, sample_ns, ..self.header() }
    }

    /// The indices of the symbols that a sample was in, outermost first. They are numbered on from the functions.
    fn symbols_of<'a>(&self, spot: &Spot<'a>, symbols: &mut Interner<Leaf<'a>>) -> Vec<usize> {
        spot.unprobed
            .iter()
            .rev()
            .map(|frame| self.functions.len() + symbols.index((Cow::from(&frame.symbol), frame.code.label())))
            .collect()
    }

    /// Leaves no other time than that of the samples. Calls stay where they are.
    fn replace_times<'a>(&'a self, thread: &Thread, tree: &mut Growing, symbols: &mut Interner<Leaf<'a>>) {
        tree.nodes.iter_mut().for_each(|node| node.cost = 0);
        let mut leaves = HashMap::new();
        for sample in &thread.samples {
            let leaf = *leaves.entry((sample.node, sample.stack)).or_insert_with(|| {
                let symbols = self.symbols_of(&self.spot(thread, sample).ok()?, symbols);
                tree.descend(None, self.running_at(thread, sample.node, sample.stack).into_iter().rev().chain(symbols))
            });
            leaf.inspect(|&leaf| tree.nodes[leaf].cost += sample.ns);
        }
    }

    /// Leaves no other time than that of the waits that are not idle, each under its cause.
    fn place_waits(&self, thread: &Thread, tree: &mut Growing, symbols: &mut Interner<Leaf>) {
        tree.nodes.iter_mut().for_each(|node| node.cost = 0);
        for wait in thread.waits.iter().filter(|wait| !self.is_idle(thread, wait)) {
            let cause = self.functions.len() + symbols.index((wait.cause.label().into(), "blocked"));
            let leaf =
                tree.descend(None, self.running_at(thread, wait.node, wait.stack).into_iter().rev().chain([cause]));
            leaf.inspect(|&leaf| tree.nodes[leaf].cost += wait.ns);
        }
    }

    /// Moves allocations to the innermost functions with probes, and adds their amount of `measure` under their types.
    fn place_blocks<'a>(
        &self,
        thread: &Thread,
        measure: Measure,
        tree: &mut Growing,
        symbols: &mut Interner<Leaf<'a>>,
    ) {
        tree.nodes.iter_mut().for_each(|node| (node.allocations, node.bytes) = (0, 0));
        for blocks in thread.all_blocks() {
            let function = tree.descend(None, self.allocated_in(thread, &blocks).into_iter().rev());
            if let Some(node) = function.map(|node| &mut tree.nodes[node]) {
                (node.allocations, node.bytes) = (node.allocations + blocks.allocations, node.bytes + blocks.bytes);
            }
            if let amount @ 1.. = blocks.figure(measure) {
                let kind = blocks.type_name.map(|name| self.functions.len() + symbols.index((name.into(), "type")));
                tree.descend(function, kind.into_iter()).inspect(|&leaf| tree.nodes[leaf].cost += amount);
            }
        }
    }
}

/// A tree to which paths are being added.
struct Growing {
    nodes: Vec<Node>,
    known: HashMap<(Option<usize>, usize), usize>,
}

impl Growing {
    fn from(nodes: Vec<Node>) -> Growing {
        let known = nodes.iter().enumerate().map(|(index, node)| ((node.parent, node.function), index)).collect();
        Growing { nodes, known }
    }

    /// The node that `functions` lead to from `start`. Direct recursion stays where it is.
    fn descend(&mut self, start: Option<usize>, functions: impl Iterator<Item = usize>) -> Option<usize> {
        functions.fold(start, |parent, function| {
            parent.filter(|&parent| self.nodes[parent].function == function).or_else(|| {
                Some(*self.known.entry((parent, function)).or_insert_with(|| {
                    self.nodes.push(Node { parent, function, ..Node::default() });
                    self.nodes.len() - 1
                }))
            })
        })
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
        thread.nodes.push(Node { parent: Some(1), function: 3, calls: 1, ..Node::default() });
        let stack = thread.samples[3].stack;
        assert_eq!(sample.running_at(&sample.threads[0], Some(2), stack), [3, 2, 1, 0]);
    }
}
