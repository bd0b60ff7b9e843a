//! Recorders on a fake clock, against a model that is too simple to be wrong.

use super::dump::Dump;
use crate::live::base::{DumpSink, ReadMode};
use crate::live::record::{Activation, Entry, Mode, Node, Recorder, Rules, Site, SiteKind, Subject};
use profiler_report::dump::{ProcessRecord, ScaleRecord, ThreadRecord};
use profiler_report::{Function, Profile, Summary, json};
use std::cell::Cell;
use std::collections::BTreeSet;

const COSTS: ScaleRecord =
    ScaleRecord { ns_per_tick: 1.0, inside: 7.0, outside: 11.0, recursive: 2.0, counted: 0.0, stretch: 11.0 };
const RULES: Rules = Rules {
    max_depth: 1_000,
    max_nodes: 100_000,
    reads_counter: true,
    counts_paths: false,
    probe_ticks: 18,
    timeline_slices: 0,
    short_ticks: 200,
    debt_ticks: 1_000,
    credit_ticks: 20_000,
    check_interval: 16,
    burst_calls: 0,
    least_glimpse_ticks: 10,
    usage: || None,
    cpu_ns: |_| 0,
    long_ticks: 5_000,
    insists_on: |_| false,
};

const fn site(mode: Mode, name: &'static str, line: u32) -> Site {
    Site { line, ..Site::new(SiteKind::Function, mode, name) }
}

/// A site's line is its index here.
static SITES: [Site; 8] = [
    site(Mode::Timed, "timed 0", 0),
    site(Mode::Timed, "timed 1", 1),
    site(Mode::Timed, "timed 2", 2),
    site(Mode::Adaptive, "short 3", 3),
    site(Mode::Adaptive, "short 4", 4),
    site(Mode::Adaptive, "long 5", 5),
    site(Mode::Adaptive, "fickle 6", 6),
    site(Mode::Adaptive, "short 7", 7),
];
static SPANS: [Site; 2] = [
    Site { line: 1, ..Site::new(SiteKind::Span, Mode::Timed, "span 1") },
    Site { line: 2, ..Site::new(SiteKind::Span, Mode::Timed, "span 2") },
];
static PAUSE: Site = Site::new(SiteKind::Pause, Mode::Timed, "");
const SHORT: usize = 3;
const LONG: usize = 5;
const FICKLE: usize = 6;
const TINY: usize = 7;

enum Event {
    Enter { site: usize, is_clocked: bool },
    Work(u64),
    Exit,
}

/// A thread that does what the probes do, and logs it.
struct Simulation {
    recorder: &'static Recorder,
    clock: Cell<u64>,
    costs: ScaleRecord,
    frames: Vec<Option<(&'static Node, Entry)>>,
    log: Vec<Event>,
}

impl Simulation {
    fn new(rules: Rules) -> Self {
        let recorder = Recorder::new(rules).unwrap();
        Simulation { recorder, clock: Cell::new(1_000), costs: COSTS, frames: Vec::new(), log: Vec::new() }
    }

    fn pass(&self, ticks: f64) -> u64 {
        self.clock.set(self.clock.get() + ticks as u64);
        self.clock.get()
    }

    fn stack_pointer(&self) -> usize {
        1_000_000 - 16 * self.frames.len()
    }

