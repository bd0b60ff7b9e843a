//! `cargo profiled diff`

pub mod comparison;
mod explanation;
pub mod listing;
mod verdict;

use super::export::html::{Older, PageOptions, Subject};
use super::input;
use crate::base::console;
use crate::saved;
use crate::saved::runs;
use anyhow::{Context, Result, bail};
use comparison::{Comparison, Figure, Limit};
use profiler_report::deliver::parse_rows;
use profiler_report::{Measure, flame};
use std::path::PathBuf;
use std::process::ExitCode;
use verdict::Outcome;

/// Compare two profiles: whether the CPU time changed, the functions that explain it, and calls, waits and memory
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
    /// Fail if `cpu` time clearly grew by more than this; or `calls`, `allocs`, `time`, `wait`, `peak` or `live`, of a
    /// function or in all; may be repeated
    #[arg(long, value_name = "WHAT=PERCENT", value_delimiter = ',', value_parser = parse_limit)]
    fail_on: Vec<Limit>,
    /// Divide by this function's calls, for runs that fix the time and not the work, as criterion's do
    #[arg(long, value_name = "FUNCTION")]
    per: Option<String>,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// Also write an SVG flame graph of NEW, red where it is slower and blue where it is faster
    #[arg(long, value_name = "FILE")]
    flame: Option<PathBuf>,
    /// What that graph's widths stand for
    #[arg(long, value_name = "WHAT", value_parser = Measure::WORDS, default_value = "time", requires = "flame")]
    flame_by: String,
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
        let mut old = saved::read(&self.old)?;
        let mut new = saved::read(&self.new.map_or_else(input::latest, Ok)?)?;
        [&mut old, &mut new].into_iter().for_each(|profile| saved::resolve(profile, &[]));
        let are_sampled = [&old, &new].iter().all(|profile| profile.default_measure() == Measure::Cpu);
        let measure =
            Measure::named(&self.flame_by).unwrap_or(if are_sampled { Measure::Cpu } else { Measure::Elapsed });
        runs::share_functions(&mut old, &mut new);
        let comparison = Comparison::new([&mut old, &mut new], self.per.as_deref())?;
        if let Some((limit, cause)) =
            self.fail_on.iter().find_map(|limit| Some((limit, comparison.lacks(limit.figure)?)))
        {
            bail!("--fail-on {} cannot be checked: {cause}", limit.figure.name());
        }
        console::print(&listing::render(&comparison, &self.fail_on, self.rows, self.markdown))?;
        let factor = comparison.work[1] / comparison.work[0];
        if let Some(path) = &self.flame {
            let svg = flame::render_difference(&old, factor, &new, measure);
            console::deliver(Some(path), &svg.with_context(|| format!("cannot write {}", path.display()))?)?;
        }
        if self.html.is_some() || self.page.open {
            let text = &listing::render(&comparison, &self.fail_on, self.rows, false);
            let subject = Subject { profile: &new, clock: measure, older: Some(Older { profile: &old, factor, text }) };
            self.page.deliver(&subject, self.html.as_deref())?;
        }
        let has = |outcome| self.fail_on.iter().any(|&limit| comparison.outcome(limit) == outcome);
        Ok(ExitCode::from(if has(Outcome::Failed) { 1 } else { 3 * u8::from(has(Outcome::Undecided)) }))
    }
}
