//! Standing between the user and a child process without changing how either sees the other.

#[cfg(unix)]
pub mod fork;
#[cfg(unix)]
mod relay;

use anyhow::{Context, Result};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

/// Runs `command` to its end. The tool outlives Ctrl-C and the like, as it has yet to report. If it is killed, the
/// child and the directory `scratch` go with it.
pub fn run(command: &mut Command, #[cfg_attr(windows, expect(unused_variables))] scratch: &Path) -> Result<ExitStatus> {
    #[cfg(unix)]
    let status = relay::run(command, scratch);
    // The console sends Ctrl-C to the child as well, so the tool need only survive it. A second run has the handler.
    #[cfg(windows)]
    let status = (ctrlc::set_handler(|| {}), command.status()).1;
    status.with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// Whether a program may mean to end so, as a linter does with 1. Not so with a panic's or cargo's 101, with a signal, with
/// the codes by which shells tell of one, or after Ctrl-C.
pub fn is_normal(status: ExitStatus) -> bool {
    #[cfg(unix)]
    if relay::is_interrupted() {
        return false;
    }
    matches!(status.code(), Some(0..=100 | 102..=125 | 160..=255))
}

/// Ends the tool by the signal that ended the child, or returns the child's code.
pub fn end_like(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: these calls only read their arguments. The tool's core file would replace the child's.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &no_core);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
        return ExitCode::from(128 + signal as u8);
    }
    // `ExitCode` holds only a byte, and Windows has wider codes.
    std::process::exit(status.code().unwrap_or(1))
}

#[cfg(unix)]
pub use relay::with_signals_blocked;

#[cfg(windows)]
pub fn with_signals_blocked<T>(work: impl FnOnce(()) -> T) -> T {
    work(())
}