    fn begin(&self, site: &'static Site) -> &'static Activation {
        let node =
            self.recorder.enter(self.recorder.claim().unwrap(), (site, Entry::Begin), 0, &|| self.pass(COSTS.outside));
        self.pass(COSTS.inside);
        self.recorder.start_activation(node.unwrap()).unwrap()
    }

    fn end(&self, activation: &'static Activation) {
        self.recorder.end_activation(activation, self.clock.get());
    }

    fn function(&self, line: u32) -> Function {
        self.read(0, true, ReadMode::Peek).functions.into_iter().find(|function| function.line == line).unwrap()
    }

    fn enter(&mut self, index: usize) {
        let site = &SITES[index];
        let entry = if site.mode == Mode::Timed { Entry::Call } else { Entry::AdaptiveCall };
        let mut node = None;
        if site.mode == Mode::Timed || !self.recorder.count(site) {
            let parent = self.recorder.claim().unwrap();
            node = self.recorder.enter(parent, (site, entry), self.stack_pointer(), &|| self.pass(COSTS.outside));
            let recursion = COSTS.recursive * f64::from(std::ptr::eq(parent.site, site));
            self.pass(if node.is_some() { COSTS.inside } else { recursion });
        }
        self.log.push(Event::Enter { site: index, is_clocked: node.is_some() });
        self.frames.push(node.map(|node| (node, entry)));
    }

    fn work(&mut self, ticks: u64) {
        self.pass(ticks as f64);
        self.log.push(Event::Work(ticks));
    }

    fn exit(&mut self) {
        if let Some((node, entry)) = self.frames.pop().unwrap() {
            self.recorder.trace_and_exit(node, entry, self.clock.get());
        }
        self.log.push(Event::Exit);
    }

    fn call(&mut self, index: usize, ticks: u64) {
        self.enter(index);
        self.work(ticks);
        self.exit();
    }

    fn read(&self, id: u32, enabled: bool, mode: ReadMode) -> Profile {
        let (mut bytes, now) = (Vec::new(), self.clock.get());
        let mut keep = |piece: &[u8]| bytes.extend(piece);
        let mut sink = DumpSink::to(&mut keep);
        let mut dump = Dump { sink: &mut sink, now, enabled, mode };
        dump.header(ProcessRecord { id: 1, now_ns: now, now_ticks: now, ..Default::default() }, self.costs);
        dump.thread(&"", ThreadRecord { id, count: 1, ..Default::default() }, self.recorder, std::iter::empty());
        drop(sink);
        profiler_report::dump::profiles(&bytes).remove(0)
    }

    fn summaries(&self) -> [Summary; 8] {
        by_site(&Profile::merged([self.read(0, true, ReadMode::Peek)]))
    }

    fn act_at_random(&mut self, random: &mut fastrand::Rng, max_depth: usize) {
        match random.u8(..10) {
            0..3 if self.frames.len() < max_depth => {
                let index = [0, 1, 2, 2, LONG, FICKLE, SHORT, TINY][random.usize(..8)];
                self.enter(index);
                self.work(if index == LONG { 1_000 } else { random.u64(..20) });
            }
            0..5 if !self.frames.is_empty() => self.exit(),
            5 => self.work(random.u64(..30)),
            _ => {
                let (index, is_slow) =
                    ([SHORT, SHORT + 1, FICKLE, TINY][random.usize(..4)], self.log.len() / 2_000 % 2 == 1);
                (0..random.u8(..8)).for_each(|_| self.call(index, if index == FICKLE && is_slow { 2_000 } else { 5 }));
            }
        }
    }
}

fn by_site(profile: &Profile) -> [Summary; 8] {
    let mut summaries = [Summary::default(); 8];
    for (function, summary) in profile.functions.iter().zip(profile.summaries()) {
        summaries[function.line as usize] = summary;
    }
    summaries
}

/// Calls, self time and total time: work belongs to the innermost call that has a time, and counts once towards the
/// total of each function that has such a call under way.
fn model(threads: &[Simulation], has_times: [bool; 8]) -> [(u64, u64, u64); 8] {
    let mut figures = [(0, 0, 0); 8];
    for thread in threads {
        let mut stack: Vec<Option<usize>> = Vec::new();
        for event in &thread.log {
            match *event {
                Event::Enter { site, is_clocked } => {
                    figures[site].0 += 1;
                    stack.push((is_clocked && has_times[site]).then_some(site));
                }
                Event::Work(ticks) => {
                    stack.iter().flatten().next_back().into_iter().for_each(|&site| figures[site].1 += ticks);
                    BTreeSet::from_iter(stack.iter().flatten()).into_iter().for_each(|&site| figures[site].2 += ticks);
                }
                Event::Exit => drop(stack.pop()),
            }
        }
    }
    figures
}

#[test]
fn random_programs_agree_with_the_model() {
    let (mut limited, mut folded, mut partial) = (0, 0, 0);
    for seed in 0..120 {
        let mut random = fastrand::Rng::with_seed(seed);
        let has_limits = seed % 2 == 1;
        let rules = if has_limits {
            Rules { max_depth: random.u32(1..8), max_nodes: random.usize(..60), ..RULES }
        } else {
            RULES
        };
        let max_depth = random.usize(1..25);
        let mut threads = [Simulation::new(rules), Simulation::new(rules)];
        let mut saved = String::new();
        for _ in 0..random.usize(..2_000) {
            let id = random.usize(..2);
            threads[id].act_at_random(&mut random, max_depth);
            match random.u16(..400) {
                0 => saved += &json::render(&threads[id].read(id as u32, true, ReadMode::Drain)),
                1 => drop(threads[id].read(id as u32, true, ReadMode::Peek)),
                _ => {}
            }
        }
        // Frames that are still open count too.
        (0..2).for_each(|id| saved += &json::render(&threads[id].read(id as u32, true, ReadMode::Drain)));

        let profile = Profile::merged(json::read(saved.as_bytes()).unwrap());
        let summaries = by_site(&profile);
        let expected = model(&threads, summaries.map(|summary| summary.timed));
        assert_eq!(summaries.map(|summary| (summary.calls, summary.own, summary.total)), expected, "seed {seed}");
        let is_all_timed = |site: usize| summaries[site].timed_calls == summaries[site].calls;
        assert!(has_limits || [0, 1, 2, LONG].into_iter().all(is_all_timed), "seed {seed}");
        limited += usize::from(profile.calls_past_limits > 0);
        folded += usize::from(summaries[SHORT + 1].calls > 0 && !summaries[SHORT + 1].timed);
        partial += usize::from(summaries[FICKLE].is_partial());
    }
    assert!(limited > 20 && folded > 20 && partial > 20, "the seeds miss a feature: {limited}, {folded}, {partial}");
}

#[test]
fn a_function_that_turns_slow_is_timed_again() {
    let mut thread = Simulation::new(RULES);
    (0..100_000).for_each(|_| thread.call(FICKLE, 5));
    assert!(!thread.summaries()[FICKLE].timed);
    (0..100).for_each(|_| thread.call(FICKLE, 5_000));
    let summary = thread.summaries()[FICKLE];
    assert!(summary.is_partial() && summary.calls == 100_100);
    assert!(summary.own >= (100 - 2 * RULES.check_interval) * 5_000, "{summary:?}");
}

#[test]
fn a_stall_hardly_delays_demotion() {
    let timed_calls = |stall| {
        let mut thread = Simulation::new(Rules { credit_ticks: 100_000_000, ..RULES });
        (0..20_000).for_each(|call| thread.call(SHORT, if call == 2 { stall } else { 5 }));
        thread.log.iter().filter(|event| matches!(event, Event::Enter { is_clocked: true, .. })).count()
    };
    assert!(timed_calls(50_000_000) < timed_calls(5) + 100);
}

#[test]
fn paths_are_counted_without_a_clock_between_timed_frames() {
    let costs = ScaleRecord { inside: 0.0, outside: 0.0, recursive: 0.0, ..COSTS };
    let mut thread = Simulation { costs, ..Simulation::new(Rules { counts_paths: true, ..RULES }) };
    [0, LONG].into_iter().for_each(|site| thread.enter(site));
    (0..5_000).for_each(|_| thread.call(SHORT, 3));
    thread.call(1, 700_000);
    (0..2).for_each(|_| thread.exit());
    let (summaries, whole) = (thread.summaries(), thread.clock.get() - 1_000 - COSTS.outside as u64);
    let figures = [0, LONG, SHORT, 1].map(|site| (summaries[site].placed_calls, summaries[site].timed));
    assert_eq!(figures, [(1, true), (1, false), (5_000, false), (1, true)]);
    assert_eq!((summaries[0].total, summaries[0].own + summaries[1].own), (whole, whole));
}

#[test]
fn callees_probes_do_not_make_a_short_function_look_long() {
    let mut thread = Simulation::new(RULES);
    for _ in 0..1_000 {
        thread.enter(SHORT);
        (0..50).for_each(|_| thread.call(0, 1));
        thread.exit();
    }
    assert_eq!((thread.summaries()[SHORT].timed, thread.summaries()[0].own), (false, 50_000));
}

#[test]
fn the_probes_of_demoted_calls_are_in_the_footers_cost() {
    let costs = ScaleRecord { inside: 0.0, outside: 0.0, counted: 6.0, ..COSTS };
    let mut thread = Simulation { costs, ..Simulation::new(RULES) };
    (0..10_000).for_each(|_| thread.call(TINY, 4));
    let untimed = thread.log.iter().filter(|event| matches!(event, Event::Enter { is_clocked: false, .. })).count();
    assert!(untimed > 9_000 && thread.read(0, true, ReadMode::Peek).probe_ns == 6 * untimed as u64, "{untimed}");
}

#[test]
fn direct_recursion_is_judged_by_its_outermost_calls() {
    let mut thread = Simulation::new(RULES);
    for _ in 0..100 {
        thread.enter(SHORT);
        (0..100).for_each(|_| thread.call(SHORT, 5));
        thread.exit();
    }
    let summary = thread.summaries()[SHORT];
    assert_eq!((summary.timed_calls, summary.own, summary.total), (10_100, 50_000, 50_000));
}

#[test]
fn spans_that_end_out_of_order_keep_their_times() {
    let mut thread = Simulation::new(RULES);
    let first = thread.begin(&SPANS[0]);
    thread.work(100);
    let second = thread.begin(&SPANS[1]);
    thread.work(20);
    thread.end(first);
    thread.pass(COSTS.inside);
    thread.work(300);
    thread.end(second);
    thread.work(4_000);
    let figures = thread.summaries().map(|summary| (summary.calls, summary.own, summary.total));
    assert_eq!(figures[1..3], [(1, 100, 120), (1, 320, 320)]);
}

#[test]
fn overlapping_spans_of_one_site_keep_their_own_lengths_in_any_order() {
    for seed in 0..40 {
        let (mut random, thread) = (fastrand::Rng::with_seed(seed), Simulation::new(RULES));
        let (mut open, mut lengths, most_open) = (Vec::new(), Vec::new(), random.usize(1..60));
        while lengths.len() < 200 {
            if open.len() < most_open {
                open.push((thread.begin(&SPANS[0]), thread.clock.get()));
            } else {
                let (activation, start) = open.swap_remove(random.usize(..open.len()));
                thread.end(activation);
                lengths.push(thread.clock.get() - start);
            }
            thread.pass(f64::from(random.u16(100..)));
        }
        lengths.sort_unstable();
        let found = thread.function(1).durations;
        assert_eq!((found.calls(), found.max_ns), (200, lengths[199]), "seed {seed}");
        assert!(found.percentile_ns(50.0).unwrap().abs_diff(lengths[99]) * 20 <= lengths[99], "seed {seed}");
    }
}

#[test]
fn spans_of_two_futures_keep_the_time_of_their_own_polls() {
    static TASK: Site = Site::new(SiteKind::Async, Mode::Timed, "task");
    let thread = Simulation::new(RULES);
    let enter =
        || thread.recorder.enter(thread.recorder.claim().unwrap(), (&TASK, Entry::Resume), 0, &|| thread.clock.get());
    let tasks = [1_000.0, 50_000.0, 9.0].map(|ticks| {
        let poll = enter().unwrap();
        (thread.begin(&SPANS[0]), thread.recorder.suspend(poll, thread.pass(ticks)).unwrap())
    });
    let [first, second, cancelled] = tasks;
    for ((activation, suspended), length) in [(first, 1_200), (second, 50_200)] {
        thread.pass(700_000.0);
        let poll = enter().unwrap();
        thread.recorder.resume(suspended, Some(thread.clock.get()));
        thread.pass(200.0);
        thread.end(activation);
        thread.recorder.exit(poll, Entry::Begin, thread.clock.get());
        assert_eq!(thread.function(1).durations.max_ns, length);
    }
    thread.end(cancelled.0);
    thread.recorder.resume(cancelled.1, None);
    let durations = thread.function(1).durations;
    assert_eq!((durations.calls(), durations.max_ns, durations.histogram[0].0 <= 10), (3, 50_200, true));
}

#[test]
fn frames_that_a_jump_has_left_are_closed_and_named() {
    for goes_on_with_a_call in [false, true] {
        let mut thread = Simulation::new(RULES);
        [0, TINY, 1, LONG].into_iter().for_each(|site| thread.enter(site));
        thread.work(30);
        thread.frames.truncate(1);
        if !goes_on_with_a_call {
            thread.exit();
        }
        thread.call(2, 300_000);
        let totals = thread.summaries().map(|summary| summary.total);
        assert!(totals[1] < 100 && totals[LONG] < 100 && totals[2] == 300_000, "{totals:?}");
        assert_eq!([0, 1, 2, LONG as u32].map(|line| thread.function(line).abandoned_calls), [0, 1, 0, 1]);
    }
}

#[test]
fn an_open_frame_is_not_charged_while_disabled_or_before_a_reset() {
    let mut thread = Simulation::new(RULES);
    thread.enter(0);
    thread.work(7_000);
    thread.read(0, true, ReadMode::Drain);
    thread.work(100);
    thread.recorder.switch(thread.clock.get(), false);
    thread.work(5_000);
    assert_eq!(by_site(&thread.read(0, false, ReadMode::Peek))[0].own, 100);
    thread.recorder.switch(thread.clock.get(), true);
    thread.work(20);
    thread.exit();
    assert_eq!((thread.summaries()[0].calls, thread.summaries()[0].own), (0, 120));
}

#[test]
fn a_clock_that_jumps_back_adds_no_time_and_loses_no_call() {
    let mut thread = Simulation::new(RULES);
    thread.enter(0);
    thread.enter(LONG);
    thread.clock.set(5);
    assert_eq!(thread.summaries()[0].total, 0);
    thread.exit();
    thread.exit();
    thread.call(1, 100);
    let figures = thread.summaries().map(|summary| (summary.calls, summary.total));
    assert_eq!([figures[0], figures[LONG], figures[1]], [(1, 0), (1, 0), (1, 100)]);
}

#[test]
fn paused_time_is_in_no_function_and_in_no_calls_duration() {
    let mut thread = Simulation::new(RULES);
    thread.enter(0);
    thread.work(10_000);
    let pause = thread.begin(&PAUSE);
    thread.work(500_000);
    thread.call(1, 300_000);
    thread.end(pause);
    thread.exit();

    let profile = Profile::merged([thread.read(0, true, ReadMode::Peek)]);
    let figures = by_site(&profile).map(|summary| (summary.calls, summary.total));
    assert_eq!(
        (&figures[..2], profile.threads[0].paused_ns, profile.functions.len()),
        (&[(1, 10_000), (1, 0)][..], 800_000, 2)
    );
    let caller = profile.functions.iter().find(|function| function.line == 0).unwrap();
    assert_eq!(caller.durations.max_ns, 10_000 + COSTS.outside as u64);
}

#[test]
fn percentiles_are_within_five_percent_across_threads_and_drains() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut threads = [Simulation::new(RULES), Simulation::new(RULES)];
        let octaves = random.f64() * 30.0;
        let mut durations: Vec<u64> =
            (0..random.usize(1..2_000)).map(|_| (40.0 * (random.f64() * octaves).exp2()) as u64).collect();
        let mut saved = String::new();
        for (number, &ticks) in durations.iter().enumerate() {
            threads[number % 2].call(number % 2 * 2, 1);
            threads[number % 2].call(1, ticks);
            if number % 301 == 0 || number + 2 >= durations.len() {
                saved += &json::render(&threads[number % 2].read(number as u32 % 2, true, ReadMode::Drain));
            }
        }
        let profile = Profile::merged(json::read(saved.as_bytes()).unwrap());
        let found = &profile.functions.iter().find(|function| function.line == 1).unwrap().durations;
        durations.sort_unstable();
        let longest = durations[durations.len() - 1];
        assert_eq!((found.calls(), found.max_ns), (durations.len() as u64, longest), "seed {seed}");
        for percent in [50, 95, 99] {
            let exact = durations[(durations.len() * percent).div_ceil(100) - 1];
            let ours = found.percentile_ns(percent as f64).unwrap();
            assert!(exact.abs_diff(ours) * 20 <= exact, "seed {seed}: p{percent} is {ours}, not {exact}");
        }
    }
}

