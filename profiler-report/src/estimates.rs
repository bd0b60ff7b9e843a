//! What the samples say of each function, and of the code that has no probes.

use crate::sampling::Table;
use crate::{Code, Frame, Function, Kind, Node, Profile, Sample, Sampling, Thread};
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// Ends the name of what has only an estimated time, wherever that is shown among measured ones.
pub const ESTIMATE_MARK: &str = " [est.]";
/// A sample counts for no more timed callers than this, which is several times what the runtime records.
const MAX_PATH: usize = 4_096;

/// Times from samples.
#[derive(Debug, Default, PartialEq)]
pub struct Estimates {
    /// For each function, the time when it was the innermost with probes.
    pub self_ns: Vec<u64>,
    /// For each function, the time when it was running at all.
    pub total_ns: Vec<u64>,
    /// The time of the samples that were used.
    pub whole_ns: u64,
    /// How many those are.
    pub used: u64,
    /// How many were dropped for having fallen inside a probe.
    pub in_probes: u64,
    /// How many have addresses that are yet to be resolved.
    pub unresolved: u64,
    /// The time in code without probes, greatest first.
    pub unprobed: Vec<Unprobed>,
}

/// The time in one symbol under one function.
#[derive(Debug, PartialEq)]
pub struct Unprobed {
    /// The innermost function with probes.
    pub caller: Option<usize>,
    /// The innermost symbol.
    pub frame: Frame,
    /// Its time, which is part of the caller's self time.
    pub ns: u64,
}

/// Why a sample says nothing.
enum Unusable {
    InProbe,
    Unresolved,
}

/// Where a sample fell.
struct Spot<'a> {
    /// The innermost timed function.
    timed: Option<usize>,
    /// The functions with probes that were running inside that, innermost first.
    inside: Vec<usize>,
    /// The code without probes that was running inside the first of those, innermost first.
    unprobed: Vec<&'a Frame>,
}

fn path(thread: &Thread, node: Option<usize>) -> impl Iterator<Item = usize> {
    std::iter::successors(node, |&index| thread.nodes[index].parent)
        .map(|index| thread.nodes[index].function)
        .take(MAX_PATH)
}

impl Profile {
    /// The samples that are resolved, and fell outside probes.
    pub fn usable_samples(&self) -> impl Iterator<Item = &Sample> {
        let all = self.threads.iter().flat_map(|thread| thread.samples.iter().map(move |sample| (thread, sample)));
        all.filter(|(thread, sample)| self.spot(thread, sample).is_ok()).map(|(_, sample)| sample)
    }

