//! Turning a dump into a [`Profile`]: self times are derived here, and the probes' cost and the
//! pauses are taken off.

mod estimates;
mod heap;
mod samples;
mod slowest;
mod timeline;
mod waits;

use super::records::{
    GlimpsesRecord, MARK, NodeRecord, ProcessRecord, ScaleRecord, SiteRecord, StatsRecord, ThreadRecord,
};
use crate::base::{Interner, Map, vec_of};
use crate::dump::{SiteKind, Source};
use crate::model::{
    Durations, Function, Futures, Kind, Node, Profile, Sampling, SlowCall, SourceFile, Thread, Timing, Uncounted,
    Untimed,
};
use crate::saved::json;
use estimates::{Bursts, Demoted};
use std::collections::HashMap;

/// A thread with less CPU time than this has only started.
const WORKING_THREAD_NS: u64 = 1_000_000;

/// The profiles in a dump or in JSON. Those of a dump have yet to go through [`Profile::merged`].
pub fn profiles(message: &[u8]) -> Vec<Profile> {
    profiles_until(message, 0)
}

/// The same, for a process whose threads are known to have stayed where they were until `idle_until_ns`.
pub fn profiles_until(message: &[u8], idle_until_ns: u64) -> Vec<Profile> {
    let Some(dump) = message.strip_prefix(&[MARK]) else { return json::read(message).unwrap_or_default() };
    let mut source = Source(dump);
    let process = ProcessRecord::read(&mut source);
    let idle_ns = idle_until_ns.saturating_sub(process.now_ns);
    let profile = Profile {
        processes: vec![process.id],
        start_ns: process.start_ns,
        wall_ns: process.wall_ns.saturating_add(idle_ns),
        cpu_ns: process.cpu_ns,
        children_cpu_ns: process.children_cpu_ns,
        silent_children: process.silent_children,
        sandboxed_ns: process.sandboxed_ns,
        page_faults: process.page_faults,
        resident_bytes: process.resident_bytes,
        lacks_line_tables: process.lacks_line_tables,
        sampling: Sampling { cut_stacks: process.cut_stacks, ..Sampling::default() },
        ..Profile::default()
    };
    let mut reading =
        Reading { process, scale: ScaleRecord::read(&mut source), profile, idle_ns, ..Reading::default() };
    source.list(|source| reading.add_thread(source));
    reading.name_parts();
    reading.awaits(&mut source);
    reading.samples(&mut source);
    reading.waits(&mut source);
    reading.heap(&mut source);
    reading.modules(&mut source);
    reading.profile.sources = source.list(source_file);
    reading.profile.threads.retain(|thread| {
        let has_lists = !(thread.nodes.is_empty() && thread.untimed.is_empty() && thread.samples.is_empty());
        let has_worked = thread.gauges.iter().any(|gauge| gauge.ns >= WORKING_THREAD_NS);
        has_lists || has_worked || thread.allocations + thread.paused_ns > 0 || !thread.blocks.is_empty()
    });
    let mut all = vec![reading.profile];
    while source.more() {
        profiles(source.bytes()).into_iter().filter(Profile::has_figures).for_each(|other| all.push(other));
    }
    all
}

/// When a dump was made, on the monotonic clock.
pub fn made_at_ns(dump: &[u8]) -> u64 {
    ProcessRecord::read(&mut Source(dump.get(1..).unwrap_or_default())).now_ns
}

fn source_file(source: &mut Source) -> SourceFile {
    let (directory, file, module, digest) = (source.text(), source.text(), source.text(), source.number());
    let uncounted = source.list(|source| {
        let (name, [line, column, is_tiny]) = (source.text(), source.numbers());
        Uncounted { name, line: line as u32, column: column as u32, is_tiny: is_tiny == 1 }
    });
    let skipped = source.list(|source| source.numbers::<2>().into());
    SourceFile { directory, file, module, digest: digest as u32, uncounted, skipped }
}

#[derive(Default)]
struct Reading {
    process: ProcessRecord,
    scale: ScaleRecord,
    profile: Profile,
    idle_ns: u64,
    function_index: HashMap<u64, usize>,
    pause_site: Option<u64>,
    /// Where each thread is in the profile, by its id.
    thread_index: HashMap<u64, usize>,
    /// For each path of each thread: the node that stands for it, and whether it is under a pause.
    placed: Vec<Vec<(Option<usize>, bool)>>,
    function_of_id: HashMap<u64, usize>,
    addresses: Interner<u64>,
    stacks: Interner<Vec<usize>>,
}

impl NodeRecord {
    fn parent_index(&self) -> Option<usize> {
        (self.parent as usize).checked_sub(1)
    }

