//! The data that every output is written from.

use crate::base::text::{percent, rough_duration, rough_share};
use crate::base::vec_of;
use crate::model::{
    Address, Await, Blocks, Durations, Futures, Gauge, Heap, Interval, Life, Measure, Sample, Sampling, SlowCall,
    SourceFile, Track, Wait,
};
use std::collections::HashMap;

/// What one or more processes recorded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// The process that made this profile, then those merged into it.
    pub processes: Vec<u32>,
    /// When it began, on the system's monotonic clock.
    pub start_ns: u64,
    /// Elapsed time of the first process.
    pub wall_ns: u64,
    /// CPU time of all processes.
    pub cpu_ns: u64,
    /// If the samples are from a second run without probes, its CPU time; or 0.
    pub plain_cpu_ns: u64,
    /// The runs of `--runs`, of which this is the sum, in order.
    pub runs: Vec<Run>,
    /// If it is the [mean](Self::per_run) of several runs, how many; or 0. This is never saved.
    pub mean_of: u64,
    /// If the costs in its trees are [from samples](Self::on), what one of those stands for; or 0. This is never saved.
    pub sample_ns: u64,
    /// If it is only a part of a run, which, in printable words such as `under app::parse`. This is never saved.
    pub selection: String,
    /// CPU time of the children that were waited for and have no profile here.
    pub children_cpu_ns: u64,
    /// Estimated cost of all probes.
    pub probe_ns: u64,
    /// The part of `probe_ns` that has been taken out of the nodes' times.
    pub subtracted_ns: u64,
    /// Forked children that delivered no profile.
    pub silent_children: u64,
    /// Processes of a run under the tool of which nothing came.
    pub lost_processes: u64,
    /// Those that were killed, and whose last checkpoint stands for them.
    pub cut_processes: u64,
    /// The most time that may be missing from the end of one of those.
    pub cut_ns: u64,
    /// The elapsed time of processes under their own sandboxes, which has no samples, waits or CPU time.
    pub sandboxed_ns: u64,
    /// Calls left untimed because a call tree reached its limits.
    pub calls_past_limits: u64,
    /// The most memory that any one process had in RAM, or 0 if that is unknown.
    pub resident_bytes: u64,
    /// The page faults of all processes, or 0 if they are unknown.
    pub page_faults: u64,
    /// Whether code under `#[profiled]` could have been sampled, but for its line tables.
    pub lacks_line_tables: bool,
    /// The level of the heap, if allocations were counted.
    pub heap: Heap,
    /// Everything that ran. Threads refer to these by index.
    pub functions: Vec<Function>,
    /// The files of the crates that were instrumented as a whole, and those with uncounted functions under `#[profiled]`.
    pub sources: Vec<SourceFile>,
    /// The call trees.
    pub threads: Vec<Thread>,
    /// Where futures were suspended.
    pub awaits: Vec<Await>,
    /// What the threads' samples refer to.
    pub sampling: Sampling,
    /// The timeline, if one was recorded.
    pub tracks: Vec<Track>,
}

/// One of several runs of a program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    /// When it began, on the clock of [`Profile::start_ns`]. The samples from then until the next run are its own.
    pub start_ns: u64,
    /// Its elapsed time.
    pub wall_ns: u64,
    /// The CPU time of all its processes.
    pub cpu_ns: u64,
    /// As [`Profile::children_cpu_ns`].
    pub children_cpu_ns: u64,
}

/// A function, closure, async block or span.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// The full name, such as `app::Tree<T>::get`.
    pub name: String,
    /// The source file, as the compiler names it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1. It tells apart closures that share a line.
    pub column: u32,
    /// What sort of code this is.
    pub kind: Kind,
    /// Where it waits for the reply to a request of its own. Only profiles of version 1 have any.
    pub reply_lines: Vec<u32>,
    /// How it was measured.
    pub timing: Timing,
    /// That of its file as it was compiled, or 0.
    pub digest: u32,
    /// Whether it is counted although it is tiny, which may have slowed a loop around it.
    pub is_tiny: bool,
    /// Whether its count may be short, as a thread could have had the latest calls in a register.
    pub may_lack_calls: bool,
    /// A label that it has in common with the functions whose samples cannot be told from its own, if there are any.
    pub sample_group: Option<String>,
    /// Timed calls that were left by `longjmp` or by a switch of stacks, and so were charged for too long.
    pub abandoned_calls: u64,
    /// Its single calls, if it is always timed. For async code, from first poll to completion.
    pub durations: Durations,
    /// Its futures, if it is async.
    pub futures: Futures,
}

