//! What it costs to watch waits, and to take samples too: `cargo bench --bench waiting`.

#[path = "../tests/support/mod.rs"]
mod support;
#[allow(dead_code, reason = "it has more than is needed here")]
#[path = "accuracy/workloads.rs"]
mod workloads;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use support::timing::{cpu_ratios, cpu_ratios_in_turn, verdict};
use support::{Project, command, succeed};

/// Drops the option by which calls reach the runtime's hooks, and leaves all else as it is.
const LINKER: &str = r#"#!/bin/bash
for argument; do [[ -n $UNWATCHED && $argument == *--wrap=* ]] || kept+=("$argument"); done
exec cc "${kept[@]}"
"#;

/// The `program` that `build` makes, without the hooks and with them.
fn builds(project: &Project, program: &str, build: impl Fn() -> Command) -> [PathBuf; 2] {
    let linker = project.write("linker", LINKER).directory.join("linker");
    std::fs::set_permissions(&linker, PermissionsExt::from_mode(0o755)).unwrap();
    project.write(".cargo/config.toml", format!("target.'cfg(unix)'.linker = {linker:?}"));
    ["1", ""].map(|unwatched| {
        succeed(command("touch").arg(project.directory.join(format!("src/bin/{program}.rs"))));
        let mut build = build();
        build.env("UNWATCHED", unwatched);
        project.build_with(build, &format!("unwatched={unwatched}")).join(program)
    })
}

/// Runs without the hooks, with them, and without samples too. Each only hands its records over, as under the tool.
/// `PROFILE_SAMPLE` is set for all, since with that they make the same estimates.
fn runs([unwatched, watched]: &[PathBuf; 2], run: impl Fn(&PathBuf) -> Command) -> [[Command; 2]; 2] {
    let directory = support::empty_directory();
    let run = |(program, samples)| {
        let mut run = run(program);
        run.env("PROFILE_SAMPLE", samples).env(profiler_report::tool_protocol::DIRECTORY_VARIABLE, &directory);
        run
    };
    ["1", "0"].map(|samples| [(unwatched, samples), (watched, "1")].map(run))
}

type Ratios = fn([Command; 2]) -> [f64; 3];

fn show(label: &str, [waits, both]: [[f64; 3]; 2], target: f64) {
    println!("{label:36}{:44}{}", cell(waits, target), cell(both, 3.0));
}

fn cell([least, median, most]: [f64; 3], target: f64) -> String {
    let [least, median, most] = [least, median, most].map(|ratio| 100.0 * (ratio - 1.0));
    format!("{median:+6.1}% ({least:+.1}% to {most:+.1}%)  {}", verdict(median, target, "%"))
}

fn main() -> std::process::ExitCode {
    println!(
        "CPU time added to a build that is profiled in every other way: by watching waits, and by that with samples"
    );
    let project = Project::copy_of("tests/waiting", "waiting cost");
    // Threads need the cores to themselves.
    let (in_turn, at_once): (Ratios, Ratios) = (|pair| cpu_ratios_in_turn(15, pair)[1], |pair| cpu_ratios(9, pair)[1]);
    for (label, program, profile, arguments, ratios, target) in [
        ("std's Mutex, four threads", "contended", "release", &[][..], in_turn, 10.0),
        ("parking_lot's Mutex, four threads", "contended", "release", &["parking_lot"], in_turn, 10.0),
        ("a loopback server and its clients", "server", "release", &["10000"], in_turn, 10.0),
        ("calls just long enough for a gauge", "gauged", "release", &[], at_once, 2.0),
        ("a stack 50,000 calls deep", "deep", "release", &[], at_once, 2.0),
        ("the same, unoptimised", "deep", "dev", &[], at_once, 2.0),
        ("brief writes between cache misses", "brief", "release", &["writes"], at_once, 2.0),
        ("nothing but reads of one byte", "brief", "release", &["reads"], at_once, 2.0),
    ] {
        let run = |path: &PathBuf| {
            let mut run = command(path);
            run.args(arguments);
            run
        };
        let build = || project.tool(&format!("build --profile {profile} --bin {program}"));
        let programs = builds(&project, program, build);
        show(label, runs(&programs, run).map(ratios), target);
        print!("{}", succeed(&mut run(&programs[1])).stdout);
    }
    if std::env::args().any(|argument| argument == "--only-waiting") {
        return support::timing::outcome();
    }
    let project = workloads::project("waiting workloads", "");
    for workload in [0, 1, 9].map(|index| &workloads::WORKLOADS[index]) {
        let programs = builds(&project, workload.program, || {
            let (program, package) = (workload.program, workload.package);
            project.tool(&format!("build --release --bin {program} --with-crate {package}"))
        });
        show(workload.package, runs(&programs, |path| workload.run(path)).map(|pair| cpu_ratios(5, pair)[1]), 2.0);
    }
    support::timing::outcome()
}
