//! Running cargo, or a command that drives it, with the tool standing in for the compiler.

use crate::cli::Options;
use crate::console::{Stderr, Stdout, say};
use crate::job::Job;
use crate::session::{LINE_TABLES_VARIABLE, Session};
use crate::workspace::Workspace;
use crate::{child, collect, runtime, symbols, tuning};
use anyhow::{Context, Result, bail};
use profiler_report::deliver::{Outputs, Request, means_on};
use profiler_report::{COLLECTION_VARIABLE, Profile, file, json};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

pub fn run(options: &Options, job: &Job) -> Result<ExitCode> {
    let only_builds = matches!(job, Job::Cargo { subcommand: "build", .. });
    let names_a_file = [&options.flame, &options.json, &options.trace] != [&None; 3];
    if only_builds && (names_a_file || !options.time.is_empty() && !options.tune) {
        bail!(
            "`build` runs nothing; set FLAME_GRAPH, PROFILE_JSON, PROFILE_TRACE or PROFILE_TIME when you run the binary"
        );
    }
    let names_dependencies = !(options.with_crate.is_empty() && options.skip_crate.is_empty());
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
    let selections = workspace.selections(options, tuning.as_deref())?;
    fs::create_dir_all(&directory).with_context(|| format!("cannot create {}", directory.display()))?;

    let is_quiet = job.has_flag(&["-q", "--quiet"]);
    let offline = job.has_flag(&["--offline", "--frozen"]).then_some(("CARGO_NET_OFFLINE", "true"));
    // Under another run of the tool, the variable names that.
    let rustdoc = Session::inherited().map(|outer| outer.rustdoc).or(variable("RUSTDOC")).unwrap_or("rustdoc".into());
    let session = Session { runtimes: directory.join("runtime"), rustdoc };
    let host =
        runtime::Build { rustc: &runtime::default_rustc(), target: None, is_offline: offline.is_some(), is_quiet };
    host.ensure(&session.runtimes)?;

    let collection = tempfile::Builder::new().prefix("run-").tempdir_in(&directory)?;
    let tool = env::current_exe()?;
    let mut command = job.command();
    command.envs(selections).envs([session.variable()?, runtime::version_variable()]).envs(offline);
    command.env("RUSTC_WRAPPER", &tool).env("RUSTDOC", &tool).env(COLLECTION_VARIABLE, collection.path());
    command
        .env("CARGO_TARGET_DIR", &directory)
        .env("CARGO_BUILD_BUILD_DIR", &directory)
        .env("CRITERION_HOME", directory.join("criterion"));
    command.env("PROFILE_TIME", &request.time).envs(files_for_program(&request, &directory)?);
    if options.sample || env::var_os("PROFILE_SAMPLE").is_some_and(|value| means_on(value.as_encoded_bytes())) {
        command.env("PROFILE_SAMPLE", "1").env(LINE_TABLES_VARIABLE, "1");
    }
    let status = child::run(&mut command)?;

    let is_turned_off = env::var_os("PROFILE").is_some_and(|value| !means_on(value.as_encoded_bytes()));
    match collect::merged(collection.path())? {
        Some(profile) => report(profile, options, &request, &directory),
        None if !status.success() || job.has_flag(&["--no-run"]) || is_turned_off => {}
        None if only_builds && is_quiet => {}
        None if only_builds => say("note", &format!("the binaries in {} report when they end", directory.display())),
        None => say("warning", "no profile was made: no instrumented code ran, or it ended by `_exit` or `exec`"),
    }
    drop(collection);
    Ok(child::end_like(status))
}

/// The program must know of a timeline to record it. With an interval it also writes the files itself, until the tool
/// does at the end.
fn files_for_program(request: &Request, directory: &Path) -> Result<Vec<(&'static str, PathBuf)>> {
    let mut files = vec![("PROFILE_TRACE", request.trace_file.clone())];
    if variable("PROFILE_INTERVAL").is_some() {
        let json_file = request.json_file.clone().or(Some(directory.join(collect::LATEST_PROFILE)));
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
    symbols::resolve(&mut profile, &[]);
    Outputs::default().write(&profile, request, &Stdout, &Stderr);
    if options.alloc && !profile.has_allocations() {
        say("warning", "--alloc counted nothing; if a dependency sets the global allocator, add it with --with-crate");
    }
    let latest = directory.join(collect::LATEST_PROFILE);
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
