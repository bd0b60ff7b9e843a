//! Running cargo, or a command that drives it, with the tool standing in for the compiler.

mod options;
mod two_runs;

pub use options::Options;

use crate::base::child;
use crate::base::console::{Stderr, Stdout, say};
use crate::build::session::Session;
use crate::build::{runtime, tuning};
use crate::saved;
use crate::workspace::{Job, Workspace};
use anyhow::{Context, Result, bail};
use profiler_report::deliver::{Outputs, Request, means_on};
use profiler_report::{COLLECTION_VARIABLE, ONLY_SAMPLES_VARIABLE, Profile, Run, file, json};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, fs};

pub fn run(options: &Options, job: &Job) -> Result<ExitCode> {
    let only_builds = matches!(job, Job::Cargo { subcommand: "build", .. });
    let names_a_file = [&options.flame, &options.json, &options.trace] != [&None; 3];
    if only_builds && (names_a_file || !options.time.is_empty() && !options.tune) {
        bail!(
            "`build` runs nothing; set FLAME_GRAPH, PROFILE_JSON, PROFILE_TRACE or PROFILE_TIME when you run the binary"
        );
    }
    if only_builds && (options.runs > 1 || options.two_runs || options.paths || options.no_sample) {
        bail!("`build` runs nothing; set PROFILE_PATHS or PROFILE_SAMPLE when you run the binary, or use `run`");
    }
    let names_dependencies = !(options.code.with_crate.is_empty() && options.code.skip_crate.is_empty());
    let workspace = match Workspace::load(&job.project_arguments(), names_dependencies)? {
        Ok(workspace) => workspace,
        Err(status) => return Ok(child::end_like(status)),
    };
    let directory = workspace.profiled_directory(job.option("--target-dir").map(|(_, path)| path).as_deref())?;
    let request = request(options);
    let tuning = if options.tune {
        Some(tuning::write(&directory, &request.time)?)
    } else {
        variable("PROFILE_TUNE").map(std::path::absolute).transpose()?
    };
    let selections = options.code.selections(&workspace, tuning.as_deref(), false)?;
    fs::create_dir_all(&directory).with_context(|| format!("cannot create {}", directory.display()))?;

    let is_quiet = job.has_flag(&["-q", "--quiet"]);
    let offline = job.has_flag(&["--offline", "--frozen"]).then_some(("CARGO_NET_OFFLINE", "true"));
    // Under another run of the tool, the variable names that.
    let rustdoc = Session::inherited().map(|outer| outer.rustdoc).or(variable("RUSTDOC")).unwrap_or("rustdoc".into());
    let session = Session { runtimes: directory.join("runtime"), rustdoc };
    let host =
        runtime::Build { rustc: &runtime::default_rustc(), target: None, is_offline: offline.is_some(), is_quiet };
    host.ensure(&session.runtimes)?;

    let tool = env::current_exe()?;
    let mut command = job.command();
    command.envs(selections).envs([session.variable()?, runtime::version_variable()]).envs(offline);
    command.env("RUSTC_WRAPPER", &tool).env("RUSTDOC", &tool);
    command
        .env("CARGO_TARGET_DIR", &directory)
        .env("CARGO_BUILD_BUILD_DIR", &directory)
        .env("CRITERION_HOME", directory.join("criterion"));
    command.env("PROFILE_TIME", &request.time).envs(files_for_program(&request, &directory)?);
    command.envs(options.paths.then_some(("PROFILE_PATHS", "1")));
    if options.sample || options.no_sample || options.two_runs {
        command.env("PROFILE_SAMPLE", if options.no_sample || options.two_runs { "0" } else { "1" });
    }
    let (mut status, mut profile) = run_repeatedly(&mut command, options.runs, &directory)?;
    if let Some(counted) = profile.as_mut().filter(|_| options.two_runs) {
        if status.success() {
            command
                .envs(options.code.selections(&workspace, None, true)?)
                .env("PROFILE_SAMPLE", "1")
                .env(ONLY_SAMPLES_VARIABLE, "1");
            let (second_status, sampled) =
                run_repeatedly(command.env_remove("PROFILE_INTERVAL"), options.runs, &directory)?;
            sampled.into_iter().for_each(|sampled| two_runs::join(counted, sampled));
            status = second_status;
        }
        if counted.plain_cpu_ns == 0 {
            say("warning", "--two-runs took no samples: they need Linux, and a first run that succeeds");
        }
    }

    let is_turned_off = env::var_os("PROFILE").is_some_and(|value| !means_on(value.as_encoded_bytes()));
    match profile {
        Some(profile) => report(profile, options, &request, &directory),
        None if !status.success() || job.has_flag(&["--no-run"]) || is_turned_off => {}
        None if only_builds && is_quiet => {}
        None if only_builds => say("note", &format!("the binaries in {} report when they end", directory.display())),
        None => say("warning", "no profile was made: no instrumented code ran, or it ended by `_exit` or `exec`"),
    }
    Ok(child::end_like(status))
}

