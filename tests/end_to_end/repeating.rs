//! `--runs`, whose runs are all alike.

use crate::support::{Project, Run, has_line, profile, start_until_ready};
use std::io::Write;
use std::process::Stdio;
use std::sync::LazyLock;

const PROGRAM: &str = r#"#[inline(never)]
fn take(line: std::io::Result<String>) { std::hint::black_box(line.unwrap()); }
fn main() {
    let Some(argument) = std::env::args().nth(1) else {
        println!("reading");
        return println!("{}", std::io::stdin().lines().map(take).count());
    };
    println!("ran");
    std::process::exit(argument.parse().unwrap_or_else(|_| std::fs::create_dir(argument).is_ok().into()))
}"#;

static PROJECT: LazyLock<Project> = LazyLock::new(|| {
    let project = Project::plain("repeated", "");
    project.write("src/main.rs", PROGRAM);
    project
});

#[test]
fn every_run_gets_all_of_a_pipe_that_starts_late() {
    let mut tool = PROJECT.tool("run -q --runs 3");
    let mut tool = start_until_ready(tool.stdin(Stdio::piped()).stderr(Stdio::piped()));
    tool.stdin.take().unwrap().write_all("line\n".repeat(100_000).as_bytes()).unwrap();
    let run = Run::from(tool.wait_with_output().unwrap());
    assert_eq!(run.stdout.lines().filter(|&line| line == "100000").count(), 3, "{}{}", run.stdout, run.stderr);
}

#[test]
fn a_silent_pipe_holds_up_no_program_that_leaves_it_unread() {
    let (input, _open) = std::io::pipe().unwrap();
    let (run, saved) = profile(PROJECT.tool("run -q --runs 2 -- 0").stdin(input));
    assert_eq!((run.stdout.as_str(), saved.calls("main")), ("ran\nran\n", 2));
}

#[test]
fn the_runs_go_on_while_they_end_alike_and_normally() {
    let run = |arguments: &str| Run::from(PROJECT.tool(&format!("run -q --runs 3 {arguments}")).output().unwrap());
    let ending = |run: &Run| (run.status.code().unwrap(), run.stdout.lines().count());
    assert_eq!([ending(&run("-- 1")), ending(&run("-- 101"))], [(1, 3), (101, 1)]);
    let _ = std::fs::remove_dir(PROJECT.directory.join("once"));
    let changing = run("-- once");
    assert_eq!(ending(&changing), (0, 2));
    has_line(&changing.stderr, &["warning: run 2 ended with exit status: 0", "exit status: 1"]);
    assert_eq!(run("--no-such-option").stderr.matches("error:").count(), 1);
}
