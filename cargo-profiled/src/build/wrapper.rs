//! The tool as cargo's rustc wrapper, and as its rustdoc.

use super::marks::Mark;
use super::outcomes;
use super::runtime::{Runtime, VERSION_VARIABLE};
use super::selection::Selection;
use super::session::{SESSION_VARIABLE, Session};
use crate::base::child;
use crate::base::console::say;
use anyhow::{Context, Result};
use profiler_instrument::mirror::{self, Choices, Outcome, Rustc, SHARED_ALLOCATOR};
use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

const RUNTIME_LIBRARY: &str = "profiler_rt";
/// The runtime's name in a crate that has none for it.
const RUNTIME_EXTERN: &str = "__cargo_profiled_runtime";
/// What the compiler says when a dependency's probes, or the standard library that they need, get in a crate's way.
const SIGNS_OF_PROBES: [&str; 2] = ["__profiler", "duplicate lang item"];

/// `words` are any wrapper of the workspace, the compiler, and its arguments.
pub fn rustc(session: &Session, words: &[OsString]) -> Result<ExitCode> {
    let (programs, arguments) = words.split_at(words.iter().position(is_option).unwrap_or(1));
    let program = Vec::from_iter(session.wrapper.iter().map(OsString::from).chain(programs.iter().cloned()));
    let untouched = || status_of(Command::new(&program[0]).args(&program[1..]).args(arguments));
    // Anything else is a question about the compiler, or a build script trying something out.
    let is_a_crate =
        |rustc: &Rustc| rustc.input().is_some() && env::var("CARGO_CRATE_NAME").ok().as_deref() == rustc.crate_name();
    let status = match Rustc::parse(program.clone(), arguments.iter().cloned()).ok().filter(is_a_crate) {
        Some(rustc) if !session.is_nested() => {
            compile(session, &rustc, programs.last().map_or(&session.rustc, Path::new), &untouched)?
        }
        _ => untouched()?,
    };
    Ok(child::end_like(status))
}

/// Whether a word cannot be a program.
pub fn is_option(word: &OsString) -> bool {
    word.to_string_lossy().starts_with(['-', '@'])
}

fn compile(
    session: &Session,
    rustc: &Rustc,
    compiler: &Path,
    untouched: &dyn Fn() -> Result<ExitStatus>,
) -> Result<ExitStatus> {
    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    warn_of_another_runtime(&package);
    let variable = Selection::variable_name(&package);
    let selection =
        Selection::inherited(&package).filter(|selection| rustc.generates_code() && applies(selection, rustc));
    let inherited = Mark::inherited(rustc);
    if selection.is_none() && inherited.is_none() && rustc.extern_name(RUNTIME_LIBRARY).is_none() {
        Mark::leave(None, rustc)?;
        let status = untouched()?;
        return Ok(rustc.watch_variables(&[&variable]).map(|()| status)?);
    }

    let mut mark = inherited.unwrap_or_default();
    mark.has_shared_musl |= rustc.has_shared_musl();
    let (status, failure) = match session.runtime(compiler, rustc.values("--target").next(), &mark) {
        Ok(runtime) => {
            let below = Vec::from_iter(mark.packages.iter().filter(|other| **other != package).cloned());
            mark.packages.extend(selection.is_some().then(|| package.clone()));
            mark.is_dynamic |= rustc.values("--crate-type").any(|kind| kind == "dylib") && rustc.prefers_dynamic();
            Mark::leave(Some(&mark), rustc)?;
            let linked = linked_to(rustc.clone(), &runtime, &mark, selection.is_some());
            let outcome = with_runtime(linked, selection.as_ref(), &below)?;
            rustc.watch_file(&runtime.library())?;
            rustc.watch_variables(&[&variable, VERSION_VARIABLE])?;
            outcome
        }
        Err(error) => {
            Mark::leave(None, rustc)?;
            let status = untouched()?;
            // The cause may be gone by the next run.
            rustc.watch_variables(&[SESSION_VARIABLE])?;
            (status, Some(format!("{error:#}")))
        }
    };
    if selection.is_some() && status.success() {
        let name = rustc.crate_name().unwrap_or_default();
        let failure = failure.map(|reason| format!("crate `{name}`: {reason}"));
        failure.iter().for_each(|failure| say("warning", &format!("not profiled: {failure}")));
        let unit = format!("{name} {:?}", Vec::from_iter(rustc.values("--crate-type")));
        let selected_by = (variable.clone(), env::var(variable)?);
        outcomes::note(&session.outcomes, &selected_by, &unit, &failure.unwrap_or_default())?;
    }
    Ok(status)
}

