//! Child processes.

use crate::program;
use crate::support::{Saved, empty_directory, profile, succeed};

#[test]
fn children_arrive_once_by_any_route_and_silent_ones_are_noted() {
    let (run, saved) = profile(program("forks").arg("mixed"));
    assert!(run.status.success(), "{}", run.stderr);
    assert_eq!((saved.calls("in_parent"), saved.calls("in_child")), (1, 4));
    assert_eq!(saved.function("in_child")["line"], 10);
    assert_eq!(run.stderr.matches("total runtime").count(), 1, "{}", run.stderr);
    assert!(run.stderr.contains("1 forked child sent nothing"), "{}", run.stderr);
}

#[test]
fn children_never_wait_for_a_parent_that_is_not_reading() {
    let (run, saved) = profile(program("forks").arg("many"));
    assert_eq!(saved.calls("in_child"), 600);
    assert!(
        run.stderr.contains("601 threads in 601 processes") && !run.stderr.contains("sent nothing"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_child_that_outlives_its_parent_reports_to_paths_of_its_own() {
    for (ending, expected) in [("exit", vec![(0, 1), (1, 0)]), ("daemon", vec![(0, 1)])] {
        let directory = empty_directory();
        // This returns when the child, too, has closed stderr.
        let run = succeed(program("forks").arg(ending).env("PROFILE_JSON", directory.join("run.json")));
        let mut files: Vec<_> = directory.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        files.sort();
        let counts =
            files.iter().map(|file| Saved::read(file)).map(|saved| (saved.calls("in_parent"), saved.calls("in_child")));
        assert_eq!(counts.collect::<Vec<_>>(), expected, "{files:?}");
        assert_eq!(run.stderr.matches("total runtime").count(), expected.len());
    }
}

#[test]
fn programs_that_it_starts_keep_off_its_files_whether_they_end_before_it_or_after() {
    let directory = empty_directory();
    let variables = [("PROFILE_JSON", "run.json"), ("PROFILE_FILE", "table.txt")];
    succeed(program("forks").arg("commands").envs(variables).current_dir(&directory));
    let mut names = Vec::from_iter(directory.read_dir().unwrap().map(|entry| entry.unwrap().file_name()));
    names.sort();
    let describe = |name: &str| {
        let text = std::fs::read_to_string(directory.join(name)).unwrap();
        (name.replace(|letter: char| letter.is_ascii_digit(), ""), text.contains("in_child"))
    };
    let of_children = ["chosen.json", "run..json", "run..json", "table..txt", "table..txt", "table..txt"];
    let mut expected = Vec::from(of_children.map(|name| (name.to_owned(), true)));
    expected.insert(3, ("run.json".into(), false));
    expected.push(("table.txt".into(), false));
    assert_eq!(Vec::from_iter(names.iter().map(|name| describe(name.to_str().unwrap()))), expected);
}
