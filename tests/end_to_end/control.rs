//! Names, spans, threads, and steering the profiler from the program.

use crate::program;
use crate::support::{profile, succeed};
use serde_json::json;

#[test]
fn enable_disable_and_reset_reach_other_threads_and_override_the_variable() {
    let (run, saved) = profile(program("control").arg("switches").env("PROFILE", "0"));
    assert!(run.status.success(), "{}", run.stderr);
    assert_eq!((saved.calls("marked"), &saved.function("counted")["self_ns"]), (30_000, &json!(null)));
}

#[test]
fn disable_and_reset_leave_no_trace() {
    assert_eq!(succeed(program("control").arg("no trace")).stderr, "");
}

#[test]
fn each_call_is_handed_over_once_and_none_is_lost_to_an_error() {
    let (run, saved) = profile(program("control").arg("hand over"));
    assert!(run.status.success(), "{}", run.stderr);
    assert_eq!(saved.calls("tiny"), 5_007);
}

#[test]
fn spans_alone_are_called_phases() {
    let run = succeed(program("control").arg("spans"));
    assert!(
        run.stdout.contains("avg self  phase\n") && run.stdout.contains("4,099 phases, 5,005 calls"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_span_across_an_await_is_open_only_during_polls() {
    let (_, saved) = profile(program("control").arg("polling"));
    let nodes = saved.0["threads"][0]["nodes"].as_array().unwrap();
    let name = |node: &serde_json::Value| {
        saved.functions()[node["function"].as_u64().unwrap() as usize]["name"].as_str().unwrap()
    };
    let arcs: Vec<_> = nodes
        .iter()
        .map(|node| {
            (
                node["parent"].as_u64().map(|parent| name(&nodes[parent as usize])),
                name(node),
                node["calls"].as_u64().unwrap(),
            )
        })
        .collect();
    let expected = [
        (None, "control::waits", 1),
        (Some("control::waits"), "across await", 1),
        (None, "between polls", 2),
        (Some("across await"), "control::marked", 1),
    ];
    assert_eq!(arcs, expected);
}

#[test]
fn names_follow_the_source() {
    let (run, saved) = profile(&mut program("names"));
    let mut names: Vec<&str> = saved.functions().iter().map(|function| function["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    let expected = [
        "fetch it",
        "fetch it::{closure}",
        "names::Tree<T>::get",
        "names::Tree<u8>::alone",
        "names::main",
        "names::main::nested",
        "names::main::{async}",
        "names::main::{closure}",
        "names::main::{closure}",
        "names::type::<(F, Box<dyn Fn(u8) -> u8 + 'a>) as Shape<&'a mut [u8; 4]>>::loop",
        "names::type::LAZY::{closure}",
        "names::type::Shape::describe",
    ];
    assert_eq!(names, expected);
    assert!(run.stderr.contains("names::Tree<T>::get (src/bin/names.rs:12)"), "{}", run.stderr);
    assert!(run.stderr.contains("{closure} (src/bin/names.rs:52:30)"), "{}", run.stderr);
}

#[test]
fn ended_and_running_threads_are_all_included_in_a_bounded_number_of_records() {
    let (run, saved) = profile(&mut program("threads"));
    assert_eq!((saved.calls("ended"), saved.calls("still_running")), (1_000, 1));
    assert!(saved.0["threads"].as_array().unwrap().len() <= 260);
    assert!(
        run.stderr.contains("summed over 1,002 threads") && run.stderr.contains("The main thread alone"),
        "{}",
        run.stderr
    );
}
