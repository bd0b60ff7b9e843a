//! What the page is drawn from. `data.js` describes each field.

use super::Subject;
use super::layers::{Layer, Layers};
use super::listings::{self, Listings};
use super::tree::Tree;
use crate::analysis::{arcs, lines, parts};
use crate::inspect::slowest;
use crate::workspace::Sources;
use profiler_report::grid::Screen;
use profiler_report::shortening::short_forms;
use profiler_report::text::{duration, printable};
use profiler_report::{Analysis, Cause, Kind, Measure, Profile, Thread, Timing};
use profiler_report::{distinct_names, locations, names, table};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// What fits a phone.
const NARROW_COLUMNS: usize = 54;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Data {
    title: String,
    headline: String,
    selection: String,
    whole_run: String,
    margin: String,
    unwatched: Option<&'static str>,
    report: [String; 2],
    is_comparison: bool,
    per: Option<String>,
    rows: Vec<Row>,
    parents: Vec<usize>,
    node_rows: Vec<usize>,
    measures: Vec<Layer>,
    arcs: Vec<[u64; 4]>,
    listings: BTreeMap<usize, Vec<(u32, String)>>,
    threads: Vec<Value>,
    slowest: Vec<Value>,
    waits: Vec<Value>,
    heap_levels: Vec<(u64, u64)>,
    wall_ns: u64,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    name: String,
    key: String,
    location: String,
    spellings: Vec<String>,
    callees: Vec<(u32, String, u64)>,
    hot_spot: Option<(String, u64, u64)>,
    has_changed: bool,
    is_function: bool,
    calls: u64,
    is_placed: bool,
    is_uncounted: [bool; 2],
    may_lack_calls: bool,
    is_partial: bool,
    is_grouped: bool,
    is_left_out: bool,
    marks: BTreeMap<&'static str, [&'static str; 2]>,
    note: String,
    p99: Option<u64>,
    listing: usize,
}

fn row_of(function: Option<usize>) -> usize {
    function.map_or(0, |function| function + 1)
}

