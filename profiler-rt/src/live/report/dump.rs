//! Copying the recorders' figures out, with no allocation and no lock, so that even a signal handler can.
//! [`profiler_report::dump`] makes a profile of the result.

use crate::live::base::{DumpSink, Notice, ReadMode, settings};
use crate::live::record::{Glimpses, LongCall, Mode, Node, Recorder, Site, SiteStats, Timing};
use crate::live::stacks;
use profiler_report::dump::{
    CallRecord, GlimpsesRecord, MARK, NodeRecord, PartRecord, ProcessRecord, ScaleRecord, Sink, SiteRecord,
    StatsRecord, ThreadRecord,
};
use std::fmt::Display;

static BUILT_WITH_COUNTERS: Notice = Notice::new(
    "small functions were only counted; for PROFILE_TIME, PROFILE_PATHS or PROFILE_TRACE to reach them, \
     set it when you build the program too",
);
static BUILT_WITH_COUNTS: Notice =
    Notice::new("tiny functions were counted; for PROFILE_COUNT=none, set it when you build the program");

/// A dump that is being written: a header, a list of threads, the awaits, the samples, the waits, the heap, the modules, the sources, and a list of profiles from elsewhere.
pub struct Dump<'a, 'b> {
    pub sink: &'a mut DumpSink<'b>,
    pub now: u64,
    pub enabled: bool,
    pub mode: ReadMode,
}

impl Dump<'_, '_> {
    pub fn header(&mut self, process: ProcessRecord, scale: ScaleRecord) {
        self.sink.raw(&[MARK]);
        process.write(self.sink);
        scale.write(self.sink);
    }

    fn thread_header(&mut self, name: &dyn Display, thread: ThreadRecord) {
        self.sink.more(true);
        self.sink.text(name);
        thread.write(self.sink);
    }

