//! Running cargo, or a command that drives it, with the tool standing in for the compiler.

mod collection;
mod harness;
mod live;
mod options;
mod outputs;
mod two_runs;

pub use collection::Collection;
pub use options::Options;

use crate::analysis::lines;
use crate::base::child;
use crate::base::console::{Stderr, say};
use crate::base::input::Input;
use crate::build::runtime::Extent;
use crate::build::{self, outcomes};
use crate::saved;
use crate::workspace::{Job, Workspace};
use anyhow::{Context, Result, bail};
use outputs::{files_for_program, remove_stale, report, request, set_latest_aside};
use profiler_report::deliver::{Console, means_on};
use profiler_report::text::quantity;
use profiler_report::{ONLY_SAMPLES_VARIABLE, Profile, file};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, fs};

/// cargo has then said why nothing ran.
const CARGOS_FAILURE: i32 = 101;

/// Saves the page of a project's latest run, and opens it.
pub type Show = fn(&Profile, &Workspace) -> Result<()>;

pub fn run(options: &Options, job: &Job, show: Show) -> Result<ExitCode> {
    let only_builds = matches!(job, Job::Cargo { subcommand: "build", .. });
    let names_a_file = [&options.flame, &options.json, &options.trace] != [&None; 3];
    if only_builds && (names_a_file || !options.time.is_empty()) {
        bail!(
            "`build` runs nothing; set FLAME_GRAPH or PROFILE_JSON when you run the binary, \
             and PROFILE_TRACE or PROFILE_TIME both when you build and when you run it"
        );
    }
    if only_builds && (options.runs > 1 || options.two_runs || options.paths || options.no_sample || options.open) {
        bail!(
            "`build` runs nothing; use `run`, or set PROFILE_PATHS or PROFILE_SAMPLE both to build and to run the binary"
        );
    }
    let names_dependencies = !(options.code.with_crate.is_empty() && options.code.skip_crate.is_empty());
    Ok(child::end_like(match Workspace::load(job, names_dependencies)? {
        Ok(workspace) => run_in(&workspace, options, job, show)?,
        Err(status) => status,
    }))
}

fn run_in(workspace: &Workspace, options: &Options, job: &Job, show: Show) -> Result<ExitStatus> {
    let request = request(options);
    let selections = options.code.selections(workspace, false)?;
    let directory = workspace.own_directory();
    fs::create_dir_all(&directory).with_context(|| format!("cannot create {}", directory.display()))?;
    let mut collection = Collection::new(&directory)?;

    let mut command = build::command(job, workspace, extent_for(job, workspace), collection.directory())?;
    command.envs(selections.clone());
    command.env("PROFILE_TIME", &request.time).env("PROFILE_COUNT", &request.count);
    command.envs(files_for_program(&request, workspace)?);
    collection.follower = live::follower(&request, workspace);
    let runs_something = !job.only_builds();
    let json_file = request.json_file.clone().filter(|path| !file::is_special(path));
    if runs_something {
        set_latest_aside(workspace);
        collection.rescue_paths = json_file.iter().cloned().chain([workspace.latest_profile()]).collect();
    }
    command.envs(options.paths.then_some(("PROFILE_PATHS", "1")));
    command.envs((options.no_sample || options.two_runs).then_some(("PROFILE_SAMPLE", "0")));
    let is_repeated = options.runs > 1 || options.two_runs;
    let input = is_repeated.then(|| Input::of_stdin(job.arguments().1)).transpose()?;
    let (mut status, mut profile) = run_repeatedly(&mut command, options.runs, input.as_ref(), &mut collection)?;
    if let Some(counted) = profile.as_mut().filter(|_| options.two_runs) {
        if child::is_normal(status) {
            // The second build may take the place of this one.
            collection.resolve(counted);
            command.envs(options.code.selections(workspace, true)?);
            command.env("PROFILE_SAMPLE", "1").env(ONLY_SAMPLES_VARIABLE, "1").env_remove("PROFILE_INTERVAL");
            (collection.follower, collection.rescue_paths) = (None, Vec::new());
            let (second_status, sampled) = run_repeatedly(&mut command, options.runs, input.as_ref(), &mut collection)?;
            sampled.into_iter().for_each(|sampled| two_runs::join(counted, sampled));
            status = second_status;
        }
        if counted.plain_cpu_ns == 0 {
            say("warning", "--two-runs took no samples: they need Linux, and a first run that ends normally");
        }
    }

    profile.iter_mut().for_each(|profile| collection.resolve(profile));
    let saved_at = json_file.unwrap_or(workspace.latest_profile());
    let lost_processes = collection.lost_processes;
    if runs_something {
        collection.save_later(&saved_at.with_extension("late.json"));
    }
    let unwritten = match profile.filter(Profile::has_figures) {
        Some(mut profile) => {
            let root = workspace.metadata.workspace_root.as_std_path();
            lines::move_off_braces(&mut profile, |file| fs::read_to_string(root.join(file)).ok());
            if let Job::Cargo { subcommand: subcommand @ ("test" | "bench"), .. } = job {
                let _ = Stderr
                    .print(&harness::render(&profile.for_views(), *subcommand == "bench").render_on(Stderr.screen()));
            }
            let unwritten = report(profile, options, &request, workspace, show);
            unwritten.iter().for_each(|path| remove_stale(path));
            unwritten
        }
        None => {
            let unwritten = Vec::from_iter(request.files().filter(|_| runs_something).map(Path::to_owned));
            unwritten.iter().for_each(|path| remove_stale(path));
            if env::var_os("PROFILE").is_some_and(|value| !means_on(value.as_encoded_bytes())) {
                return Ok(status);
            } else if lost_processes > 0 {
                let processes = quantity(lost_processes, "process was", "processes were");
                say("warning", &format!("this run left no profile: {processes} lost before handing anything over"));
            } else if status.success() {
                explain_absence(job, workspace, &selections)?;
            } else if runs_something && status.code() != Some(CARGOS_FAILURE) {
                say("warning", &format!("this run left no profile: it ended with {status}"));
            }
            unwritten
        }
    };
    match unwritten.first() {
        Some(path) if status.success() => bail!("{} was not written", path.display()),
        _ => Ok(status),
    }
}

