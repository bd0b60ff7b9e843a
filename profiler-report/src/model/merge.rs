//! Adding profiles together, and folding functions that are too short to time into their callers.

use super::timeline;
use crate::base::{Interner, Map, OrderBy, vec_of};
use crate::model::{Blocks, Function, Gauge, NodeIndex, Profile, Sample, Thread, Timing, Untimed, Wait};
use std::collections::HashMap;

/// Threads past this many merge by name, and names past this many merge into one record.
const SEPARATE_THREADS: usize = 256;
/// What an untimed call of a short function is taken to last. Another figure would change how saved profiles read.
const UNTIMED_CALL_NS: u64 = 400;

impl Profile {
    /// The sum of `parts`. The first one says which process the result belongs to.
    pub fn merged(parts: impl IntoIterator<Item = Profile>) -> Profile {
        Profile::sum_of(&mut parts.into_iter())
    }

    /// This is not generic, so that it is compiled only once.
    fn sum_of(parts: &mut dyn Iterator<Item = Profile>) -> Profile {
        let mut sum = Profile::default();
        let (mut known_processes, mut known_functions) = (Interner::default(), Interner::default());
        let mut stretches: Map<u32, Vec<(u64, u64)>> = Map::default();
        let mut processes = Vec::new();
        for mut part in parts {
            processes.push(Process {
                id: part.processes.first().copied(),
                span: (part.start_ns, part.start_ns.saturating_add(part.wall_ns)),
                whole_ns: part.cpu_ns.saturating_add(part.children_cpu_ns),
                children_ns: part.children_cpu_ns,
            });
            let earlier = part.processes.first().and_then(|process| stretches.get(process));
            let is_later = earlier.map(|earlier| earlier.iter().all(|stretch| stretch.0 <= part.start_ns));
            sum.reconcile_heaps(&mut part, is_later);
            if let Some(&process) = part.processes.first() {
                part.discount_overlap(stretches.at(process));
            }
            sum.start_ns = if sum.processes.is_empty() { part.start_ns } else { sum.start_ns.min(part.start_ns) };
            if sum.processes.is_empty() || sum.processes.first() == part.processes.first() {
                sum.wall_ns = sum.wall_ns.saturating_add(part.wall_ns);
            }
            for &id in &part.processes {
                if known_processes.index(id) == sum.processes.len() {
                    sum.processes.push(id);
                }
            }
            sum.cpu_ns = sum.cpu_ns.saturating_add(part.cpu_ns);
            sum.plain_cpu_ns = sum.plain_cpu_ns.saturating_add(part.plain_cpu_ns);
            sum.page_faults = sum.page_faults.saturating_add(part.page_faults);
            sum.sample_ns = sum.sample_ns.max(part.sample_ns);
            sum.lacks_line_tables |= part.lacks_line_tables;
            sum.runs.append(&mut part.runs);
            sum.probe_ns = sum.probe_ns.saturating_add(part.probe_ns);
            sum.subtracted_ns = sum.subtracted_ns.saturating_add(part.subtracted_ns);
            sum.silent_children = sum.silent_children.saturating_add(part.silent_children);
            sum.lost_processes = sum.lost_processes.saturating_add(part.lost_processes);
            sum.cut_processes = sum.cut_processes.saturating_add(part.cut_processes);
            sum.cut_ns = sum.cut_ns.max(part.cut_ns);
            sum.sandboxed_ns = sum.sandboxed_ns.saturating_add(part.sandboxed_ns);
            sum.calls_past_limits = sum.calls_past_limits.saturating_add(part.calls_past_limits);

            let index_in_sum: Vec<usize> =
                vec_of(part.functions.iter().map(|function| sum.add_function(function, &mut known_functions)));
            part.renumber(|function| index_in_sum[function]);
            sum.sampling.append(part.sampling, &mut part.threads);
            sum.threads.append(&mut part.threads);
            sum.tracks.append(&mut part.tracks);
            sum.awaits.append(&mut part.awaits);
            sum.sources.append(&mut part.sources);
        }
        sum.children_cpu_ns = unprofiled_children_ns(processes);
        // A process may have called any of them after its checkpoint.
        sum.functions.iter_mut().for_each(|function| function.may_lack_calls |= sum.cut_processes > 0);
        sum.tracks = timeline::joined(sum.tracks);
        sum.awaits = super::waits::join_awaits(sum.awaits);
        sum.join_sources();
        sum.fold(&sum.too_short());
        let is_counted = |entry: &Untimed| sum.functions[entry.function].timing != Timing::Uncounted;
        sum.threads.iter_mut().for_each(|thread| thread.untimed.retain(is_counted));
        sum.keep_slowest();
        sum.sampling = sum.sampling.only_for(&mut sum.threads);
        sum
    }