impl Function {
    /// A function of which nothing is known yet but its place.
    pub fn new(name: String, file: String, line: u32, column: u32, kind: Kind) -> Function {
        Function { name, file, line, column, kind, ..Function::default() }
    }

    /// Whether it is a symbol without probes, a type or the cause of a wait, as in a profile that is [on](Profile::on) a
    /// measure. Its cost is part of the self cost of the function above it.
    pub fn is_leaf(&self) -> bool {
        self.line == 0 && !self.file.is_empty()
    }

    /// The same function, without its figures.
    pub fn place(&self) -> Function {
        Function::new(self.name.clone(), self.file.clone(), self.line, self.column, self.kind)
    }

    /// Adds what another thread or process knows of it.
    pub fn add(&mut self, other: &Function) {
        self.timing = self.timing.max(other.timing);
        self.reply_lines.clone_from(&other.reply_lines);
        self.digest = other.digest;
        self.is_tiny |= other.is_tiny;
        self.may_lack_calls |= other.may_lack_calls;
        self.sample_group = self.sample_group.take().or_else(|| other.sample_group.clone());
        self.abandoned_calls = self.abandoned_calls.saturating_add(other.abandoned_calls);
        self.durations.add(&other.durations);
        self.futures.add(&other.futures);
    }
}

/// What sort of code a [`Function`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// A function or closure.
    #[default]
    Function,
    /// An async function, block or closure.
    Async,
    /// A `span!`.
    Span,
}

/// How a [`Function`] was measured. When threads disagree, the greatest holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timing {
    /// Every call was to be timed.
    #[default]
    Timed,
    /// The same, as the user asked by an attribute, a span or a pattern.
    Requested,
    /// The source or `--paths` asked for counts only.
    Counted,
    /// It proved hot and too short to time.
    Short,
    /// It was slow at the end or for long, so its times are kept even if it was also short at times.
    Slow,
    /// It was too short to time, and its times include an estimate for the calls that were only counted.
    Estimated,
    /// It had no probe, so only stacks know of it, and nothing knows how often it was called.
    Uncounted,
}

/// The calls of one thread, or of several that were merged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thread {
    /// The process id, or 0 if threads were merged by name.
    pub process: u32,
    /// A number that is unique within the process.
    pub id: u32,
    /// The name that the operating system gave it.
    pub name: String,
    /// Whether this is the main thread of its process.
    pub main: bool,
    /// How many threads this record stands for.
    pub count: u64,
    /// Time under `pause()`, which is in no node.
    pub paused_ns: u64,
    /// Allocations outside any node.
    pub allocations: u64,
    /// Their bytes.
    pub bytes: u64,
    /// The call tree. A parent comes before its children.
    pub nodes: Vec<Node>,
    /// Calls that are in no node.
    pub untimed: Vec<Untimed>,
    /// Where it was found, if it was sampled.
    pub samples: Vec<Sample>,
    /// The CPU time that those share out, where it was measured.
    pub gauges: Vec<Gauge>,
    /// How its time divides.
    pub life: Life,
    /// Where it was blocked.
    pub waits: Vec<Wait>,
    /// When that was, if it waited for other threads.
    pub intervals: Vec<Interval>,
    /// Those of the slowest calls that ended on it.
    pub slowest: Vec<SlowCall>,
    /// What it allocated.
    pub blocks: Vec<Blocks>,
}

/// One call path.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Node {
    /// The caller's index in [`Thread::nodes`].
    pub parent: Option<usize>,
    /// An index into [`Profile::functions`].
    pub function: usize,
    /// Calls along this path, directly recursive ones included. It is 0 for a call that was counted earlier.
    pub calls: u64,
    /// Those of them that the function made itself.
    pub recursive_calls: u64,
    /// What was spent on this path and in none of its children: elapsed nanoseconds, or the measure that the profile is
    /// [`on`](Profile::on).
    pub cost: u64,
    /// Allocations on this path and in none of its children.
    pub allocations: u64,
    /// Their bytes.
    pub bytes: u64,
}

/// Calls of one function that were only counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Untimed {
    /// An index into [`Profile::functions`].
    pub function: usize,
    /// How many there were.
    pub calls: u64,
}

