//! The call graph: who called whom, whatever the rest of the path.

use profiler_report::{Kind, Node, Profile, Thread, Visit};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// The calls from one function to another.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Arc {
    /// `None` for code outside any timed function.
    pub caller: Option<usize>,
    pub callee: usize,
    pub calls: u64,
    /// Calls whose caller probes do not know, and that [`estimated`] has put on this arc.
    pub estimated_calls: u64,
    /// The cost of these calls with their callees'. Those inside another call of this arc count once. It is 0 for
    /// direct recursion, which reads no clock.
    pub amount: u64,
    /// Time, allocations and bytes of the calls that were inside no other call of the callee. Over all the arcs into
    /// a function, they add up to its totals.
    pub outermost: [u64; 3],
}

/// The arcs of a tree whose nodes refer to that many `functions`.
pub fn arcs(tree: &Thread, functions: usize) -> Vec<Arc> {
    let mut arcs: Vec<Arc> = Vec::new();
    let mut known = HashMap::new();
    let mut count = |caller: Option<usize>, callee: usize, calls: u64| {
        let index = *known.entry((caller, callee)).or_insert_with(|| {
            arcs.push(Arc { caller, callee, ..Arc::default() });
            arcs.len() - 1
        });
        arcs[index].calls += calls;
        index
    };
    let arc_into = |node: &Node| {
        if node.recursive_calls > 0 {
            count(Some(node.function), node.function, node.recursive_calls);
        }
        count(node.parent.map(|parent| tree.nodes[parent].function), node.function, node.calls - node.recursive_calls)
    };
    let arc_of: Vec<usize> = tree.nodes.iter().map(arc_into).collect();

    let inclusive = tree.inclusive_costs();
    let (mut open_arcs, mut open_functions) = (vec![0usize; arcs.len()], vec![0usize; functions]);
    tree.walk(|visit| match visit {
        Visit::Enter(index) => {
            open_arcs[arc_of[index]] += 1;
            open_functions[tree.nodes[index].function] += 1;
        }
        Visit::Leave(index) => {
            let arc = &mut arcs[arc_of[index]];
            open_arcs[arc_of[index]] -= 1;
            open_functions[arc.callee] -= 1;
            if open_arcs[arc_of[index]] == 0 {
                arc.amount += inclusive[0][index];
            }
            if open_functions[arc.callee] == 0 {
                arc.outermost.iter_mut().zip(&inclusive).for_each(|(sum, costs)| *sum += costs[index]);
            }
        }
    });
    arcs
}

/// What samples say of arcs.
#[derive(Default)]
pub struct Sampled {
    /// For each callee and its nearest caller with a frame, the time of the samples by the caller that they saw.
    under_frames: BTreeMap<(usize, Option<usize>), BTreeMap<usize, u64>>,
    /// The functions that were inside a call of their own. Their time under a caller says nothing of that one's calls.
    pub recursive: HashSet<usize>,
}

/// Samples inside probes count too, as the more often a function is called from a place, the more of them it has there.
pub fn sampled(profile: &Profile) -> Sampled {
    let (mut times, mut all) = (HashMap::<_, u64>::new(), Sampled::default());
    for thread in &profile.threads {
        thread.samples.iter().for_each(|sample| *times.entry((sample.node, sample.stack)).or_default() += sample.ns);
        for ((node, stack), ns) in times.drain().filter(|own| !profile.sampling.stacks[own.0.1].is_empty()) {
            let running = profile.running_at(thread, node, stack);
            let with_frames = HashSet::<usize>::from_iter(profiler_report::path(thread, node));
            // As a set, so that recursion counts once.
            let (mut arcs, mut nearest) = (BTreeSet::new(), None);
            for pair in running.windows(2).rev() {
                nearest = Some(pair[1]).filter(|caller| with_frames.contains(caller)).or(nearest);
                arcs.insert((pair[0], nearest, pair[1]));
            }
            for (callee, nearest, caller) in arcs {
                *all.under_frames.entry((callee, nearest)).or_default().entry(caller).or_default() += ns;
            }
            let (mut seen, frames) =
                (HashSet::new(), profile.sampling.frames(stack).filter_map(|frame| frame.function));
            // The body of an async function is a future inside the one that its first line makes.
            all.recursive.extend(frames.filter(|&own| !seen.insert(own) && profile.functions[own].kind != Kind::Async));
        }
    }
    all
}