    /// Profiled libraries in one process each give its wall and CPU time. This leaves out what is in one of the
    /// `earlier` stretches of time already, and adds its own to them.
    fn discount_overlap(&mut self, earlier: &mut Vec<(u64, u64)>) {
        const MOST_STRETCHES: usize = 256;
        let (start, end) = (self.start_ns, self.start_ns.saturating_add(self.wall_ns));
        // One with the very same start is the same profile again.
        let others = earlier.iter().filter(|other| other.0 != start);
        let overlap = others.map(|other| end.min(other.1).saturating_sub(start.max(other.0))).max().unwrap_or(0);
        for figure in [&mut self.cpu_ns, &mut self.page_faults] {
            *figure -= (u128::from(*figure) * u128::from(overlap) / u128::from(self.wall_ns.max(1))) as u64;
        }
        self.wall_ns -= overlap;
        earlier.extend((earlier.len() < MOST_STRETCHES).then_some((start, end)));
    }

    /// Makes the `folded` functions only counted: their time and allocations go to their callers.
    pub fn fold(&mut self, folded: &[bool]) {
        self.threads = regroup(&self.threads, folded);
    }

    /// The calls of all threads as one tree.
    #[cfg(any(feature = "flame", test))]
    pub fn combined_tree(&self) -> Thread {
        match &self.threads[..] {
            [only] => only.clone(),
            threads => self.tree_of(threads),
        }
    }

    /// The calls of some of this profile's threads as one tree.
    #[cfg(any(feature = "flame", test))]
    pub fn tree_of<'a>(&self, threads: impl IntoIterator<Item = &'a Thread>) -> Thread {
        let none_folded = vec![false; self.functions.len()];
        let mut group = Group::default();
        threads.into_iter().for_each(|thread| group.add(thread, &none_folded));
        group.finish()
    }

    fn add_function(&mut self, function: &Function, known: &mut Interner<(String, String, u32, u32)>) -> usize {
        let index = known.index((function.name.clone(), function.file.clone(), function.line, function.column));
        if index == self.functions.len() {
            self.functions.push(function.place());
        }
        self.functions[index].add(function);
        index
    }

    /// Which functions lose their times: the uncounted ones; and the short ones, unless their timed calls are nearly all of their calls or of
    /// their time. A time that covers less would mislead, whereas the caller's stays true with the whole of it.
    fn too_short(&self) -> Vec<bool> {
        if self.functions.iter().all(|function| ![Timing::Short, Timing::Uncounted].contains(&function.timing)) {
            return vec![false; self.functions.len()];
        }
        let judged = self.functions.iter().zip(self.summaries()).map(|(function, summary)| {
            let many_times_untimed = (summary.calls - summary.timed_calls).saturating_mul(9);
            function.timing == Timing::Uncounted
                || function.timing == Timing::Short
                    && summary.timed_calls < many_times_untimed
                    && summary.total < many_times_untimed.saturating_mul(UNTIMED_CALL_NS)
        });
        vec_of(judged)
    }
}

/// One part of a sum. Its `whole_ns` of CPU time include those of its children.
struct Process {
    id: Option<u32>,
    span: (u64, u64),
    whole_ns: u64,
    children_ns: u64,
}

