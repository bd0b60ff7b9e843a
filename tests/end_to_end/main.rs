//! Tests that build real programs with cargo, run them, and read what they report.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[path = "../support/mod.rs"]
mod support;

mod allocations;
mod answers;
mod attributes;
mod callgrind;
mod cases;
mod compare;
mod control;
mod counters;
mod endings;
mod feature_off;
mod forks;
mod heap;
mod inspecting;
mod installation;
mod killed;
mod libraries;
mod live;
mod misuse;
mod outputs;
mod page;
mod probes;
mod projects;
mod ranking;
mod repeating;
mod sampling;
mod server;
mod shares;
mod sources;
mod terminal;
mod timeline;
mod tool;
mod transparency;
mod unchanged;
mod uncounted;
mod viewers;
mod waiting;
mod whole_crate;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use support::Project;

/// The programs in `tests/programs`.
static PROGRAMS: LazyLock<Project> = LazyLock::new(|| {
    let project = Project::package("programs", "2024", "libc = '0.2'");
    project.copy_edited(&support::checkout().join("tests/programs/src"), "src", &|_, text| text);
    project
});

/// One of them, built in release with profiling on.
fn program(name: &str) -> Command {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| PROGRAMS.build("--release --features profile"));
    support::command(BUILT.join(name))
}
