//! `cargo profiled annotate`

use super::input::{self, Input};
use super::selection::Selection;
use crate::analysis::lines::{self, Lines, Source};
use crate::base::console;
use crate::workspace::Sources;
use anyhow::{Result, bail};
use profiler_report::grid::Grid;
use profiler_report::text::{about, printable, rough_duration};
use profiler_report::{Function, Kind, LineCost, Measure, labels};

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
    selection: Selection,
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
        self.selection.apply(&mut profile)?;
        if profile.usable_samples().next().is_none() {
            bail!("this profile has no samples to go by: they need Linux or Windows, and a run without --no-sample");
        }
        let sources = Sources::here();
        lines::move_off_braces(&mut profile, |file| sources.read(file));
        let (labels, summaries, cpu) = (labels(&profile.functions), profile.summaries(), profile.estimates());
        let (line_costs, instances) = (profile.line_costs(), profile.instances());
        let listed_in = lines::listings(&profile, &chosen);
        let mut listings = Vec::from_iter(lines::count(&profile, &listed_in));
        listings.sort_by_key(|&(function, _)| (std::cmp::Reverse(cpu.total_ns[function]), function));
        let (mut grid, time) = (Grid::default(), |ns| rough_duration(ns, cpu.sample_ns()));
        grid.name_selection(&profile.selection);
        for (position, (function, lines)) in listings.into_iter().enumerate() {
            (position > 0).then(|| grid.text(""));
            let (calls, total) = (profile.calls_phrase(&summaries[function]), about(&time(cpu.total_ns[function])));
            grid.text(format!("{}: {calls}, {total} with its callees", labels[function]));
            grid.columns(&[]);
            for (position, own) in instances[function].iter().enumerate() {
                (position == 0).then(|| grid.heading(["self", "total"], "instantiation"));
                let times = [own.self_ns, own.total_ns].map(|ns| if ns > 0 { time(ns) } else { String::new() });
                grid.row(times, &printable(own.arguments));
            }
            let closures = (0..listed_in.len()).filter(|&own| own != function && listed_in[own] == Some(function));
            let of_closures = closures.flat_map(|own| &line_costs[own]);
            let costs = Vec::from_iter(line_costs[function].iter().chain(of_closures).cloned());
            let source = sources.read(&profile.functions[function].file);
            write(&mut grid, &profile.functions[function], lines, &costs, source.as_deref(), cpu.sample_ns());
        }
        console::show(&grid)
    }
}

fn write(grid: &mut Grid, function: &Function, lines: Lines, calls: &[LineCost], source: Option<&str>, sample_ns: f64) {
    let file = printable(&function.file);
    grid.columns(&[]);
    let source = match source.map(Source::new) {
        Some(source) if source.is_that_of(function) => source,
        Some(_) => {
            return grid.text(format!("{file} has changed since the run, so its lines are not shown. Run it again."));
        }
        None => (grid.text(format!("{file} was not found from this directory.")), Source::new("")).1,
    };
    let mut shown = Lines::from_iter(lines::extent(function, &source.text).map(|line| (line, [0; 3])));
    shown.extend(lines);
    let columns = if shown.values().any(|&[.., kernel_ns]| kernel_ns > 0) { 3 } else { 2 };
    grid.heading(["self", "total", "kernel"].into_iter().take(columns).chain(["line"]), "CPU time");
    for (line, times) in shown.range(1..).chain(shown.range(..1)) {
        let cells = times.map(|ns| if ns == 0 { String::new() } else { rough_duration(ns, sample_ns) });
        let costs = || calls.iter().filter(|own| own.line == *line);
        let call = costs().filter_map(|own| own.call.as_ref()).find(|call| call.1 >= times[0] / 2);
        let call = call.map(|(name, _)| format!("in {}", printable(name)));
        let whole = |own: &LineCost| LineCost { ns: times[0], kernel_ns: Some(times[2]), ..own.clone() };
        let on_line = costs().max_by_key(|own| own.kernel_ns).map(whole);
        let kernel = on_line.as_ref().and_then(|own| own.kernel_words(sample_ns));
        let kernel = kernel.map(|[how_much, cause]| format!("{how_much} ({cause})"));
        let words = Vec::from_iter(call.into_iter().chain(kernel));
        let call = if words.is_empty() { String::new() } else { format!("    // {}", words.join(", ")) };
        let number = if *line == 0 { String::new() } else { line.to_string() };
        grid.row(cells.into_iter().take(columns).chain([number]), "").between(&source.code(*line), &call);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::Side;
    use profiler_report::examples::sampled;

    fn render(profile: &profiler_report::Profile, function: usize, source: Option<&str>, sample_ns: f64) -> String {
        let mut grid = Grid::default();
        let lines = lines::count(profile, &lines::listings(profile, &[function])).remove(&function).unwrap();
        write(&mut grid, &profile.functions[function], lines, &profile.line_costs()[function], source, sample_ns);
        grid.render()
    }

    #[test]
    fn a_line_has_its_own_samples_and_its_callees() {
        let (mut profile, source) = (sampled(), "\n\nfn outer() {\r\n    inner();\r\n}\r\nfn inner() {}");
        let expected = "  self   total  line  CPU time\n100 ns  400 ns     3  fn outer() {\n                   4      inner();\n                   5  }\n";
        profile.functions[2].name = "app::outer".into();
        let render = |source| render(&profile, 2, source, 100.0);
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
        let text = render(&profile, 3, Some("\n\n\nfn inner() {}"), 1_500_000.0);
        let row = "7 ms   7 ms    4 ms     4  fn inner() {}    // mostly in the kernel (likely page faults)";
        assert!(text.contains("total  kernel  line") && text.contains(row), "{text}");
    }
}
