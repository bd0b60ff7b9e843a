//! A comparison for scripts. `docs/format.md` has the keys.

use super::comparison::{Comparison, Figure, Row};
use super::elapsed::Part;
use super::limits::Limit;
use super::listing::{conclusion, explains_elapsed};
use super::verdict::Verdict;
use profiler_report::Cause;
use serde_json::{Value, json};

pub fn render(comparison: &Comparison, limits: &[Limit]) -> Value {
    let change = |own: &Verdict| json!({"old": own.amounts[0], "new": own.amounts[1], "ratio": own.ratio[0], "interval": own.ratio[1..], "runs": own.runs});
    let Comparison { cpu, elapsed, plain, rows, .. } = comparison;
    let plain = plain.as_ref();
    let part = |own: &Part| json!({"function": own.label, "cause": own.cause.map(Cause::label), "ns": own.ns});
    let of_elapsed = explains_elapsed(comparison).then_some(elapsed);
    let explained = cpu
        .changes
        .iter()
        .flatten()
        .map(|own| json!({"function": own.label, "cpu_ns": own.ns, "calls": own.calls, "hot_spot": own.hot_spot}));
    let figures =
        || Figure::ALL.into_iter().filter(|&figure| figure != Figure::Cpu && comparison.lacks(figure).is_none());
    let row = |row: &Row| {
        let pair = |figure| (figure != Figure::Calls || !row.is_uncounted).then(|| row.pair(figure));
        Value::from_iter(
            figures().map(|figure| (figure.name(), json!(pair(figure)))).chain([("function", json!(row.label))]),
        )
    };
    let limits = limits.iter().map(|&limit| {
        let culprits = Vec::from_iter(comparison.culprits(limit).into_iter().map(|row| &row.label));
        json!({"figure": limit.figure.name(), "percent": limit.percent, "outcome": format!("{:?}", comparison.outcome(limit)).to_lowercase(), "culprits": culprits})
    });
    json!({
        "verdict": conclusion(comparison).to_lowercase(),
        "verdict_by": if comparison.is_by_elapsed() { "elapsed" } else { "cpu" },
        "cpu_ns": change(&cpu.verdict), "elapsed_ns": change(&elapsed.verdict),
        "peak_resident_bytes": plain.map(|own| change(&own.verdicts[2])),
        "output_differs": plain.map(|own| own.output_differs), "exit_status": plain.map(|own| own.ending.0),
        "cpu_is_distorted": cpu.distortion.is_some(),
        "main_thread": of_elapsed.map(|own| Vec::from_iter(own.parts.iter().map(part))),
        "unexplained_ns": {"cpu": cpu.unexplained_ns(usize::MAX), "elapsed": of_elapsed.map(|own| own.unexplained_ns(usize::MAX))},
        "explanation": Vec::from_iter(explained), "functions": Vec::from_iter(rows.iter().map(row)), "limits": Vec::from_iter(limits),
    })
}
