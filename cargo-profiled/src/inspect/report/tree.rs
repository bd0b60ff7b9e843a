//! The call tree, pruned to what matters.

use profiler_report::grid::Grid;
use profiler_report::labels;
use profiler_report::text::{UNCOUNTED, grouped, quantity};
use profiler_report::{Measure, Node, Profile, pattern};
use std::cmp::Reverse;
use std::collections::HashMap;

/// Deeper paths are indented no further, and give their depth instead.
const MAX_INDENTS: usize = 40;

struct Branch {
    node: Node,
    total: u64,
    /// As in the table, a function has that of its leaves, which then have none.
    self_cost: Option<u64>,
    /// What it is sorted and pruned by: its total, or more if other threads' work is shown under it.
    weight: u64,
    /// Whether it starts the work of threads other than those of the branch that it is shown under.
    is_elsewhere: bool,
    /// Whether the filter selects it or anything under it.
    leads_to_match: bool,
}

/// The paths with at least `min_percent` of the time, and those that lead to the functions that `filter` names.
/// `profile` is [on](Profile::on) that clock already.
pub fn render(profile: &Profile, measure: Measure, filter: &str, min_percent: f64) -> Grid {
    let selected: Vec<bool> =
        profile.functions.iter().map(|function| pattern::selects(filter, &function.name)).collect();
    let mut branches = branches(profile, measure == Measure::Cpu);
    let roots = branches.len();
    let mut children = vec![Vec::new(); roots + 1];
    (0..roots).for_each(|index| children[branches[index].node.parent.unwrap_or(roots)].push(index));
    let mut parents_first = children[roots].clone();
    for position in 0..roots {
        parents_first.extend(&children[parents_first[position]]);
    }
    for &index in parents_first.iter().rev() {
        let below = children[index].iter().map(|&child| &branches[child]);
        let weight = below.clone().map(|child| child.weight).fold(branches[index].total, u64::max);
        let leads_to_match = selected[branches[index].node.function] || below.clone().any(|child| child.leads_to_match);
        (branches[index].weight, branches[index].leads_to_match) = (weight, leads_to_match);
    }

    let (labels, whole) = (labels(&profile.functions), profile.whole_cost());
    let summaries = profile.summaries();
    // Against the sum over many threads, all of the main thread could be pruned.
    let least =
        (whole.min(if measure.is_time() { profile.wall_ns } else { u64::MAX }) as f64 * min_percent / 100.0) as u64;
    let mut grid = Grid::default();
    let share = format!("{}%", if measure == Measure::Elapsed { "total" } else { measure.word() });
    grid.name_selection(&profile.selection);
    grid.spare(&[2]);
    grid.heading([&share, "total", "self", "calls"], "call path");
    let mut pruned = 0;
    // Each entry has its branch and depth, and whether the filter has selected one above it.
    let mut pending = vec![(roots, 0, filter.is_empty())];
    while let Some((index, depth, mut is_inside)) = pending.pop() {
        if let Some(Branch { node, total, self_cost, is_elsewhere, .. }) = branches.get(index) {
            let indent = "  ".repeat((depth - 1).min(MAX_INDENTS));
            let level = if depth > MAX_INDENTS + 1 { format!("[{depth}] ") } else { String::new() };
            let mark = if *is_elsewhere { " [other threads]" } else { "" };
            // On the other clock, a time covers every call.
            let own = &summaries[node.function];
            let is_marked = measure == Measure::Elapsed && (node.calls > 0 || own.is_estimated);
            let mark = format!("{mark}{}", if is_marked { own.mark() } else { "" });
            // Calls that were only counted may have taken this path too.
            let is_exact = measure == Measure::Elapsed || own.placed_calls == own.calls;
            let unknown = if own.is_uncounted { UNCOUNTED } else { "-" };
            let calls = if is_exact && node.calls > 0 { grouped(node.calls) } else { unknown.into() };
            let [_, own] = self_cost.map(|cost| profile.cells(measure, cost, whole)).unwrap_or_default();
            let [share, total] = profile.cells(measure, *total, whole);
            let cells = [share, total, own, calls];
            grid.row(cells, &labels[node.function]).between(&format!("{indent}{level}"), &mark);
            is_inside |= selected[node.function];
        }
        let (mut shown, left_out): (Vec<usize>, Vec<usize>) = children[index].iter().partition(|&&child| {
            if is_inside { branches[child].weight >= least } else { branches[child].leads_to_match }
        });
        pruned += if is_inside { left_out.len() as u64 } else { 0 };
        shown.sort_by_key(|&child| (Reverse(branches[child].is_elsewhere), branches[child].weight));
        pending.extend(shown.into_iter().map(|child| (child, depth + 1, is_inside)));
    }

    if branches.iter().any(|branch| branch.is_elsewhere) {
        grid.text("Other threads' share is summed over them, and is no part of the totals above it.");
    }
    let has_all_paths = profile.threads.iter().all(|thread| thread.untimed.is_empty());
    if measure == Measure::Cpu {
        let advice = if has_all_paths { "" } else { " --paths gives every path its calls." };
        grid.text(format!("Times are CPU time, estimated from samples.{advice}"));
    } else if measure != Measure::Elapsed {
        grid.text(format!("Figures are {}.", measure.title()));
    } else if !has_all_paths {
        grid.text("Calls that were only counted have no path; --paths gives them one.");
    }
    if pruned > 0 {
        let branches = quantity(pruned, "branch", "branches");
        grid.text(format!("{branches} under {} hidden: --min 0 shows every path.", profile.show(measure, least)));
    }
    grid
}