#[test]
fn a_timeline_has_true_times_around_a_pause() {
    let mut thread = Simulation::new(Rules { timeline_slices: 8, ..RULES });
    let mut expected = Vec::new();
    for _ in 0..2 {
        thread.enter(0);
        let start = thread.clock.get() - COSTS.inside as u64;
        let (paused_at, pause) = (thread.pass(5.0) + COSTS.outside as u64, thread.begin(&PAUSE));
        thread.pass(700.0 - COSTS.inside);
        thread.end(pause);
        thread.work(9);
        thread.exit();
        expected.splice(..0, [(Some(0), (start, paused_at + 709)), (None, (paused_at, paused_at + 700))]);
    }
    assert_eq!(thread.read(0, true, ReadMode::Drain).tracks[0].slices, expected);
    assert_eq!(thread.read(0, true, ReadMode::Drain).tracks, []);
}

#[test]
fn the_times_of_a_timeline_tell_each_slices_caller_however_coarse_the_clock() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let thread = Simulation::new(Rules { timeline_slices: 256, counts_paths: true, ..RULES });
        let (recorder, clock) = (thread.recorder, || thread.clock.get());
        // The open frames, and the function, start and depth of each timed call.
        let (mut frames, mut calls) = (Vec::<(&Node, Entry)>::new(), Vec::new());
        for _ in 0..100 {
            // Most probes see the same reading as the one before.
            thread.pass(if random.u8(..4) == 0 { 1_000.0 } else { 0.0 });
            if let Some((node, entry)) = frames.pop_if(|_| random.bool()) {
                recorder.trace_and_exit(node, entry, clock());
                continue;
            }
            // `LONG` has a frame only for its path.
            let site = &SITES[[0, 1, 2, LONG][random.usize(..4)]];
            let entry = if site.mode == Mode::Timed { Entry::Call } else { Entry::AdaptiveCall };
            let depth = frames.iter().filter(|(node, _)| node.is_clocked).count();
            let height = 1_000_000 - 16 * frames.len();
            if let Some(node) = recorder.enter(recorder.claim().unwrap(), (site, entry), height, &clock) {
                calls.extend(node.is_clocked.then_some((site.line, clock(), depth)));
                frames.push((node, entry));
            }
        }
        thread.pass(1_000.0);

        let profile = thread.read(0, true, ReadMode::Drain);
        let mut slices = profile.tracks[0].slices.clone();
        slices.sort_by_key(|&(_, (start, end))| (start, std::cmp::Reverse(end)));
        let mut ends: Vec<u64> = Vec::new();
        let as_viewed = |(function, (start, end)): (Option<usize>, (u64, u64))| {
            ends.retain(|&outer_end| outer_end > start);
            assert!(start < end && ends.iter().all(|&outer_end| end <= outer_end), "seed {seed}");
            ends.push(end);
            (profile.functions[function.unwrap()].line, start - start % 1_000, ends.len() - 1)
        };
        assert_eq!(Vec::from_iter(slices.into_iter().map(as_viewed)), calls, "seed {seed}");
    }
}

