//! The unit and integration tests of 100 widely used crates, plainly and under the tool:
//! `cargo test --release --test hundred_crates -- --ignored --nocapture`. `CRATES=a,b` tries only those.
//!
//! They are the first 100 of `hundred_crates.txt` that are not procedural macros, and whose tests, as published, build
//! with plain cargo, end within the time limit, and have at least one that passes.
#![cfg(target_os = "linux")]

mod support;

use serde_json::Value;
use std::collections::BTreeSet;
use std::process::Command;
use support::{Project, Run, command, empty_directory, registry_source, succeed};

const WANTED: usize = 100;
const MUST_MATCH: usize = 98;
const PLAIN_SECONDS: u32 = 60;
const PROFILED_SECONDS: u32 = 600;

/// Builds the tests with `program`, and returns their executables and how they ran.
fn test(project: &Project, program: &std::ffi::OsStr, seconds: u32) -> Option<(Vec<String>, Run)> {
    let run = |mut command: Command, more: &[&str]| {
        command
            .args(["test", "--tests"])
            .args(more)
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_INCREMENTAL", "0");
        Run::from(command.output().unwrap())
    };
    let limited = |seconds: u32| {
        let mut limited = project.command("timeout", &format!("--kill-after=5 {seconds}"));
        limited.arg(program).env("CARGO_TARGET_DIR", support::scratch().join("hundred/.target"));
        limited
    };
    let build = run(limited(3_600), &["--no-run", "--message-format=json-render-diagnostics"]);
    let messages = build.stdout.lines().flat_map(serde_json::from_str::<Value>);
    let executables = messages.filter_map(|message| Some(message["executable"].as_str()?.to_owned())).collect();
    let mut tests = run(limited(seconds), if build.status.success() { &["--no-fail-fast"] } else { return None });
    tests.stderr += &build.stderr;
    Some((executables, tests))
}

fn results(run: &Run) -> Vec<&str> {
    let is_result = |line: &&str| {
        line.starts_with("test ") && [" ... ok", " ... FAILED", " ... ignored"].iter().any(|end| line.contains(end))
    };
    let mut results = Vec::from_iter(run.stdout.lines().filter(is_result));
    results.sort_unstable();
    results
}

/// How many of the library's own functions in `executables` have a site, and how many there are. Those that a derive
/// writes, and `const fn`s, are among the latter.
fn probed(library: &str, executables: &[String]) -> [usize; 2] {
    let symbols = succeed(command("nm").args(["--demangle", "--defined-only"]).args(executables)).stdout;
    let (mut functions, mut sites) = (BTreeSet::new(), BTreeSet::new());
    for (kind, name) in symbols.lines().filter_map(|line| line.get(17..)?.split_once(' ')) {
        sites.extend(name.strip_suffix("::__PROFILER_SITE"));
        let is_own = name.trim_start_matches('<').strip_prefix(library).is_some_and(|rest| rest.starts_with("::"));
        let is_made_up = ["{{", "__profiler"].iter().any(|sign| name.contains(sign))
            || name.ends_with("::_::constructor")
            || name == format!("{library}::main");
        functions.extend((kind.eq_ignore_ascii_case("t") && is_own && !is_made_up).then_some(name));
    }
    [functions.intersection(&sites).count(), functions.len()]
}

/// Whether a crate's tests match, and its probed functions; or why it does not count.
fn compare(name: &str, version: &str, tool: &std::ffi::OsStr) -> Result<(bool, [usize; 2]), &'static str> {
    let project = Project { directory: support::scratch().join("hundred").join(name) };
    let source = registry_source(name, version.split('+').next().unwrap());
    project
        .copy_edited(&source, ".", &|path, text| if path == "./Cargo.toml" { text + "\n[workspace]\n" } else { text });
    // With no lock file, the crates share their dependencies. A toolchain file would ask rustup for components.
    ["Cargo.lock", "rust-toolchain.toml", "rust-toolchain"]
        .iter()
        .for_each(|file| drop(std::fs::remove_file(project.directory.join(file))));
    let metadata: Value =
        serde_json::from_str(&succeed(&mut project.cargo("metadata --no-deps --format-version=1")).stdout).unwrap();
    let library = &metadata["packages"][0]["targets"][0];
    if library["kind"][0] == "proc-macro" {
        return Err("it is a procedural macro");
    }
    let (_, plain) = test(&project, env!("CARGO").as_ref(), PLAIN_SECONDS).ok_or("its tests do not build")?;
    if matches!(plain.status.code(), Some(124 | 137)) || !results(&plain).iter().any(|line| line.ends_with("ok")) {
        return Err("no test passes, or they take too long");
    }
    let Some((executables, profiled)) = test(&project, tool, PROFILED_SECONDS) else {
        println!("{name} {version}: DIFFERS: it does not build");
        return Ok((false, [0; 2]));
    };
    let (expected, got) = (results(&plain), results(&profiled));
    let matches =
        expected == got && plain.status == profiled.status && !profiled.stderr.contains("not profiled: crate");
    let [with_probes, all] = probed(library["name"].as_str().unwrap(), &executables);
    let verdict = if matches { "the same" } else { "DIFFERS" };
    println!("{name} {version}: {verdict}; {} tests, {with_probes} of {all} functions probed", expected.len());
    if !matches {
        expected.iter().filter(|line| !got.contains(line)).take(5).for_each(|line| println!("    plainly: {line}"));
        project.write("profiled.log", profiled.stdout + &profiled.stderr);
    }
    Ok((matches, [with_probes, all]))
}

#[test]
#[ignore = "takes most of an hour"]
fn their_tests_give_the_same_results_under_the_tool() {
    // A copy, as other tests may build the tool again meanwhile.
    let tool = empty_directory().join("cargo-profiled");
    succeed(command("cp").arg(Project::checkout().tool("").get_program()).arg(&tool));
    let only = std::env::var("CRATES").ok();
    let listed = include_str!("hundred_crates.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(' '));
    let chosen = listed.filter(|(name, _)| only.as_ref().is_none_or(|only| only.split(',').any(|one| one == *name)));
    let compared = chosen.filter_map(|(name, version)| {
        compare(name, version, tool.as_ref())
            .inspect_err(|reason| println!("{name} {version}: left out: {reason}"))
            .ok()
    });
    let all = Vec::from_iter(compared.take(WANTED));
    let matching = all.iter().filter(|one| one.0).count();
    let [with_probes, functions] = [0, 1].map(|column| all.iter().map(|one| one.1[column]).sum::<usize>());
    println!("{matching} of {} crates match; {with_probes} of {functions} functions are probed", all.len());
    assert!(matching >= if only.is_some() { all.len().max(1) } else { MUST_MATCH });
}
