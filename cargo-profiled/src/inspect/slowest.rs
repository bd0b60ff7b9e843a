//! `cargo profiled slowest`

use super::input::{self, Input};
use crate::base::console;
use anyhow::{Result, bail};
use profiler_report::grid::Grid;
use profiler_report::labels;
use profiler_report::text::{duration, hidden, printable, quantity, rough_duration};
use profiler_report::{KEPT, MANY_CALLS};
use profiler_report::{Part, PartKind, Profile, SlowCall, Thread};

/// Without a name, this many functions are shown, each with this many calls.
const FUNCTIONS: usize = 4;
const CALLS: usize = 2;
/// Of each kind, the parts are shown that are at least one in this many of the call.
const LEAST_PART: u64 = 20;

/// Show the slowest single calls, and how the time of each divides
///
/// They are kept for spans, async code, #[profiled] functions and those named with --time.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo profiled slowest
  cargo profiled run --time handle && cargo profiled slowest handle")]
pub struct Slowest {
    /// The function's name, with or without its path, or any part of it [default: those with the slowest calls]
    name: Option<String>,
    #[command(flatten)]
    input: Input,
}

impl Slowest {
    pub fn run(mut self) -> Result<()> {
        let profile = self.input.load_beside(&mut self.name)?;
        console::show(&render(&profile, self.name.as_deref())?)
    }
}

pub fn render(profile: &Profile, name: Option<&str>) -> Result<Grid> {
    const WHICH: &str =
        "calls of over 20 µs are kept for spans, async code, #[profiled] functions and those named with --time";
    let (labels, calls) = (labels(&profile.functions), profile.slow_calls());
    let chosen = name.map(|name| input::functions_called(profile, name)).transpose()?;
    let mut groups = profiler_report::Interner::default();
    for (_, call) in calls.iter().filter(|(_, call)| chosen.as_ref().is_none_or(|own| own.contains(&call.function))) {
        groups.index((call.function, call.is_poll));
    }
    let mut groups = groups.list();
    groups.sort_by_key(|&(function, is_poll)| is_rare(profile, function, is_poll));
    let (most_groups, most_calls) = if name.is_some() { (usize::MAX, KEPT) } else { (FUNCTIONS, CALLS) };
    match name {
        _ if !groups.is_empty() => {}
        Some(name) => bail!("no call of `{name}` was kept: {WHICH}"),
        None => bail!("no call was kept: {WHICH}"),
    }

    let mut grid = Grid::default();
    grid.columns(&[10]);
    for (position, &(function, is_poll)) in groups.iter().take(most_groups).enumerate() {
        let durations = &profile.functions[function].durations;
        let tails = [("p50", 50.0), ("p99", 99.0), ("p99.9", 99.9)].into_iter().filter_map(|(name, percent)| {
            let ns = durations.percentile_ns(percent).filter(|_| durations.calls() >= MANY_CALLS)?;
            Some(format!(", {name} {}", duration(ns)))
        });
        let figures = quantity(durations.calls(), "call", "calls") + &String::from_iter(tails);
        let figures = if is_poll { "single polls, which keep other tasks waiting" } else { &figures };
        (position > 0).then(|| grid.text(""));
        grid.title(&format!("{}: {figures}", labels[function]));
        let own = calls.iter().filter(|(_, call)| (call.function, call.is_poll) == (function, is_poll));
        for (thread, call) in own.take(most_calls) {
            grid.row([duration(call.ns)], "").between(&place(profile, thread, call), "");
            for (ns, words) in divide(profile, thread, call) {
                grid.row([""], "").between(&format!("{:>7}  {words}", duration(ns)), "");
            }
        }
    }
    hidden(groups.len().saturating_sub(most_groups), "a function's name").inspect(|sentence| grid.note(sentence));
    profile.unwatched_note().inspect(|sentence| grid.note(sentence));
    Ok(grid)
}

/// What runs seldom is long because it contains the rest, and so comes last.
pub fn is_rare(profile: &Profile, function: usize, is_poll: bool) -> bool {
    !is_poll && profile.functions[function].durations.calls() < MANY_CALLS
}

/// When and where a call was.
pub fn place(profile: &Profile, thread: &Thread, call: &SlowCall) -> String {
    let start = duration(call.start_ns.saturating_sub(profile.start_ns));
    format!("from {start} into the run, on thread `{}`", printable(&thread.name))
}

/// The notable shares of a call, each in words.
pub fn divide(profile: &Profile, thread: &Thread, call: &SlowCall) -> Vec<(u64, String)> {
    let mut lines = Vec::new();
    let parts = profile.parts_of(thread, call);
    let in_callees = parts.iter().filter(|part| part.kind == PartKind::Callee).map(|part| part.ns);
    let [running_ns, ready_ns] = profile.running_and_ready_ns(thread, call);
    let sample_ns = profile.sample_ns_in(thread, call);
    for (kind, ns, title) in [
        (Some(PartKind::Running), running_ns, "running"),
        (None, ready_ns, "ready but without a core"),
        (Some(PartKind::Blocked), call.blocked_ns, "blocked"),
        (Some(PartKind::Awaiting), call.suspended_ns, "suspended"),
        (Some(PartKind::Ready), call.ready_ns, "of that, at most, ready while its executor was busy"),
        (Some(PartKind::Callee), in_callees.fold(0, u64::saturating_add), "of the whole, in timed callees"),
    ] {
        let is_notable = |ns: u64| ns > 0 && ns >= call.ns / LEAST_PART;
        let time = |ns| if kind == Some(PartKind::Running) { rough_duration(ns, sample_ns) } else { duration(ns) };
        let share = |part: &Part| format!("{} {}", time(part.ns), profile.describe(part));
        let shares =
            Vec::from_iter(parts.iter().filter(|part| Some(part.kind) == kind && is_notable(part.ns)).map(share));
        if is_notable(ns) {
            let colon = if shares.is_empty() { "" } else { ": " };
            lines.push((ns, format!("{title}{colon}{}", shares.join(", "))));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::blocked;

    #[test]
    fn a_call_is_divided_and_a_function_without_any_is_explained() {
        let expected = "phase (src/main.rs:2): 0 calls
   7.00 µs  from 50 ns into the run, on thread `main`
            4.00 µs  ready but without a core
            3.00 µs  blocked: 3.00 µs lock in inner
            5.00 µs  of the whole, in timed callees: 5.00 µs outer
";
        assert_eq!(render(&blocked(), None).unwrap().render(), expected);
        assert!(render(&blocked(), Some("inner")).err().unwrap().to_string().contains("--time"));
    }
}