/// A program needs the full runtime if it may have to report by itself.
fn extent_for(job: &Job, workspace: &Workspace) -> Extent {
    let mut dependencies = workspace.metadata.packages.iter().flat_map(|package| &package.dependencies);
    let ends_under_the_tool = matches!(job, Job::Cargo { .. }) && !job.only_builds();
    let reports_early = live::is_left_to_program() || dependencies.any(|one| one.name == "profiler-rt");
    if ends_under_the_tool && !reports_early { Extent::Lean } else { Extent::Full }
}

/// Says why a job that succeeded made no profile, and fails if that is because nothing could be profiled.
fn explain_absence(job: &Job, workspace: &Workspace, selections: &[(String, String)]) -> Result<()> {
    let (any_succeeded, failure) = outcomes::read(workspace, selections);
    match failure {
        Some(cause) if !(any_succeeded && job.only_builds()) => bail!("nothing was profiled: {cause}"),
        None if !any_succeeded && matches!(job, Job::Cargo { .. }) => {
            bail!(
                "nothing was profiled: every crate that was built is skipped, a procedural macro, or not of the workspace"
            )
        }
        _ if job.has_flag(&["--no-run"]) || job.only_builds() && job.has_flag(&["-q", "--quiet"]) => {}
        _ if job.only_builds() => {
            say("note", &format!("the binaries in {} report when they end", workspace.target_directory.display()));
        }
        _ => say("warning", "no profile was made: no instrumented code ran"),
    }
    Ok(())
}

/// Runs `command` that many times, or until it fails or ends otherwise than at first. Returns how it last ended, and the sum
/// of its profiles.
fn run_repeatedly(
    command: &mut Command,
    runs: u32,
    input: Option<&Input>,
    collection: &mut Collection,
) -> Result<(ExitStatus, Option<Profile>)> {
    let (scratch, mut last, mut sum) = (collection.directory().to_owned(), None, None);
    for number in 1..=runs {
        let mut run = |command: &mut Command| collection.run(command, |command| child::run(command, &scratch));
        let (status, profile) = if let Some(input) = input { input.give(command, run)? } else { run(command)? };
        // Without a profile, a failure is cargo's.
        let has_failed = !child::is_normal(status) || !status.success() && profile.is_none();
        sum = if runs > 1 { saved::runs::add_run(sum, profile)? } else { profile };
        let earlier = last.replace(status);
        if has_failed {
            break;
        }
        if let Some(earlier) = earlier.filter(|&earlier| earlier != status) {
            say("warning", &format!("run {number} ended with {status} and is the last, as the others had {earlier}"));
            break;
        }
    }
    Ok((last.unwrap_or_default(), sum))
}