/// The main threads' paths and then the others', whose closures are moved under the functions that wrote them.
/// Samples have that already, so their tree `is_one`.
fn branches(profile: &Profile, is_one: bool) -> Vec<Branch> {
    let mut branches: Vec<Branch> = Vec::new();
    let mut first_of_others = 0;
    for is_main in [true, false] {
        let tree = profile.tree_of(profile.threads.iter().filter(|thread| (thread.main || is_one) == is_main));
        first_of_others = branches.len();
        branches.extend(tree.nodes.iter().zip(tree.inclusive(|node| node.cost)).map(|(node, total)| Branch {
            node: Node { parent: node.parent.map(|parent| parent + first_of_others), ..*node },
            total,
            self_cost: Some(node.cost),
            weight: 0,
            is_elsewhere: first_of_others > 0 && node.parent.is_none(),
            leads_to_match: false,
        }));
    }

    let place = |branch: &Branch| &profile.functions[branch.node.function];
    for index in (0..branches.len()).rev() {
        if let Some(parent) = branches[index].node.parent.filter(|_| place(&branches[index]).is_leaf()) {
            branches[parent].self_cost =
                branches[index].self_cost.take().zip(branches[parent].self_cost).map(|own| own.0 + own.1);
        }
    }
    let mut writers: HashMap<(&str, &str), usize> = HashMap::new();
    // Nothing is moved under a branch that may move itself, as that could make a cycle.
    let mut may_move: Vec<bool> = Vec::new();
    for (index, branch) in branches.iter().enumerate() {
        let is_loose_closure = index >= first_of_others && place(branch).name.ends_with('}');
        may_move.push(branch.node.parent.map_or(is_loose_closure, |parent| may_move[parent]));
        if !may_move[index] {
            let heaviest = writers.entry((&place(branch).name, &place(branch).file)).or_insert(index);
            if branch.total > branches[*heaviest].total {
                *heaviest = index;
            }
        }
    }
    for (branch, _) in
        branches.iter_mut().zip(may_move).filter(|(branch, moves)| *moves && branch.node.parent.is_none())
    {
        let closure = place(branch);
        let writer = closure.name.split("::{").next().unwrap_or_default();
        branch.node.parent = writers.get(&(writer, &*closure.file)).copied();
        branch.is_elsewhere |= branch.node.parent.is_some();
    }
    branches
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::Thread;
    use profiler_report::examples::profile;

    fn sample() -> Profile {
        let mut sample = profile(&[
            ("main", 1, 97),
            ("main;spawn", 1, 1),
            ("main;tiny", 3, 2),
            ("main;load", 2, 400),
            ("spawn::{closure}", 8, 500),
        ]);
        let nodes = Vec::from_iter(sample.threads[0].nodes.pop());
        sample.threads.push(Thread { process: 1, id: 1, count: 4, nodes, ..Thread::default() });
        sample
    }

    #[test]
    fn a_workers_closure_is_shown_by_the_function_that_wrote_it() {
        let expected = "total%   total    self  calls  call path
 50.0%  500 ns   97 ns      1  main (src/main.rs:1)
  0.1%    1 ns    1 ns      1    spawn (src/main.rs:2)
 50.0%  500 ns  500 ns      8      spawn::{closure} (src/main.rs:5) [other threads]
 40.0%  400 ns  400 ns      2    load (src/main.rs:4)
Other threads' share is summed over them, and is no part of the totals above it.
1 branch under 10 ns hidden: --min 0 shows every path.
";
        assert_eq!(render(&sample(), Measure::Elapsed, "", 1.0).render(), expected);
    }

    #[test]
    fn a_functions_self_time_is_that_of_the_table() {
        let text = render(&profiler_report::examples::sampled().on(Measure::Cpu), Measure::Cpu, "", 0.0).render();
        let cells = |name| {
            Vec::from_iter(text.lines().find(|line| line.contains(name)).unwrap().split_whitespace().skip(1).take(4))
        };
        assert_eq!([cells("inner"), cells("memcpy")], [["300", "ns", "300", "ns"], ["100", "ns", "-", "memcpy"]]);
    }

    #[test]
    fn a_filter_shows_the_paths_to_its_functions_however_small() {
        let text = render(&sample(), Measure::Elapsed, "tiny", 1.0).render();
        assert!(text.contains("  main (") && text.contains("  tiny (") && !text.contains("load"), "{text}");
    }
}
