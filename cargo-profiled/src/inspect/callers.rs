//! `cargo profiled callers`

use super::figures;
use super::input::{self, ClockChoice, Input};
use super::selection::Selection;
use crate::analysis::arcs::{self, Arc};
use crate::base::console;
use anyhow::Result;
use profiler_report::grid::Grid;
use profiler_report::labels;
use profiler_report::text::{about, grouped, rough_duration, roughly};
use profiler_report::{Measure, Profile, Summary};
use std::cmp::Reverse;

/// Show who called a function and whom it called, with the calls and time of each
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo profiled callers parse
  cargo profiled callers 'Tree*get' saved.json
  cargo profiled callers saved.json              Every function")]
pub struct Callers {
    /// The function's name, with or without its path, or any part of it, where * is any text [default: all]
    name: Option<String>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    clock: ClockChoice,
    /// Print the arcs as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
}

impl Callers {
    pub fn run(mut self) -> Result<()> {
        let mut profile = self.input.load_beside(&mut self.name)?;
        let clock = self.selection.clock(&profile, &self.clock);
        input::qualify(&profile, clock);
        self.selection.apply(&mut profile)?;
        if self.json {
            let extended = profile.on(clock);
            let chosen = chosen(&profile, &extended, self.name.as_deref())?;
            return figures::print(&figures::callers(&profile, &extended, clock, &chosen));
        }
        console::show(&render(&profile, clock, self.name.as_deref())?)
    }
}

/// The functions and symbols that `name` selects, or all.
fn chosen(profile: &Profile, extended: &Profile, name: Option<&str>) -> Result<Vec<usize>> {
    let Some(name) = name else { return Ok((0..profile.functions.len()).collect()) };
    // Only the samples know of a call that was inlined.
    input::functions_called(extended, name).or_else(|_| input::functions_called(profile, name))
}

/// An `amount` of `measure`. A sample stands for `sample_ns`.
fn shown(measure: Measure, amount: u64, sample_ns: f64) -> String {
    match measure {
        _ if amount == 0 && measure != Measure::Elapsed => "-".into(),
        Measure::Cpu => about(&rough_duration(amount, sample_ns)),
        _ => measure.show(amount),
    }
}

/// The calls of an arc and its amount.
fn cells(arc: &Arc, measure: Measure, sample_ns: f64) -> [String; 2] {
    let calls = match (arc.calls, arc.estimated_calls) {
        (0, 0) => "?".into(),
        (calls, 0) => grouped(calls),
        (calls, more) => format!("~{}", roughly(calls + more, 2)),
    };
    let has_none = arc.caller == Some(arc.callee) || measure == Measure::Elapsed && arc.calls + arc.amount == 0;
    [calls, if has_none { String::new() } else { shown(measure, arc.amount, sample_ns) }]
}

