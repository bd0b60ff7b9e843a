//! The tool's own stdout and stderr.

use profiler_report::deliver::Console;
use profiler_report::text::printable;
use std::io::{self, IsTerminal, Write};

pub struct Stdout;
pub struct Stderr;

impl Console for Stdout {
    fn is_terminal(&self) -> bool {
        io::stdout().is_terminal()
    }

    /// A reader that has seen enough, such as `head`, is no error.
    fn print(&self, text: &str) -> io::Result<()> {
        match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        }
    }
}

impl Console for Stderr {
    fn is_terminal(&self) -> bool {
        io::stderr().is_terminal()
    }

    fn print(&self, text: &str) -> io::Result<()> {
        io::stderr().write_all(text.as_bytes())
    }
}

/// Prints one line in cargo's manner, such as `warning: ...`.
pub fn say(level: &str, text: &str) {
    let _ = Stderr.print(&format!("{level}: {}\n", printable(text)));
}