#[test]
fn the_slowest_calls_keep_their_own_callees_and_waits_and_are_delivered_once() {
    use profiler_report::{Cause, PartKind};
    let mut thread =
        Simulation { costs: ScaleRecord { ns_per_tick: 1.0, ..Default::default() }, ..Simulation::new(RULES) };
    for round in [3, 9, 1, 7, 8, 2, 6] {
        thread.enter(0);
        thread.call(LONG, round * 16_000);
        if round == 8 {
            thread.work(3_200);
            thread.recorder.note_wait(thread.recorder.current().unwrap(), Subject::wait(0, Cause::Sleep), 3_200);
        }
        thread.exit();
    }
    let profile = thread.read(0, true, ReadMode::Drain);
    let outline = |call: &profiler_report::SlowCall| {
        let callee = call.parts.iter().find(|part| part.kind == PartKind::Callee).unwrap();
        (profile.functions[callee.function.unwrap()].line as usize, callee.ns, call.blocked_ns, call.parts.len())
    };
    let expected = [(144_000, 0, 1), (128_000, 3_200, 2), (112_000, 0, 1), (96_000, 0, 1)];
    let found = Vec::from_iter(profile.slow_calls().iter().map(|(_, call)| outline(call)));
    assert_eq!(found, expected.map(|(ns, blocked, parts)| (LONG, ns, blocked, parts)));
    thread.call(0, 6_000);
    assert_eq!(thread.read(0, true, ReadMode::Drain).threads[0].slowest.len(), 1);
}