impl Profile {
    /// Whether it is all of a run, and no [selection](Self::selection).
    pub fn is_whole(&self) -> bool {
        self.selection.is_empty()
    }

    /// Whether any call was recorded.
    pub fn has_calls(&self) -> bool {
        self.threads.iter().any(|thread| {
            thread.nodes.iter().any(|node| node.calls > 0) || thread.untimed.iter().any(|entry| entry.calls > 0)
        })
    }

    /// Whether any call was recorded, or any sample that may be of a function without a probe.
    pub fn has_figures(&self) -> bool {
        let is_open = |address: &Address| address.frames.is_empty() && !self.sources.is_empty();
        self.has_calls()
            || self.has_samples() && (!self.functions.is_empty() || self.sampling.addresses.iter().any(is_open))
    }

    pub(crate) fn has_samples(&self) -> bool {
        self.samples().next().is_some()
    }

    /// Every sample, with its thread.
    pub(crate) fn samples(&self) -> impl Iterator<Item = (&Thread, &Sample)> {
        self.threads.iter().flat_map(|thread| thread.samples.iter().map(move |sample| (thread, sample)))
    }

    /// Whether any allocation was counted.
    pub fn has_allocations(&self) -> bool {
        self.threads.iter().any(|thread| thread.allocations > 0 || thread.nodes.iter().any(|node| node.allocations > 0))
    }

    /// A copy of what is about the whole run, with no functions, threads, samples or timeline.
    pub(crate) fn header(&self) -> Profile {
        let (functions, threads, awaits, sampling, tracks) = Default::default();
        Profile {
            processes: self.processes.clone(),
            runs: self.runs.clone(),
            selection: self.selection.clone(),
            heap: self.heap.clone(),
            sources: self.sources.clone(),
            functions,
            threads,
            awaits,
            sampling,
            tracks,
            ..*self
        }
    }

    /// That of all nodes.
    pub fn whole_cost(&self) -> u64 {
        self.threads.iter().flat_map(|thread| &thread.nodes).fold(0, |sum, node| sum.saturating_add(node.cost))
    }

    /// A cost in its trees, which are on `measure`, in words.
    pub fn show(&self, measure: Measure, cost: u64) -> String {
        if self.sample_ns > 0 && cost > 0 { rough_duration(cost, self.sample_ns as f64) } else { measure.show(cost) }
    }

    /// The same as a share of `whole`.
    pub fn share(&self, cost: u64, whole: u64) -> String {
        match self.sample_ns {
            0 => format!("{:.1}%", percent(cost, whole)),
            _ if cost == 0 => "0%".into(),
            sample_ns => rough_share(cost, whole, sample_ns as f64),
        }
    }

    /// That share and that cost, for a row. Where no sample fell, neither is known to be 0.
    pub fn cells(&self, measure: Measure, cost: u64, whole: u64) -> [String; 2] {
        if self.sample_ns > 0 && cost == 0 {
            ["-", "-"].map(String::from)
        } else {
            [self.share(cost, whole), self.show(measure, cost)]
        }
    }

    /// Replaces every index into the functions.
    pub fn renumber(&mut self, mut new_index: impl FnMut(usize) -> usize) {
        self.each_function_index(&mut |function| *function = new_index(*function));
    }

    fn each_function_index(&mut self, visit: &mut dyn FnMut(&mut usize)) {
        for thread in &mut self.threads {
            thread.nodes.iter_mut().for_each(|node| visit(&mut node.function));
            thread.untimed.iter_mut().for_each(|entry| visit(&mut entry.function));
            for call in &mut thread.slowest {
                call.parts.iter_mut().for_each(|part| part.function.iter_mut().for_each(&mut *visit));
                visit(&mut call.function);
            }
        }
        for own in &mut self.awaits {
            own.holder.iter_mut().for_each(&mut *visit);
            visit(&mut own.function);
        }
        for address in &mut self.sampling.addresses {
            address.frames.iter_mut().for_each(|frame| frame.function.iter_mut().for_each(&mut *visit));
        }
        for track in &mut self.tracks {
            track.slices.iter_mut().for_each(|slice| slice.0.iter_mut().for_each(&mut *visit));
        }
    }

    /// The main thread of the process that made this profile, if it recorded anything.
    pub(crate) fn main_thread(&self) -> Option<&Thread> {
        self.threads.iter().find(|thread| thread.main && Some(&thread.process) == self.processes.first())
    }
}

