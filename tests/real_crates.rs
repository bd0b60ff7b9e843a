//! The test suites of crates from the registry, doctests too, which must pass with probes just as they do without.
//!
//! `cargo test --test real_crates -- --include-ignored` runs them all. `hundred_crates.rs` is wider.
#![cfg(unix)]

mod support;

use support::{Project, Run, profile, registry_source, runtime_dependency};

const TEST: &str = "test --workspace --no-fail-fast --jobs 4";

/// A copy of a crate, as a workspace. `edit` changes its files, whose paths start with `./`.
fn copy(name: &str, version: &str, route: &str, edit: &dyn Fn(&str, String) -> String) -> Project {
    let project = Project::at(&format!("{name}-{route}"));
    project.copy_edited(&registry_source(name, version), ".", &|path, text| match path {
        "./Cargo.toml" => edit(path, text) + "\n[workspace]\n",
        // It would ask rustup for components.
        "./rust-toolchain.toml" => {
            format!("[toolchain]\npath = {:?}", std::path::Path::new(env!("CARGO")).ancestors().nth(2).unwrap())
        }
        _ => edit(path, text),
    });
    project
}

fn results(run: &Run) -> Vec<&str> {
    let mut results: Vec<&str> =
        run.stdout.lines().filter(|line| line.starts_with("test ") && line.contains(" ... ")).collect();
    results.sort_unstable();
    results
}

fn compare(name: &str, mut plain: std::process::Command, mut profiled: std::process::Command) {
    let plain = support::succeed(&mut plain);
    let (profiled, saved) = profile(&mut profiled);
    assert!(
        profiled.status.success() && !profiled.stderr.contains("does not compile with"),
        "{}\n{}",
        profiled.stdout,
        profiled.stderr
    );
    assert!(results(&plain).len() > 10 && saved.functions().len() > 10);
    assert_eq!(results(&profiled), results(&plain));
    let omissions = profiled.stderr.matches("not profiled").chain(profiled.stderr.matches("not counted")).count();
    println!("{name}: {} tests, {} functions, {omissions} omissions", results(&plain).len(), saved.functions().len());
}

fn with_the_tool(name: &str, version: &str) {
    let project = copy(name, version, "tool", &|_, text| text);
    compare(name, project.cargo(TEST), project.tool(TEST));
}

fn with_one_line(name: &str, version: &str) {
    let project = copy(name, version, "line", &|path, text| match path {
        "./Cargo.toml" => format!("{text}\n[dependencies]\n{}\n", runtime_dependency()),
        "./src/lib.rs" => text + "profiler_rt::whole_crate!();\n",
        _ => text,
    });
    // Each process replaces the last one's profile, and a doctest runs little, so a test binary is run last.
    let mut profiled = project.command("sh", "-c");
    profiled.arg(format!(
        "{0} {TEST} {1} && {0} test --tests {1} >&2",
        env!("CARGO"),
        "--features profiler-rt/enabled"
    ));
    compare(name, project.cargo(TEST), profiled);
}

/// Edition 2015, `forbid(unsafe_code)`.
#[test]
fn strsim() {
    with_the_tool("strsim", "0.11.1");
}

/// Edition 2018, `no_std`, a build script.
#[test]
fn semver() {
    with_the_tool("semver", "1.0.26");
}

#[test]
#[ignore = "slow"]
fn strsim_with_one_line() {
    with_one_line("strsim", "0.11.1");
}

/// Edition 2024.
#[test]
#[ignore = "slow"]
fn rand_core() {
    with_the_tool("rand_core", "0.10.1");
}

/// Exported macros.
#[test]
#[ignore = "slow"]
fn bitflags() {
    with_the_tool("bitflags", "2.13.2");
}

/// Async code.
#[test]
#[ignore = "slow"]
fn async_channel() {
    with_the_tool("async-channel", "2.5.0");
}

#[test]
#[ignore = "slow"]
fn async_lock() {
    with_the_tool("async-lock", "3.4.1");
}

#[test]
#[ignore = "slow"]
fn regex_syntax() {
    with_the_tool("regex-syntax", "0.8.12");
}

#[test]
#[ignore = "slow"]
fn pulldown_cmark() {
    with_the_tool("pulldown-cmark", "0.13.6");
}

#[test]
#[ignore = "slow"]
fn serde_json() {
    with_the_tool("serde_json", "1.0.157");
}

/// A workspace with a build script and a procedural macro.
#[test]
#[ignore = "slow"]
fn thiserror() {
    let project = copy("thiserror", "2.0.24", "tool", &|_, text| {
        text.replace("[dependencies.thiserror-impl]", "[dependencies.thiserror-impl]\npath = \"impl\"")
    });
    project.copy_edited(&registry_source("thiserror-impl", "2.0.24"), "impl", &|_, text| text);
    compare("thiserror", project.cargo(TEST), project.tool(TEST));
}

#[test]
#[ignore = "slow"]
fn semver_with_one_line() {
    with_one_line("semver", "1.0.26");
}

#[test]
#[ignore = "slow"]
fn regex_syntax_with_one_line() {
    with_one_line("regex-syntax", "0.8.12");
}
