//! The tool as cargo's rustc wrapper, and as its rustdoc.

use super::runtime::{self, Runtime};
use super::selection::Selection;
use super::session::Session;
use crate::base::child;
use crate::base::console::say;
use anyhow::{Context, Result};
use profiler_instrument::mirror::{self, Choices, Outcome, Rustc};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, fs};

const RUNTIME_LIBRARY: &str = "profiler_rt";
/// The runtime's name in a crate that has none for it.
const RUNTIME_EXTERN: &str = "__cargo_profiled_runtime";

pub fn rustc(session: &Session, program: &OsStr, arguments: &[OsString]) -> Result<ExitCode> {
    let parsed = Rustc::parse(program.into(), arguments.iter().cloned()).ok();
    // Anything else is a question about the compiler, or a build script trying something out.
    let is_a_crate =
        |rustc: &Rustc| rustc.input().is_some() && env::var("CARGO_CRATE_NAME").ok().as_deref() == rustc.crate_name();
    let status = match parsed.filter(is_a_crate) {
        Some(rustc) => compile(session, rustc, program.as_ref())?,
        None => status_of(Command::new(program).args(arguments))?,
    };
    Ok(child::end_like(status))
}

fn compile(session: &Session, rustc: Rustc, program: &Path) -> Result<ExitStatus> {
    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    let selection =
        Selection::inherited(&package).filter(|selection| rustc.generates_code() && applies(selection, &rustc));
    let rustc = made_for_sampling(rustc, selection.as_ref())?;
    let name = rustc.crate_name().unwrap_or_default().to_owned();
    let give_up = |reason: &str| say("warning", &format!("not profiled: crate `{name}`: {reason}"));

    let status = match (find_runtime(session, program, rustc.values("--target").next()), selection) {
        (Err(error), selection) => {
            selection.inspect(|_| give_up(&format!("{error:#}")));
            status_of(&mut rustc.command())?
        }
        (Ok(runtime), selection) => {
            let (rustc, runtime_name) = linked_to(rustc.clone(), &runtime, selection.is_some());
            let outcome = selection.map(|selection| {
                let choices = Choices {
                    runtime: &runtime_name,
                    skipped_paths: &selection.skipped_paths,
                    has_probes: !(selection.is_plain || selection.skips_tests && is_test_crate()),
                    skips_tests: selection.skips_tests,
                    tuning: selection.tuning.as_deref(),
                    counts_allocations: selection.counts_allocations,
                };
                mirror::compile(&rustc, &choices).inspect_err(|error| give_up(&error.to_string()))
            });
            match outcome {
                Some(Ok(Outcome::Finished { status, warnings })) => {
                    warnings.iter().for_each(|warning| say("warning", warning));
                    status
                }
                _ => status_of(&mut rustc.command())?,
            }
        }
    };
    rustc.watch_variables(&[&Selection::variable_name(&package), runtime::VERSION_VARIABLE])?;
    Ok(status)
}

/// A crate that depends on a profiled one may hold instances of its generics, and so needs line tables too. A file
/// beside each such library tells its dependents. No other crate is changed, and so none is rebuilt by an option.
fn made_for_sampling(rustc: Rustc, selection: Option<&Selection>) -> Result<Rustc> {
    const MARK: &str = "profiled";
    let mark_of = |library: &str| {
        let library = Path::new(library.split_once('=')?.1);
        Some(library.with_file_name(library.file_stem()?.to_str()?.strip_prefix("lib")?).with_extension(MARK))
    };
    let own_mark = rustc.output_stem().with_extension(MARK);
    let is_affected = selection.is_some() || rustc.values("--extern").filter_map(mark_of).any(|mark| mark.exists());
    if !is_affected || !rustc.is_for_linux() {
        let _ = fs::remove_file(own_mark);
        return Ok(rustc);
    }
    fs::write(&own_mark, "").with_context(|| format!("cannot write {}", own_mark.display()))?;
    let is_program = rustc.values("--crate-type").all(|kind| kind == "bin");
    Ok(match selection {
        Some(selection) if selection.is_plain && is_program => {
            rustc.with_line_tables().with("-C", "link-arg=-Wl,--wrap=pthread_create,--undefined=__wrap_pthread_create")
        }
        _ => rustc.with_line_tables(),
    })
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

fn find_runtime(session: &Session, rustc: &Path, target: Option<&str>) -> Result<Runtime> {
    // Under clippy the program is its driver, and the compiler comes next.
    let rustc =
        if rustc.file_stem().is_some_and(|name| name == "rustc") { rustc.into() } else { runtime::default_rustc() };
    runtime::Build { rustc: &rustc, target, is_offline: false, is_quiet: true }.ensure(&session.runtimes)
}

/// Gives a crate our runtime in place of any that it names itself, so that a program has only one. Returns its name
/// there, which a crate that `needs_a_name` is sure to have.
fn linked_to(rustc: Rustc, runtime: &Runtime, needs_a_name: bool) -> (Rustc, String) {
    let own_name = rustc.extern_name(RUNTIME_LIBRARY).map(String::from);
    let name = own_name.clone().unwrap_or(RUNTIME_EXTERN.into());
    let mut rustc = runtime.search_paths().fold(rustc, |rustc, path| rustc.with("-L", path));
    if own_name.is_some() || needs_a_name {
        let is_replaced =
            |dependency: &str| dependency.split('=').next().and_then(|key| key.rsplit(':').next()) == Some(&name);
        rustc =
            rustc.without("--extern", is_replaced).with("--extern", format!("{name}={}", runtime.library.display()));
    }
    (rustc, name)
}

/// Doctests link instrumented crates, and so need the runtime too.
pub fn rustdoc(session: &Session, arguments: &[OsString]) -> Result<ExitCode> {
    let rustdoc = Rustc::parse(session.rustdoc.clone(), arguments.iter().cloned())?;
    let mut command = Command::new(&session.rustdoc);
    command.args(arguments);
    if rustdoc.crate_name().is_some()
        && let Ok(runtime) = find_runtime(session, &runtime::default_rustc(), rustdoc.values("--target").next())
    {
        command = linked_to(rustdoc.clone(), &runtime, false).0.command();
    }
    Ok(child::end_like(status_of(&mut command)?))
}

fn status_of(command: &mut Command) -> Result<ExitStatus> {
    command.status().with_context(|| format!("cannot run {}", command.get_program().display()))
}
