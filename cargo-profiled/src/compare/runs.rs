//! Running the programs under equal conditions, and measuring one run.

use super::group::Group;
use super::invocation::Invocation;
use crate::base::child;
use crate::base::input::Input;
use anyhow::{Context, Result, ensure};
use std::cell::OnceCell;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

/// How much of the end of a run's stderr is searched for its reason.
const COMPLAINT_BYTES: u64 = 64 << 10;

/// CPU time with that of children, elapsed time, and the peak resident memory.
pub type Usage = [f64; 3];

pub struct Program {
    /// Which side it is, in words.
    pub name: String,
    pub invocation: Invocation,
}

/// What all runs have in common.
pub struct Runs<'a> {
    pub group: &'a Group,
    input: Input,
    prepare: Option<String>,
    /// How the first ended, and whose it was.
    first: OnceCell<(Ending, String)>,
}

struct Ending {
    status: ExitStatus,
    /// The message of a panic or else the last line of stderr, unless it succeeded.
    reason: Option<String>,
}

impl Ending {
    fn new(status: ExitStatus, mut stderr: File) -> io::Result<Ending> {
        let mut text = Vec::new();
        if !status.success() {
            stderr.seek(SeekFrom::Start(stderr.metadata()?.len().saturating_sub(COMPLAINT_BYTES)))?;
            stderr.take(COMPLAINT_BYTES).read_to_end(&mut text)?;
        }
        let text = String::from_utf8_lossy(&text);
        let of_panic = text.lines().skip_while(|line| !line.contains(" panicked at ")).nth(1);
        let line = of_panic.or(text.lines().rfind(|line| !line.is_empty()));
        Ok(Ending { status, reason: line.map(profiler_report::text::printable) })
    }
}

impl Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "({})", self.status)?;
        self.reason.iter().try_for_each(|reason| write!(formatter, ": {reason}"))
    }
}

impl<'a> Runs<'a> {
    pub fn new(group: &'a Group, input: Input, prepare: Option<String>) -> Runs<'a> {
        Runs { group, input, prepare, first: OnceCell::new() }
    }

    /// The code that all runs have ended with, and the reason that the first gave for it.
    pub fn ending(&self) -> (i32, Option<String>) {
        self.first.get().map(|(own, _)| (own.status.code().unwrap_or(0), own.reason.clone())).unwrap_or_default()
    }

    pub fn measure(&self, program: &Program, output: Stdio) -> Result<Usage> {
        self.run(program, output, measured)
    }

    /// Has `run` run the program. It is an error if that fails, or ends otherwise than the first.
    pub fn run<T>(
        &self,
        Program { name, invocation }: &Program,
        output: Stdio,
        run: impl FnOnce(&mut Command) -> Result<(ExitStatus, T)>,
    ) -> Result<T> {
        if let Some(script) = &self.prepare {
            let (mut shell, complaints) = (self.group.command("/bin/sh"), tempfile::tempfile()?);
            shell.args(["-c", script]).current_dir(&invocation.directory);
            let status = shell.stdout(Stdio::null()).stderr(complaints.try_clone()?).status()?;
            ensure!(status.success(), "--prepare failed {}", Ending::new(status, complaints)?);
        }
        let (mut command, complaints) = (invocation.command(self.group), tempfile::tempfile()?);
        let (status, result) = self.input.give(command.stdout(output).stderr(complaints.try_clone()?), run)?;
        let ending = Ending::new(status, complaints)?;
        ensure!(child::is_normal(status), "a run of {name} failed {ending}");
        match self.first.get() {
            Some((first, whose)) => ensure!(
                first.status == status,
                "the runs differ in their exit status: one of {whose} ended {first}, and one of {name} {ending}"
            ),
            None => _ = self.first.set((ending, name.clone())),
        }
        Ok(result)
    }

    /// The elapsed time of a program that does nothing.
    pub fn start_up_ns(&self) -> Result<f64> {
        Ok(measured(&mut self.group.command("true"))?.1[1])
    }
}

pub fn measured(command: &mut Command) -> Result<(ExitStatus, Usage)> {
    // SAFETY: the closure does nothing. It makes this a fork, as a child that shares our memory inherits our peak.
    unsafe { command.pre_exec(|| Ok(())) };
    let start = Instant::now();
    let child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?.id();
    // SAFETY: zeroes are a valid `rusage`, and the call writes only that and the status.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        if libc::wait4(child.cast_signed(), &mut status, 0, &mut usage) < 0 {
            return Err(io::Error::last_os_error().into());
        }
        (ExitStatus::from_raw(status), usage)
    };
    let elapsed_ns = start.elapsed().as_nanos() as f64;
    let cpu_ns =
        [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 * 1e9 + time.tv_usec as f64 * 1e3).sum();
    let peak_bytes = usage.ru_maxrss as f64 * if cfg!(target_vendor = "apple") { 1.0 } else { 1024.0 };
    Ok((status, [cpu_ns, elapsed_ns, peak_bytes]))
}
