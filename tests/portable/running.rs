//! Counts, endings, threads and live files.

use crate::support::cases::{Case, check_all};
use crate::support::target::Target;
use crate::support::{Project, Run, Saved, checkout, empty_directory, profile, succeed};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The program in `lives`, doing what `argument` says.
fn lives(argument: &str, is_profiled: bool) -> Command {
    static BUILT: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
        let more = "libc = '0.2'\n[[example]]\nname = 'plugin'\ncrate-type = ['cdylib']";
        let project = Project::package("lives", "2024", more);
        project.copy_edited(&checkout().join("tests/portable/lives"), ".", &|_, text| text);
        let library = if Target::under_test().is_windows() { " --example plugin" } else { "" };
        ["", " --features profile"]
            .map(|more| Target::under_test().build(&project, &format!("--release --bins{library}{more}")))
    });
    let mut command = Target::under_test().run(&BUILT[usize::from(is_profiled)], "lives");
    command.arg(argument).current_dir(empty_directory());
    command
}

/// Runs `command`, whose output must fit in a pipe, and fails if it hangs.
#[track_caller]
fn in_time(command: &mut Command) -> Run {
    let (start, mut child) = (Instant::now(), command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    while child.try_wait().unwrap().is_none() {
        if start.elapsed() > Duration::from_secs(120) {
            child.kill().unwrap();
            panic!("{command:?} hangs");
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    child.wait_with_output().unwrap().into()
}

/// The program ends as it does without the profiler, and reports once.
fn check_ending(ending: &str, rounds: usize) {
    let plain = in_time(&mut lives(ending, false));
    for round in 0..rounds {
        let file = empty_directory().join("profile.json");
        let samples = if round % 2 == 1 && Target::under_test().is_sampled() { "1" } else { "0" };
        let run = in_time(lives(ending, true).env("PROFILE_JSON", &file).env("PROFILE_SAMPLE", samples));
        assert_eq!(
            (run.status, run.stderr.matches("total runtime").count()),
            (plain.status, 1),
            "{ending}: {}",
            run.stderr
        );
        assert_eq!(Saved::read(&file).calls("prepare"), 5, "{ending}");
    }
}

#[test]
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), ignore = "is for other platforms")]
fn counts_are_exact() {
    let (target, mut cases) = (Target::under_test(), Case::all());
    cases.retain(|case| match case.name.as_str() {
        // musl runs no destructors for the main thread's thread-locals.
        "thread_local_destructor" if target.name().contains("musl") => false,
        // Under qemu no copy of a program can be started, which the first does itself and the second may need.
        "closed_stderr" | "killed_by_sigint" if target.name().starts_with("aarch64") => false,
        // qemu keeps memory for every thread that there has been.
        "short_lived_threads_2000" if target.name().starts_with("aarch64") => false,
        _ => !target.is_windows() || !["libc::", "os::unix"].iter().any(|sign| case.source.contains(sign)),
    });
    check_all(&target, "portable", "--keep-going --features profile --release", &cases);
}

#[test]
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), ignore = "is for other platforms")]
fn every_ending_is_reported_while_other_threads_hold_locks() {
    ["return", "exit", "exit on a thread", "interrupt"].into_iter().for_each(|ending| check_ending(ending, 8));
    ["panic", "overflow", "overflow on a thread"].into_iter().for_each(|ending| check_ending(ending, 2));
    if Target::under_test().is_windows() {
        check_ending("with a library", 1);
    }
}

#[test]
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), ignore = "is for other platforms")]
fn libraries_add_to_the_programs_file_and_a_child_has_its_own() {
    if Target::under_test().is_windows() {
        let mut program = lives("with two libraries and a child", true);
        let run = in_time(program.env("PROFILE_JSON", "run.json"));
        assert!(run.status.success(), "{}", run.stderr);
        let files = program.get_current_dir().unwrap().read_dir().unwrap().map(|entry| entry.unwrap().path());
        let files = files.filter(|file| file.extension().unwrap() == "json");
        let mut calls =
            Vec::from_iter(files.map(|file| (file.ends_with("run.json"), Saved::read(&file).calls("prepare"))));
        calls.sort_unstable();
        assert_eq!(calls, [(false, 5), (true, 15)]);
    }
}

#[test]
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), ignore = "is for other platforms")]
fn a_pipe_that_nobody_reads_does_not_keep_the_program_from_ending() {
    let run = in_time(&mut lives("ignore a child", true));
    assert!(run.status.success(), "{}", run.stderr);
}

#[test]
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), ignore = "is for other platforms")]
fn a_signal_handler_inside_a_probe_loses_no_call() {
    if !Target::under_test().is_windows() {
        let (run, saved) = profile(&mut lives("signals", true));
        assert_eq!(saved.calls("short").to_string(), run.stdout.trim());
    }
}

#[test]
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), ignore = "is for other platforms")]
fn threads_have_names_and_reuse_recorders() {
    let (_, saved) = profile(&mut lives("threads", true));
    assert_eq!(["allocate", "farewell"].map(|name| saved.calls(name)), [300, 300]);
    let threads = saved.0["threads"].as_array().unwrap();
    let workers = threads.iter().filter(|thread| thread["name"] == "wörker").count();
    assert!((1..=64).contains(&workers) && threads.len() == workers + 1, "{workers} of {}", threads.len());
}

#[test]
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), ignore = "is for other platforms")]
fn a_file_is_rewritten_while_the_program_runs() {
    let mut watching = lives("watch", true);
    succeed(watching.env("PROFILE_INTERVAL", "10ms").env("PROFILE_JSON", "live.json"));
    assert_eq!(Saved::read(&watching.get_current_dir().unwrap().join("live.json")).calls("prepare"), 6);
}