/// Compiles a crate, with probes if it is selected. Returns the reason too, if it is but has none.
fn with_runtime(
    (rustc, runtime_name): (Rustc, String),
    selection: Option<&Selection>,
    profiled_below: &[String],
) -> Result<(ExitStatus, Option<String>)> {
    let mut failure = None;
    let rustc = rustc.with_line_tables();
    if let Some(selection) = selection {
        let choices = Choices {
            runtime: &runtime_name,
            skipped_paths: &selection.skipped_paths,
            has_probes: !(selection.is_plain || selection.skips_tests && is_test_crate()),
            skips_tests: selection.skips_tests,
            counts_allocations: selection.counts_allocations,
        };
        failure = Some(match mirror::compile(&rustc, &choices) {
            Ok(Outcome::Finished { status, warnings }) => {
                warnings.iter().for_each(|warning| say("warning", warning));
                return Ok((status, None));
            }
            Ok(Outcome::UsersError) => "it did not compile at first".into(),
            Err(error) => error.to_string(),
        });
    }
    let mut shows_probes = false;
    let relay = |line: String| {
        shows_probes |= SIGNS_OF_PROBES.iter().any(|sign| line.contains(sign));
        io::stderr().write_all(line.as_bytes())
    };
    let status = rustc.run_with_messages(relay).context("cannot run the compiler")?;
    if !status.success() && shows_probes && !profiled_below.is_empty() {
        let (name, packages) = (rustc.crate_name().unwrap_or_default(), profiled_below.join(","));
        say("note", &format!("probes need `std`, and may be what `{name}` fails on: try `--skip-crate {packages}`"));
    }
    Ok((status, failure))
}

fn warn_of_another_runtime(package: &str) {
    let (ours, theirs) = (env!("CARGO_PKG_VERSION"), env::var("CARGO_PKG_VERSION"));
    if let Some(theirs) = theirs.ok().filter(|version| package == "profiler-rt" && version != ours) {
        let fact = format!("this project names profiler-rt {theirs}, and gets the tool's {ours} in its place");
        say("warning", &format!("{fact}; for {theirs}, use `cargo install cargo-profiled --version {theirs}`"));
    }
}

/// cargo sets this variable for the crates in `tests/` and `benches/` alone.
fn is_test_crate() -> bool {
    env::var_os("CARGO_TARGET_TMPDIR").is_some()
}

/// Build scripts and procedural macros run during the build, and are left alone.
fn applies(selection: &Selection, rustc: &Rustc) -> bool {
    let name = rustc.crate_name().unwrap_or_default();
    env::var_os("CARGO_MANIFEST_DIR").is_some_and(|directory| selection.directories.contains(&PathBuf::from(directory)))
        && !selection.skipped_crates.iter().any(|skipped| skipped == name)
        && !name.starts_with("build_script_")
        && !rustc.values("--extern").any(|dependency| dependency == "proc_macro")
}

/// Gives a crate our runtime in place of any that it names itself, so that a program has only one. Returns its name
/// there, which a crate that `needs_a_name` is sure to have.
fn linked_to(mut rustc: Rustc, runtime: &Runtime, mark: &Mark, needs_a_name: bool) -> (Rustc, String) {
    let own_name = rustc.extern_name(RUNTIME_LIBRARY).map(String::from);
    let name = own_name.clone().unwrap_or(RUNTIME_EXTERN.into());
    for directory in runtime.directories(mark.is_dynamic) {
        rustc = rustc.with("-L", format!("dependency={}", directory.display()));
    }
    if let Some(directory) = runtime.dynamic_directory().filter(|_| mark.is_dynamic) {
        rustc = if rustc.calls_linker_directly() { rustc } else { rustc.with("-C", "link-arg=-Xlinker") };
        rustc = rustc.with("-C", format!("link-arg=-rpath={}", directory.display()));
    }
    if let Some(library) = runtime.shared_allocator().filter(|_| mark.is_dynamic && needs_a_name) {
        rustc = rustc.with("--extern", format!("{SHARED_ALLOCATOR}={}", library.display()));
    }
    if own_name.is_some() || needs_a_name {
        let is_replaced =
            |dependency: &str| dependency.split('=').next().and_then(|key| key.rsplit(':').next()) == Some(&name);
        rustc = rustc.without("--extern", is_replaced);
        for file in runtime.files(mark.is_dynamic) {
            rustc = rustc.with("--extern", format!("{name}={}", file.display()));
        }
    }
    (rustc, name)
}

/// Doctests link instrumented crates, and so need the runtime too.
pub fn rustdoc(session: &Session, arguments: &[OsString]) -> Result<ExitCode> {
    let linked = || {
        let rustdoc = Rustc::parse(vec![session.rustdoc.clone().into()], arguments.iter().cloned()).ok()?;
        let mark = Mark::inherited(&rustdoc).or(rustdoc.extern_name(RUNTIME_LIBRARY).map(|_| Mark::default()))?;
        let runtime = session.runtime(&session.rustc, rustdoc.values("--target").next(), &mark).ok()?;
        Some(linked_to(rustdoc, &runtime, &mark, false).0)
    };
    let status = match (!session.is_nested()).then(linked).flatten() {
        Some(rustdoc) => rustdoc.run(Command::status).context("cannot run rustdoc")?,
        None => status_of(Command::new(&session.rustdoc).args(arguments))?,
    };
    Ok(child::end_like(status))
}

fn status_of(command: &mut Command) -> Result<ExitStatus> {
    command.status().with_context(|| format!("cannot run {}", command.get_program().display()))
}