    fn spot(&self, thread: &Thread, sample: &Sample) -> Result<Spot<'_>, Unusable> {
        let stack = &self.sampling.stacks[sample.stack];
        if stack.iter().any(|&address| self.sampling.addresses[address].frames.is_empty()) {
            return Err(Unusable::Unresolved);
        }
        let frames = self.sampling.frames(sample);
        let mut unprobed: Vec<&Frame> = frames.clone().take_while(|frame| frame.function.is_none()).collect();
        if stack.is_empty() || unprobed.iter().any(|frame| frame.code == Code::Profiler) {
            return Err(Unusable::InProbe);
        }
        let mut inside: Vec<usize> = frames.filter_map(|frame| frame.function).collect();
        // A stripped library's inner functions have no names, but the one that was called, such as `malloc`, has.
        let nameless = unprobed.iter().take_while(|frame| frame.symbol.starts_with('(')).count();
        unprobed.drain(..if unprobed.get(nameless).is_some_and(|frame| frame.code == Code::C) { nameless } else { 0 });
        // A span is in no stack, but the function around it is.
        let end = path(thread, sample.node).find_map(|timed| inside.iter().position(|&function| function == timed));
        inside.truncate(end.unwrap_or(inside.len()));
        inside.dedup();
        Ok(Spot { timed: path(thread, sample.node).next(), inside, unprobed })
    }

    /// What the samples say.
    pub fn estimates(&self) -> Estimates {
        let zeroes = vec![0; self.functions.len()];
        let mut estimates = Estimates { self_ns: zeroes.clone(), total_ns: zeroes, ..Estimates::default() };
        let mut last_seen_in = vec![0; self.functions.len()];
        let mut unprobed: HashMap<(Option<usize>, &Frame), u64> = HashMap::new();
        for thread in &self.threads {
            for sample in &thread.samples {
                let spot = match self.spot(thread, sample) {
                    Ok(spot) => spot,
                    Err(Unusable::InProbe) => {
                        estimates.in_probes += 1;
                        continue;
                    }
                    Err(Unusable::Unresolved) => {
                        estimates.unresolved += 1;
                        continue;
                    }
                };
                estimates.used += 1;
                estimates.whole_ns += sample.ns;
                let innermost = spot.inside.first().copied().or(spot.timed);
                innermost.into_iter().for_each(|function| estimates.self_ns[function] += sample.ns);
                if let Some(&frame) = spot.unprobed.first() {
                    *unprobed.entry((innermost, frame)).or_default() += sample.ns;
                }
                let on_stack = self.sampling.frames(sample).filter_map(|frame| frame.function);
                for function in on_stack.chain(path(thread, sample.node)) {
                    if std::mem::replace(&mut last_seen_in[function], estimates.used) != estimates.used {
                        estimates.total_ns[function] += sample.ns;
                    }
                }
            }
        }
        estimates.unprobed.extend(unprobed.into_iter().map(|((caller, frame), ns)| Unprobed {
            caller,
            frame: frame.clone(),
            ns,
        }));
        estimates
            .unprobed
            .sort_by_cached_key(|row| (Reverse(row.ns), row.caller, row.frame.symbol.clone(), row.frame.code));
        estimates
    }

    /// This profile with the samples as paths of its trees. Functions that were only counted, and symbols without
    /// probes, get nodes with no calls, whose time is taken from the timed call that they ran in. So every timed
    /// function keeps its total.
    pub fn with_estimates(&self) -> Cow<'_, Profile> {
        if self.usable_samples().next().is_some() { Cow::Owned(self.extended(false)) } else { Cow::Borrowed(self) }
    }

    /// The same with no other time than that of the samples.
    pub fn of_samples_alone(&self) -> Profile {
        self.extended(true)
    }

    fn extended(&self, samples_alone: bool) -> Profile {
        let is_timed: Vec<bool> = self.summaries().iter().map(|summary| summary.timed).collect();
        let mut symbols = Table::default();
        let extend = |thread| {
            let nodes = self.extended_nodes(thread, samples_alone, &is_timed, &mut symbols);
            Thread { nodes, samples: Vec::new(), ..thread.clone() }
        };
        let threads: Vec<Thread> = self.threads.iter().map(extend).collect();

        let mut functions = self.functions.clone();
        let symbol = |(name, code): (&str, Code)| Function::new(name.into(), code.label().into(), 0, 0, Kind::Function);
        functions.extend(symbols.list().into_iter().map(symbol));
        let with_nodes: HashSet<usize> =
            threads.iter().flat_map(|thread| &thread.nodes).map(|node| node.function).collect();
        for estimated in with_nodes.into_iter().filter(|&index| is_timed.get(index) != Some(&true) && !samples_alone) {
            functions[estimated].name += ESTIMATE_MARK;
        }
        let sampling = Sampling { taken: self.sampling.taken, ..Default::default() };
        Profile { functions, threads, sampling, ..self.header() }
    }

    /// A thread's nodes, and then those of its samples. `symbols` are numbered on from the functions.
    fn extended_nodes<'a>(
        &'a self,
        thread: &Thread,
        samples_alone: bool,
        is_timed: &[bool],
        symbols: &mut Table<(&'a str, Code)>,
    ) -> Vec<Node> {
        let bare = |node: &Node| Node { parent: node.parent, function: node.function, ..Node::default() };
        let mut nodes: Vec<Node> =
            if samples_alone { thread.nodes.iter().map(bare).collect() } else { thread.nodes.clone() };
        let mut known: HashMap<(Option<usize>, usize), usize> = HashMap::new();
        // The timed node that each new one is in, and the time of the samples in each timed one.
        let (mut hosts, mut sampled_ns) = (Vec::new(), vec![0; nodes.len()]);
        for sample in &thread.samples {
            let is_wanted = |spot: &Spot| samples_alone || spot.timed.is_some() || !spot.inside.is_empty();
            let Some(spot) = self.spot(thread, sample).ok().filter(is_wanted) else { continue };
            let counted = spot.inside.iter().rev().copied().filter(|&function| !is_timed[function]);
            let unprobed =
                spot.unprobed.iter().rev().map(|frame| is_timed.len() + symbols.index((&frame.symbol, frame.code)));
            let mut leaf = sample.node;
            for function in counted.chain(unprobed) {
                if leaf.is_none_or(|parent| nodes[parent].function != function) {
                    let parent = leaf;
                    leaf = Some(*known.entry((parent, function)).or_insert_with(|| {
                        nodes.push(Node { parent, function, ..Node::default() });
                        hosts.push((nodes.len() - 1, sample.node));
                        nodes.len() - 1
                    }));
                }
            }
            if let Some(timed) = sample.node {
                sampled_ns[timed] += sample.ns;
            }
            if let Some(leaf) = leaf.filter(|_| samples_alone || leaf != sample.node) {
                nodes[leaf].self_ns += sample.ns;
            }
        }
        for (index, host) in hosts {
            let Some(timed) = host.filter(|_| !samples_alone) else { continue };
            // Samples may add up to more than was measured, by chance or through the cost of probes.
            let measured_ns = thread.nodes[timed].self_ns.min(sampled_ns[timed]);
            let share =
                u128::from(nodes[index].self_ns) * u128::from(measured_ns) / u128::from(sampled_ns[timed].max(1));
            nodes[index].self_ns = share as u64;
            nodes[timed].self_ns -= share as u64;
        }
        nodes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::sampled;

    #[test]
    fn a_sample_goes_to_the_innermost_function_with_probes() {
        let expected = Estimates {
            // main, the span, outer and inner.
            self_ns: vec![100, 100, 100, 300],
            total_ns: vec![600, 500, 400, 300],
            whole_ns: 600,
            used: 6,
            in_probes: 2,
            unresolved: 1,
            unprobed: vec![Unprobed { caller: Some(3), frame: Frame::unprobed(Code::C, "memcpy"), ns: 100 }],
        };
        assert_eq!(sampled().estimates(), expected);
    }

    #[test]
    fn estimates_divide_a_timed_calls_time_and_never_add_to_it() {
        let times = |profile: Profile| {
            let rows = profile.functions.iter().zip(profile.summaries());
            rows.map(|(function, row)| format!("{} {} {}", function.name, row.self_ns, row.total_ns))
                .collect::<Vec<_>>()
        };
        let halved =
            ["main 150 400", "phase 50 250", "outer [est.] 50 200", "inner [est.] 100 150", "memcpy [est.] 50 50"];
        assert_eq!(times(sampled().with_estimates().into_owned()), halved);
        let alone = ["main 100 600", "phase 100 500", "outer 100 400", "inner 200 300", "memcpy 100 100"];
        assert_eq!(times(sampled().of_samples_alone()), alone);
    }
}
