//! A profile's call trees on one clock or the other: CPU time, which samples estimate, or elapsed time, which probes
//! measure.

use crate::estimates::{Spot, path};
use crate::sampling::Table;
use crate::{Code, Function, Kind, Node, Profile, Sample, Sampling, Thread, Verdict};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

/// Ends the name of what has only an estimated time, wherever that is shown among measured ones.
pub const ESTIMATE_MARK: &str = " [est.]";
/// With fewer samples than this, even a share of a fifth is uncertain by eight points.
const ENOUGH_SAMPLES: usize = 100;

/// What a time in a report is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Time spent running.
    Cpu,
    /// Time from entry to exit, waiting included.
    Elapsed,
}

impl Profile {
    /// CPU time if there are enough samples to rank by, and otherwise elapsed time.
    pub fn default_clock(&self) -> Clock {
        if self.usable_samples().nth(ENOUGH_SAMPLES - 1).is_some() { Clock::Cpu } else { Clock::Elapsed }
    }

    /// This profile with its samples as paths of its trees. Symbols without probes follow its functions, with line 0.
    pub fn on(&self, clock: Clock) -> Cow<'_, Profile> {
        match clock {
            Clock::Elapsed if self.usable_samples().next().is_none() => Cow::Borrowed(self),
            clock => Cow::Owned(self.extended(clock)),
        }
    }

    fn extended(&self, clock: Clock) -> Profile {
        let is_timed: Vec<bool> = self.summaries().iter().map(|summary| summary.timed).collect();
        let mut symbols = Table::default();
        let extend = |thread: &Thread| {
            let mut tree = Growing::from(thread.nodes.clone());
            match clock {
                Clock::Cpu => self.replace_times(thread, &mut tree, &mut symbols),
                Clock::Elapsed => self.divide_times(thread, &mut tree, &is_timed, &mut symbols),
            }
            Thread { nodes: tree.nodes, samples: Vec::new(), ..thread.clone() }
        };
        let threads: Vec<Thread> = self.threads.iter().map(extend).collect();

        let mut functions = self.functions.clone();
        let symbol = |(name, code): (&str, Code)| Function::new(name.into(), code.label().into(), 0, 0, Kind::Function);
        functions.extend(symbols.list().into_iter().map(symbol));
        let with_nodes: HashSet<usize> =
            threads.iter().flat_map(|thread| &thread.nodes).map(|node| node.function).collect();
        for index in with_nodes {
            functions[index].verdict = Verdict::Timed;
            if clock == Clock::Elapsed && is_timed.get(index) != Some(&true) {
                functions[index].name += ESTIMATE_MARK;
            }
        }
        let sampling = Sampling { taken: self.sampling.taken, ..Default::default() };
        Profile { functions, threads, sampling, ..self.header() }
    }

    /// The indices of the symbols that a sample was in, outermost first. They are numbered on from the functions.
    fn symbols_of<'a>(&self, spot: &Spot<'a>, symbols: &mut Table<(&'a str, Code)>) -> Vec<usize> {
        spot.unprobed
            .iter()
            .rev()
            .map(|frame| self.functions.len() + symbols.index((&frame.symbol, frame.code)))
            .collect()
    }

    /// The functions and spans that were running at a sample, innermost first. Its stack has the functions that were
    /// only counted, and its node has the spans and whatever is too far out for the stack.
    pub fn running_at(&self, thread: &Thread, sample: &Sample) -> Vec<usize> {
        let frames = Vec::from_iter(path(thread, sample.node));
        let (mut running, mut frames) = (Vec::new(), &frames[..]);
        for function in self.sampling.frames(sample).filter_map(|frame| frame.function) {
            match frames.iter().position(|&own| own == function) {
                _ if running.last() == Some(&function) => {}
                Some(position) => running.extend(frames.split_off(..=position).unwrap_or_default()),
                None => running.push(function),
            }
        }
        running.extend(frames);
        running
    }

    /// Leaves no other time than that of the samples. Calls and allocations stay where they are.
    fn replace_times<'a>(&'a self, thread: &Thread, tree: &mut Growing, symbols: &mut Table<(&'a str, Code)>) {
        tree.nodes.iter_mut().for_each(|node| node.self_ns = 0);
        let mut leaves = HashMap::new();
        for sample in &thread.samples {
            let leaf = *leaves.entry((sample.node, sample.stack)).or_insert_with(|| {
                let symbols = self.symbols_of(&self.spot(thread, sample).ok()?, symbols);
                tree.descend(None, self.running_at(thread, sample).into_iter().rev().chain(symbols))
            });
            leaf.inspect(|&leaf| tree.nodes[leaf].self_ns += sample.ns);
        }
    }

    /// Gives functions that were only counted, and symbols without probes, nodes whose time is taken from the timed
    /// call that they ran in. So every timed function keeps its total.
    fn divide_times<'a>(
        &'a self,
        thread: &Thread,
        tree: &mut Growing,
        is_timed: &[bool],
        symbols: &mut Table<(&'a str, Code)>,
    ) {
        // The time of the samples in each timed node, and of those in each node below one.
        let (mut sampled_ns, mut parts) = (vec![0; tree.nodes.len()], HashMap::<(usize, Option<usize>), u64>::new());
        for sample in &thread.samples {
            let is_wanted = |spot: &Spot| spot.timed.is_some() || !spot.inside.is_empty();
            let Some(spot) = self.spot(thread, sample).ok().filter(is_wanted) else { continue };
            let counted = spot.inside.iter().rev().copied().filter(|&function| !is_timed[function]);
            let leaf = tree.descend(sample.node, counted.chain(self.symbols_of(&spot, symbols)));
            let mut callers = std::iter::successors(sample.node, |&index| thread.nodes[index].parent);
            let host = callers.find(|&index| is_timed[thread.nodes[index].function]);
            host.inspect(|&host| sampled_ns[host] += sample.ns);
            if let Some(leaf) = leaf.filter(|_| leaf != host) {
                *parts.entry((leaf, host)).or_default() += sample.ns;
            }
        }
        for ((leaf, host), mut ns) in parts {
            if let Some(host) = host {
                // Samples may add up to more than was measured, by chance or through the cost of probes.
                let measured_ns = thread.nodes[host].self_ns.min(sampled_ns[host]);
                ns = (u128::from(ns) * u128::from(measured_ns) / u128::from(sampled_ns[host].max(1))) as u64;
                tree.nodes[host].self_ns -= ns;
            }
            tree.nodes[leaf].self_ns += ns;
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
    fn estimates_divide_a_timed_calls_time_and_never_add_to_it() {
        let times = |profile: Profile| {
            let rows = profile.functions.iter().zip(profile.summaries());
            rows.map(|(function, row)| format!("{} {} {}", function.name, row.self_ns, row.total_ns))
                .collect::<Vec<_>>()
        };
        let halved =
            ["main 150 400", "phase 50 250", "outer [est.] 50 200", "inner [est.] 100 150", "memcpy [est.] 50 50"];
        assert_eq!(times(sampled().on(Clock::Elapsed).into_owned()), halved);
        let alone = ["main 100 600", "phase 100 500", "outer 100 400", "inner 200 300", "memcpy 100 100"];
        assert_eq!(times(sampled().on(Clock::Cpu).into_owned()), alone);
    }

    #[test]
    fn a_counted_function_keeps_its_place_between_timed_ones() {
        let mut sample = sampled();
        let thread = &mut sample.threads[0];
        thread.nodes.push(Node { parent: Some(1), function: 3, calls: 1, ..Node::default() });
        let inside_inner = Sample { node: Some(2), ..thread.samples[3] };
        assert_eq!(sample.running_at(&sample.threads[0], &inside_inner), [3, 2, 1, 0]);
    }
}
