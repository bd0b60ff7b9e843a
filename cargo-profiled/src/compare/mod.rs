//! `cargo profiled compare`

mod git;
mod group;
mod harness;
mod invocation;
mod pages;
mod pairs;
mod revision;
mod runs;
mod side;
mod surroundings;

pub use invocation::Record;

use crate::base::console::{Stderr, say};
use crate::base::input::Input;
use crate::inspect::diff::comparison::Figure;
use crate::inspect::diff::limits::Limit;
use crate::inspect::diff::{Outputs, Plain};
use crate::run::Collection;
use crate::saved;
use crate::workspace::{Job, Workspace};
use anyhow::{Context, Result, ensure};
use group::Group;
use pages::Pages;
use profiler_report::Profile;
use profiler_report::deliver::Console;
use revision::Revision;
use runs::{Program, Runs};
use side::{Settings, Side};
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{BuildHasher, DefaultHasher, Hasher, RandomState};
use std::io::{BufRead, BufReader, Seek};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

/// Each side is run with probes for about this long, which gives some hundreds of samples.
const PROFILED_TIME: Duration = Duration::from_secs(1);
const MOST_PROFILED_RUNS: u32 = 10;

/// Say whether the working tree is faster than a git revision or other settings, by builds without probes, and what explains it
///
/// Exits with 1 if a --fail-on limit is passed, with 3 if the runs are too noisy or short to tell, and with 2 on an error.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo profiled compare HEAD -- input.txt
  cargo profiled compare origin/main... --example render --fail-on cpu=5% --markdown
  cargo profiled compare --new '--features simd' --prepare 'rm -f index.db'")]
pub struct Compare {
    #[command(flatten)]
    outputs: Outputs,
    /// For how many seconds to run the pairs at most; there are at least eight
    #[arg(long, value_name = "SECONDS", default_value = "11")]
    time_limit: u32,
    /// A shell command to run before each run, outside the timing
    #[arg(long, value_name = "COMMAND")]
    prepare: Option<String>,
    /// Variables and cargo's options for the old side alone, such as 'RUSTFLAGS=-Copt-level=2 --no-default-features'
    #[arg(long, value_name = "SETTINGS", allow_hyphen_values = true, value_parser = Settings::parse)]
    old: Option<Settings>,
    /// The same for the new side; with either, the revision may be left out
    #[arg(long, value_name = "SETTINGS", allow_hyphen_values = true, value_parser = Settings::parse)]
    new: Option<Settings>,
    /// The revision, or `BRANCH...` for the merge base; then cargo's arguments, and after `--` the program's
    #[arg(value_name = "REVISION_AND_CARGO_ARGUMENTS")]
    arguments: Vec<OsString>,
}

impl Compare {
    pub fn run(self) -> Result<ExitCode> {
        let measured = self.measure();
        progress("");
        // Only now that its processes are gone, as a browser that this opens is to stay.
        measured?.map_or(Ok(ExitCode::from(2)), |(profiles, plain)| self.outputs.deliver(profiles, Some(plain), None))
    }

    /// `None` if cargo has said what is wrong with the project.
    fn measure(&self) -> Result<Option<([Profile; 2], Plain)>> {
        let name = self.arguments.first().map(|word| word.to_string_lossy()).filter(|word| !word.starts_with('-'));
        ensure!(
            name.is_some() || self.old.is_some() || self.new.is_some(),
            "name a revision first, as in `cargo profiled compare HEAD`, or give settings with --old or --new"
        );
        let job = Job::Other(self.arguments[usize::from(name.is_some())..].into());
        let Ok(workspace) = Workspace::load(&job, false)? else { return Ok(None) };
        let builds = workspace.own_directory().join("compared");
        fs::create_dir_all(&builds).with_context(|| format!("cannot create {}", builds.display()))?;
        let lock = File::create(builds.join("lock"))?;
        lock.lock()?;

        let group = &Group::start()?;
        let root = workspace.metadata.workspace_root.as_ref();
        let revision = name.as_deref().map(|name| Revision::find(group, root, name)).transpose()?;
        let runs = Runs::new(group, Input::of_stdin(job.arguments().1)?, self.prepare.clone());
        let side = |revision, settings: &Option<Settings>, place| {
            Side::new(group, revision, &job, settings.clone().unwrap_or_default(), builds.join(place))
        };
        // cargo would take the artifacts of one checkout for another's. The names are equally long, as paths are in the stack.
        let of_old = if revision.is_some() { "rev" } else { "old" };
        let sides = [side(name.as_deref().zip(revision.as_ref()), &self.old, of_old), side(None, &self.new, "new")];
        let build = |side: &Side| {
            progress(&format!("building {}", side.name));
            let program = Program { name: side.name.clone(), invocation: side.plain()? };
            program.invocation.is_benchmark().then(|| harness::refuse_known(&program)).transpose()?;
            anyhow::Ok(program)
        };
        // The working tree is first, so that the lock file and what else its build writes are there for the revision.
        let new = build(&sides[1])?;
        revision.iter().try_for_each(|revision| revision.check_out(&workspace))?;
        let programs = [build(&sides[0])?, new];

        let (patience, limits) = (Duration::from_secs(self.time_limit.into()), &self.outputs.fail_on);
        let plain = measure(&runs, &programs, Pages::new(&builds), patience, limits)?;
        let counts_memory = limits.iter().any(|limit| limit.figure.is_held() || limit.figure == Figure::Allocations);
        let profiles = sides.each_ref().map(|side| {
            progress(&format!("profiling {}", side.name));
            // The verdict does not need them.
            profile(&runs, side, counts_memory).unwrap_or_else(|error| {
                progress("");
                say("warning", &format!("{} could not be profiled: {error:#}", side.name));
                Profile::default()
            })
        });
        Ok(Some((profiles, plain)))
    }
}

