//! A row for each function, for spreadsheets.

use anyhow::Result;
use profiler_report::text::printable;
use profiler_report::{Kind, Measure, Profile};
use std::cmp::Reverse;

const COLUMNS: &str = "name,file,line,column,calls,timed_calls,self_ns,total_ns,allocations,bytes,total_allocations,\
                       total_bytes,p50_ns,p95_ns,p99_ns,max_ns,busy_ns,suspended_ns,sampled_self_ns,sampled_total_ns,\
                       p999_ns,self_wait_ns,total_wait_ns,peak_bytes,live_bytes";

pub fn render(profile: &Profile, clock: Measure) -> Result<Vec<u8>> {
    let (estimates, waiting, knows_waits) = (profile.estimates(), profile.waiting(), profile.knows_waits());
    let mut rows: Vec<_> = profile.summaries().into_iter().enumerate().filter(|(_, row)| row.was_seen()).collect();
    rows.sort_by_key(|&(index, row)| {
        Reverse((if clock == Measure::Cpu { estimates.self_ns[index] } else { row.own }, row.calls))
    });
    let (memory, has_allocations) = (profile.memory(), profile.has_allocations());
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(COLUMNS.split(','))?;
    for (index, row) in rows {
        let function = &profile.functions[index];
        let (own, total) = (&memory.own[index], &memory.total[index]);
        table.serialize((
            [cell(&function.name), cell(&function.file)],
            (function.line, function.column, profile.count(&row), row.timed_calls),
            [row.own, row.total].map(|ns| row.timed.then_some(ns)),
            [own.allocations, own.bytes, total.allocations, total.bytes]
                .map(|figure| has_allocations.then_some(figure)),
            [50.0, 95.0, 99.0, 100.0].map(|percent| function.durations.percentile_ns(percent)),
            [function.futures.busy_ns, function.futures.suspended_ns]
                .map(|ns| (function.kind == Kind::Async).then_some(ns)),
            [&estimates.self_ns, &estimates.total_ns].map(|times| (estimates.whole_ns > 0).then_some(times[index])),
            function.durations.percentile_ns(99.9),
            [&waiting.self_ns, &waiting.total_ns].map(|times| knows_waits.then_some(times[index])),
            [own.peak_bytes, own.live_bytes].map(|bytes| profile.knows_heap().then_some(bytes)),
        ))?;
    }
    Ok(table.into_inner()?)
}

/// A spreadsheet would run what looks like a formula, even in quotes.
fn cell(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", printable(text))
}
