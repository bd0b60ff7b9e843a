//! Copying the recorders' figures out, with no allocation and no lock, so that even a signal handler can.
//! [`profiler_report::dump`] makes a profile of the result.

use crate::live::base::{DumpSink, Notice, Settle, settings};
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
    pub settle: Settle,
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
        let &mut Dump { now, enabled, settle, .. } = self;
        let [allocations, bytes] = recorder.root().map_or([0; 2], |root| allocations_of(root, settle));
        let past_limits = recorder.past_limits.pending(settle);
        let [awake_ticks, awake_cpu_ns] = recorder.bursts.awake.each_ref().map(|sum| sum.pending(settle));
        self.thread_header(name, ThreadRecord { past_limits, allocations, bytes, awake_ticks, awake_cpu_ns, ..thread });
        self.sink.list(recorder.nodes(), |sink, node| {
            let [allocations, bytes] = allocations_of(node, settle);
            let record = NodeRecord {
                site: node.site.key(),
                parent: node.parent.map_or(0, |parent| parent.index),
                is_clocked: node.is_clocked,
                is_open: enabled && node.is_clocked && node.stopwatch.is_running(),
                calls: node.calls.pending(settle),
                recursions: node.recursions.pending(settle),
                resumptions: node.resumptions.pending(settle),
                ticks: node.time.pending(node.stopwatch.ticks(now), enabled, settle),
                burst_ticks: node.burst_ticks.pending(settle),
                allocations,
                bytes,
            };
            record.write(sink);
            sink.list(node.glimpses.get(), |sink, sums| glimpses_of(sums, settle).write(sink));
            if let Some(stats) = node.stats {
                stats.histogram.lend_latest(&node.durations, &node.lent_duration);
                stats.longest_seen.set(stats.longest_seen.get().max(node.durations.longest(settle)));
            }
        });
        // After the nodes, so that every node's site is there.
        for stats in recorder.all_stats() {
            self.sink.more(true);
            write_stats(self.sink, stats, settle);
        }
        self.sink.list(counted, |sink, calls| write_calls(sink, calls, true));
        self.timeline(recorder);
    }

    /// The frames that have been left, newest first, and then those that are open, outermost first.
    fn timeline(&mut self, recorder: &Recorder) {
        let Some(timeline) = recorder.timeline.get() else { return self.sink.more(false) };
        self.sink.more(true);
        let dropped = timeline.pending(self.settle, |slice| {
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
        let strays = sites.map(|site| (site, site.strays(self.settle))).filter(|&(_, calls)| calls > 0);
        self.sink.list(strays, |sink, calls| write_calls(sink, calls, false));
        // It has no timeline, and no thread follows.
        self.sink.more(false);
        self.sink.more(false);
    }

    pub fn awaits(&mut self, recorders: impl Iterator<Item = &'static Recorder>) {
        let all = recorders.flat_map(|recorder| recorder.executor.awaits.iter());
        let pending = all.map(|(place, sums)| (place, sums.each_ref().map(|sum| sum.pending(self.settle))));
        self.sink.list(pending.filter(|own| own.1[0] > 0), |sink, (place, [count, ticks])| {
            let (is_lock, holder) = (place.holder.is_some(), place.holder.unwrap_or(0));
            sink.numbers([place.site, place.line.into(), is_lock.into(), holder, count, ticks]);
        });
    }
}

fn glimpses_of(sums: &Glimpses, settle: Settle) -> GlimpsesRecord {
    GlimpsesRecord {
        count: sums.count.pending(settle),
        weight: sums.weight.pending(settle),
        outermost_weight: sums.outermost_weight.pending(settle),
        ticks: sums.ticks.pending(settle),
        stretches: sums.stretches.pending(settle),
        recursions: sums.recursions.pending(settle),
        gap_ticks: sums.gap_ticks.pending(settle),
    }
}

fn allocations_of(node: &Node, settle: Settle) -> [u64; 2] {
    [node.allocations.pending(settle), node.bytes.pending(settle)]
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

fn write_stats(sink: &mut DumpSink, stats: &SiteStats, settle: Settle) {
    write_site(sink, stats.site, stats.outcome());
    stats.histogram.lend_latest(&stats.lifetimes, &stats.lent_lifetime);
    let longest = stats.longest_seen.get().max(stats.lifetimes.longest(settle));
    if settle == Settle::Drain && longest > 0 {
        stats.longest_seen.set(0);
    }
    let (fast_calls, other_calls) = (stats.fast_calls(settle), stats.refused.pending(settle));
    let seen_calls = (fast_calls + other_calls).saturating_sub(stats.trial.unseen_calls.pending(settle));
    let record = StatsRecord {
        fast_calls,
        other_calls,
        seen_calls,
        is_left_out: stats.trial.has_failed(),
        may_lag: false,
        abandoned: stats.abandoned.pending(settle),
        longest_ticks: longest,
        completed: stats.futures.completed.pending(settle),
        cancelled: stats.futures.cancelled.pending(settle),
        polls: stats.futures.polls.pending(settle),
        busy_ticks: stats.futures.busy.pending(settle),
        suspended_ticks: stats.futures.suspended.pending(settle),
    };
    record.write(sink);
    let histogram = (longest > 0).then(|| stats.histogram.pending(longest, settle));
    sink.list(histogram.into_iter().flatten(), |sink, (ticks, calls)| sink.numbers([ticks, calls]));
    let kept = stats.slowest.iter().zip([false, true]).filter_map(|(link, is_poll)| Some((link.get()?, is_poll)));
    let calls = kept.flat_map(|(slowest, is_poll)| slowest.pending(settle).map(move |call| (call, is_poll)));
    sink.list(calls, |sink, (LongCall { start, ticks, suspended, breakdown }, is_poll)| {
        CallRecord { is_poll, start, ticks, suspended, blocked: breakdown.blocked, ready: breakdown.ready }.write(sink);
        sink.list(breakdown.parts(), |sink, (kind, subject, ticks)| {
            PartRecord { kind, site: subject.0, cause: subject.as_wait().map(|wait| wait.1), ticks }.write(sink);
            sink.stack(stacks::frames(subject.as_wait().map_or(0, |wait| wait.0)));
        });
    });
}