    /// `thread` need only say which it is. `counted` are the calls of the sites that have only a counter.
    pub fn thread(
        &mut self,
        name: &dyn Display,
        thread: ThreadRecord,
        recorder: &Recorder,
        counted: impl Iterator<Item = (&'static Site, u64)>,
    ) {
        let &mut Dump { now, enabled, mode, .. } = self;
        let [allocations, bytes] = recorder.root().map_or([0; 2], |root| allocations_of(root, mode));
        let past_limits = recorder.past_limits.pending(mode);
        let [awake_ticks, awake_cpu_ns] = recorder.bursts.awake.each_ref().map(|sum| sum.pending(mode));
        self.thread_header(name, ThreadRecord { past_limits, allocations, bytes, awake_ticks, awake_cpu_ns, ..thread });
        self.sink.list(recorder.nodes(), |sink, node| {
            let [allocations, bytes] = allocations_of(node, mode);
            let record = NodeRecord {
                site: node.site.key(),
                parent: node.parent.map_or(0, |parent| parent.index),
                is_clocked: node.is_clocked,
                is_open: enabled && node.is_clocked && node.stopwatch.is_running(),
                calls: node.calls.pending(mode),
                recursions: node.recursions.pending(mode),
                resumptions: node.resumptions.pending(mode),
                ticks: node.time.pending(node.stopwatch.ticks(now), enabled, mode),
                burst_ticks: node.burst_ticks.pending(mode),
                allocations,
                bytes,
            };
            record.write(sink);
            sink.list(node.glimpses.get(), |sink, sums| glimpses_of(sums, mode).write(sink));
            if let Some(stats) = node.stats {
                stats.histogram.lend_latest(&node.durations, &node.lent_duration);
                stats.longest_seen.set(stats.longest_seen.get().max(node.durations.longest(mode)));
            }
        });
        // After the nodes, so that every node's site is there.
        for stats in recorder.all_stats() {
            self.sink.more(true);
            write_stats(self.sink, stats, mode);
        }
        self.sink.list(counted, |sink, calls| write_calls(sink, calls, true));
        self.timeline(recorder);
    }

    /// The frames that have been left, newest first, and then those that are open, outermost first.
    fn timeline(&mut self, recorder: &Recorder) {
        let Some(timeline) = recorder.timeline.get() else { return self.sink.more(false) };
        self.sink.more(true);
        let dropped = timeline.pending(self.mode, |slice| {
            self.sink.more(true);
            self.sink.numbers(slice);
        });
        self.sink.more(false);
        let open = recorder.nodes().filter(|node| node.stopwatch.is_running());
        self.sink.list(open, |sink, node| sink.numbers([node.index.into(), node.opened_at(), self.now]));
        self.sink.numbers([dropped]);
    }

    /// The calls and allocations that no recorder could take, as the last thread.
    pub fn strays(&mut self, sites: impl Iterator<Item = &'static Site>, [allocations, bytes]: [u64; 2]) {
        self.thread_header(&"unknown thread", ThreadRecord { id: u32::MAX, allocations, bytes, ..Default::default() });
        self.sink.more(false);
        let strays = sites.map(|site| (site, site.strays(self.mode))).filter(|&(_, calls)| calls > 0);
        self.sink.list(strays, |sink, calls| write_calls(sink, calls, false));
        // It has no timeline, and no thread follows.
        self.sink.more(false);
        self.sink.more(false);
    }

    pub fn awaits(&mut self, recorders: impl Iterator<Item = &'static Recorder>) {
        let all = recorders.flat_map(|recorder| recorder.executor.awaits.iter());
        let pending = all.map(|(place, sums)| (place, sums.each_ref().map(|sum| sum.pending(self.mode))));
        self.sink.list(pending.filter(|own| own.1[0] > 0), |sink, (place, [count, ticks])| {
            let (is_lock, holder) = (place.holder.is_some(), place.holder.unwrap_or(0));
            sink.numbers([place.site, place.line.into(), is_lock.into(), holder, count, ticks]);
        });
    }
}

fn glimpses_of(sums: &Glimpses, mode: ReadMode) -> GlimpsesRecord {
    GlimpsesRecord {
        count: sums.count.pending(mode),
        weight: sums.weight.pending(mode),
        outermost_weight: sums.outermost_weight.pending(mode),
        ticks: sums.ticks.pending(mode),
        stretches: sums.stretches.pending(mode),
        recursions: sums.recursions.pending(mode),
        gap_ticks: sums.gap_ticks.pending(mode),
    }
}

fn allocations_of(node: &Node, mode: ReadMode) -> [u64; 2] {
    [node.allocations.pending(mode), node.bytes.pending(mode)]
}

/// As the statistics of a site that has nothing else.
fn write_calls(sink: &mut DumpSink, (site, calls): (&Site, u64), has_counter: bool) {
    write_site(sink, site, if has_counter { Timing::Short } else { Timing::Timed });
    StatsRecord { other_calls: calls, may_lag: has_counter && site.mode != Mode::Adaptive, ..Default::default() }
        .write(sink);
    sink.more(false);
    sink.more(false);
}

fn write_site(sink: &mut DumpSink, site: &Site, outcome: Timing) {
    let timing = match site.mode {
        Mode::Counted => Timing::Counted,
        Mode::Quick => Timing::Short,
        Mode::Timed | Mode::Adaptive => outcome,
    };
    if site.mode == Mode::Quick && settings::get().wants_frames_of(&site.name) {
        BUILT_WITH_COUNTERS.post();
    }
    if site.is_tiny && site.mode != Mode::Counted && settings::get().wants_no_count_in(&site.name) {
        BUILT_WITH_COUNTS.post();
    }
    if sink.is_read() {
        sink.text(&site.name);
        sink.text(&site.file);
    }
    let &Site { line, column, kind, digest, is_tiny, .. } = site;
    SiteRecord { key: site.key(), id: site.id(), line, column, kind, timing, digest, is_tiny }.write(sink);
}

fn write_stats(sink: &mut DumpSink, stats: &SiteStats, mode: ReadMode) {
    write_site(sink, stats.site, stats.outcome());
    stats.histogram.lend_latest(&stats.lifetimes, &stats.lent_lifetime);
    let longest = stats.longest_seen.get().max(stats.lifetimes.longest(mode));
    if mode == ReadMode::Drain && longest > 0 {
        stats.longest_seen.set(0);
    }
    let (fast_calls, other_calls) = (stats.fast_calls(mode), stats.refused.pending(mode));
    let seen_calls = (fast_calls + other_calls).saturating_sub(stats.trial.unseen_calls.pending(mode));
    let record = StatsRecord {
        fast_calls,
        other_calls,
        seen_calls,
        is_left_out: stats.trial.has_failed(),
        may_lag: false,
        abandoned: stats.abandoned.pending(mode),
        longest_ticks: longest,
        completed: stats.futures.completed.pending(mode),
        cancelled: stats.futures.cancelled.pending(mode),
        polls: stats.futures.polls.pending(mode),
        busy_ticks: stats.futures.busy.pending(mode),
        suspended_ticks: stats.futures.suspended.pending(mode),
    };
    record.write(sink);
    let histogram = (longest > 0).then(|| stats.histogram.pending(longest, mode));
    sink.list(histogram.into_iter().flatten(), |sink, (ticks, calls)| sink.numbers([ticks, calls]));
    let kept = stats.slowest.iter().zip([false, true]).filter_map(|(link, is_poll)| Some((link.get()?, is_poll)));
    let calls = kept.flat_map(|(slowest, is_poll)| slowest.pending(mode).map(move |call| (call, is_poll)));
    sink.list(calls, |sink, (LongCall { start, ticks, suspended, breakdown }, is_poll)| {
        CallRecord { is_poll, start, ticks, suspended, blocked: breakdown.blocked, executor_busy: breakdown.ready }
            .write(sink);
        sink.list(breakdown.parts(), |sink, (kind, subject, ticks)| {
            PartRecord { kind, site: subject.0, cause: subject.as_wait().map(|wait| wait.1), ticks }.write(sink);
            sink.stack(stacks::frames(subject.as_wait().map_or(0, |wait| wait.0)));
        });
    });
}
