//! The report, and the variables that steer it.

use crate::program;
use crate::support::{Saved, beside_the_tests, command, empty_directory, profile, succeed};
use serde_json::json;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

const TABLE: &str = "total runtime";

/// `outputs` with the feature `flame-graph`.
static DRAWING: LazyLock<PathBuf> = LazyLock::new(|| beside_the_tests("outputs"));

fn complaints(stderr: &str) -> Vec<&str> {
    stderr.lines().filter(|line| line.starts_with("profiler-rt: ")).collect()
}

#[test]
fn the_table_goes_to_stderr_and_names_stay_text() {
    let run = succeed(&mut program("outputs"));
    assert!(run.stdout.trim().parse::<u32>().is_ok(), "{}", run.stdout);
    assert!(run.stderr.contains("1,000,000") && run.stderr.contains(r"odd \u{1b}[31m</svg>; 2 ("), "{}", run.stderr);
    assert!(!run.stderr.contains('\u{1b}'));
}

#[test]
fn nothing_is_printed_or_saved_if_no_probe_ran_or_the_variable_says_no() {
    let directory = empty_directory();
    for (argument, value) in [("idle", "1"), ("", "0"), ("", ""), ("report", "Off")] {
        let run =
            succeed(program("outputs").arg(argument).env("PROFILE", value).env("PROFILE_JSON", directory.join("p")));
        assert_eq!((run.stderr.as_str(), directory.read_dir().unwrap().count()), ("", 0));
    }
}

#[test]
fn paths_are_relative_to_the_starting_directory_and_hold_the_process_id() {
    let directory = empty_directory();
    let variables = [("PROFILE_FILE", "table-%p.txt"), ("PROFILE_JSON", "saved.json"), ("FLAME_GRAPH", "flame.svg")];
    let run = succeed(command(&*DRAWING).current_dir(&directory).envs(variables).env("PROFILE_SAMPLE", "0"));
    assert_eq!((run.stderr.as_str(), directory.read_dir().unwrap().count()), ("", 3));
    assert!(fs::read_to_string(directory.join(format!("table-{}.txt", run.stdout.trim()))).unwrap().contains(TABLE));
    assert!(
        fs::read_to_string(directory.join("saved.json"))
            .unwrap()
            .starts_with(r#"{"format":"profiler-rt","version":2,"#)
    );
    let svg = fs::read_to_string(directory.join("flame.svg")).unwrap();
    assert!(
        svg.contains("<title>outputs::work::sleepy (")
            && svg.contains("%, tests/programs/src/bin/outputs.rs:13)</title>")
    );
}

#[test]
#[ignore = "needs xmllint"]
fn the_flame_graph_is_valid_xml() {
    let file = empty_directory().join("flame.svg");
    succeed(command(&*DRAWING).env("FLAME_GRAPH", &file).env("PROFILE_SAMPLE", "0"));
    let boxes = succeed(
        command("xmllint").args(["--xpath", "count(//*[local-name()='title'][contains(., '</svg>')])"]).arg(file),
    );
    assert_eq!(boxes.stdout.trim(), "1");
}

#[test]
fn a_dash_is_stdout() {
    let run = succeed(program("outputs").env("PROFILE_FILE", "-"));
    assert!(run.stderr.is_empty() && run.stdout.lines().nth(1).unwrap().contains("self%"), "{}", run.stdout);
}

#[test]
fn a_bad_value_gets_one_line_and_the_table_still_prints() {
    let missing = "/no/such/directory/file";
    for (variable, value) in [
        ("PROFILE_FILE", missing),
        ("PROFILE_FILE", "/dev/full"),
        ("PROFILE_JSON", missing),
        ("FLAME_GRAPH", "/"),
        ("PROFILE_ROWS", "-3"),
        ("PROFILE_TIME", "misspelt"),
    ] {
        let run = succeed(command(&*DRAWING).env(variable, value));
        let [complaint] = complaints(&run.stderr)[..] else { panic!("{}", run.stderr) };
        assert!(
            complaint.contains(variable) && complaint.contains(value) && run.stderr.contains(TABLE),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn rows_can_be_limited() {
    let rows = |value| succeed(program("outputs").env("PROFILE_ROWS", value)).stderr.matches(".rs:").count();
    assert_eq!(["0", "2", "ALL"].map(rows), [0, 2, 4]);
}

#[test]
fn a_short_function_is_only_counted_unless_a_pattern_insists() {
    let timed_calls = |pattern| {
        let (_, saved) = profile(program("outputs").env("PROFILE_TIME", pattern));
        assert_eq!((saved.calls("tiny"), &saved.function("sleepy")["timed_calls"]), (1_000_000, &json!(2)));
        saved.function("tiny")["timed_calls"].as_u64().unwrap()
    };
    assert!(timed_calls("") < 500_000 && timed_calls("sleepy") < 500_000);
    assert_eq!(["all", "twice, work::t*y"].map(timed_calls), [1_000_000; 2]);
}

#[test]
fn a_second_report_adds_to_the_files() {
    let directory = empty_directory();
    succeed(
        program("outputs")
            .arg("report")
            .current_dir(&directory)
            .envs([("PROFILE_FILE", "table"), ("PROFILE_JSON", "json")]),
    );
    assert_eq!(fs::read_to_string(directory.join("table")).unwrap().matches(" 500,000 ").count(), 2);
    assert_eq!(Saved::read(&directory.join("json")).calls("tiny"), 1_000_000);
}

#[test]
fn the_table_fits_its_terminal_and_has_colour_unless_there_is_an_objection() {
    let shown = |variables: &[(&str, &str)]| {
        crate::terminal::on_terminal(
            60,
            program("outputs").envs([("TERM", "xterm"), ("CARGO_TERM_COLOR", "auto")]).envs(variables.iter().copied()),
        )
    };
    let objections = [&[][..], &[("NO_COLOR", "1")], &[("TERM", "dumb")], &[("CARGO_TERM_COLOR", "never")]];
    assert_eq!(objections.map(|own| shown(own).contains('\x1b')), [true, false, false, false]);
    let table = shown(objections[1]);
    assert!(table.contains("self%") && table.lines().all(|line| line.chars().count() <= 60), "{table}");
}