    /// How often a frame was opened for it.
    fn entries(&self) -> f64 {
        (self.calls + self.resumptions) as f64
    }
}

impl Reading {
    #[inline(never)]
    fn add_thread(&mut self, source: &mut Source) {
        let name = source.text();
        let record @ ThreadRecord { id, is_main: main, count, past_limits, allocations, bytes, .. } =
            ThreadRecord::read(source);
        let process = self.process.id;
        let mut thread = Thread { process, id, name, main, count, allocations, bytes, ..Thread::default() };
        self.profile.calls_past_limits += past_limits;

        let mut glimpses = Vec::new();
        let mut paths = source.list(|source| {
            let path = NodeRecord::read(source);
            glimpses.push(source.list(GlimpsesRecord::read).pop().unwrap_or_default());
            path
        });
        let idle_ticks = (self.idle_ns as f64 / self.scale.ns_per_tick) as u64;
        paths.iter_mut().filter(|path| path.is_open).for_each(|path| path.ticks += idle_ticks);
        let is_used = used(&paths, &glimpses);
        let used_sites = paths.iter().zip(&is_used).filter(|own| *own.1).map(|own| (own.0.site, ())).collect();
        let mut demoted = Map::<u64, Demoted>::default();
        while source.more() {
            let Some((site, own)) = self.stats(source, &used_sites, &mut thread) else { continue };
            // The calls of a counter come after those of its probe.
            demoted.get_or(site, || Demoted { calls: 0, ..own }).calls += own.calls;
        }
        let bursts = Bursts { paths: &paths, glimpses: &glimpses, demoted, scale: self.scale, thread: &record };
        self.tree(&bursts, &is_used, &mut thread);
        if source.more() {
            self.track(source, &paths, &thread);
        }
        self.thread_index.insert(id.into(), self.profile.threads.len());
        self.profile.threads.push(thread);
    }

    /// Adds the site's function, unless it has nothing to show or is the site of pauses. Returns the site and its untimed calls.
    #[inline(never)]
    fn stats(&mut self, source: &mut Source, used_sites: &Map<u64, ()>, thread: &mut Thread) -> Option<(u64, Demoted)> {
        let (name, file) = (source.text(), source.text());
        let SiteRecord { key: site, id, line, column, kind, timing, digest, is_tiny } = SiteRecord::read(source);
        let stats @ StatsRecord { fast_calls, completed, cancelled, polls, .. } = StatsRecord::read(source);
        let histogram = source.list(|source| source.numbers::<2>());
        let slowest = source.list(|source| self.slow_call(source));
        let calls = fast_calls + stats.other_calls;
        let kind = match kind {
            SiteKind::Function => Kind::Function,
            SiteKind::Async => Kind::Async,
            SiteKind::Span => Kind::Span,
            SiteKind::Pause => {
                self.pause_site = Some(site);
                return None;
            }
        };
        if calls + completed + cancelled == 0 && used_sites.get(&site).is_none() {
            return None;
        }

        let own_probe = if kind == Kind::Async { 0.0 } else { self.scale.inside };
        let duration = |ticks: u64| self.ns(ticks as f64 - own_probe);
        let durations = Durations {
            max_ns: duration(stats.longest_ticks),
            histogram: vec_of(histogram.iter().map(|&[ticks, calls]| (duration(ticks), calls))),
        };
        let (busy_ns, suspended_ns) = (self.ns(stats.busy_ticks as f64), self.ns(stats.suspended_ticks as f64));
        let function = Function {
            timing,
            digest,
            is_tiny,
            may_lack_calls: stats.may_lag && self.process.counters_may_lag,
            abandoned_calls: stats.abandoned,
            durations,
            futures: Futures { completed, cancelled, polls, busy_ns, suspended_ns },
            ..Function::new(name, file, line, column, kind)
        };

        self.profile.probe_ns += self.ns(fast_calls as f64 * self.scale.counted);
        let index = *self.function_index.entry(site).or_insert(self.profile.functions.len());
        match self.profile.functions.get_mut(index) {
            Some(earlier) => earlier.add(&function),
            None => self.profile.functions.push(function),
        }
        self.function_of_id.insert(id.into(), index);
        thread.slowest.extend(slowest.into_iter().map(|call| SlowCall { function: index, ..call }));
        thread.untimed.extend((calls > 0).then_some(Untimed { function: index, calls }));
        Some((site, Demoted { calls, seen_calls: stats.seen_calls, is_left_out: stats.is_left_out }))
    }

