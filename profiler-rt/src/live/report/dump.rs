//! Copying the recorders' figures out, with no allocation and no lock, so that even a signal handler can.
//! [`reading`](super::reading) makes a profile of the result.

use crate::live::base::Settle;
use crate::live::base::wire::Sink;
use crate::live::probe::calibrate::Costs;
use crate::live::record::{Node, Recorder, Site, Tally};
use profiler_report::Verdict;
use std::fmt::Display;

/// The first byte of a dump, which tells it from JSON.
pub const MARK: u8 = 0;

/// What a dump says of its process.
#[derive(Default)]
pub struct Header {
    pub process: u32,
    /// When the profile began and when the dump was made, on the monotonic clock.
    pub start_ns: u64,
    pub now_ns: u64,
    pub wall_ns: u64,
    pub cpu_ns: u64,
    pub silent_children: u64,
    pub ns_per_tick: f64,
    pub costs: Costs,
}

/// What it says of a thread.
pub struct ThreadHeader<'a> {
    pub id: u32,
    pub name: &'a dyn Display,
    pub is_main: bool,
    pub count: u64,
}

/// A dump that is being written: a header, a list of threads, the samples, and a list of profiles from elsewhere.
pub struct Dump<'a, S> {
    pub sink: &'a mut S,
    pub now: u64,
    pub enabled: bool,
    pub settle: Settle,
}

impl<S: Sink> Dump<'_, S> {
    pub fn header(&mut self, header: &Header) {
        let Costs { inside, outside, recursive, counted, counted_alone } = header.costs;
        self.sink.raw(&[MARK]);
        self.sink.numbers([header.process.into(), header.wall_ns, header.cpu_ns, header.silent_children]);
        self.sink.numbers([header.start_ns, header.now_ns, self.now]);
        self.sink.numbers([header.ns_per_tick, inside, outside, recursive, counted, counted_alone].map(f64::to_bits));
    }

    fn thread_header(&mut self, header: &ThreadHeader, past_limits: u64, [allocations, bytes]: [u64; 2]) {
        self.sink.more(true);
        self.sink.text(header.name);
        self.sink.numbers([header.id.into(), header.is_main.into(), header.count, past_limits, allocations, bytes]);
    }

    pub fn thread(&mut self, header: &ThreadHeader, recorder: &Recorder) {
        let &mut Dump { now, enabled, settle, .. } = self;
        let outside_frames = recorder.root().map_or([0; 2], |root| allocations(root, settle));
        self.thread_header(header, recorder.past_limits.pending(settle), outside_frames);
        self.sink.list(recorder.nodes(), |sink, node| {
            sink.numbers([node.site.key(), node.parent.map_or(0, |parent| parent.index.into())]);
            sink.numbers(
                [&node.calls, &node.recursions, &node.resumptions, &node.counted_callees]
                    .map(|counter| counter.pending(settle)),
            );
            sink.numbers([node.time.pending(node.stopwatch.ticks(now), enabled, settle)]);
            sink.numbers(allocations(node, settle));
            if let Some(tally) = node.tally {
                tally.histogram.lend_latest(&node.durations, &node.lent_duration);
                tally.longest_seen.set(tally.longest_seen.get().max(node.durations.longest(settle)));
            }
        });
        // After the nodes, so that every node's tally is there.
        self.sink.list(recorder.tallies(), |sink, tally| write_tally(sink, tally, settle));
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
        self.sink.list(open, |sink, node| sink.numbers([node.site.key(), node.opened_at(), self.now]));
        self.sink.numbers([dropped]);
    }

    /// The calls and allocations that no recorder could take, as the last thread.
    pub fn strays(&mut self, sites: impl Iterator<Item = &'static Site>, allocations: [u64; 2]) {
        self.thread_header(
            &ThreadHeader { id: u32::MAX, name: &"unknown thread", is_main: false, count: 0 },
            0,
            allocations,
        );
        self.sink.more(false);
        let strays = sites.map(|site| (site, site.strays(self.settle))).filter(|&(_, calls)| calls > 0);
        self.sink.list(strays, |sink, (site, calls)| {
            write_site(sink, site, Verdict::Timed);
            sink.numbers([0, calls, 0, 0, 0, 0, 0, 0]);
            sink.more(false);
        });
        // It has no timeline, and no thread follows.
        self.sink.more(false);
        self.sink.more(false);
    }
}

fn allocations(node: &Node, settle: Settle) -> [u64; 2] {
    [node.allocations.pending(settle), node.bytes.pending(settle)]
}

fn write_site(sink: &mut impl Sink, site: &Site, verdict: Verdict) {
    sink.text(&site.name);
    sink.text(&site.file);
    sink.numbers([site.key(), site.line.into(), site.column.into(), site.kind as u64, verdict as u64]);
}

fn write_tally(sink: &mut impl Sink, tally: &Tally, settle: Settle) {
    write_site(sink, tally.site, tally.verdict());
    tally.histogram.lend_latest(&tally.lifetimes, &tally.lent_lifetime);
    let longest = tally.longest_seen.get().max(tally.lifetimes.longest(settle));
    if settle == Settle::Drain && longest > 0 {
        tally.longest_seen.set(0);
    }
    sink.numbers([tally.fast_calls(settle), tally.refused.pending(settle), longest]);
    sink.numbers(tally.futures.all().map(|counter| counter.pending(settle)));
    let histogram = (longest > 0).then(|| tally.histogram.pending(longest, settle));
    sink.list(histogram.into_iter().flatten(), |sink, (ticks, calls)| sink.numbers([ticks, calls]));
}
