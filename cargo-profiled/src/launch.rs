//! Running cargo, or a command that drives it, with the tool standing in for the compiler.

use crate::cli::Options;
use crate::console::{Stderr, Stdout, say};
use crate::session::Session;
use crate::workspace::{self, Workspace};
use crate::{child, collect, runtime};
use anyhow::{Context, Result, bail};
use profiler_report::deliver::{Outputs, Request};
use profiler_report::{COLLECTION_VARIABLE, Function, Profile, Verdict, file, json, pattern};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

pub const LATEST_PROFILE: &str = "latest.json";

/// What to run.
pub enum Job {
    Cargo { subcommand: &'static str, arguments: Vec<OsString> },
    Other(Vec<OsString>),
}

impl Job {
    /// The arguments that are cargo's own, and those from `--` on.
    fn arguments(&self) -> (&[OsString], &[OsString]) {
        let (Job::Cargo { arguments, .. } | Job::Other(arguments)) = self;
        arguments.split_at(arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len()))
    }

    /// The positions of the cargo option `name` and its value.
    fn option(&self, name: &str) -> Option<(std::ops::Range<usize>, PathBuf)> {
        let own = self.arguments().0;
        own.iter().enumerate().find_map(|(index, argument)| match argument.to_str()?.strip_prefix(name)? {
            "" => Some((index..index + 2, own.get(index + 1)?.into())),
            joined => Some((index..index + 1, joined.strip_prefix('=')?.into())),
        })
    }

    fn has_flag(&self, names: &[&str]) -> bool {
        self.arguments().0.iter().any(|argument| names.iter().any(|name| argument == name))
    }

    /// The arguments that `cargo metadata` needs to find the same project.
    fn project_arguments(&self) -> Vec<OsString> {
        let manifest =
            self.option("--manifest-path").into_iter().flat_map(|(_, path)| ["--manifest-path".into(), path.into()]);
        manifest
            .chain(
                ["--offline", "--locked", "--frozen"].into_iter().filter(|flag| self.has_flag(&[flag])).map(Into::into),
            )
            .collect()
    }

    fn command(&self) -> Command {
        match self {
            Job::Other(words) => {
                let mut command = Command::new(&words[0]);
                command.args(&words[1..]);
                command
            }
            Job::Cargo { subcommand, arguments } => {
                let mut command = workspace::cargo();
                command.arg(subcommand);
                // Short flags may be run together, as in `-qr`.
                let is_short_release = |argument: &OsString| {
                    argument
                        .to_str()
                        .and_then(|text| text.strip_prefix('-'))
                        .is_some_and(|flags| flags.trim_start_matches(['q', 'v']).starts_with('r'))
                };
                let chooses_profile = self.has_flag(&["--release"])
                    || self.option("--profile").is_some()
                    || self.arguments().0.iter().any(is_short_release);
                if *subcommand == "run" && !chooses_profile {
                    command.arg("--release");
                }
                let target_directory = self.option("--target-dir").map_or(0..0, |(positions, _)| positions);
                command.args(&arguments[..target_directory.start]).args(&arguments[target_directory.end..]);
                command
            }
        }
    }
}

pub fn run(options: &Options, job: &Job) -> Result<ExitCode> {
    let only_builds = matches!(job, Job::Cargo { subcommand: "build", .. });
    if only_builds && (options.flame.is_some() || options.json.is_some() || (!options.time.is_empty() && !options.tune))
    {
        bail!("`build` runs nothing; set FLAME_GRAPH, PROFILE_JSON or PROFILE_TIME when you run the binary");
    }
    let names_dependencies = !(options.with_crate.is_empty() && options.skip_crate.is_empty());
    let workspace = match Workspace::load(&job.project_arguments(), names_dependencies)? {
        Ok(workspace) => workspace,
        Err(status) => return Ok(child::end_like(status)),
    };
    let directory = workspace.profiled_directory(job.option("--target-dir").map(|(_, path)| path).as_deref())?;
    let request = request(options);
    let tuning = if options.tune {
        Some(write_tuning(&directory, &request.time)?)
    } else {
        variable("PROFILE_TUNE").map(std::path::absolute).transpose()?
    };
    let selections = workspace.selections(options, tuning.as_deref())?;
    fs::create_dir_all(&directory).with_context(|| format!("cannot create {}", directory.display()))?;

    let is_quiet = job.has_flag(&["-q", "--quiet"]);
    let offline = job.has_flag(&["--offline", "--frozen"]).then_some(("CARGO_NET_OFFLINE", "true"));
    let session =
        Session { runtimes: directory.join("runtime"), rustdoc: variable("RUSTDOC").unwrap_or("rustdoc".into()) };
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
    command.env("PROFILE_TIME", &request.time);
    let status = child::run(&mut command)?;

    match collect::merged(collection.path())? {
        Some(profile) => {
            Outputs::default().write(&profile, &request, &Stdout, &Stderr);
            if options.alloc
                && profile
                    .threads
                    .iter()
                    .all(|thread| thread.allocations == 0 && thread.nodes.iter().all(|node| node.allocations == 0))
            {
                say(
                    "warning",
                    "--alloc counted nothing; if a dependency sets the global allocator, add it with --with-crate",
                );
            }
            let latest = directory.join(LATEST_PROFILE);
            if let Err(error) = file::replace(&latest, json::render(&profile).as_bytes()) {
                say("warning", &format!("cannot write {}: {error}", latest.display()));
            }
        }
        None if !status.success() || job.has_flag(&["--no-run"]) || variable("PROFILE").is_some() => {}
        None if only_builds && is_quiet => {}
        None if only_builds => say("note", &format!("the binaries in {} report when they end", directory.display())),
        None => say("warning", "no profile was made: no instrumented code ran, or it ended by `_exit` or `exec`"),
    }
    drop(collection);
    Ok(child::end_like(status))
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
        rows: env::var("PROFILE_ROWS").ok(),
        time: patterns.join(","),
    }
}

/// Saves the verdicts of the latest profile without its figures, so that the file changes, and crates are rebuilt,
/// only when a verdict does.
fn write_tuning(directory: &Path, insisted: &str) -> Result<PathBuf> {
    let latest = directory.join(LATEST_PROFILE);
    if !latest.exists() {
        bail!("--tune needs a profile to learn from: run once without it");
    }
    let profile = collect::read(&latest)?;
    let judged =
        profile.only_counted_for_being_short().into_iter().zip(profile.functions).map(|(is_short, function)| {
            let is_short = is_short && !pattern::split(insisted).any(|one| pattern::matches(one, &function.name));
            let place = Function::new(function.name, function.file, function.line, function.column, function.kind);
            Function { verdict: if is_short { Verdict::Short } else { Verdict::Timed }, ..place }
        });
    let mut functions: Vec<Function> = judged.collect();
    if insisted.is_empty() && functions.iter().all(|function| function.verdict != Verdict::Short) {
        say("warning", "--tune changes nothing: the latest profile has no function that was too short to time");
    }
    functions.sort_by(|left, right| {
        (&left.file, left.line, left.column, &left.name).cmp(&(&right.file, right.line, right.column, &right.name))
    });
    let (path, text) = (directory.join("tuning.json"), json::render(&Profile { functions, ..Profile::default() }));
    if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
        file::replace(&path, text.as_bytes())?;
    }
    Ok(path)
}
