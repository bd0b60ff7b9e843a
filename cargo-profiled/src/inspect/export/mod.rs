//! `cargo profiled export`

mod callgrind;
mod csv;
mod folded;
mod html;
mod pprof;
mod speedscope;
mod stacks;

use super::input::{ClockChoice, Input};
use crate::base::console::{self, Stdout};
use anyhow::{Result, bail};
use clap::ValueEnum;
use profiler_report::deliver::Console;
use profiler_report::{Clock, Profile, Width, flame, timeline};
use std::path::PathBuf;

/// Write a profile as a web page or a flame graph, or for another viewer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo profiled export --format html -o profile.html
  cargo profiled export --format pprof -o profile.pb.gz saved.json")]
pub struct Export {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    clock: ClockChoice,
    /// What to write
    #[arg(short, long)]
    format: Format,
    /// Where to write it [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What the widths of `flamegraph`, `folded` and `speedscope` stand for; bytes need a run with --alloc
    #[arg(long, value_name = "WHAT", value_parser = ["time", "bytes"], default_value = "time")]
    by: String,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    /// One page with the table, a flame graph and callers, which needs no network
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
        if self.format == Format::Pprof && self.output.is_none() && Stdout.is_terminal() {
            bail!("pprof's format is binary: name a file with -o");
        }
        let width = if self.by == "bytes" { Width::Bytes } else { Width::Time };
        let profile = self.input.load()?;
        console::deliver(self.output.as_deref(), &render(&profile, self.format, self.clock.of(&profile), width)?)
    }
}

pub fn render(profile: &Profile, format: Format, clock: Clock, width: Width) -> Result<Vec<u8>> {
    if width == Width::Bytes && !profile.has_allocations() {
        bail!("--by bytes: this profile counted no allocations: run with --alloc");
    }
    Ok(match format {
        Format::Html => html::render(profile, clock)?.into(),
        Format::Flamegraph => flame::render(profile, clock, width)?,
        Format::Folded => folded::render(&profile.on(clock), width)?.into(),
        Format::Callgrind => callgrind::render(&profile.on(clock))?.into(),
        Format::Pprof => pprof::render(&profile.on(clock))?,
        Format::Speedscope => speedscope::render(&profile.on(clock), width)?,
        Format::Csv => csv::render(profile, clock)?,
        Format::Perfetto if profile.tracks.is_empty() => bail!("this profile has no timeline: run with --trace"),
        Format::Perfetto => timeline::render(profile).into(),
    })
}