/// What the probes of an adaptive call do where there are bursts, around `body`.
fn call_with_bursts(thread: &mut Simulation, index: usize, body: &mut dyn FnMut(&mut Simulation)) {
    let (recorder, site) = (thread.recorder, &SITES[index]);
    // The visit costs 40, and the ends of a stretch 11 together.
    let visit = |thread: &Simulation| thread.pass(40.0 + COSTS.stretch) - COSTS.stretch as u64;
    if recorder.count(site) || recorder.is_in_burst() && recorder.continues_glimpse(site) {
        return body(thread);
    }
    if recorder.is_in_burst() && recorder.enter_glimpse(site, thread.clock.get(), || visit(thread)).is_some() {
        body(thread);
        return recorder.exit_glimpse(thread.clock.get(), || visit(thread));
    }
    let entry = (site, Entry::AdaptiveCall);
    let node = recorder.enter(recorder.claim().unwrap(), entry, thread.stack_pointer(), &|| thread.pass(COSTS.outside));
    thread.pass(if node.is_some() { COSTS.inside } else { 0.0 });
    thread.frames.push(node.map(|node| (node, Entry::AdaptiveCall)));
    body(thread);
    thread.exit();
}

/// A timed function takes 30 ticks before each of its 100,000 calls of `SHORT`. That takes 50, and calls one of 2 ticks, one that
/// is always timed of 20, and twice one of 35 on average. One call in 500 has a `stall`.
fn estimated(rules: Rules, stall: u64) -> [Summary; 8] {
    let (mut thread, mut random) = (Simulation::new(rules), fastrand::Rng::with_seed(1));
    thread.costs.recursive = 0.0;
    thread.enter(0);
    for round in 0..100_000 {
        thread.pass(30.0);
        call_with_bursts(&mut thread, SHORT, &mut |thread| {
            thread.pass(if round % 500 == 499 { 50.0 + stall as f64 } else { 50.0 });
            call_with_bursts(thread, TINY, &mut |thread| _ = thread.pass(2.0));
            thread.call(1, 20);
            for _ in 0..2 {
                call_with_bursts(thread, SHORT + 1, &mut |thread| _ = thread.pass(random.u8(30..=40).into()));
            }
        });
        thread.log.clear();
    }
    thread.exit();
    thread.summaries()
}

