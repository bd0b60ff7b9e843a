//! `cargo profiled diff`

pub mod comparison;
mod elapsed;
mod explanation;
mod json;
pub mod limits;
pub mod listing;
mod moves;
pub mod verdict;

use super::export::html::{Older, PageOptions, Subject};
use super::{figures, input};
use crate::base::console;
use crate::saved::{self, matching};
use anyhow::{Context, Result};
use comparison::{Comparison, Figure};
use limits::Limit;
use profiler_report::deliver::parse_rows;
use profiler_report::{Measure, Profile, flame};
use std::path::PathBuf;
use std::process::ExitCode;
use verdict::Verdict;

/// Compare two profiles: whether the time changed, the functions that explain it, and calls, waits and memory
///
/// Exits with 1 if a --fail-on limit is passed, with 3 if the runs are too few to tell, and with 2 on an error.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo profiled diff before.json                  Compare with the latest run
  cargo profiled diff old.json new.json --fail-on cpu=10% Both from `run --runs 10`
  cargo profiled diff old.json new.json --open
  cargo profiled diff old.json new.json --per parse --fail-on calls=5% --markdown")]
pub struct Diff {
    /// The profile to compare with
    old: PathBuf,
    /// The later profile [default: the project's latest run]
    new: Option<PathBuf>,
    /// Divide by this function's calls, for runs that fix the time and not the work, as criterion's do
    #[arg(long, value_name = "FUNCTION")]
    per: Option<String>,
    /// Also write an SVG flame graph of NEW, red where it is slower and blue where it is faster
    #[arg(long, value_name = "FILE")]
    flame: Option<PathBuf>,
    /// What that graph's widths stand for
    #[arg(long, value_name = "WHAT", value_parser = Measure::WORDS, default_value = "time", requires = "flame")]
    flame_by: String,
    #[command(flatten)]
    outputs: Outputs,
}

/// What builds without probes have shown.
pub struct Plain {
    /// On CPU time, elapsed time and the peak resident memory.
    pub verdicts: [Verdict; 3],
    /// Whether the runs are so short that they measure little else.
    pub is_start_up: bool,
    pub output_differs: bool,
    /// The exit status of every run, and the printable reason that the first gave for it.
    pub ending: (i32, Option<String>),
}

impl Plain {
    /// Which of the verdicts is on `figure`.
    pub fn position(figure: Figure) -> Option<usize> {
        [Figure::Cpu, Figure::Time].into_iter().position(|own| own == figure)
    }
}

#[derive(clap::Args)]
pub struct Outputs {
    /// Fail if `cpu` or elapsed `time` clearly grew by more than this; or `calls`, `allocs`, `wait`, `peak` or `live`, of a
    /// function or in all; may be repeated
    #[arg(long, value_name = "WHAT=PERCENT", value_delimiter = ',', value_parser = parse_limit)]
    pub fail_on: Vec<Limit>,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// Print JSON
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Also write a web page on which to explore both
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    page: PageOptions,
    /// How many rows to show in each table, or `all`
    #[arg(long, value_name = "N", default_value = "30", value_parser = parse_rows)]
    rows: usize,
}

pub fn parse_percent(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
    number.filter(|number| (0.0..f64::INFINITY).contains(number)).ok_or("expected a percentage, such as 5%".into())
}

fn parse_limit(text: &str) -> Result<Limit, String> {
    let (name, percent) = text.split_once('=').unwrap_or((text, ""));
    let figure = Figure::ALL.into_iter().find(|figure| figure.name() == name.trim());
    let figure = figure
        .ok_or("expected `cpu`, `calls`, `allocs`, `time`, `wait`, `peak` or `live`, then `=` and a percentage")?;
    Ok(Limit { figure, percent: parse_percent(percent)? })
}

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        let old = saved::read_resolved(&self.old, &[])?;
        let new = saved::read_resolved(&self.new.clone().map_or_else(input::latest, Ok)?, &[])?;
        self.outputs.deliver([old, new], None, Some(&self))
    }
}

impl Outputs {
    /// Compares the old and the new in every way that is asked for, here and by the options of `diff`.
    pub fn deliver(
        &self,
        [mut old, mut new]: [Profile; 2],
        plain: Option<Plain>,
        diff: Option<&Diff>,
    ) -> Result<ExitCode> {
        moves::follow(&mut old, &new);
        matching::share_functions(&mut old, &mut new);
        let profiles = [old, new].map(|profile| profile.inferred().into_owned());
        let comparison = &Comparison::new(profiles.each_ref(), diff.and_then(|diff| diff.per.as_deref()), plain)?;
        let status = comparison.exit_status(&self.fail_on)?;
        let text = &listing::grid(comparison, &self.fail_on, self.rows, false);
        if self.json {
            figures::print(&json::render(comparison, &self.fail_on))?;
        } else if self.markdown {
            console::print(&listing::grid(comparison, &self.fail_on, self.rows, true).markdown())?;
        } else {
            console::show(text)?;
        }

        let are_sampled = profiles.iter().all(|profile| profile.default_measure() == Measure::Cpu);
        let clock = diff.and_then(|diff| Measure::named(&diff.flame_by));
        let clock = clock.unwrap_or(if are_sampled { Measure::Cpu } else { Measure::Elapsed });
        if let Some(path) = diff.and_then(|diff| diff.flame.as_ref()) {
            let factor = comparison.work[1] / comparison.work[0] / profiles[1].run_count() as f64;
            let svg = flame::render_difference(&profiles[0], factor, &profiles[1].per_run(), clock);
            console::deliver(Some(path), &svg.with_context(|| format!("cannot write {}", path.display()))?)?;
        }
        if self.html.is_some() || self.page.open {
            let [old, new] = profiles.each_ref().map(Profile::per_run);
            let factors = [0, 1].map(|side| profiles[side].run_count() as f64 / comparison.work[side]);
            let older = Some(Older { profile: &old, comparison, factors, text });
            self.page.deliver(Subject { profile: new.into_owned(), clock, older }, self.html.as_deref())?;
        }
        Ok(ExitCode::from(status))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_outcome_of_the_limits_is_the_exit_status() {
        let runs = [100, 120].map(|calls| profiler_report::examples::profile(&[("a", calls, 1_000_000_000)]));
        let comparison = Comparison::new(runs.each_ref(), None, None).unwrap();
        let status = |limits: &str| {
            comparison.exit_status(&limits.split(',').map(parse_limit).collect::<Result<Vec<_>, _>>().ok()?).ok()
        };
        let all = ["calls=20%", "calls = 19.9 %", "cpu=5%", "cpu=5,calls=5", "peak=5%", "calls=-1", "call=5"];
        assert_eq!(all.map(status), [Some(0), Some(1), Some(3), Some(1), None, None, None]);
    }
}
