//! `cargo profiled merge`

use super::input::Input;
use crate::base::console;
use anyhow::Result;
use profiler_report::json;
use std::path::PathBuf;

/// Sum several runs into one profile
///
/// Functions are matched by name and file, so lines may have moved; the last profile's are kept.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo profiled merge a.json b.json -o both.json
  cargo profiled merge --append -o total.json      Add the latest run to a running total")]
pub struct Merge {
    #[command(flatten)]
    input: Input,
    /// Where to save the sum [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add to what the output file already holds, if it exists
    #[arg(long, requires = "output")]
    append: bool,
}

impl Merge {
    pub fn run(self) -> Result<()> {
        let earlier = self.output.clone().filter(|output| self.append && output.exists());
        let sum = self.input.load_after(earlier)?;
        console::deliver(self.output.as_deref(), json::render(&sum).as_bytes())
    }
}
