//! What a probe must leave as it is, and control flow that does not nest.

use crate::program;
use crate::support::{Saved, command, profile, succeed};

fn run(part: &str, time: &str) -> (String, String, Saved) {
    let (run, saved) = profile(program("unusual").arg(part).env("PROFILE_TIME", time).env("PROFILE_SAMPLE", "0"));
    assert!(run.status.success(), "{part}: {}", run.stderr);
    (run.stdout, run.stderr, saved)
}

fn figure(saved: &Saved, name: &str, key: &str) -> u64 {
    saved.function(name)[key].as_u64().unwrap()
}

#[test]
fn tail_calls_stay_a_loop_and_are_counted() {
    for time in ["", "all"] {
        let saved = run("tail calls", time).2;
        let calls = ["lines", "marked_sum", "skip", "step", "is_even", "is_odd"].map(|name| saved.calls(name));
        assert_eq!(calls, [3_000_001, 3_000_001, 3_000_001, 3_000_000, 1_500_001, 1_500_000]);
        assert!(figure(&saved, "lines", "total_ns") > 0);
    }
}

#[test]
fn a_probe_adds_at_most_sixteen_bytes_to_a_frame() {
    let plain = crate::PROGRAMS.build("--release --bin unusual").join("unusual");
    let [plain, profiled] = [succeed(command(plain).arg("frames")).stdout, run("frames", "").0];
    let sizes = |text: &str| Vec::from_iter(text.lines().map(|line| line.parse::<usize>().unwrap()));
    let pairs = Vec::from_iter(sizes(&plain).into_iter().zip(sizes(&profiled)));
    assert!(pairs.len() == 2 && pairs.iter().all(|(plain, profiled)| *profiled <= plain + 16), "{pairs:?}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_threads_first_count_keeps_every_register() {
    let (run, saved) = profile(&mut program("registers"));
    assert_eq!((run.status.code(), saved.calls("probed")), (Some(0), 2), "{}", run.stderr);
}

#[test]
fn frames_that_longjmp_leaves_are_closed_and_named() {
    let (jumps_ns, report, saved) = run("longjmp", "");
    assert!(figure(&saved, "thrower", "total_ns") <= jumps_ns.trim().parse().unwrap(), "{jumps_ns}{report}");
    assert_eq!(["thrower", "protected"].map(|name| figure(&saved, name, "abandoned_calls")), [3, 0]);
    assert!(
        report.contains("3 calls were left by longjmp") && report.contains("wrong: unusual::jumps::thrower\n"),
        "{report}"
    );
}

#[test]
fn a_suspended_coroutine_is_not_charged_for_its_caller() {
    for part in ["coroutine", "coroutine on a thread"] {
        let (_, report, saved) = run(part, "");
        let nodes = saved.0["threads"].as_array().unwrap().iter().flat_map(|thread| {
            let name = |node: &serde_json::Value| {
                saved.functions()[node["function"].as_u64().unwrap() as usize]["name"].clone()
            };
            let nodes = thread["nodes"].as_array().unwrap();
            nodes.iter().filter_map(move |node| Some((name(&nodes[node["parent"].as_u64()? as usize]), name(node))))
        });
        let callers = Vec::from_iter(nodes.filter(|arc| arc.1 == "unusual::coroutine::consume").map(|arc| arc.0));
        assert_eq!(callers, ["unusual::coroutine::run"], "{part}");
        assert!(
            report.contains("a switch of stacks") && figure(&saved, "produce", "abandoned_calls") == 20,
            "{report}"
        );
    }
}

#[test]
fn overlapping_spans_keep_their_own_lengths() {
    let (lengths, _, saved) = run("overlapping spans", "");
    let [least, most] = [0, 1].map(|field| {
        let mut all =
            Vec::from_iter(lengths.lines().map(|line| line.split(' ').nth(field).unwrap().parse::<u64>().unwrap()));
        all.sort_unstable();
        all[all.len() / 2]
    });
    let median = figure(&saved, "request", "p50_ns");
    assert!((least * 95 / 100..=most * 105 / 100).contains(&median), "{median} of {lengths}");
}

#[test]
fn a_thread_takes_about_a_megabyte_of_address_space_with_its_stack() {
    let stderr = succeed(program("load").args(["live threads", "300"]).env("MALLOC_ARENA_MAX", "1")).stderr;
    let kib: u64 = stderr.split_once(" kB for each thread").unwrap().0.parse().unwrap();
    assert!(kib < 1_200, "{kib} kB");
}
