//! The programs in `tests/unchanged` do what they do without the profiler, and their calls are counted.

use crate::support::{Project, Run, Saved, checkout, command, empty_directory, profile, succeed};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

/// What a case gives with attributes alone, which cannot stand in for the C library.
#[derive(Clone, Copy, PartialEq)]
enum Alone {
    Saves(u64),
    /// Only the table has the calls.
    Prints(&'static str),
    LosesCalls,
    /// It can tell that it is profiled.
    Differs,
}
use Alone::*;

fn project(name: &str, attribute: &str) -> Project {
    let project = if attribute.is_empty() { Project::at(name) } else { Project::package(name, "2021", "libc = '0.2'") };
    if attribute.is_empty() {
        project.write(
            "Cargo.toml",
            format!("[workspace]\n[package]\nname = '{name}'\nedition = '2021'\n[dependencies]\nlibc = '0.2'"),
        );
    }
    project.copy_edited(&checkout().join("tests/unchanged"), ".", &|_, text| text.replace("// profiled", attribute));
    project
}

/// The project for the tool, its plain build, and that with attributes.
static BUILT: LazyLock<(Project, PathBuf, PathBuf)> = LazyLock::new(|| {
    let (plain, marked) = (project("unchanged", ""), project("unchanged-marked", "#[profiler_rt::profiled]"));
    succeed(plain.tool("run -q --count work").arg("own: flock"));
    let built = plain.build("--release").join("unchanged");
    (plain, built, marked.build("--release --features profile").join("unchanged-marked"))
});

fn outcome(mut program: Command, case: &str, directory: &Path) -> (Run, Option<Saved>) {
    let file = directory.join("profile.json");
    let run = Run::from(program.arg(case).env("PROFILE_JSON", &file).current_dir(&BUILT.0.directory).output().unwrap());
    (run, file.exists().then(|| Saved::read(&file)))
}

fn check(kind: &str, cases: &[(&str, Alone)]) {
    for &(case, alone) in cases {
        let case = format!("{kind}: {case}");
        let run = |program| outcome(program, &case, &empty_directory());
        let plain = run(command(&BUILT.1)).0;
        let is_the_same = |route, run: &Run| {
            assert_eq!((run.status, &run.stdout), (plain.status, &plain.stdout), "{case}, {route}: {}", run.stderr);
        };
        let calls = |saved: Option<Saved>| saved.map(|saved| saved.calls("work"));
        assert!(plain.stderr.is_empty(), "{case}: {}", plain.stderr);

        let (by_tool, saved) = run(BUILT.0.tool("run -q --count work"));
        is_the_same("under the tool", &by_tool);
        assert_eq!(calls(saved), Some(1_000), "{case}: {}", by_tool.stderr);

        for (variable, value) in [("PROFILE_SAMPLE", "1"), ("PROFILE", "0")].into_iter().filter(|_| alone != Differs) {
            let mut marked = command(&BUILT.2);
            marked.env(variable, value);
            let (marked, saved) = run(marked);
            is_the_same(variable, &marked);
            match alone {
                _ if variable == "PROFILE" => assert_eq!((calls(saved), marked.stderr.as_str()), (None, ""), "{case}"),
                Saves(expected) => assert_eq!(calls(saved), Some(expected), "{case}: {}", marked.stderr),
                Prints(calls) => crate::support::has_line(&marked.stderr, &[&format!(" {calls} "), "::work ("]),
                LosesCalls | Differs => {}
            }
        }
    }
}

const ALL: Alone = Saves(1_000);

#[test]
fn the_address_space_and_the_stacks_are_the_programs() {
    check(
        "addresses",
        &["a limit", "a fixed range", "locked pages", "many forks", "a small stack"].map(|case| (case, ALL)),
    );
}

#[test]
fn the_descriptors_are_the_programs() {
    check("descriptors", &[("the last one", ALL)]);
}

#[test]
fn its_own_function_is_not_replaced() {
    check("own", &[("flock", ALL)]);
}

#[test]
fn it_gets_no_signal_that_nobody_sent_and_starts_once() {
    let cases = [
        "a handler for each",
        "sigwait",
        "signalfd",
        "ppoll",
        "a tiny stack",
        "its own stack",
        "a freed stack",
        "long waits",
        "SIGTERM",
        "an exit with all blocked",
    ];
    check("signals", &cases.map(|case| (case, ALL)));
    check("signals", &[("the defaults", Differs), ("raised again", LosesCalls)]);
}

#[test]
fn a_thread_that_is_cancelled_ends_alone() {
    check(
        "threads",
        &["pthread_exit", "a destructor", "cancelled in sleep", "cancelled in read"].map(|case| (case, ALL)),
    );
    check("threads", &[("in a template, pthread_exit", ALL), ("in a template, cancelled in sleep", ALL)]);
    let saved =
        outcome(BUILT.0.tool("run -q --count work"), "threads: cancelled in read", &empty_directory()).1.unwrap();
    assert!(saved.0["sampling"]["taken"].as_u64() > Some(3), "sampling goes on");
}

#[test]
fn a_sandbox_kills_nothing_and_loses_what_it_must() {
    // With attributes alone, the report is made before any filter.
    let cases = ["no files", "no random numbers", "no timers", "next to nothing"];
    check("sandboxes", &cases.map(|case| (case, Saves(500))));
    // Without the tool, nothing tells a filter that a parent has put there from a container's.
    check("sandboxes", &[("strict mode", LosesCalls), ("a worker", Differs)]);
    check("sandboxes", &[("no counter", ALL), ("a filter that is refused", ALL)]);
    let project = project("unchanged-alloc", "");
    let (run, saved) = profile(project.tool("run -q --alloc --count work").arg("sandboxes: no mincore"));
    assert_eq!((run.status.success(), saved.calls("work")), (true, 1_000), "{}", run.stderr);
    crate::support::has_line(&run.stderr, &["ran in the program's sandbox", "no samples"]);
}

#[test]
fn a_filter_that_is_refused_costs_no_samples() {
    let case = "sandboxes: a filter that is refused";
    let saved = outcome(BUILT.0.tool("run -q --count work"), case, &empty_directory()).1.unwrap();
    assert!(saved.0["sampling"]["taken"].as_u64() > Some(3) && saved.0["sandboxed_ns"].is_null());
}

#[test]
fn a_thread_is_cancelled_alone_without_optimisation_too() {
    let run = succeed(project("unchanged-dev", "").tool("run -q --profile dev").arg("threads: cancelled in read"));
    assert_eq!(run.stdout.lines().last(), Some("0xffffffffffffffff"));
}

#[test]
fn calls_are_counted_once_however_a_process_forks_or_ends() {
    check(
        "processes",
        &[("_Fork", Saves(500)), ("a raw clone", ALL), ("clone", Saves(500)), ("_exit in a child", Saves(500))],
    );
    check("processes", &[("exec", LosesCalls), ("execl", LosesCalls), ("_exit", LosesCalls), ("a failed exec", ALL)]);
    check("processes", &[("chroot", Prints("1,000"))]);
}

#[test]
fn a_daemon_has_its_calls_saved_when_it_ends() {
    let directory = empty_directory();
    let (mut tool, sign) = (BUILT.0.tool("run -q --count work"), directory.join("ended"));
    tool.env("TOOL_HAS_ENDED", &sign);
    let (run, saved) = outcome(tool, "processes: daemon", &directory);
    std::fs::write(sign, "").unwrap();
    assert!(run.status.success() && run.stderr.contains("profile.late.json"), "{}", run.stderr);
    let late = directory.join("profile.late.json");
    (0..600).take_while(|_| !late.exists()).for_each(|_| std::thread::sleep(Duration::from_millis(50)));
    assert_eq!([saved.unwrap(), Saved::read(&late)].map(|saved| saved.calls("work")), [1_000, 7]);
}

#[test]
fn samples_outlast_a_rebuild_of_the_binary() {
    let (run, saved) =
        profile(project("unchanged-rebuilt", "").tool("run -q --count work").arg("processes: a rebuild"));
    assert!(!run.stderr.contains("another build"), "{}", run.stderr);
    let addresses = saved.0["sampling"]["addresses"].as_array().unwrap();
    assert!(addresses.iter().any(|address| address["frames"].to_string().contains("own")), "{}", run.stderr);
}
