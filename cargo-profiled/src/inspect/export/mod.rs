//! `cargo profiled export`

mod callgrind;
mod csv;
mod folded;
mod html;
mod pprof;
mod speedscope;
mod stacks;

use super::input::Input;
use crate::console::{self, Stdout};
use anyhow::{Result, bail};
use clap::ValueEnum;
use profiler_report::deliver::Console;
use profiler_report::text::{locations, printable};
use profiler_report::{Profile, Width, flame};
use std::collections::HashMap;
use std::path::PathBuf;

/// Write a profile as a web page or a flame graph, or for another viewer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo profiled export --format html -o profile.html
  cargo profiled export --format pprof -o profile.pb.gz saved.json")]
pub struct Export {
    #[command(flatten)]
    input: Input,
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
}

impl Export {
    pub fn run(self) -> Result<()> {
        if self.format == Format::Pprof && self.output.is_none() && Stdout.is_terminal() {
            bail!("pprof's format is binary: name a file with -o");
        }
        let width = if self.by == "bytes" { Width::Bytes } else { Width::Time };
        console::deliver(self.output.as_deref(), &render(&self.input.load()?, self.format, width)?)
    }
}

pub fn render(profile: &Profile, format: Format, width: Width) -> Result<Vec<u8>> {
    if width == Width::Bytes && profile.threads.iter().flat_map(|thread| &thread.nodes).all(|node| node.bytes == 0) {
        bail!("--by bytes: this profile counted no allocations: run with --alloc");
    }
    Ok(match format {
        Format::Html => html::render(profile)?.into(),
        Format::Flamegraph => flame::render(profile, width)?,
        Format::Folded => folded::render(profile, width)?.into(),
        Format::Callgrind => callgrind::render(profile)?.into(),
        Format::Pprof => pprof::render(profile)?,
        Format::Speedscope => speedscope::render(profile, width)?,
        Format::Csv => csv::render(profile)?,
    })
}

/// A printable name for each function. Viewers know functions by name, so those that share one get their location.
fn distinct_names(profile: &Profile) -> Vec<String> {
    let mut uses: HashMap<&str, usize> = HashMap::new();
    profile.functions.iter().for_each(|function| *uses.entry(function.name.trim()).or_default() += 1);
    let functions = profile.functions.iter().map(|function| function.name.trim()).zip(locations(&profile.functions));
    let name = |(name, location): (&str, String)| match uses[name] {
        1 if !name.is_empty() => printable(name),
        _ => format!("{} ({location})", printable(name)).trim_start().into(),
    };
    functions.map(name).collect()
}
