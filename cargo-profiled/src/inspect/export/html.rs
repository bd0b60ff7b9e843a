//! One web page that needs nothing else. `html/page.js` draws it from the data that is put in here.

use crate::inspect::arcs;
use anyhow::Result;
use profiler_report::text::{locations, printable};
use profiler_report::{ESTIMATE_MARK, Kind, Measure, Profile, Thread, table};
use serde::Serialize;

const PAGE: &str = include_str!("html/page.html");
/// Paths with less than one part in this many, of both time and bytes, stay in their callers in the flame graph.
const RESOLUTION: u64 = 100_000;

#[derive(Serialize)]
struct Data {
    summary: Vec<String>,
    /// What shares are of.
    whole: u64,
    functions: Vec<Row>,
    /// Caller, callee, calls and time.
    arcs: Vec<(Option<usize>, usize, u64, u64)>,
    /// All threads together, then each by itself.
    trees: Vec<Tree>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    name: String,
    location: String,
    calls: u64,
    timed_calls: u64,
    placed_calls: u64,
    own: Option<u64>,
    total: Option<u64>,
    is_estimate: bool,
    allocations: Option<u64>,
    bytes: Option<u64>,
    p50: Option<u64>,
    p99: Option<u64>,
    suspended: Option<u64>,
}

#[derive(Serialize)]
struct Tree {
    name: String,
    /// Parent, function, calls, and time and bytes with callees'.
    nodes: Vec<(Option<usize>, usize, u64, u64, u64)>,
}

pub fn render(measured: &Profile, clock: Measure) -> Result<String> {
    let profile = &*measured.on(clock);
    let (exact, estimates) = (measured.summaries(), measured.estimates());
    let functions = profile.functions.iter().zip(locations(&profile.functions)).zip(profile.summaries()).enumerate();
    let rows = functions.map(|(index, ((function, location), extended))| {
        let summary = exact.get(index).copied().unwrap_or_default();
        let is_measured = summary.timed && clock == Measure::Elapsed;
        let times = match estimates.self_ns.get(index).zip(estimates.total_ns.get(index)) {
            _ if is_measured => Some((summary.self_ns, summary.total_ns)),
            Some((&self_ns, &total_ns)) => (total_ns > 0).then_some((self_ns, total_ns)),
            // It is a symbol without probes.
            None => Some((extended.self_ns, extended.total_ns)),
        };
        Row {
            name: printable(function.name.trim_end_matches(ESTIMATE_MARK)),
            location,
            calls: summary.calls,
            // Samples stand for every call.
            timed_calls: if clock == Measure::Cpu { summary.calls } else { summary.timed_calls },
            placed_calls: summary.placed_calls,
            own: times.map(|times| times.0),
            total: times.map(|times| times.1),
            is_estimate: !is_measured && times.is_some(),
            allocations: summary.timed.then_some(summary.allocations),
            bytes: summary.timed.then_some(summary.bytes),
            p50: function.durations.percentile_ns(50.0),
            p99: function.durations.percentile_ns(99.0),
            suspended: (function.kind == Kind::Async).then_some(function.futures.suspended_ns),
        }
    });
    let combined = profile.combined_tree();
    let arcs = arcs::arcs(&combined, profile.functions.len());
    let mut trees = vec![tree("All threads".into(), &combined)];
    if profile.threads.len() > 1 {
        let name = |thread: &Thread| format!("{} ({}.{})", printable(&thread.name), thread.process, thread.id);
        trees.extend(profile.threads.iter().map(|thread| tree(name(thread), thread)));
    }
    let data = Data {
        summary: table::summary(measured, clock).lines().map(Into::into).collect(),
        whole: if clock == Measure::Cpu { estimates.whole_ns } else { measured.instrumented_ns() },
        functions: rows.collect(),
        arcs: arcs.iter().map(|arc| (arc.caller, arc.callee, arc.calls, arc.ns)).collect(),
        trees,
    };
    // With no `<` in it, nothing in the data can end its element. It goes in last, so that it is never searched.
    let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
    let page = PAGE.replace("/* style */", include_str!("html/page.css"));
    Ok(page.replace("/* script */", include_str!("html/page.js")).replace("/* data */", &data))
}

fn tree(name: String, thread: &Thread) -> Tree {
    let [time, _, bytes] = thread.inclusive_costs();
    let [least_time, least_bytes] = [&time, &bytes].map(|costs| {
        let roots = thread.nodes.iter().zip(costs).filter(|(node, _)| node.parent.is_none());
        roots.map(|(_, cost)| cost).sum::<u64>() / RESOLUTION
    });
    let (mut nodes, mut moved_to) = (Vec::new(), vec![0; thread.nodes.len()]);
    for (index, node) in thread.nodes.iter().enumerate() {
        // A parent costs at least as much as its child, so it has been kept.
        if time[index] > least_time || bytes[index] > least_bytes {
            moved_to[index] = nodes.len();
            nodes.push((
                node.parent.map(|parent| moved_to[parent]),
                node.function,
                node.calls,
                time[index],
                bytes[index],
            ));
        }
    }
    Tree { name, nodes }
}