const WITH_BURSTS: Rules =
    Rules { burst_calls: 64, check_interval: 1_024, probe_ticks: 22, short_ticks: 1_000, ..RULES };

#[test]
fn bursts_give_short_functions_their_own_times_and_lose_no_call() {
    let summaries = estimated(WITH_BURSTS, 0);
    assert_eq!([SHORT, SHORT + 1, TINY, 1].map(|site| summaries[site].calls), [100_000, 200_000, 100_000, 100_000]);
    assert!(summaries[SHORT].is_estimated && summaries[0].has_estimated_callees && !summaries[TINY].timed);
    // `SHORT` has the time of the tiny one.
    for (site, expected) in [(SHORT, 52), (SHORT + 1, 70), (1, 20), (0, 30)] {
        assert!(summaries[site].own.abs_diff(expected * 100_000) < 200_000, "{site}: {:?}", summaries[site]);
    }
    assert!(summaries[SHORT].total.abs_diff(122 * 100_000) < 300_000, "{:?}", summaries[SHORT]);
}

#[test]
fn what_is_left_of_the_cost_of_timing_is_no_estimate() {
    let summaries = estimated(Rules { least_glimpse_ticks: 0, ..WITH_BURSTS }, 0);
    assert!(summaries[SHORT].is_estimated && !summaries[TINY].timed, "{:?}", summaries[TINY]);
}

