//! `cargo profiled report`

pub mod modules;
pub mod tree;

use super::export::html::{PageOptions, Subject};
use super::figures;
use super::input::{self, ClockChoice, Input};
use super::selection::Selection;
use crate::analysis::modules::by_module;
use crate::analysis::parts;
use crate::base::console::{self, Stdout};
use anyhow::{Result, bail};
use clap::ValueEnum;
use profiler_report::deliver::{Console, parse_rows};
use profiler_report::table::{self, Order, Style};
use profiler_report::{Analysis, Measure, Profile, pattern};

/// Print a saved profile's table again, sorted, filtered or grouped, or its call tree
///
/// Percentiles, allocations and the waits of async code are shown where they were recorded.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo profiled report --sort calls --rows 10
  cargo profiled report --filter parser:: --by thread
  cargo profiled report --tree saved.json
  cargo profiled report --tag search --from 2s")]
pub struct Report {
    #[command(flatten)]
    input: Input,
    /// What comes first; `wait` and the measures of memory also choose what a tree measures
    #[arg(long, value_name = "COLUMN", default_value = "self")]
    sort: Sort,
    /// Show only functions whose names contain PATTERN (* is any text); may be repeated
    #[arg(long, value_name = "PATTERN")]
    filter: Vec<String>,
    /// How many rows to show, or `all`
    #[arg(long, value_name = "N", default_value = "30", env = "PROFILE_ROWS", value_parser = parse_rows)]
    rows: usize,
    /// Report on each thread or process apart, or sum the functions of each module
    #[arg(long, value_name = "WHAT")]
    by: Option<Grouping>,
    /// Print the call tree; with --filter, only the paths through those functions
    #[arg(long)]
    tree: bool,
    /// Leave paths with less than this share of the time out of the tree
    #[arg(long, value_name = "PERCENT", default_value = "1", requires = "tree", value_parser = super::diff::parse_percent)]
    min: f64,
    /// Print every figure as JSON
    #[arg(long, conflicts_with_all = ["tree", "open"])]
    json: bool,
    #[command(flatten)]
    clock: ClockChoice,
    #[command(flatten)]
    page: PageOptions,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Sort {
    #[value(name = "self")]
    Own,
    Total,
    Calls,
    Avg,
    Allocs,
    Bytes,
    Peak,
    Live,
    P99,
    Wait,
    Suspended,
    Name,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Grouping {
    Thread,
    Process,
    Module,
}

impl Sort {
    /// What trees and sums by module show for it, if not time.
    fn measure(self) -> Option<Measure> {
        Measure::named(self.to_possible_value()?.get_name())
    }

    /// The order, and what it takes for a profile to have such figures at all.
    fn order(self) -> (Order, Option<&'static str>) {
        match self {
            Sort::Own => (Order::SelfTime, None),
            Sort::Total => (Order::TotalTime, None),
            Sort::Calls => (Order::Calls, None),
            Sort::Avg => (Order::AverageTime, None),
            Sort::Allocs => (Order::Memory(Measure::Allocations), None),
            Sort::Bytes => (Order::Memory(Measure::Bytes), None),
            Sort::Peak => (Order::Memory(Measure::Peak), None),
            Sort::Live => (Order::Memory(Measure::Live), None),
            Sort::P99 => (Order::P99, Some("only spans, async code and #[profiled] functions have percentiles")),
            Sort::Wait => (Order::Wait, None),
            Sort::Suspended => (Order::Suspended, Some("no async code waited in this profile")),
            Sort::Name => (Order::Name, None),
        }
    }
}

impl Report {
    pub fn run(self) -> Result<()> {
        let mut profile = self.input.load()?;
        let (filter, (order, if_missing)) = (self.filter.join(","), self.sort.order());
        let has_none = |(function, row)| order.figure(function, &row) == 0;
        let missing = if_missing.filter(|_| profile.functions.iter().zip(profile.summaries()).all(has_none));
        let warn = |cause: &&str| console::say("warning", &format!("--sort has nothing to go by: {cause}"));
        missing.inspect(warn);
        if self.tree && self.sort != Sort::Own && self.sort.measure().is_none() {
            bail!("--tree can be sorted only by `{}`", Measure::WORDS[1..].join("`, `"));
        }
        let lack = self.sort.measure().and_then(|measure| profile.lacks(measure)).inspect(warn);
        let (by_measure, order) = if lack.is_none() { (self.sort.measure(), order) } else { (None, Order::SelfTime) };
        if !filter.is_empty() && !names_anything(&profile, &filter) {
            bail!("--filter: {}", input::absence(&profile, &filter));
        }
        if self.json && self.by == Some(Grouping::Module) {
            bail!("--json has no sums by module");
        }
        let (clock, samples_alone) = (self.selection.clock(&profile, &self.clock), self.selection.picks_samples());
        let measure = by_measure.filter(|_| !samples_alone).unwrap_or(clock);
        if self.tree || self.by == Some(Grouping::Module) {
            input::qualify(&profile, measure);
        }
        self.selection.apply(&mut profile)?;
        if self.page.open {
            return self.page.deliver(Subject { profile, clock: measure, older: None }, None);
        }
        let screen = Stdout.screen();
        let style = Style {
            rows: self.rows,
            screen,
            order,
            filter: &filter,
            all_rows: "--rows all",
            has_tool: true,
            ..Style::default()
        };
        let render = |profile: &Profile| {
            let by_module = || by_module(profile.on(measure).into_owned());
            // Parts keep the clock of the whole.
            let clock = if profile.is_whole() { self.clock.chosen() } else { Some(clock) };
            let grid = match self.by {
                Some(Grouping::Module) if self.tree => tree::render(&by_module(), measure, &filter, self.min),
                Some(Grouping::Module) => modules::render(&by_module(), measure, style),
                _ if self.tree => tree::render(&profile.on(measure), measure, &filter, self.min),
                _ => table::grid(&Analysis::of(profile), Style { clock, ..style }),
            };
            grid.render_on(screen)
        };
        let mut parts = match self.by {
            Some(Grouping::Thread) => parts::by_thread(&profile),
            Some(Grouping::Process) => parts::by_process(&profile),
            _ if self.json => return figures::print(&figures::report(&profile, &filter)),
            _ => return console::print(&render(&profile)),
        };
        let has_any = |part: &Profile| {
            part.has_calls() || part.usable_samples().next().is_some() || !part.placed_waits().is_empty()
        };
        parts.retain(|part| profile.is_whole() || has_any(part));
        match self.json {
            true => figures::print(&parts.iter().map(|part| figures::report(part, &filter)).collect()),
            false => console::print(&Vec::from_iter(parts.iter().map(render)).join("\n")),
        }
    }
}

/// Whether any function, symbol, call, lock or type that a report may print is in those `patterns`.
fn names_anything(profile: &Profile, patterns: &str) -> bool {
    let symbols = profile.sampling.addresses.iter().flat_map(|address| &address.frames).map(|frame| &frame.symbol);
    let types = profile.threads.iter().flat_map(|thread| &thread.blocks).flat_map(|blocks| &blocks.type_name);
    profile.selected(patterns).contains(&true)
        || symbols.chain(types).any(|name| pattern::selects(patterns, name))
        || profile.locks(&profile.placed_waits()).iter().any(|lock| pattern::selects(patterns, &lock.name))
}
