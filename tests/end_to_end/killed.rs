//! Under the tool, the profile outlasts a program that crashes, hangs or is killed, and no older one is taken for it.

use crate::support::{Project, Run, Saved, checkout, empty_directory, has_line, profile, succeed};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

fn project(name: &str) -> Project {
    let project = Project::at(name);
    project.write(
        "Cargo.toml",
        format!("[workspace]\n[package]\nname = '{name}'\nedition = '2021'\n[dependencies]\nlibc = '0.2'"),
    );
    project.copy_edited(&checkout().join("tests/killed"), ".", &|_, text| text);
    project
}

fn tool(case: &str) -> Command {
    static PROJECT: LazyLock<Project> = LazyLock::new(|| project("killed"));
    let mut command = PROJECT.tool("run -q --alloc --count work");
    command.arg(case);
    command
}

#[test]
fn a_crash_or_any_signal_that_can_be_caught_leaves_the_whole_profile() {
    use libc::*;
    let cases =
        [("a fault", SIGSEGV), ("faults on all threads", SIGSEGV), ("a closed pipe", SIGPIPE), ("no memory", SIGABRT)];
    let signals = [SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGQUIT, SIGUSR1, SIGALRM, SIGXCPU, SIGRTMAX()];
    let cases = cases.map(|(case, signal)| (case.into(), signal)).into_iter();
    for (case, signal) in cases.chain(signals.map(|signal| (signal.to_string(), signal))) {
        let (run, saved) = profile(&mut tool(&case));
        assert_eq!((run.status.signal(), run.stdout.as_str()), (Some(signal), ""), "{case}: {}", run.stderr);
        assert_eq!((saved.calls("work"), saved.0["cut_processes"].as_u64()), (1_000, None), "{case}: {}", run.stderr);
    }
    let (run, saved) = profile(&mut tool("no memory, and an exit"));
    assert_eq!((run.status.code(), saved.calls("work"), saved.0["cut_processes"].as_u64()), (Some(3), 1_000, None));
}

#[test]
fn a_program_that_is_killed_has_its_memory_named_and_no_count_called_exact() {
    let (run, saved) = profile(&mut tool("hoarding"));
    assert_eq!((run.status.signal(), saved.calls("work")), (Some(libc::SIGKILL), 1_000));
    has_line(&run.stderr, &["MB", "::hoard"]);
    has_line(&run.stderr, &["1 process was killed", "cut short", "No count is exact."]);
    assert!(!run.stderr.contains("are exact") && (1..=500).contains(&saved.calls("hoard")), "{}", run.stderr);
    assert!(saved.functions().iter().all(|function| function["calls_may_be_short"] == true));
}

#[test]
fn the_profile_is_saved_when_the_tool_is_killed_too() {
    let file = empty_directory().join("run.json");
    let run = Run::from(tool("with the tool").env("PROFILE_JSON", &file).process_group(0).output().unwrap());
    (0..600).take_while(|_| !file.exists()).for_each(|_| std::thread::sleep(Duration::from_millis(50)));
    let saved = Saved::read(&file);
    assert_eq!(
        (run.status.signal(), saved.calls("work"), saved.0["cut_processes"].as_u64()),
        (Some(libc::SIGKILL), 1_000, Some(1))
    );
}

#[test]
fn work_that_has_no_checkpoint_before_a_kill_is_missing_and_not_idle() {
    for case in ["in a sandbox", "without ticks"] {
        let (run, saved) = profile(&mut tool(case));
        assert!(saved.0["cut_ns"].as_u64() >= Some(1_000_000_000), "{case}: {}", run.stderr);
    }
}

#[test]
fn a_program_that_hangs_is_shown_where_it_waits() {
    let check = |case: &str, cause: &str| {
        let (run, saved) = profile(&mut tool(case));
        assert_eq!(
            (saved.calls("work"), saved.0["cut_processes"].as_u64()),
            (1_000, Some(1)),
            "{case}: {}",
            run.stderr
        );
        has_line(&run.stderr, &[" s ", cause, "killed::"]);
    };
    let cases = [
        ("a deadlock", "lock"),
        ("a rally", "channel"),
        ("a join", "join"),
        ("a read", "file"),
        ("events", "event"),
        ("a sleep", "sleep"),
    ];
    std::thread::scope(|scope| cases.into_iter().for_each(|(case, cause)| _ = scope.spawn(move || check(case, cause))));
}

#[test]
fn a_worker_that_is_killed_is_cut_short_or_named_as_lost() {
    let (run, saved) = profile(&mut tool("a worker"));
    assert_eq!((saved.calls("work"), saved.0["cut_processes"].as_u64()), (2_000, Some(1)), "{}", run.stderr);
    let (run, saved) = profile(&mut tool("a lost worker"));
    assert_eq!((saved.calls("work"), saved.0["lost_processes"].as_u64()), (1_000, Some(1)), "{}", run.stderr);
    has_line(&run.stderr, &["1 process was lost"]);
    assert!(!run.stderr.contains("are exact") && !run.stderr.contains("without probes"), "{}", run.stderr);
}

#[test]
fn a_daemon_whose_parent_has_gone_before_it_starts_is_not_lost() {
    for case in ["a daemon", "a slow daemon"] {
        let file = empty_directory().join("run.json");
        let late = file.with_extension("late.json");
        succeed(tool(case).env("PROFILE_JSON", &file));
        let calls = || {
            [&file, &late].into_iter().filter(|own| own.exists()).map(|own| Saved::read(own).calls("work")).sum::<u64>()
        };
        (0..600).take_while(|_| calls() < 2_000).for_each(|_| std::thread::sleep(Duration::from_millis(50)));
        assert_eq!(calls(), 2_000, "{case}");
    }
}

#[test]
fn an_interval_adds_no_thread_to_the_program() {
    let file = empty_directory().join("live.json");
    let run =
        succeed(tool("followed").env("PROFILE_INTERVAL", "20ms").env("PROFILE_JSON", &file).env("FOLLOWED", &file));
    assert_eq!((run.stdout.as_str(), Saved::read(&file).calls("work")), ("1\n", 1_000));
}

#[test]
fn a_run_that_leaves_no_profile_says_so_and_no_older_one_stands_in() {
    let (project, file) = (project("killed-early"), empty_directory().join("run.json"));
    let run =
        |case| Run::from(project.tool("run -q --no-sample --json").arg(&file).args(["--", case]).output().unwrap());
    assert!(run("0").status.success() && file.exists());
    let killed = run("9");
    assert_eq!((killed.status.signal(), file.exists()), (Some(libc::SIGKILL), false));
    has_line(&killed.stderr, &["this run left no profile", "1 process was lost"]);
    let report = Run::from(project.tool("report").output().unwrap());
    assert!(!report.status.success() && report.stdout.is_empty());
    has_line(&report.stderr, &["the latest run has left no profile", "earlier.json"]);
}