/// Every arc of `extended`, which is `profile` on some measure, the greatest first.
pub fn estimated(profile: &Profile, sampled: &Sampled, extended: &Profile) -> Vec<Arc> {
    let measured = arcs(&extended.combined_tree(), extended.functions.len());
    let mut arcs = BTreeMap::from_iter(measured.into_iter().map(|arc| ((arc.caller, arc.callee), arc)));
    let summaries = profile.summaries();
    let (mut by_callee, mut shares) = (BTreeMap::<usize, BTreeMap<usize, u64>>::new(), Vec::new());
    for (&(callee, nearest), callers) in &sampled.under_frames {
        let sums = by_callee.entry(callee).or_default();
        callers.iter().for_each(|(&caller, ns)| *sums.entry(caller).or_default() += ns);
        // A probe takes the nearest frame for its caller, though a function that was only counted may be between them.
        if let Some(arc) =
            arcs.get_mut(&(nearest, callee)).filter(|_| callers.keys().any(|&caller| Some(caller) != nearest))
        {
            shares.push((callee, std::mem::take(&mut arc.calls), callers));
        }
    }
    let unplaced = |callee: usize| summaries[callee].calls - summaries[callee].placed_calls;
    by_callee.retain(|callee, _| !sampled.recursive.contains(callee));
    shares.extend(by_callee.iter().map(|(&callee, callers)| (callee, unplaced(callee), callers)));
    for (callee, calls, callers) in shares.into_iter().filter(|share| share.1 > 0) {
        let whole_ns = callers.values().map(|&ns| ns as f64).sum::<f64>().max(1.0);
        for (&caller, &ns) in callers {
            let arc =
                arcs.entry((Some(caller), callee)).or_insert(Arc { caller: Some(caller), callee, ..Arc::default() });
            arc.estimated_calls += ((calls as f64 * ns as f64 / whole_ns) as u64).clamp(1, calls);
        }
    }
    let mut arcs =
        Vec::from_iter(arcs.into_values().filter(|arc| [arc.calls, arc.estimated_calls, arc.amount] != [0; 3]));
    arcs.sort_by_key(|arc| std::cmp::Reverse((arc.amount, arc.calls + arc.estimated_calls)));
    arcs
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::profile;

    #[test]
    fn a_counted_function_keeps_the_calls_that_it_made() {
        let mut sample = profiler_report::examples::sampled();
        let thread = &mut sample.threads[0];
        thread.untimed.pop();
        thread.nodes.push(Node { parent: Some(1), function: 3, calls: 200, ..Node::default() });
        thread.samples[3..6].iter_mut().for_each(|own| own.node = Some(2));
        let arcs = estimated(&sample, &sampled(&sample), &sample.on(profiler_report::Measure::Cpu));
        let into_inner =
            arcs.iter().filter(|arc| arc.callee == 3).map(|arc| (arc.caller, arc.calls, arc.estimated_calls));
        assert_eq!(Vec::from_iter(into_inner), [(Some(2), 0, 200)]);
    }

    #[test]
    fn a_counted_functions_calls_to_itself_are_not_its_callers() {
        let mut sample = profiler_report::examples::sampled();
        let inner = sample.sampling.addresses[2].frames[0].clone();
        sample.sampling.addresses[2].frames.insert(0, inner);
        let arcs = estimated(&sample, &sampled(&sample), &sample.on(profiler_report::Measure::Cpu));
        let into_inner = arcs.iter().filter(|arc| arc.callee == 3).map(|arc| (arc.caller, arc.estimated_calls));
        assert_eq!(Vec::from_iter(into_inner), [(Some(2), 0)]);
    }

    #[test]
    fn recursion_has_arcs_of_its_own_and_counts_once() {
        let mut sample = profile(&[("a", 6, 1), ("a;b", 2, 2), ("a;b;a", 3, 4), ("a;b;a;b", 4, 8)]);
        sample.threads[0].nodes[0].recursive_calls = 5;
        let figures = |arc: Arc| (arc.caller, arc.callee, arc.calls, arc.amount, arc.outermost[0]);
        let expected = [(Some(0), 0, 5, 0, 0), (None, 0, 1, 15, 15), (Some(0), 1, 6, 14, 14), (Some(1), 0, 3, 12, 0)];
        assert_eq!(arcs(&sample.threads[0], 2).into_iter().map(figures).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn counted_calls_are_shared_out_by_their_samples() {
        let mut sample = profiler_report::examples::sampled();
        sample.sampling.addresses[1].frames[0].function = Some(3);
        sample.threads[0].samples[2].node = Some(0);
        let arcs = estimated(&sample, &sampled(&sample), &sample.on(profiler_report::Measure::Cpu));
        let into_inner = arcs.iter().filter(|arc| arc.callee == 3).map(|arc| (arc.caller, arc.estimated_calls));
        assert_eq!(Vec::from_iter(into_inner), [(Some(2), 150), (Some(0), 50)]);
    }
}