/// The data, and how many files its source is from.
pub fn gather(subject: &Subject, sources: Option<&Sources>) -> (Data, usize) {
    let (profile, older) = (&subject.profile, subject.older.as_ref());
    let (analysis, mut tree) = (&Analysis::of(profile), Tree::new(profile.functions.len()));
    let has_lines = |&function: &usize| profile.functions[function].kind != Kind::Span;
    let listed_in = &lines::listings(profile, &Vec::from_iter((0..profile.functions.len()).filter(has_lines)));
    let measures = Layers { subject, analysis, listed_in, tree: &mut tree }.gather();
    let waits = waits(profile, &mut tree, older.map_or(1.0, |older| older.factors[1]));
    let (leaves, parents, node_rows) = tree.finish();

    let mut charged = BTreeMap::from_iter(listed_in.iter().flatten().map(|&own| (own, BTreeSet::new())));
    for &[_, _, listing, line, ..] in measures.iter().flat_map(|layer| &layer.lines) {
        charged.entry(listing as usize - 1).or_default().insert(line as u32);
    }
    let listings = sources.map_or_else(Listings::default, |sources| listings::gather(profile, charged, sources));
    let leaf = |(name, location): (String, String)| Row { key: format!("{name} {location}"), ..named(name, location) };
    let places = distinct_names(&profile.functions).into_iter().zip(locations(&profile.functions)).enumerate();
    let functions = places.map(|(index, (key, location))| Row {
        key,
        listing: row_of(listed_in[index]),
        has_changed: listed_in[index].is_some_and(|own| listings.changed.contains(&own)),
        ..row(subject, analysis, index, location)
    });
    let rows = [leaf(("all".into(), String::new()))].into_iter().chain(functions).chain(leaves.into_iter().map(leaf));
    let arc = |own: arcs::Arc| [row_of(own.caller) as u64, own.callee as u64 + 1, own.calls, own.estimated_calls];

    let named = profile.functions.iter().zip(&analysis.summaries).filter(|own| own.0.name.contains("::"));
    let busiest = named.max_by_key(|own| own.1.total).map(|own| printable(names::crate_of(&own.0.name)));
    let is_clock = matches!(subject.clock, Measure::Cpu | Measure::Elapsed);
    let clock = if is_clock { subject.clock } else { profile.default_measure() };
    let is_default = profile.is_whole() && clock == profile.default_measure();
    let chosen_clock = (!is_default).then_some(clock);
    let style = table::Style { clock: chosen_clock, all_rows: "Functions", has_tool: true, ..Default::default() };
    let report = match older {
        Some(older) => older.text,
        None => &table::grid(analysis, style),
    };
    let kernel = analysis.cpu.kernel_note(profile.page_faults).map(|sentence| format!(" {sentence}"));
    let [wall, cpu] = [profile.wall_ns, profile.cpu_ns].map(duration);
    let level = |&(ns, bytes): &(u64, u64)| (ns.saturating_sub(profile.start_ns), bytes);
    let data = Data {
        title: busiest.map_or("Profile".into(), |name| format!("Profile of {name}")),
        headline: match older {
            Some(older) => older.text.render().lines().next().unwrap_or_default().into(),
            None => format!("{}.{}", analysis.totals(clock), kernel.unwrap_or_default()),
        },
        selection: profile.selection.clone(),
        whole_run: format!("The whole run took {wall}, with {cpu} of CPU time."),
        margin: analysis.cpu.margin_note(analysis.cpu.used.min(profile.sampling.taken)),
        unwatched: profile.unwatched_note(),
        report: [None, Some(NARROW_COLUMNS)].map(|columns| report.render_on(Screen { colour: false, columns })),
        is_comparison: older.is_some(),
        per: older.and_then(|older| Some(older.comparison.per.clone()?.0)),
        rows: rows.collect(),
        parents,
        node_rows,
        measures,
        arcs: arcs::estimated(profile, &arcs::sampled(profile), profile).into_iter().map(arc).collect(),
        // Those of two runs are not the same threads.
        threads: profile.threads.iter().filter(|_| older.is_none()).map(|own| thread(profile, own)).collect(),
        slowest: calls(profile),
        waits,
        heap_levels: profile.heap.levels.iter().map(level).collect(),
        wall_ns: profile.wall_ns,
        listings: listings.lines.into_iter().map(|(function, lines)| (function + 1, lines)).collect(),
    };
    (data, listings.files)
}

fn named(name: String, location: String) -> Row {
    let mut spellings = Vec::from(short_forms(&name));
    spellings.retain(|short| name.contains("::") && !name.ends_with(short));
    Row { name, location, spellings, ..Row::default() }
}