/// Where the nodes of a tree are, by their parents and functions.
pub(crate) type NodeIndex = HashMap<(Option<usize>, usize), usize>;

/// A step of [`Thread::walk`], with the index of its node.
pub enum Visit {
    /// Before its children.
    Enter(usize),
    /// After them.
    Leave(usize),
}

impl Thread {
    /// A copy without its lists.
    pub(crate) fn header(&self) -> Thread {
        let (nodes, untimed, samples, gauges, waits, intervals, slowest, blocks) = Default::default();
        Thread { name: self.name.clone(), nodes, untimed, samples, gauges, waits, intervals, slowest, blocks, ..*self }
    }

    /// Visits every index into the stacks that it has.
    pub(crate) fn each_stack(&mut self, visit: &mut dyn FnMut(&mut usize)) {
        self.samples.iter_mut().for_each(|sample| visit(&mut sample.stack));
        for wait in &mut self.waits {
            for stack in [&mut wait.lock, &mut wait.holder, &mut wait.holder_stack] {
                stack.iter_mut().for_each(&mut *visit);
            }
            visit(&mut wait.stack);
        }
        self.intervals.iter_mut().for_each(|interval| visit(&mut interval.stack));
        for call in &mut self.slowest {
            call.parts.iter_mut().for_each(|part| part.stack.iter_mut().for_each(&mut *visit));
        }
        self.blocks.iter_mut().for_each(|blocks| blocks.stack.iter_mut().for_each(&mut *visit));
    }

    /// The node for the calls that `parent` makes of `function`, which is added if it is new. Direct recursion stays where it is.
    pub(crate) fn child(&mut self, index: &mut NodeIndex, parent: Option<usize>, function: usize) -> usize {
        parent.filter(|&parent| self.nodes[parent].function == function).unwrap_or_else(|| {
            *index.entry((parent, function)).or_insert_with(|| {
                self.nodes.push(Node { parent, function, ..Node::default() });
                self.nodes.len() - 1
            })
        })
    }

    /// Adds allocations to a node, or to those outside any.
    pub fn add_allocations(&mut self, node: Option<usize>, allocations: u64, bytes: u64) {
        let totals = match node.map(|index| &mut self.nodes[index]) {
            Some(node) => [&mut node.allocations, &mut node.bytes],
            None => [&mut self.allocations, &mut self.bytes],
        };
        totals.into_iter().zip([allocations, bytes]).for_each(|(total, more)| *total = total.saturating_add(more));
    }

    /// A figure of each node, with its descendants'.
    pub fn inclusive(&self, figure: impl Fn(&Node) -> u64) -> Vec<u64> {
        self.with_descendants(self.nodes.iter().map(figure).collect::<Vec<u64>>())
    }

    fn with_descendants(&self, mut inclusive: Vec<u64>) -> Vec<u64> {
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                inclusive[parent] = inclusive[parent].saturating_add(inclusive[index]);
            }
        }
        inclusive
    }

    /// Each node's time, allocations and bytes, with its descendants'.
    pub fn inclusive_costs(&self) -> [Vec<u64>; 3] {
        [self.inclusive(|node| node.cost), self.inclusive(|node| node.allocations), self.inclusive(|node| node.bytes)]
    }

    /// Visits the tree depth first, without recursion, since it may be deeper than the stack allows.
    pub fn walk(&self, mut visit: impl FnMut(Visit)) {
        // Places are worked out from the sizes of subtrees. Following links would wait for memory at every step.
        let sizes = self.inclusive(|_| 1);
        let (mut order, mut next_place, mut next_root) = (vec![0; sizes.len()], vec![0; sizes.len()], 0);
        for (index, node) in self.nodes.iter().enumerate() {
            let next = node.parent.map_or(&mut next_root, |parent| &mut next_place[parent]);
            let place = std::mem::replace(next, *next + sizes[index] as usize);
            (order[place], next_place[index]) = (index, place + 1);
        }
        let parents = vec_of(order.iter().map(|&index| self.nodes[index].parent));
        let mut open = Vec::new();
        for (index, parent) in order.into_iter().zip(parents) {
            while let Some(ended) = open.pop_if(|innermost| Some(*innermost) != parent) {
                visit(Visit::Leave(ended));
            }
            open.push(index);
            visit(Visit::Enter(index));
        }
        open.into_iter().rev().for_each(|ended| visit(Visit::Leave(ended)));
    }
}
