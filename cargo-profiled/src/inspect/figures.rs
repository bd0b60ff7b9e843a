//! What `report` and `callers` print with `--json`. `docs/format.md` has the keys.

use crate::analysis::arcs;
use crate::base::console;
use anyhow::Result;
use profiler_report::{Analysis, Measure, Profile};
use serde_json::{Value, json};
use std::collections::HashSet;

pub fn print(value: &Value) -> Result<()> {
    console::print(&format!("{value:#}\n"))
}

fn place(profile: &Profile, function: Option<usize>) -> Value {
    let function = function.map(|index| &profile.functions[index]);
    function.map_or(Value::Null, |own| json!({"name": own.name, "file": own.file, "line": own.line}))
}

pub fn report(profile: &Profile, filter: &str) -> Value {
    let (analysis, instances) = (Analysis::of(profile), profile.instances());
    let Analysis { summaries, cpu, waiting, memory, lines, .. } = &analysis;
    let selected = profile.selected(filter);
    let rows = analysis.rows(&|own| own.is_some_and(|own| selected[own]));
    let functions = rows.iter().filter_map(|row| {
        let (index, pair) = (row.function?, |own: u64, total: u64| json!({"self": own, "total": total}));
        let (function, summary) = (&profile.functions[index], summaries[index]);
        let held = |measure| profile.lacks(measure).is_none().then(|| pair(memory.own[index].figure(measure), memory.total[index].figure(measure)));
        let lines = lines[index].iter().map(|own| {
            json!({
                "line": own.line, "cpu_ns": own.ns, "kernel_ns": own.kernel_ns, "kernel_cause": own.kernel_cause,
                "call": own.call.as_ref().map(|call| json!({"name": call.0, "cpu_ns": call.1})),
            })
        });
        Some(json!({
            "name": function.name, "file": function.file, "line": function.line, "calls": profile.count(&summary).filter(|_| !row.is_uncounted).map(|_| row.calls),
            "cpu_ns": (cpu.whole_ns > 0).then(|| pair(row.self_bound.unwrap_or(row.self_ns), row.total_bound.unwrap_or(row.total_ns))),
            "cpu_is_bound": row.total_bound.is_some(),
            "missed_ns": (cpu.whole_ns > 0).then_some(cpu.missed_ns[index]), "inferred_ns": (cpu.whole_ns > 0).then_some(cpu.inferred_ns[index]),
            "elapsed_ns": summary.timed.then(|| pair(summary.own, summary.total)),
            "timed_calls": summary.is_partial().then_some(summary.timed_calls), "p99_ns": function.durations.percentile_ns(99.0),
            "blocked_ns": profile.knows_waits().then_some(waiting.stalled_ns[index]),
            "allocations": held(Measure::Allocations), "bytes": held(Measure::Bytes),
            "peak_bytes": held(Measure::Peak), "live_bytes": held(Measure::Live),
            "lines": Vec::from_iter(lines),
            "instances": Vec::from_iter(instances[index].iter().map(|own| json!({"arguments": own.arguments, "cpu_ns": own.self_ns, "total_cpu_ns": own.total_ns}))),
        }))
    });
    let waits = profile.placed_waits().into_iter().map(|own| {
        json!({"function": place(profile, own.function), "line": own.line, "cause": own.wait.cause.label(), "lock": profile.lock_of(&own), "holder": place(profile, profile.holder_of(own.wait)), "idle": own.is_idle, "count": own.wait.count, "ns": own.wait.ns})
    });
    let awaits = profile.awaits.iter().map(|own| {
        json!({"function": place(profile, Some(own.function)), "line": own.line, "lock": own.is_lock, "holder": place(profile, own.holder), "count": own.count, "ns": own.ns})
    });
    let slowest = profile
        .slow_calls()
        .into_iter()
        .map(|(_, own)| json!({"function": place(profile, Some(own.function)), "poll": own.is_poll, "ns": own.ns}));
    let life = (waiting.life.cpu_ns > 0)
        .then(|| json!({"all": waiting.life.ns, "running": waiting.life.cpu_ns, "ready": waiting.life.ready_ns}));
    let known = |figure: u64| (figure > 0).then_some(figure);
    json!({
        "selection": (!profile.is_whole()).then_some(&profile.selection), "life_ns": life, "slowest": Vec::from_iter(slowest),
        "runs": profile.mean_of.max(1), "wall_ns": profile.wall_ns, "cpu_ns": profile.cpu_ns, "sampled_ns": cpu.whole_ns,
        "margin_points": (cpu.whole_ns > 0).then(|| cpu.margin()), "kernel_ns": cpu.kernel_ns(),
        "page_faults": known(profile.page_faults), "peak_resident_bytes": known(profile.resident_bytes),
        "functions": Vec::from_iter(functions), "waits": Vec::from_iter(waits), "awaits": Vec::from_iter(awaits),
    })
}

/// The arcs into and out of the `chosen` functions of `extended`.
pub fn callers(profile: &Profile, extended: &Profile, clock: Measure, chosen: &[usize]) -> Value {
    let chosen = HashSet::<usize>::from_iter(chosen.iter().copied());
    let is_chosen = |function: Option<usize>| function.is_some_and(|function| chosen.contains(&function));
    let mut all = arcs::estimated(profile, &arcs::sampled(profile), extended);
    all.retain(|arc| is_chosen(arc.caller) || is_chosen(Some(arc.callee)));
    let all = all.iter().map(|arc| {
        let calls = Some(arc.calls + arc.estimated_calls).filter(|&calls| calls > 0);
        json!({"caller": place(extended, arc.caller), "callee": place(extended, Some(arc.callee)), "calls": calls, "exact": arc.estimated_calls == 0 && arc.calls > 0, "ns": arc.amount})
    });
    json!({"clock": clock.word(), "arcs": Vec::from_iter(all)})
}