fn row(subject: &Subject, analysis: &Analysis, index: usize, location: String) -> Row {
    let (Analysis { profile, cpu, .. }, older) = (analysis, subject.older.as_ref());
    let (function, summary) = (&profile.functions[index], &analysis.summaries[index]);
    let tails = [("p50", 50.0), ("p99", 99.0), ("p99.9", 99.9), ("max", 100.0)].into_iter();
    let mut notes = Vec::from_iter(tails.filter_map(|(name, percent)| {
        Some(format!("{name} {}", duration(function.durations.percentile_ns(percent)?)))
    }));
    let suspended_ns = function.futures.suspended_ns as f64 * older.map_or(1.0, |older| older.factors[1]);
    notes.extend((suspended_ns > 0.0).then(|| format!("{} suspended", duration(suspended_ns as u64))));
    let mark = |is_so: bool, mark| if is_so { mark } else { "" };
    let elapsed_mark = |is_total: bool, is_estimate| {
        let bounds = analysis.elapsed_bounds.as_ref().map(|own| if is_total { &own.total_ns } else { &own.self_ns });
        if bounds.is_some_and(|own| own.contains_key(&index)) { "≤" } else { mark(is_estimate, "~") }
    };
    let of_cpu = [mark(cpu.is_bound(index), "≤"), mark(cpu.has_inferred_total(index), "*")];
    let of_self = elapsed_mark(false, summary.is_estimated || summary.has_estimated_callees);
    let of_elapsed = [of_self, elapsed_mark(true, summary.is_estimated)];
    let marks = [(Measure::Cpu.word(), of_cpu), (Measure::Elapsed.word(), of_elapsed)];
    let hot_spot = if older.is_some() { None } else { analysis.hot_spot(Some(index)) };
    Row {
        callees: analysis.lines[index]
            .iter()
            .filter_map(|own| own.call.as_ref().map(|(name, ns)| (own.line, printable(name), own.ns - ns)))
            .collect(),
        hot_spot: hot_spot.map(|own| (own.words, own.ns, cpu.self_ns[index])),
        is_function: true,
        calls: summary.calls,
        is_placed: summary.placed_calls == summary.calls,
        is_uncounted: [
            summary.is_uncounted,
            older.is_some_and(|own| own.profile.functions[index].timing == Timing::Uncounted),
        ],
        may_lack_calls: summary.may_lack_calls,
        is_partial: summary.is_partial(),
        is_grouped: function.sample_group.is_some(),
        is_left_out: older.is_some_and(|own| own.comparison.left_out.binary_search(&index).is_ok()),
        marks: marks.into_iter().filter(|own| own.1 != [""; 2]).collect(),
        note: notes.join(", "),
        p99: function.durations.percentile_ns(99.0),
        ..named(printable(&function.name), location)
    }
}

fn thread(profile: &Profile, thread: &Thread) -> Value {
    let (name, words) = (parts::thread_name(profile, thread), parts::thread_words(profile, thread));
    json!({"name": name, "words": words, "life": profile.waiting_of([thread]).states_ns()})
}

fn calls(profile: &Profile) -> Vec<Value> {
    const MOST_CALLS: usize = 1_000;
    let mut calls = profile.slow_calls();
    calls.sort_by_key(|(_, call)| slowest::is_rare(profile, call.function, call.is_poll));
    Vec::from_iter(calls.into_iter().take(MOST_CALLS).map(|(thread, call)| {
        let index = profile.threads.iter().position(|own| std::ptr::eq(own, thread)).unwrap_or(0);
        json!({
            "row": call.function + 1, "thread": index, "isPoll": call.is_poll, "ns": call.ns,
            "when": slowest::place(profile, thread, call), "shares": slowest::divide(profile, thread, call),
        })
    }))
}

/// Those of threads, and then those of async code for locks. `factor` makes them those of one unit of work.
fn waits(profile: &Profile, tree: &mut Tree, factor: f64) -> Vec<Value> {
    let mut all = Vec::new();
    for (index, thread) in profile.threads.iter().enumerate() {
        for own in profile.placed_waits_of(thread) {
            let wait = own.wait;
            let node = *tree.nodes_of(&profile.running_at(thread, wait.node, wait.stack)).first().unwrap_or(&0);
            all.push(json!({
                "node": node, "thread": index, "row": row_of(own.function), "cause": wait.cause.label(),
                "isIdle": own.is_idle, "lock": profile.lock_of(&own), "holder": row_of(profile.holder_of(wait)),
                "count": wait.count as f64 * factor, "ns": wait.ns as f64 * factor,
            }));
        }
    }
    for own in profile.awaits.iter().filter(|own| own.is_lock) {
        all.push(json!({
            "node": null, "thread": null, "row": own.function + 1, "cause": Cause::Lock.label(),
            "isIdle": false, "lock": profile.awaited_lock(own), "holder": row_of(own.holder),
            "count": own.count as f64 * factor, "ns": own.ns as f64 * factor,
        }));
    }
    all
}