    #[inline(never)]
    fn tree(&mut self, bursts: &Bursts, is_used: &[bool], thread: &mut Thread) {
        let (paths, ScaleRecord { inside, outside, recursive, .. }) = (bursts.paths, self.scale);
        let mut self_ticks = vec_of(paths.iter().map(|path| path.ticks as f64));
        let mut probe_ticks = vec![0.0; paths.len()];
        // For each path, the innermost one with a time: itself, unless it is there only for its path.
        let mut hosts: Vec<Option<usize>> = Vec::with_capacity(paths.len());
        for (index, path) in paths.iter().enumerate() {
            let outer = path.parent_index().and_then(|parent| hosts[parent]);
            hosts.push(if path.is_clocked { Some(index) } else { outer });
            // Without the clock, entry and exit each do about what a recursive call does.
            let [own, callers] = if path.is_clocked { [inside, outside] } else { [0.0, 2.0 * recursive] };
            outer.inspect(|&outer| self_ticks[outer] -= path.ticks as f64);
            let own = path.entries() * own + path.recursions as f64 * recursive + path.burst_ticks as f64;
            for (host, ticks) in [(hosts[index], own), (outer, path.entries() * callers)] {
                match host {
                    Some(host) => probe_ticks[host] += ticks,
                    None => self.profile.probe_ns += self.ns(ticks),
                }
            }
        }
        let outside_ticks = self.profile.wall_ns as f64 / self.scale.ns_per_tick - self_ticks.iter().sum::<f64>();
        for (ticks, probe_ticks) in self_ticks.iter_mut().zip(probe_ticks) {
            // The cost of counted probes is added up where they are counted.
            self.profile.probe_ns += self.ns(probe_ticks.min(*ticks));
            self.profile.subtracted_ns += self.ns(*ticks) - self.ns(*ticks - probe_ticks);
            *ticks = (*ticks - probe_ticks).max(0.0);
        }
        for site in bursts.apply(&mut self_ticks, outside_ticks) {
            self.function_index.get(&site).inspect(|&&own| self.profile.functions[own].timing = Timing::Estimated);
        }
        self.nodes(paths, &self_ticks, is_used, thread);
    }

    fn nodes(&mut self, paths: &[NodeRecord], self_ticks: &[f64], is_used: &[bool], thread: &mut Thread) {
        let mut placed: Vec<(Option<usize>, bool)> = Vec::with_capacity(paths.len());
        for (index, path) in paths.iter().enumerate() {
            let (parent, is_paused) = path.parent_index().map_or((None, false), |parent| placed[parent]);
            let function = self.function_index.get(&path.site).copied();
            let is_paused = is_paused || function.is_none();
            if !is_used[index] {
                placed.push((parent, is_paused));
                continue;
            }
            let own_ns = self.ns(self_ticks[index]);
            thread.paused_ns += if is_paused { own_ns } else { 0 };

            let node = function.map_or(parent, |function| {
                let self_ns = if is_paused { 0 } else { own_ns };
                let (calls, recursive_calls) = (path.calls + path.recursions, path.recursions);
                thread.nodes.push(Node { parent, function, calls, recursive_calls, cost: self_ns, ..Node::default() });
                Some(thread.nodes.len() - 1)
            });
            placed.push((node, is_paused));
        }
        // Most of what happens in an estimated function is seen in its caller's frame, so all of it goes there.
        for (index, path) in paths.iter().enumerate() {
            let function = placed[index].0.map(|node| &self.profile.functions[thread.nodes[node].function]);
            if function.is_some_and(|own| own.timing == Timing::Estimated) {
                placed[index].0 = path.parent_index().and_then(|parent| placed[parent].0);
            }
            thread.add_allocations(placed[index].0, path.allocations, path.bytes);
        }
        self.placed.push(placed);
    }

    /// A reading of the probes' clock on the monotonic one, and no earlier than the profile's start.
    fn moment(&self, ticks: u64) -> u64 {
        let ago_ns = self.ns(self.process.now_ticks.saturating_sub(ticks) as f64);
        self.process.now_ns.saturating_sub(ago_ns).max(self.profile.start_ns)
    }

    /// Negative times become 0.
    fn ns(&self, ticks: f64) -> u64 {
        (ticks * self.scale.ns_per_tick).round() as u64
    }
}

/// Which paths have anything to show, themselves or further down.
fn used(paths: &[NodeRecord], glimpses: &[GlimpsesRecord]) -> Vec<bool> {
    let has_figures = |(path, glimpses): (&NodeRecord, &GlimpsesRecord)| {
        path.calls + path.recursions + path.allocations + path.ticks + glimpses.count > 0
    };
    let mut is_used = vec_of(paths.iter().zip(glimpses).map(has_figures));
    for (index, path) in paths.iter().enumerate().rev() {
        if let Some(parent) = path.parent_index() {
            is_used[parent] |= is_used[index];
        }
    }
    is_used
}