thread_local!(static CPU_NS: Cell<u64> = const { Cell::new(0) });
thread_local!(static READINGS: Cell<u64> = const { Cell::new(0) });

#[test]
fn gauges_have_the_cpu_time_of_long_calls_and_soon_leave_the_others() {
    let cpu_ns = |_: &_| (READINGS.set(READINGS.get() + 1), CPU_NS.get()).1;
    let mut thread = Simulation::new(Rules { cpu_ns, ..RULES });
    let run = |thread: &mut Simulation, ns: u64| (CPU_NS.set(CPU_NS.get() + ns), thread.work(ns));
    thread.recorder.start_gauges(0);
    for _ in 0..1_000 {
        run(&mut thread, 7);
        // This only wraps a call that runs, and one that only waits.
        thread.enter(0);
        thread.enter(1);
        run(&mut thread, 300_000);
        thread.exit();
        thread.call(2, 900_000);
        thread.exit();
    }
    let gauged = |line| {
        let own = thread.recorder.gauges().filter(|(node, _)| node.parent.map(|_| node.site.line) == line);
        own.map(|(_, gauge)| gauge.stopwatch.ticks(CPU_NS.get())).sum::<u64>()
    };
    assert_eq!([None, Some(0), Some(1), Some(2)].map(gauged), [7_000, 0, 300_000_000, 0]);
    assert!((2_000..2_250).contains(&READINGS.get()), "{}", READINGS.get());
}