/// A child with a profile has its CPU time there. It is taken to be that of a process which outlived it, and whose children took as much.
fn unprofiled_children_ns(mut all: Vec<Process>) -> u64 {
    let parents = vec_of((0..all.len()).filter(|&index| all[index].children_ns > 0));
    for child in 0..all.len() {
        let Process { id, span, whole_ns, .. } = all[child];
        let may_be_parent = |own: &Process| {
            own.id != id && own.span.0 <= span.0 && span.1 <= own.span.1 && own.children_ns >= whole_ns / 10 * 9
        };
        if let Some(parent) =
            parents.iter().copied().filter(|&own| may_be_parent(&all[own])).max_by_key(|&own| all[own].span.0)
        {
            all[parent].children_ns = all[parent].children_ns.saturating_sub(whole_ns);
        }
    }
    all.iter().fold(0, |sum, own| sum.saturating_add(own.children_ns))
}

/// Joins the records that belong together, leaving out the nodes of `folded` functions.
fn regroup(threads: &[Thread], folded: &[bool]) -> Vec<Thread> {
    let mut groups: Vec<Group> = Vec::new();
    let mut group_index: Map<(u32, u32, &str), usize> = Map::default();
    for thread in threads {
        let own = (thread.process, thread.id, thread.name.as_str());
        let by_name = (0, 0, thread.name.as_str());
        let key = [(own, SEPARATE_THREADS), (by_name, 2 * SEPARATE_THREADS)]
            .into_iter()
            .find(|(key, limit)| groups.len() < *limit || group_index.get(key).is_some())
            .map_or((0, 0, "other threads"), |(key, _)| key);
        let index = *group_index.get_or(key, || groups.len());
        if index == groups.len() {
            let (process, id, name) = key;
            let main = thread.main && process != 0;
            let thread = Thread { process, id, name: name.into(), main, ..Thread::default() };
            groups.push(Group { thread, ..Group::default() });
        }
        groups[index].add(thread, folded);
    }
    vec_of(groups.into_iter().map(Group::finish))
}

/// A thread record that is being put together.
#[derive(Default)]
struct Group {
    thread: Thread,
    node_index: NodeIndex,
    gauge_index: Interner<Option<usize>>,
    untimed: HashMap<usize, u64>,
}

impl Group {
    fn add(&mut self, thread: &Thread, folded: &[bool]) {
        self.thread.count = match self.thread.process {
            0 => self.thread.count.saturating_add(thread.count),
            // These are successive readings of the same threads.
            _ => self.thread.count.max(thread.count),
        };
        self.thread.paused_ns = self.thread.paused_ns.saturating_add(thread.paused_ns);
        self.thread.add_allocations(None, thread.allocations, thread.bytes);
        self.node_index.reserve(thread.nodes.len().saturating_sub(self.node_index.len()));
        let mut moved_to: Vec<Option<usize>> = Vec::with_capacity(thread.nodes.len());
        for node in &thread.nodes {
            let caller = node.parent.and_then(|parent| moved_to[parent]);
            let (target, calls, recursive_calls) = if folded[node.function] {
                self.add_untimed(node.function, node.calls);
                (caller, 0, 0)
            } else {
                let target = Some(self.thread.child(&mut self.node_index, caller, node.function));
                (target, node.calls, if target == caller { node.calls } else { node.recursive_calls })
            };
            if let Some(target) = target.map(|index| &mut self.thread.nodes[index]) {
                target.calls = target.calls.saturating_add(calls);
                target.recursive_calls = target.recursive_calls.saturating_add(recursive_calls);
                target.cost = target.cost.saturating_add(node.cost);
            }
            self.thread.add_allocations(target, node.allocations, node.bytes);
            moved_to.push(target);
        }
        let gauges = thread.gauges.iter().map(|own| self.add_gauge(own.node.and_then(|node| moved_to[node]), own.ns));
        let gauges = vec_of(gauges);
        let moved = |sample: &Sample| Sample {
            node: sample.node.and_then(|node| moved_to[node]),
            gauge: sample.gauge.map(|gauge| gauges[gauge]),
            ..*sample
        };
        self.thread.samples.extend(thread.samples.iter().map(moved));
        let moved = |wait: &Wait| Wait { node: wait.node.and_then(|node| moved_to[node]), ..*wait };
        self.thread.waits.extend(thread.waits.iter().map(moved));
        let moved = |blocks: &Blocks| Blocks { node: blocks.node.and_then(|node| moved_to[node]), ..blocks.clone() };
        self.thread.blocks.extend(thread.blocks.iter().map(moved));
        self.thread.intervals.extend_from_slice(&thread.intervals);
        self.thread.slowest.extend_from_slice(&thread.slowest);
        self.thread.life.add(&thread.life);
        thread.untimed.iter().for_each(|entry| self.add_untimed(entry.function, entry.calls));
    }

