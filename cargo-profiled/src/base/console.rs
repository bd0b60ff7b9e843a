//! The tool's own stdout and stderr.

use anyhow::{Context, Result};
use profiler_report::deliver::{COLOUR_VARIABLE, Console};
use profiler_report::file;
use profiler_report::grid::Grid;
use profiler_report::text::printable;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::OnceLock;
use terminal_size::terminal_size_of;

/// The value of `--color`, if that was given.
pub static COLOUR: OnceLock<String> = OnceLock::new();

pub fn colour_choice() -> String {
    COLOUR.get().cloned().or_else(|| std::env::var(COLOUR_VARIABLE).ok()).unwrap_or_default()
}

#[derive(PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}
pub use Stream::{Stderr, Stdout};

impl Console for Stream {
    fn is_terminal(&self) -> bool {
        if *self == Stdout { io::stdout().is_terminal() } else { io::stderr().is_terminal() }
    }

    fn columns(&self) -> Option<usize> {
        let size = if *self == Stdout { terminal_size_of(io::stdout()) } else { terminal_size_of(io::stderr()) };
        size.map(|(width, _)| width.0.into())
    }

    fn colour_choice(&self) -> String {
        colour_choice()
    }

    fn print(&self, text: &str) -> io::Result<()> {
        if *self == Stdout { write_to_stdout(text.as_bytes()) } else { io::stderr().write_all(text.as_bytes()) }
    }
}

/// A reader that has seen enough, such as `head`, is no error.
fn write_to_stdout(bytes: &[u8]) -> io::Result<()> {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// Prints one line in cargo's manner, such as `warning: ...`.
pub fn say(level: &str, text: &str) {
    let _ = Stderr.print(&format!("{level}: {}\n", printable(text)));
}

pub fn print(text: &str) -> Result<()> {
    deliver(None, text.as_bytes())
}

pub fn show(grid: &Grid) -> Result<()> {
    print(&grid.render_on(Stdout.screen()))
}

/// Writes a command's result to `output`, or to stdout if that is missing or `-`.
pub fn deliver(output: Option<&Path>, bytes: &[u8]) -> Result<()> {
    match output.filter(|path| *path != Path::new("-")) {
        Some(path) => file::replace(path, bytes).with_context(|| format!("cannot write {}", path.display())),
        None => write_to_stdout(bytes).context("cannot write to stdout"),
    }
}
