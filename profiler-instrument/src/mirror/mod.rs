//! Compiling a crate from an instrumented copy of its files.
//!
//! rustc is first asked which files the crate reads. Those are copied, with probes spliced into the code and no line
//! moved, and the same command runs on the copy. Probes that the compiler rejects are taken out again.

mod allocator;
mod command;
mod copy;
mod dependency_file;
mod diagnostics;
mod expansion;
mod linking;
mod redirect;
mod splice;
mod survey;
mod tree;

pub use allocator::SHARED_ALLOCATOR;
pub use command::Rustc;

use copy::Mirror;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitStatus;

/// Set for the compilers that this module runs, so that `whole_crate!` in them does not start over.
pub const INNER_COMPILER_VARIABLE: &str = "PROFILER_RT_INNER_COMPILER";
/// A crate that still fails after this many tries is built without probes.
const MAX_ATTEMPTS: usize = 10;

/// How to instrument a crate.
pub struct Choices<'a> {
    /// The name of the runtime among the crate's dependencies.
    pub runtime: &'a str,
    /// Files and directories to leave without probes, as canonical paths.
    pub skipped_paths: &'a [PathBuf],
    /// Whether any function is to get a probe. Without, the crate still links the runtime, and is sampled.
    pub has_probes: bool,
    /// Whether to leave `#[test]` functions and `#[cfg(test)]` items without probes.
    pub skips_tests: bool,
    /// Whether to count the allocations of the crate's global allocator, or of the default one if it is a program.
    pub counts_allocations: bool,
}

/// What became of an attempt to compile a crate with probes.
pub enum Outcome {
    /// The compiler's outputs are in place, or it failed too late for another try and has said why.
    Finished {
        /// How the compiler ended.
        status: ExitStatus,
        /// What the user should know, such as what went without probes, a line each.
        warnings: Vec<String>,
    },
    /// The user's own code does not compile. The caller is to compile it as it is, so that the errors are shown.
    UsersError,
}

/// Compiles the crate of `rustc` with probes.
///
/// # Errors
/// The reason why the crate cannot be instrumented. The caller is then to compile it as it is.
pub fn compile(rustc: &Rustc, choices: &Choices) -> io::Result<Outcome> {
    let Some(mut mirror) = Mirror::create(rustc, choices)? else { return Ok(Outcome::UsersError) };
    let mut first_error = None;
    for _ in 0..MAX_ATTEMPTS {
        mirror.write()?;
        // Messages are held back, but for the one on which cargo may start to build on the crate's metadata.
        let (mut messages, mut has_delivered) = (Vec::new(), false);
        let status = mirror.rustc().run_with_messages(|line| {
            if diagnostics::announces_metadata(&line) {
                has_delivered = true;
                return io::stderr().write_all(line.as_bytes());
            }
            messages.push(line);
            Ok(())
        })?;
        if status.success() || has_delivered || status.code().is_none() {
            mirror.finish()?;
            io::stderr().write_all(messages.concat().as_bytes())?;
            return Ok(Outcome::Finished { status, warnings: mirror.warnings() });
        }
        let errors = diagnostics::errors(&messages);
        if mirror.yield_to_other_allocator(&errors)
            || mirror.yield_to_own_c_functions(&errors)
            || mirror.do_without_wrapping(&messages)
        {
            continue;
        }
        if first_error.is_none() && !mirror.original_gives("metadata")? {
            return Ok(Outcome::UsersError);
        }
        first_error = first_error.or(errors.first().map(|error| error.message.clone()));
        if !mirror.leave_out(&errors) {
            break;
        }
    }
    // The linker's errors, and some of the compiler's, come only with machine code.
    if !mirror.original_gives("link")? {
        return Ok(Outcome::UsersError);
    }
    Err(io::Error::other(format!("it does not compile with probes: {}", first_error.unwrap_or_default())))
}
