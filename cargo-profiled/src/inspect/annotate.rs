//! `cargo profiled annotate`

use super::input::{self, Input};
use super::window::Window;
use crate::analysis::lines::{self, Lines, Source};
use crate::base::console;
use crate::workspace::Sources;
use anyhow::{Result, bail};
use profiler_report::grid::Grid;
use profiler_report::labels;
use profiler_report::text::{about, printable, rough_duration};
use profiler_report::{Function, Kind, LineCost, Measure, Profile};
use std::collections::HashMap;

/// Show a function's source with the CPU time of each line
///
/// `self` is the time on that line itself or in code without probes that it called, and `total` adds that in
/// functions with probes. `kernel` is the part of `self` in system calls and page faults. The function's closures are included. Run it inside the project, where the source is.
#[derive(clap::Args)]
#[command(after_help = "Example:
  cargo profiled run
  cargo profiled annotate parse")]
pub struct Annotate {
    /// The function's name, with or without its path, or any part of it, where * is any text
    name: String,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    window: Window,
}

impl Annotate {
    pub fn run(self) -> Result<()> {
        let mut profile = self.input.load()?;
        let mut chosen = input::functions_called(&profile, &self.name)?;
        chosen.retain(|&function| profile.functions[function].kind != Kind::Span);
        if chosen.is_empty() {
            bail!("`{}` is a span, which has no lines of its own: name the function that it is in", self.name);
        }
        input::qualify(&profile, Measure::Cpu);
        self.window.apply(&mut profile)?;
        if profile.usable_samples().next().is_none() {
            bail!("this profile has no samples to go by: they need Linux or Windows, and a run without --no-sample");
        }
        let calls_by_line = profile.line_costs();
        let (labels, summaries, estimates) = (labels(&profile.functions), profile.summaries(), profile.estimates());
        let mut listings = Vec::from_iter(count(&profile, &chosen));
        listings.sort_by_key(|&(function, _)| (std::cmp::Reverse(estimates.total_ns[function]), function));
        let (sources, listed_in) = (Sources::here(), lines::listings(&profile, &chosen));
        let listing = |(function, lines): (usize, Lines)| {
            let calls = summaries[function].calls_phrase();
            let times =
                about(&rough_duration(estimates.total_ns[function], estimates.sample_ns())) + " with its callees";
            let closures = (0..listed_in.len()).filter(|&own| own != function && listed_in[own] == Some(function));
            let of_closures =
                closures.flat_map(|own| &calls_by_line[own]).map(|own| LineCost { call: None, ..own.clone() });
            let costs = Vec::from_iter(calls_by_line[function].iter().cloned().chain(of_closures));
            let source = sources.read(&profile.functions[function].file);
            format!(
                "{}: {calls}, {times}\n{}",
                labels[function],
                render(&profile.functions[function], lines, &costs, source.as_deref(), estimates.sample_ns())
            )
        };
        console::print(&listings.into_iter().map(listing).collect::<Vec<_>>().join("\n"))
    }
}

/// The samples on the lines of each of the `chosen` functions.
fn count(profile: &Profile, chosen: &[usize]) -> HashMap<usize, Lines> {
    lines::count(
        profile,
        &lines::listings(profile, chosen),
        profile.usable_samples().map(|sample| (sample.stack, sample.ns, sample.is_kernels())),
    )
}

fn render(function: &Function, mut lines: Lines, calls: &[LineCost], source: Option<&str>, sample_ns: f64) -> String {
    let (mut grid, file) = (Grid::default(), printable(&function.file));
    let source = match source.map(Source::new) {
        Some(source) if source.is_that_of(function) => source,
        Some(_) => return format!("{file} has changed since the run, so its lines are not shown. Run it again.\n"),
        None => (grid.text(format!("{file} was not found from this directory.")), Source::new("")).1,
    };
    lines::move_off_braces(&mut lines, &source.text, calls);
    let mut shown = Lines::from_iter(lines::extent(function, &source.text).map(|line| (line, [0; 3])));
    shown.extend(lines);
    let columns = if shown.values().any(|&[.., kernel_ns]| kernel_ns > 0) { 3 } else { 2 };
    grid.heading(["self", "total", "kernel"].into_iter().take(columns).chain(["line"]), "CPU time");
    for (line, times) in shown.range(1..).chain(shown.range(..1)) {
        let cells = times.map(|ns| if ns == 0 { String::new() } else { rough_duration(ns, sample_ns) });
        let costs = || calls.iter().filter(|own| own.line == *line);
        let call = costs().find_map(|own| own.call.as_ref()).map(|(name, _)| format!("in {}", printable(name)));
        let whole = |own: &LineCost| LineCost { ns: times[0], kernel_ns: Some(times[2]), ..own.clone() };
        let on_line = costs().max_by_key(|own| own.kernel_ns).map(whole);
        let kernel = on_line.as_ref().and_then(|own| own.kernel_words(sample_ns));
        let kernel = kernel.map(|[how_much, cause]| format!("{how_much} ({cause})"));
        let words = Vec::from_iter(call.into_iter().chain(kernel));
        let call = if words.is_empty() { String::new() } else { format!("    // {}", words.join(", ")) };
        grid.row(
            cells.into_iter().take(columns).chain([if *line == 0 { String::new() } else { line.to_string() }]),
            &source.code(*line),
        )
        .between("", &call);
    }
    grid.render()
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::Side;
    use profiler_report::examples::sampled;

    #[test]
    fn a_line_has_its_own_samples_and_its_callees() {
        let (mut profile, source) = (sampled(), "\n\nfn outer() {\r\n    inner();\r\n}\r\nfn inner() {}");
        let expected = "  self   total  line  CPU time\n100 ns  400 ns     3  fn outer() {\n                   4      inner();\n                   5  }\n";
        profile.functions[2].name = "app::outer".into();
        let lines = count(&profile, &[2]).remove(&2).unwrap();
        let render = |source| render(&profile.functions[2], lines.clone(), &[], source, 100.0);
        assert_eq!(render(Some(source)), expected);
        assert!(render(Some(&source[1..])).contains("has changed"));
        assert!(render(None).contains("src/main.rs was not found"));
    }

    #[test]
    fn a_line_has_the_kernels_part_and_no_digit_finer_than_a_sample() {
        let mut profile = sampled();
        for sample in &mut profile.threads[0].samples {
            (sample.ns, sample.side) = (2_222_222, Some(if sample.stack == 2 { Side::Kernel } else { Side::User }));
        }
        let lines = count(&profile, &[3]).remove(&3).unwrap();
        let costs = profile.line_costs().remove(3);
        let text = render(&profile.functions[3], lines, &costs, Some("\n\n\nfn inner() {}"), 1_500_000.0);
        let row = "7 ms   7 ms    4 ms     4  fn inner() {}    // mostly in the kernel (likely page faults)";
        assert!(text.contains("total  kernel  line") && text.contains(row), "{text}");
    }
}