pub fn render(profile: &Profile, clock: Measure, name: Option<&str>) -> Result<Grid> {
    let (extended, measured) = (profile.on(clock), profile.summaries());
    let (labels, summaries) = (labels(&extended.functions), extended.summaries());
    let mut chosen = chosen(profile, &extended, name)?;
    chosen.retain(|&function| summaries[function].is_in(profile));
    chosen.sort_by_key(|&function| Reverse((summaries[function].total, summaries[function].calls)));
    let (mut callers, mut callees) = (vec![Vec::new(); labels.len()], vec![Vec::new(); labels.len()]);
    let sampled = arcs::sampled(profile);
    for arc in arcs::estimated(profile, &sampled, &extended) {
        callers[arc.callee].push(arc);
        arc.caller.filter(|&caller| caller != arc.callee).inspect(|&caller| callees[caller].push(arc));
    }

    let estimates = profile.estimates();
    let sample_ns = estimates.sample_ns();
    let time = |amount: u64| shown(clock, amount, sample_ns);
    let cells = |direction: &str, arc: &Arc| [direction.to_owned()].into_iter().chain(cells(arc, clock, sample_ns));
    let mut grid = Grid::default();
    grid.name_selection(&profile.selection);
    for (position, &function) in chosen.iter().enumerate() {
        let (own, Summary { total: total_ns, own: self_ns, .. }) = (measured.get(function), summaries[function]);
        // As in the table, it includes the code without probes that the function calls.
        let self_ns = estimates.self_ns.get(function).filter(|_| clock == Measure::Cpu).map_or(self_ns, |&ns| ns);
        let calls = own.map_or("no probe".into(), |own| profile.calls_phrase(own));
        let times = match own {
            _ if total_ns == 0 && clock == Measure::Cpu => "no samples".into(),
            Some(own) if total_ns == 0 && own.is_uncounted => "not timed".into(),
            Some(own) if total_ns == 0 && !own.timed => "only counted".into(),
            _ => format!("{} total, {} self", time(total_ns), time(self_ns)),
        };
        let mark = own.filter(|_| clock == Measure::Elapsed).map_or("", Summary::mark);
        (position > 0).then(|| grid.text(""));
        grid.text(format!("{}: {calls}, {times}{mark}", labels[function]));
        for arc in &callers[function] {
            let name = |caller: usize| if caller == function { "itself" } else { &labels[caller] };
            grid.row(cells("  called by", arc), arc.caller.map_or("(outside timed code)", name));
        }
        let unplaced = own.map_or(0, |own| own.calls - own.placed_calls);
        if unplaced > 0 && callers[function].iter().all(|arc| arc.estimated_calls == 0) {
            let is_recursive = sampled.recursive.contains(&function);
            let who = if is_recursive { "(itself and those above: only counted)" } else { "(unknown: only counted)" };
            grid.row(["  called by", &grouped(unplaced), ""], "").between(who, "");
        }
        for arc in &callees[function] {
            grid.row(cells("calls", arc), &labels[arc.callee]);
        }
    }
    let is_sampled = profile.usable_samples().next().is_some();
    let lacks_paths = measured.iter().any(|own| own.is_uncounted || own.placed_calls < own.calls);
    (is_sampled || lacks_paths).then(|| grid.text(""));
    is_sampled.then(|| grid.note(format!("Times are {}. ~ marks estimates from samples.", clock.title())));
    lacks_paths.then(|| grid.note("Run with --paths (or PROFILE_PATHS=1) to count every arc exactly."));
    Ok(grid)
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::Untimed;
    use profiler_report::examples::{profile, sampled};

    #[test]
    fn every_call_is_on_an_arc_or_said_to_be_unknown() {
        let mut sample = profile(&[("main", 1, 5), ("main;f", 12, 20), ("main;f;g", 3, 40), ("f", 1, 1)]);
        sample.threads[0].nodes[1].recursive_calls = 10;
        let expected = "f (src/main.rs:2): 13 calls, 61 ns total, 21 ns self
  called by   2  60 ns  main (src/main.rs:1)
  called by   1   1 ns  (outside timed code)
  called by  10         itself
      calls   3  40 ns  g (src/main.rs:3)
";
        assert_eq!(render(&sample, Measure::Elapsed, Some("f")).unwrap().render(), expected);
        sample.threads[0].untimed.push(Untimed { function: 1, calls: 70 });
        let text = render(&sample, Measure::Elapsed, Some("f")).unwrap().render();
        assert!(
            ["70         (unknown: only counted)", "--paths", "[partial]"].iter().all(|part| text.contains(part)),
            "{text}"
        );
    }

    #[test]
    fn samples_show_the_arcs_of_counted_functions_and_of_symbols() {
        let expected = "outer (src/main.rs:3): 5 calls, ~400 ns total, ~100 ns self
  called by    ~5  ~400 ns  phase (src/main.rs:2)
      calls  ~200  ~300 ns  inner (src/main.rs:4)
";
        let [outer, memcpy] =
            ["outer", "memcpy"].map(|name| render(&sampled(), Measure::Cpu, Some(name)).unwrap().render());
        assert!(outer.starts_with(expected) && outer.contains("marks estimates"), "{outer}");
        assert!(
            memcpy.starts_with("memcpy (C): no probe, ~100 ns total, ~100 ns self\n  called by  ?  ~100 ns  inner"),
            "{memcpy}"
        );
    }
}