/// Replaces the last such line, on a terminal.
fn progress(text: &str) {
    if Stderr.can_redraw() {
        let (text, room) = (profiler_report::text::printable(text), Stderr.columns().unwrap_or(80) - 1);
        let _ = Stderr.print(&format!("\r\x1b[K{text:.room$}"));
    }
}

fn measure(
    runs: &Runs,
    programs: &[Program; 2],
    mut pages: Pages,
    patience: Duration,
    limits: &[Limit],
) -> Result<Plain> {
    // These also warm the caches up.
    let output_of = |program: &Program| {
        progress(&format!("running {}", program.name));
        let (mut file, mut digest) = (tempfile::tempfile()?, DefaultHasher::new());
        let usage = runs.measure(program, file.try_clone()?.into())?;
        file.rewind()?;
        for line in BufReader::new(file).split(b'\n') {
            // A test harness says how long it took.
            digest.write(&Some(line?).filter(|line| !line.starts_with(b"test result: ")).unwrap_or_default());
            digest.write_u8(b'\n');
        }
        anyhow::Ok((digest.finish(), usage))
    };
    let ((old, old_usage), (new, new_usage)) = (output_of(&programs[0])?, output_of(&programs[1])?);
    let output_differs = new != old && output_of(&programs[0])?.0 == old;
    for (program, [cpu_ns, ..]) in
        programs.iter().zip([old_usage, new_usage]).filter(|own| own.0.invocation.is_benchmark())
    {
        progress(&format!("checking that the work of {} is fixed", program.name));
        harness::refuse_time_bound(runs, program, cpu_ns)?;
    }
    let (start, mut count) = (Instant::now(), 0);
    let run_pair = || {
        count += 1;
        progress(&format!("running pair {count}, {} s of at most {} s", start.elapsed().as_secs(), patience.as_secs()));
        let (first, mut usages) = (RandomState::new().hash_one(count) as usize % 2, [[0.0; 3]; 2]);
        pages.renew()?;
        for side in [first, 1 - first] {
            let program = &programs[side];
            usages[side] = pages.lend(program.invocation.executable(), || runs.measure(program, Stdio::null()))?;
        }
        Ok((pairs::Pair { usages, start_up_ns: runs.start_up_ns()? }, start.elapsed()))
    };
    let (verdicts, is_start_up) = pairs::measure(run_pair, patience, limits)?;
    Ok(Plain { verdicts, is_start_up, output_differs, ending: runs.ending() })
}

/// The sum of some runs with probes.
fn profile(runs: &Runs, side: &Side, counts_memory: bool) -> Result<Profile> {
    let program = Program { name: format!("{} with probes", side.name), invocation: side.with_probes(counts_memory)? };
    let (mut collection, mut sum) = (Collection::new(runs.group.scratch())?, None);
    let start = Instant::now();
    for _ in
        (0..MOST_PROFILED_RUNS).take_while(|&done| done == 0 || start.elapsed() / done * (done + 1) < PROFILED_TIME)
    {
        let run = |command: &mut Command| collection.run(command, |command| Ok(command.status()?));
        sum = saved::runs::add_run(sum, runs.run(&program, Stdio::null(), run)?)?;
    }
    let mut sum = sum.context("no instrumented code ran")?;
    collection.resolve(&mut sum);
    Ok(sum)
}