#[test]
fn a_sample_in_a_reading_is_in_no_gauge() {
    thread_local!(static RECORDER: Cell<Option<&'static Recorder>> = const { Cell::new(None) });
    let cpu_ns = |_: &_| {
        assert!(RECORDER.get().unwrap().gauged().is_none());
        READINGS.replace(READINGS.get() + 1)
    };
    let mut thread = Simulation::new(Rules { cpu_ns, ..RULES });
    RECORDER.set(Some(thread.recorder));
    thread.recorder.start_gauges(0);
    thread.call(0, 300_000);
    assert!(READINGS.get() == 2 && thread.recorder.gauged().is_some());
}

#[test]
fn long_calls_keep_a_gauge_though_every_other_call_is_short() {
    let mut thread = Simulation::new(Rules { cpu_ns: |_| CPU_NS.get(), ..RULES });
    thread.recorder.start_gauges(0);
    for ns in [0, 1_000_000].repeat(100) {
        thread.enter(0);
        CPU_NS.set(CPU_NS.get() + ns);
        thread.work(ns);
        thread.exit();
    }
    let gauged_ns = thread.recorder.gauges().last().unwrap().1.stopwatch.ticks(0);
    assert_eq!(gauged_ns, 98_000_000);
}

#[test]
fn a_stall_in_a_glimpse_stands_for_no_other_call() {
    const STALL: u64 = 1_000_000_000;
    let [calm, stalled] = [0, STALL].map(|stall| estimated(WITH_BURSTS, stall)[SHORT]);
    // Those in its frames are its own.
    assert!(
        stalled.own / STALL < 10 && (stalled.own % STALL).abs_diff(calm.own) < calm.own / 20,
        "{calm:?} {stalled:?}"
    );
}

#[test]
fn a_span_may_end_inside_a_glimpse() {
    let mut thread = Simulation::new(WITH_BURSTS);
    for _ in 0..5_000 {
        let span = thread.begin(&SPANS[0]);
        call_with_bursts(&mut thread, SHORT, &mut |thread| {
            thread.pass(50.0);
            thread.end(span);
        });
    }
    assert!(thread.summaries()[1].total < thread.clock.get() && thread.function(1).durations.max_ns < 200);
}
