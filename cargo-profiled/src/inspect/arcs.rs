//! The call graph: who called whom, whatever the rest of the path.

use profiler_report::{Node, Profile, Thread, Visit};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The timed calls from one function to another.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Arc {
    /// `None` for code outside any timed function.
    pub caller: Option<usize>,
    pub callee: usize,
    pub calls: u64,
    /// The time of these calls with their callees'. Those inside another call of this arc count once. It is 0 for
    /// direct recursion, which reads no clock.
    pub ns: u64,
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
                arc.ns += inclusive[0][index];
            }
            if open_functions[arc.callee] == 0 {
                arc.outermost.iter_mut().zip(&inclusive).for_each(|(sum, costs)| *sum += costs[index]);
            }
        }
    });
    arcs
}

/// For each pair of a caller and its callee, the time of the samples that had both on the stack. Those inside probes
/// count too, as the more often a function is called from a place, the more of them it has there.
pub fn sampled(profile: &Profile) -> BTreeMap<(usize, usize), u64> {
    let mut times = BTreeMap::new();
    for thread in &profile.threads {
        for sample in thread.samples.iter().filter(|sample| !profile.sampling.stacks[sample.stack].is_empty()) {
            // As a set, so that recursion counts once.
            for ends in BTreeSet::from_iter(
                profile.running_at(thread, sample.node, sample.stack).windows(2).map(|pair| (pair[1], pair[0])),
            ) {
                *times.entry(ends).or_default() += sample.ns;
            }
        }
    }
    times
}

/// The arcs of each function, by the one that `end` picks.
pub fn grouped_by(arcs: &[Arc], functions: usize, end: impl Fn(&Arc) -> Option<usize>) -> Vec<Vec<Arc>> {
    let mut groups = vec![Vec::new(); functions];
    arcs.iter().filter_map(|arc| Some((end(arc)?, *arc))).for_each(|(function, arc)| groups[function].push(arc));
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::profile;

    #[test]
    fn recursion_has_arcs_of_its_own_and_counts_once() {
        let mut sample = profile(&[("a", 6, 1), ("a;b", 2, 2), ("a;b;a", 3, 4), ("a;b;a;b", 4, 8)]);
        sample.threads[0].nodes[0].recursive_calls = 5;
        let figures = |arc: Arc| (arc.caller, arc.callee, arc.calls, arc.ns, arc.outermost[0]);
        let expected = [(Some(0), 0, 5, 0, 0), (None, 0, 1, 15, 15), (Some(0), 1, 6, 14, 14), (Some(1), 0, 3, 12, 0)];
        assert_eq!(arcs(&sample.threads[0], 2).into_iter().map(figures).collect::<Vec<_>>(), expected);
    }
}