    fn add_gauge(&mut self, node: Option<usize>, ns: u64) -> usize {
        let gauges = &mut self.thread.gauges;
        let index = self.gauge_index.index(node);
        gauges.extend((index == gauges.len()).then_some(Gauge { node, ns: 0 }));
        gauges[index].ns = gauges[index].ns.saturating_add(ns);
        index
    }

    fn add_untimed(&mut self, function: usize, calls: u64) {
        let sum = self.untimed.entry(function).or_default();
        *sum = sum.saturating_add(calls);
    }

    fn finish(self) -> Thread {
        let mut untimed = vec_of(self.untimed.into_iter().map(|(function, calls)| Untimed { function, calls }));
        untimed.order_by(|entry| entry.function);
        Thread { untimed, ..self.thread }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::profile;

    fn with_untimed_calls(timing: Timing, calls: u64) -> Profile {
        let mut sample = profile(&[("main", 1, 100), ("main;tiny", 5, 1_000), ("main;tiny;rare", 1, 9_000)]);
        sample.functions[1].timing = timing;
        sample.threads[0].untimed.push(Untimed { function: 1, calls });
        Profile::merged([sample])
    }

    #[test]
    fn a_short_function_folds_into_its_caller_and_keeps_its_count() {
        let folded = with_untimed_calls(Timing::Short, 1_000);
        let rows: Vec<_> = folded.summaries().iter().map(|row| (row.calls, row.timed, row.own)).collect();
        assert_eq!(rows, [(1, true, 1_100), (1_005, false, 0), (1, true, 9_000)]);
        assert_eq!(folded.threads[0].nodes[1].parent, Some(0));
    }

    #[test]
    fn a_function_that_was_slow_or_mostly_timed_keeps_a_partial_time() {
        for sample in [with_untimed_calls(Timing::Slow, 1_000), with_untimed_calls(Timing::Short, 2)] {
            assert!(sample.summaries()[1].is_partial());
            assert_eq!(sample.summaries()[1].own, 1_000);
        }
    }

    #[test]
    fn a_child_with_a_profile_is_counted_once() {
        let part = |id, start_ns, wall_ns, cpu_ns, children_cpu_ns| Profile {
            processes: vec![id],
            start_ns,
            wall_ns,
            cpu_ns,
            children_cpu_ns,
            ..Profile::default()
        };
        let sum = Profile::merged([part(1, 0, 100, 5, 90), part(2, 10, 50, 30, 20), part(3, 200, 50, 7, 0)]);
        assert_eq!((sum.cpu_ns, sum.children_cpu_ns), (42, 60));
    }

    #[test]
    fn libraries_in_one_process_share_its_time() {
        let part = |start_ns, wall_ns| Profile { start_ns, wall_ns, cpu_ns: 2 * wall_ns, ..profile(&[("work", 1, 7)]) };
        let sum = Profile::merged([part(100, 50), part(120, 40), part(200, 10)]);
        assert_eq!((sum.wall_ns, sum.cpu_ns, sum.summaries()[0].calls), (70, 140, 3));
    }

    #[test]
    fn many_processes_merge_by_thread_name_and_lose_nothing() {
        let sum = Profile::merged((1..=2_000).map(|process| {
            let mut part = profile(&[("work", 3, 7)]);
            part.processes = vec![process];
            part.threads[0].process = process;
            part.threads[0].name = format!("worker {}", process % 500);
            part
        }));
        assert_eq!(sum.threads.len(), 2 * SEPARATE_THREADS + 1);
        assert_eq!(sum.threads.iter().map(|thread| thread.count).sum::<u64>(), 2_000);
        assert_eq!((sum.summaries()[0].calls, sum.summaries()[0].own), (6_000, 14_000));
        assert_eq!((sum.processes.len(), sum.wall_ns), (2_000, 7));
    }
}
