//! `cargo profiled export`

mod callgrind;
mod csv;
mod folded;
pub mod html;
mod pprof;
mod speedscope;
mod stacks;

use super::input::{ClockChoice, Input};
use crate::base::console::{self, Stdout};
use anyhow::{Result, bail};
use clap::ValueEnum;
use html::{PageOptions, Subject};
use profiler_report::deliver::Console;
use profiler_report::{Measure, Profile, flame, timeline};
use std::path::PathBuf;

/// Write a profile as a web page or a flame graph, or for another viewer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo profiled export --open
  cargo profiled export --format html -o profile.html
  cargo profiled export --format pprof -o profile.pb.gz saved.json")]
pub struct Export {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    clock: ClockChoice,
    /// What to write
    #[arg(short, long, required_unless_present = "open")]
    format: Option<Format>,
    /// Where to write it [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What the widths of `flamegraph`, `folded` and `speedscope` stand for; memory needs a run with --alloc
    #[arg(long, value_name = "WHAT", value_parser = Measure::WORDS, default_value = "time")]
    by: String,
    #[command(flatten)]
    page: PageOptions,
    #[command(flatten)]
    selection: super::selection::Selection,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    /// One page with tables, trees, a flame graph and the source, which needs no network
    Html,
    /// An SVG flame graph
    Flamegraph,
    /// A line for each call path, for flame graph tools
    Folded,
    /// For KCachegrind and callgrind_annotate
    Callgrind,
    /// For `go tool pprof`
    Pprof,
    /// For speedscope
    Speedscope,
    /// A row for each function
    Csv,
    /// The timeline of a run with --trace, for Perfetto
    Perfetto,
}

impl Export {
    pub fn run(self) -> Result<()> {
        let format = self.format.unwrap_or(Format::Html);
        if format != Format::Html && self.page.open {
            bail!("--open is for the format `html`");
        }
        if format == Format::Pprof && self.output.is_none() && Stdout.is_terminal() {
            bail!("pprof's format is binary: name a file with -o");
        }
        let mut profile = self.input.load()?;
        let (clock, by) = (self.selection.clock(&profile, &self.clock), Measure::named(&self.by));
        if let Some(cause) = by.and_then(|by| profile.lacks(by)) {
            bail!("--by {}: {cause}", self.by);
        }
        let (width, output) = (by.unwrap_or(clock), self.output.as_deref());
        if format != Format::Html {
            super::input::qualify(&profile, width);
        }
        self.selection.apply(&mut profile)?;
        match format {
            Format::Html => self.page.deliver(Subject { profile, clock: width, older: None }, output),
            _ => console::deliver(output, &render(&profile, format, clock, width)?),
        }
    }
}

/// `clock` is for the formats that hold several measures, and `width` for those that hold one.
pub fn render(profile: &Profile, format: Format, clock: Measure, width: Measure) -> Result<Vec<u8>> {
    Ok(match format {
        Format::Html => html::render(&Subject { profile: profile.clone(), clock, older: None }, None)?.0.into(),
        Format::Flamegraph => flame::render(profile, width)?,
        Format::Folded => folded::render(&profile.on(width))?.into(),
        Format::Callgrind => callgrind::render(&profile.on(clock))?.into(),
        Format::Pprof => pprof::render(profile, clock)?,
        Format::Speedscope => speedscope::render(&profile.on(width), width)?,
        Format::Csv => csv::render(profile, clock)?,
        Format::Perfetto if profile.tracks.is_empty() => bail!("this profile has no timeline: run with --trace"),
        Format::Perfetto => timeline::render(profile).into(),
    })
}