/// Runs `command` that many times, or until it fails. Returns how it last ended, and the sum of its profiles.
fn run_repeatedly(command: &mut Command, runs: u32, directory: &Path) -> Result<(ExitStatus, Option<Profile>)> {
    let (mut status, mut sum) = (ExitStatus::default(), None);
    for _ in 0..runs {
        let collection = tempfile::Builder::new().prefix("run-").tempdir_in(directory)?;
        status = child::run(command.env(COLLECTION_VARIABLE, collection.path()))?;
        if let Some(mut profile) = saved::merged(collection.path())? {
            let Profile { start_ns, wall_ns, cpu_ns, .. } = profile;
            profile.runs.extend((runs > 1).then_some(Run { start_ns, wall_ns, cpu_ns }));
            sum = Some(if let Some(earlier) = sum { saved::runs::add(earlier, profile)? } else { profile });
        }
        if !status.success() {
            break;
        }
    }
    Ok((status, sum))
}

/// The program must know of a timeline to record it. With an interval it also writes the files itself, until the tool
/// does at the end.
fn files_for_program(request: &Request, directory: &Path) -> Result<Vec<(&'static str, PathBuf)>> {
    let mut files = vec![("PROFILE_TRACE", request.trace_file.clone())];
    if variable("PROFILE_INTERVAL").is_some() {
        let json_file = request.json_file.clone().or(Some(directory.join(saved::LATEST_PROFILE)));
        files.extend([("PROFILE_JSON", json_file), ("FLAME_GRAPH", request.flame_file.clone())]);
    }
    // cargo runs tests in their package's directory.
    files
        .into_iter()
        .filter_map(|(name, path)| Some((name, path?)))
        .map(|(name, path)| Ok((name, std::path::absolute(path)?)))
        .collect()
}

fn report(mut profile: Profile, options: &Options, request: &Request, directory: &Path) {
    saved::resolve(&mut profile, &[]);
    Outputs::default().write(&profile, request, &Stdout, &Stderr);
    if options.code.alloc && !profile.has_allocations() {
        say("warning", "--alloc counted nothing; if a dependency sets the global allocator, add it with --with-crate");
    }
    let latest = directory.join(saved::LATEST_PROFILE);
    if let Err(error) = file::replace(&latest, json::render(&profile).as_bytes()) {
        say("warning", &format!("cannot write {}: {error}", latest.display()));
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The outputs, from the options or else the variables that a profiled program would heed.
fn request(options: &Options) -> Request {
    let path = |option: Option<&PathBuf>, name| {
        let path = option.cloned().or_else(|| variable(name))?;
        Some(path.to_str().map_or(path.clone(), |text| text.replace("%p", &std::process::id().to_string()).into()))
    };
    let patterns: Vec<String> = options.time.iter().cloned().chain(env::var("PROFILE_TIME")).collect();
    Request {
        table_file: path(None, "PROFILE_FILE"),
        flame_file: path(options.flame.as_ref(), "FLAME_GRAPH"),
        flame_by: options.flame_by.clone().or(env::var("FLAME_GRAPH_BY").ok()).unwrap_or_default(),
        json_file: path(options.json.as_ref(), "PROFILE_JSON"),
        trace_file: path(options.trace.as_ref(), "PROFILE_TRACE"),
        rows: env::var("PROFILE_ROWS").ok(),
        time: patterns.join(","),
    }
}
