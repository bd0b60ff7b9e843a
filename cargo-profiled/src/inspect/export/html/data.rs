//! What the page is drawn from. `data.js` describes each field.

use super::Subject;
use super::listings::{self, Listing, Listings};
use super::tree::Tree;
use crate::analysis::arcs;
use crate::inspect::{callers, slowest};
use crate::workspace::Sources;
use profiler_report::distinct_names;
use profiler_report::locations;
use profiler_report::names;
use profiler_report::text::{duration, grouped, printable, quantity, size};
use profiler_report::{Analysis, Estimates, Function, Kind, Measure, Profile, Summary, Timing, table};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Data {
    title: String,
    headline: String,
    report: String,
    is_comparison: bool,
    rows: Vec<Row>,
    parents: Vec<usize>,
    node_rows: Vec<usize>,
    measures: Vec<Layer>,
    listings: Vec<Listing>,
    threads: Vec<Thread>,
    slowest: Vec<Call>,
    locks: Vec<Lock>,
    heap_levels: Vec<(u64, u64)>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    name: String,
    key: String,
    location: String,
    hot_spot: Option<(String, u32)>,
    has_changed: bool,
    is_function: bool,
    is_measured: bool,
    is_placed: bool,
    is_uncounted: [bool; 2],
    note: String,
    p99: Option<u64>,
    listing: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    id: &'static str,
    title: &'static str,
    unit: &'static str,
    is_estimate: bool,
    sample_ns: f64,
    sides: Vec<Vec<u64>>,
    factors: Vec<f64>,
    arcs: Vec<(usize, usize, [String; 2])>,
}

#[derive(Serialize)]
struct Lock {
    name: String,
    ns: u64,
    count: u64,
    waiters: Vec<(usize, u64)>,
    holders: Vec<(usize, u64)>,
}

