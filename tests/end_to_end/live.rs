//! `PROFILE_INTERVAL` and `cargo profiled top`

use crate::program;
use crate::support::{Project, Saved, command, empty_directory, start_until_ready, succeed};
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

#[test]
fn a_server_and_its_worker_can_be_watched_and_leave_profiles_when_killed() {
    // Built before the time limit starts.
    let (directory, mut server) = (empty_directory(), program("sampled"));
    let mut top = command("timeout");
    top.arg("60").arg(Project::checkout().tool("top").get_program()).args(["top", "live.json"]);
    let mut top = top.current_dir(&directory).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let variables = [("PROFILE_INTERVAL", "100ms"), ("PROFILE_JSON", "live.json"), ("PROFILE_FILE", "table.txt")];
    let mut server = start_until_ready(server.arg("serves").envs(variables).current_dir(&directory));

    let mut screen = String::new();
    let shows_both = BufReader::new(top.stdout.take().unwrap()).lines().map(Result::unwrap).any(|line| {
        screen = if line.is_empty() { line } else { format!("{screen}{line}\n") };
        ["of 2 processes", "sampled::burn", "sampled::copies", "sampled::inlined"]
            .iter()
            .all(|text| screen.contains(text))
    });
    assert!(shows_both, "{screen}");
    assert!(top.wait().unwrap().success(), "a closed pipe ends it");

    server.kill().unwrap();
    server.wait().unwrap();
    assert!(Saved::read(&directory.join("live.json")).calls("inlined") > 0);
    assert_eq!(fs::read_to_string(directory.join("table.txt")).unwrap().matches("total runtime").count(), 1);
    let files = fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().path());
    let workers = files.filter(|path| path.extension().unwrap() == "json" && !path.ends_with("live.json"));
    assert_eq!(workers.map(|path| Saved::read(&path).calls("copies") > 0).collect::<Vec<_>>(), [true]);
}

#[test]
fn a_child_that_only_forks_to_exec_gets_no_thread() {
    // One that has lived for 100 ms, as it may on a busy machine, is right to have one.
    let threads = (0..100).find_map(|_| {
        let run = crate::support::profile(program("forks").arg("exec").env("PROFILE_INTERVAL", "1s")).0;
        let (threads, age_ms) = run.stdout.trim().split_once(' ').unwrap();
        (age_ms.parse::<u64>().unwrap() < 100).then(|| threads.to_owned())
    });
    assert_eq!(threads.as_deref(), Some("1"));
}

#[test]
fn the_last_report_has_every_call_once() {
    let run = |interval| crate::support::profile(program("traced").arg("3000000").env("PROFILE_INTERVAL", interval)).1;
    assert_eq!(run("10ms").counts(), run("").counts());
}

#[test]
fn an_interval_that_can_do_nothing_is_explained() {
    for (value, cause) in [("soon", "expected a time such as `5s`"), ("5s", "it needs PROFILE_JSON")] {
        let stderr = succeed(program("traced").arg("1").env("PROFILE_INTERVAL", value)).stderr;
        assert!(stderr.contains("traced::leaf") && stderr.matches(cause).count() == 1, "{stderr}");
    }
}
