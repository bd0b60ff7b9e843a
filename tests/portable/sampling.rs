//! The default report of a whole crate, by both routes.

use crate::support::target::Target;
use crate::support::{Project, Saved, command, has_line, profile, scratch, succeed};
use std::env;
use std::ffi::OsStr;
use std::process::Command;

/// Nearly all of its time is in a function that is too short to time, and is inlined.
const PROGRAM: &str = r#"
use std::hint::black_box;
include!(concat!(env!("OUT_DIR"), "/generated.rs"));

#[inline(always)]
fn stir(mut state: u64) -> u64 {
    for _ in 0..black_box(64) {
        state = state.rotate_left(9) % 1_000_000_007 + 1;
    }
    state
}

macro_rules! twist {
    ($state:expr) => { black_box($state) % 1_000_000_009 * 3 };
}

/// Some of its lines are above it.
#[inline(never)]
fn settle(mut state: u64) -> u64 {
    for _ in 0..20_000 {
        state = twist!(state);
    }
    state
}

#[inline(never)]
fn copy(from: &[u8], to: &mut [u8]) {
    black_box(to).copy_from_slice(from);
}

fn main() {
    let idle = std::thread::spawn(|| std::thread::sleep(std::time::Duration::from_millis(500)));
    let (from, mut to, mut state) = (vec![1; 1 << 20], vec![0; 1 << 20], generated());
    for _ in 0..1_000 {
        for _ in 0..3_000 {
            state = stir(state);
        }
        copy(&from, &mut to);
        state = settle(state);
    }
    black_box(state);
    idle.join().unwrap();
    std::process::exit(7);
}
"#;

const BUILD_SCRIPT: &str = r#"fn main() {
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/generated.rs", "fn generated() -> u64 { 1 }").unwrap();
}"#;

fn check(table: &str, saved: &Saved) {
    assert_eq!(["stir", "copy", "generated"].map(|name| saved.calls(name)), [3_000_000, 1_000, 1]);
    if !Target::under_test().is_sampled() {
        return has_line(table, &["ranks by measured time"]);
    }
    let rows =
        Vec::from_iter(table.lines().skip_while(|line| !line.contains("CPU%")).filter(|line| line.contains("(src")));
    assert!(rows[0].contains("::stir") && rows[0].contains("3,000,000"), "{table}");
    let share: f64 = rows[0].split('%').next().unwrap().trim_matches([' ', '~']).parse().unwrap();
    assert!(share > 60.0, "{table}");
    assert!(rows.iter().any(|row| row.contains("::settle")) && !table.contains("settle, "), "{table}");
    // Its time is in the C library, so it is found only by unwinding from there.
    let cpu_ns = |name| saved.function(name)["sampled_self_ns"].as_u64().unwrap();
    assert!(cpu_ns("copy") > 0 && cpu_ns("main::{closure}") < cpu_ns("stir") / 20, "{table}");
}

#[test]
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), ignore = "is for other platforms")]
fn the_tool_finds_the_hot_spot() {
    let project = Project::plain("portable-tool", "");
    project.write("src/main.rs", PROGRAM).write("build.rs", BUILD_SCRIPT);
    let (run, saved) = profile(&mut Target::under_test().aim(project.tool("run --release --alloc")));
    assert_eq!(run.status.code(), Some(7), "{}", run.stderr);
    check(&run.stderr, &saved);
    has_line(&run.stderr, &["Vec<", "from portable_tool::main"]);
}

#[test]
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), ignore = "is for other platforms")]
fn the_feature_finds_the_hot_spot() {
    let (project, target) = (Project::package("portable-feature", "2024", ""), Target::under_test());
    project.write("src/main.rs", format!("{PROGRAM}profiler_rt::whole_crate!();")).write("build.rs", BUILD_SCRIPT);
    let (run, saved) =
        profile(&mut target.run(&target.build(&project, "--release --features profile"), "portable-feature"));
    check(&run.stderr, &saved);
}

/// cargo, the compiler, the macros and the tool are themselves Windows programs here.
#[test]
#[ignore = "needs `.ci/cross/as-windows`"]
fn both_routes_work_on_a_windows_host() {
    let tool = Target::under_test().build(&Project::checkout(), "-p cargo-profiled").join("cargo-profiled.exe");
    let plain = Project::plain("windows-tool", "");
    plain.write("src/main.rs", PROGRAM).write("build.rs", BUILD_SCRIPT);
    let (run, saved) = profile(&mut under_wine(&plain, tool.as_os_str(), "profiled run --release --alloc"));
    assert_eq!(run.status.code(), Some(7), "{}", run.stderr);
    check(&run.stderr, &saved);

    let package = Project::package("windows-feature", "2024", "");
    package.write("src/main.rs", format!("{PROGRAM}profiler_rt::whole_crate!();")).write("build.rs", BUILD_SCRIPT);
    let (run, saved) = profile(&mut under_wine(&package, "cargo".as_ref(), "run --release --features profile"));
    check(&run.stderr, &saved);
}

/// `program` in the project's directory, with nothing of this system's toolchain but the crates that it has fetched.
fn under_wine(project: &Project, program: &OsStr, arguments: &str) -> Command {
    succeed(&mut project.cargo("fetch"));
    let mut wine = command("wine");
    wine.arg(program).args(arguments.split(' ')).current_dir(&project.directory);
    for (name, _) in env::vars().filter(|(name, _)| name.starts_with("CARGO") || name.starts_with("RUST")) {
        wine.env_remove(name);
    }
    let home = env::var_os("CARGO_HOME").map_or_else(|| env::home_dir().unwrap().join(".cargo"), Into::into);
    for (name, path) in [("CARGO_HOME", home), ("CARGO_TARGET_DIR", scratch().join("windows-host"))] {
        wine.env(name, format!("Z:{}", path.display()).replace('/', "\\"));
    }
    wine.env("CARGO_NET_OFFLINE", "true");
    wine
}