#[derive(Serialize)]
struct Thread {
    name: String,
    life: [u64; 5],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Call {
    row: usize,
    thread: usize,
    is_poll: bool,
    ns: u64,
    when: String,
    shares: Vec<(u64, String)>,
}

/// The data, and how many files its source is from.
pub fn gather(subject: &Subject, sources: Option<&Sources>) -> (Data, usize) {
    let (profile, older) = (subject.profile, subject.older.as_ref());
    let (sides, analysis) =
        (Vec::from_iter([profile].into_iter().chain(older.map(|older| older.profile))), Analysis::of(profile));
    let has = |own: &Profile, measure| {
        own.lacks(measure).is_none() && (measure != Measure::Cpu || own.usable_samples().next().is_some())
    };
    let mut measures =
        Vec::from_iter(Measure::ALL.into_iter().filter(|&measure| sides.iter().all(|side| has(side, measure))));
    measures.sort_by_key(|&measure| measure != subject.clock);
    let (mut tree, sampled) = (Tree::new(profile.functions.len()), arcs::sampled(profile));
    let measures_with_calls = Vec::from_iter(measures.iter().copied().map(Some).chain([None]));
    let mut layers = Vec::from_iter(
        measures_with_calls
            .into_iter()
            .map(|measure| layer(&mut tree, subject, &sides, &analysis.cpu, &sampled, measure)),
    );
    layers.retain(|layer| layer.id == "calls" || layer.sides.iter().any(|side| !side.is_empty()));
    let (leaves, parents, node_rows) = tree.finish();

    let Listings { all: listings, of_function, changed, files } =
        sources.map_or_else(Listings::default, |sources| listings::gather(&analysis, &measures, sources));
    let leaf = |(name, location): (String, String)| Row {
        key: format!("{name} {location}"),
        name,
        location,
        ..Row::default()
    };
    let (summaries, mut keys) = (&analysis.summaries, distinct_names(&profile.functions).into_iter());
    let hot_spot = |index: usize| {
        let spot = analysis.hot_spot(Some(index)).filter(|_| older.is_none())?;
        let line = analysis.lines[index].iter().map(|own| own.line).find(|&line| line > 0).unwrap_or(0);
        Some((format!("{} {spot}", analysis.cpu.integer_share(spot.ns, analysis.cpu.whole_ns)), line))
    };
    let functions = profile.functions.iter().zip(locations(&profile.functions)).enumerate();
    let functions = functions.map(|(index, (function, location))| Row {
        key: keys.next().unwrap_or_default(),
        location,
        hot_spot: hot_spot(index),
        has_changed: changed.contains(&index),
        is_uncounted: [0, 1]
            .map(|side| sides.get(side).is_some_and(|own| own.functions[index].timing == Timing::Uncounted)),
        listing: of_function.get(index).copied().flatten(),
        ..row(function, &summaries[index], analysis.cpu.has_inferred_total(index))
    });
    let rows = [leaf(("all".into(), String::new()))]
        .into_iter()
        .chain(functions)
        .chain(leaves.into_iter().map(leaf))
        .collect();

    let busiest =
        profile.functions.iter().zip(summaries).filter(|own| own.0.name.contains("::")).max_by_key(|own| own.1.total);
    let style = table::Style {
        clock: (subject.clock != profile.default_measure()).then_some(subject.clock),
        all_rows: "Functions",
        has_tool: true,
        ..Default::default()
    };
    let data = Data {
        title: busiest
            .map_or("Profile".into(), |own| format!("Profile of {}", printable(names::crate_of(&own.0.name)))),
        headline: older
            .map_or_else(|| headline(&analysis), |older| older.text.lines().next().unwrap_or_default().into()),
        report: older.map_or_else(|| table::render(profile, style), |older| older.text.into()),
        is_comparison: older.is_some(),
        rows,
        parents,
        node_rows,
        measures: layers,
        listings,
        // Those of two runs are not the same threads.
        threads: profile.threads.iter().filter(|_| older.is_none()).map(|own| thread(profile, own)).collect(),
        slowest: calls(profile),
        locks: locks(&analysis),
        heap_levels: profile
            .heap
            .levels
            .iter()
            .map(|&(ns, bytes)| (ns.saturating_sub(profile.start_ns), bytes))
            .collect(),
    };
    (data, files)
}

/// `cpu` and `sampled` are of the first side. `None` stands for calls.
fn layer(
    tree: &mut Tree,
    subject: &Subject,
    sides: &[&Profile],
    cpu: &Estimates,
    sampled: &arcs::Sampled,
    measure: Option<Measure>,
) -> Layer {
    let (mut amounts, mut arcs) = (Vec::new(), Vec::new());
    for (side, profile) in sides.iter().enumerate() {
        let entries = if let Some(measure) = measure {
            let extended = profile.on(measure);
            let (rows, sample_ns) = (tree.rows(&extended), cpu.sample_ns());
            let arc = |own: arcs::Line| {
                (
                    own.caller.map_or(0, |caller| rows[caller]),
                    rows[own.callee],
                    callers::cells(&own, measure, sample_ns),
                )
            };
            if side == 0 {
                arcs.extend(arcs::estimated(profile, sampled, &extended).into_iter().map(arc));
            }
            tree.amounts(&extended, &rows)
        } else {
            tree.calls(profile)
        };
        amounts.push(entries.into_iter().filter(|entry| entry[2] > 0).flatten().collect());
    }
    let factor = |side: usize| match (&subject.older, measure) {
        (None, _) | (_, Some(Measure::Peak | Measure::Live)) => 1.0,
        (Some(older), Some(Measure::Cpu)) => older.cpu_ns[side] / sides[side].estimates().whole_ns.max(1) as f64,
        (Some(older), _) => older.factors[side],
    };
    let (title, is_estimate) = match measure {
        None => ("Calls, counted exactly", false),
        Some(Measure::Cpu) => ("CPU time, from samples", true),
        Some(Measure::Elapsed) => ("Elapsed time, from probes", false),
        Some(Measure::Wait) => ("Elapsed time blocked", false),
        Some(memory) => (
            memory.title(),
            sides
                .iter()
                .flat_map(|side| &side.threads)
                .flat_map(|own| &own.blocks)
                .any(|own| !own.is_exact && own.figure(memory) > 0),
        ),
    };
    let (id, unit) = measure.map_or(("calls", "count"), |measure| (measure.word(), measure.unit()));
    let sample_ns = if measure == Some(Measure::Cpu) { cpu.sample_ns() * factor(0) } else { 0.0 };
    Layer {
        id,
        title,
        unit,
        is_estimate,
        sample_ns,
        sides: amounts,
        factors: (0..sides.len()).map(factor).collect(),
        arcs,
    }
}

fn row(function: &Function, summary: &Summary, is_inferred: bool) -> Row {
    let tails = [("p50", 50.0), ("p99", 99.0), ("p99.9", 99.9), ("max", 100.0)].into_iter();
    let mut notes = Vec::from_iter(tails.filter_map(|(name, percent)| {
        Some(format!("{name} {}", duration(function.durations.percentile_ns(percent)?)))
    }));
    notes.extend(
        (function.kind == Kind::Async).then(|| format!("{} suspended", duration(function.futures.suspended_ns))),
    );
    notes.extend(
        summary.is_partial().then(|| format!("elapsed time covers {}", quantity(summary.timed_calls, "call", "calls"))),
    );
    notes.extend(summary.is_estimated.then(|| "elapsed time is an estimate".into()));
    notes.extend(is_inferred.then(|| "its total has work on other threads, inferred to be its".into()));
    Row {
        name: printable(&function.name),
        is_function: true,
        is_measured: summary.timed,
        is_placed: summary.placed_calls == summary.calls,
        note: notes.join(", "),
        p99: function.durations.percentile_ns(99.0),
        ..Row::default()
    }
}

fn headline(&Analysis { profile, ref summaries, ref cpu, .. }: &Analysis) -> String {
    let calls = quantity(summaries.iter().map(|summary| summary.calls).sum(), "call", "calls");
    let counted = if profile.has_uncounted() { " counted" } else { "" };
    let distortion = profile.distortion(profile.default_measure() == Measure::Cpu);
    let runs = if profile.mean_of > 1 { format!("; the mean of {} runs", profile.mean_of) } else { String::new() };
    let resident = (profile.resident_bytes > 0).then(|| format!(", {} peak resident", size(profile.resident_bytes)));
    let (kernel, missed) = (cpu.kernel_note(profile.page_faults), cpu.missed_note());
    let notes = [kernel.as_deref(), distortion, missed.as_deref(), cpu.inference_note()].into_iter().flatten();
    format!(
        "{calls}{counted}, {} runtime, {} CPU time{}{runs}. ~ marks estimates.{}",
        duration(profile.wall_ns),
        duration(profile.cpu_ns),
        resident.unwrap_or_default(),
        String::from_iter(notes.map(|sentence| format!(" {sentence}")))
    )
}

fn thread(profile: &Profile, thread: &profiler_report::Thread) -> Thread {
    let blocked =
        |is_idle| thread.waits.iter().filter(|wait| profile.is_idle(thread, wait) == is_idle).map(|wait| wait.ns).sum();
    let process = if profile.processes.len() > 1 { format!(" of process {}", thread.process) } else { String::new() };
    Thread {
        name: match thread.count {
            0 | 1 => format!("{} (thread {}{process})", printable(&thread.name), thread.id),
            several => {
                format!("{} ({} threads, from {}{process})", printable(&thread.name), grouped(several), thread.id)
            }
        },
        life: [thread.life.cpu_ns, blocked(false), blocked(true), thread.life.ready_ns, thread.life.ns],
    }
}

fn calls(profile: &Profile) -> Vec<Call> {
    const MOST_CALLS: usize = 1_000;
    let mut calls = profile.slow_calls();
    calls.sort_by_key(|(_, call)| slowest::is_rare(profile, call.function, call.is_poll));
    let calls = calls.into_iter().take(MOST_CALLS).map(|(thread, call)| Call {
        row: call.function + 1,
        thread: profile.threads.iter().position(|own| std::ptr::eq(own, thread)).unwrap_or(0),
        is_poll: call.is_poll,
        ns: call.ns,
        when: slowest::place(profile, thread, call),
        shares: slowest::divide(profile, thread, call),
    });
    calls.collect()
}

/// Those of threads, and then those of async code.
fn locks(analysis: &Analysis) -> Vec<Lock> {
    let (profile, row) = (analysis.profile, |function: Option<usize>| function.map_or(0, |function| function + 1));
    let of_threads = profile.locks(&profile.placed_waits()).into_iter().map(|own| Lock {
        waiters: own.waiters.iter().map(|own| (row(own.0), own.1)).collect(),
        holders: own.holders.iter().map(|own| (row(own.0), own.1)).collect(),
        name: own.name,
        ns: own.ns,
        count: own.count,
    });
    let on_locks = Vec::from_iter(profile.awaits.iter().filter(|own| own.is_lock));
    let of_tasks =
        on_locks.chunk_by(|left, right| (left.function, left.line) == (right.function, right.line)).map(|all| {
            let ns = all.iter().fold(0, |sum: u64, own| sum.saturating_add(own.ns));
            Lock {
                name: format!(
                    "the lock awaited at {}:{}",
                    printable(&profile.functions[all[0].function].file),
                    all[0].line
                ),
                ns,
                count: all.iter().fold(0, |sum, own| sum.saturating_add(own.count)),
                waiters: vec![(all[0].function + 1, ns)],
                holders: profiler_report::ranked(all.iter().map(|own| (row(own.holder), own.ns)).collect()),
            }
        });
    of_threads.chain(of_tasks).collect()
}
