//! The options of the commands that build and run.

use crate::build::selection::CodeOptions;
use profiler_report::Measure;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub code: CodeOptions,
    /// Time functions whose names contain PATTERN (* is any text), however short they are, or `all`
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub time: Vec<String>,
    /// Count functions whose names contain PATTERN, however tiny they are, or `all`; this slows their loops
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub count: Vec<String>,
    /// Take no samples, and rank by the elapsed time that probes measure
    #[arg(long, conflicts_with = "two_runs")]
    pub no_sample: bool,
    /// Run the program N times into one profile, for more samples
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub runs: u32,
    /// Count every call path exactly, and read no clock for it; this takes from twice to hundreds of times as long
    #[arg(long)]
    pub paths: bool,
    /// Take the samples from a second run, of a build without probes; the program must be safe to run twice
    #[arg(long)]
    pub two_runs: bool,
    /// Also write an SVG flame graph
    #[arg(long, value_name = "FILE")]
    pub flame: Option<PathBuf>,
    /// What the flame graph's widths stand for; memory needs --alloc
    #[arg(long, value_name = "WHAT", value_parser = Measure::WORDS, requires = "flame")]
    pub flame_by: Option<String>,
    /// Also write a timeline of the timed calls, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Also show the profile as a web page, in the browser
    #[arg(long)]
    pub open: bool,
    /// Also save the profile as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
}
