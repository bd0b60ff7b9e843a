//! `cargo profiled callers`

use super::arcs::{self, Arc};
use super::grid::Grid;
use super::input::{self, Input};
use crate::console;
use anyhow::Result;
use profiler_report::Profile;
use profiler_report::text::{duration, grouped, labels, quantity};
use std::cmp::Reverse;
use std::path::Path;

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
}

impl Callers {
    pub fn run(mut self) -> Result<()> {
        // A file may be called `parse` too, but no function has a dot or a slash in its name unless it is a span.
        let is_profile = |name: &mut String| {
            name == "-" || name.ends_with(".json") || name.contains(['.', '/']) && Path::new(name).exists()
        };
        self.input.files.splice(..0, self.name.take_if(is_profile).map(Into::into));
        let profile = self.input.load()?;
        let chosen = match &self.name {
            Some(name) => input::functions_called(&profile, name)?,
            None => (0..profile.functions.len()).collect(),
        };
        console::print(&render(&profile, chosen))
    }
}

/// Each function's arcs in and out, the longest first.
struct Neighbours {
    callers: Vec<Vec<Arc>>,
    callees: Vec<Vec<Arc>>,
}

impl Neighbours {
    fn new(mut arcs: Vec<Arc>, functions: usize) -> Self {
        arcs.sort_by_key(|arc| Reverse((arc.ns, arc.calls)));
        Neighbours {
            callers: arcs::grouped_by(&arcs, functions, |arc| Some(arc.callee)),
            callees: arcs::grouped_by(&arcs, functions, |arc| arc.caller.filter(|_| !arc.is_recursion())),
        }
    }
}

pub fn render(profile: &Profile, mut chosen: Vec<usize>) -> String {
    let (labels, summaries, count) = (labels(&profile.functions), profile.summaries(), profile.functions.len());
    let measured = Neighbours::new(arcs::arcs(&profile.combined_tree(), count), count);
    let (sampled, estimates) = (Neighbours::new(arcs::sampled(profile, &summaries), count), profile.estimates());
    chosen.retain(|&function| summaries[function].ran());
    chosen.sort_by_key(|&function| {
        Reverse((summaries[function].total_ns, estimates.total_ns[function], summaries[function].calls))
    });

    let mut grid = Grid::default();
    let caller = |arc: &Arc| match arc.caller {
        _ if arc.is_recursion() => "itself",
        caller => caller.map_or("(outside timed code)", |caller| &labels[caller]),
    };
    let exact = |direction: &str, arc: &Arc| {
        [direction.into(), grouped(arc.calls), if arc.is_recursion() { String::new() } else { duration(arc.ns) }]
    };
    let estimated = |direction: &str, arc: &Arc| [direction.into(), "?".into(), format!("~{}", duration(arc.ns))];
    for (position, &function) in chosen.iter().enumerate() {
        let summary = summaries[function];
        let times = match (estimates.total_ns[function], estimates.self_ns[function]) {
            _ if summary.timed => format!("{} total, {} self", duration(summary.total_ns), duration(summary.self_ns)),
            (0, _) => "only counted".into(),
            (total, own) => format!("only counted, ~{} total, ~{} self", duration(total), duration(own)),
        };
        let gap = if position > 0 { "\n" } else { "" };
        grid.text(format!("{gap}{}: {}, {times}", labels[function], quantity(summary.calls, "call", "calls")));
        measured.callers[function].iter().for_each(|arc| grid.row(exact("  called by", arc), caller(arc)));
        if summary.timed_calls < summary.calls {
            grid.row(["  called by", &grouped(summary.calls - summary.timed_calls), ""], "(unknown: only counted)");
        }
        sampled.callers[function].iter().for_each(|arc| grid.row(estimated("  called by", arc), caller(arc)));
        measured.callees[function].iter().for_each(|arc| grid.row(exact("calls", arc), &labels[arc.callee]));
        sampled.callees[function].iter().for_each(|arc| grid.row(estimated("calls", arc), &labels[arc.callee]));
    }
    match summaries.iter().filter(|summary| summary.timed_calls < summary.calls).count() as u64 {
        0 => {}
        untimed => grid.text(format!(
            "\nCalls of {} were only counted, so their arcs are unknown, and what they called is shown under their \
             nearest timed caller.\nRun with --time all (or PROFILE_TIME=all) to know every arc.",
            quantity(untimed, "function", "functions")
        )),
    }
    if sampled.callers.iter().any(|arcs| !arcs.is_empty()) {
        grid.text("~ marks an arc that samples have seen. Its time is an estimate, and may overlap those without it.");
    }
    grid.render()
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::Untimed;
    use profiler_report::examples::profile;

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
        assert_eq!(render(&sample, vec![1]), expected);
        sample.threads[0].untimed.push(Untimed { function: 1, calls: 70 });
        let text = render(&sample, vec![1]);
        assert!(text.contains("70         (unknown: only counted)") && text.contains("--time all"), "{text}");
    }

    #[test]
    fn samples_show_the_arcs_of_counted_functions() {
        let expected = "outer (src/main.rs:3): 5 calls, only counted, ~400 ns total, ~100 ns self
  called by  5           (unknown: only counted)
  called by  ?  ~400 ns  main (src/main.rs:1)
      calls  ?  ~300 ns  inner (src/main.rs:4)
";
        let text = render(&profiler_report::examples::sampled(), vec![2]);
        assert!(text.starts_with(expected) && text.contains("is an estimate"), "{text}");
    }
}
