//! Waits, contended locks and the slowest calls, on the programs in `tests/waiting`.

use crate::support::{Project, Run, Saved, empty_directory, has_line, succeed};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The project, for one test at a time: a run replaces its binaries and its latest profile.
pub fn project() -> (Project, MutexGuard<'static, ()>) {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    (Project::copy_of("tests/waiting", "waiting"), turn)
}

/// Runs a program under the tool, and returns a way to inspect its profile too.
fn run(arguments: &str) -> (Run, Saved, impl Fn(&str) -> String + use<>) {
    let ((project, _turn), file) = (project(), empty_directory().join("profile.json"));
    let run =
        succeed(project.tool(&format!("run -q {arguments}")).env("PROFILE_JSON", &file).env("PROFILE_ROWS", "all"));
    let inspect = |file: PathBuf| move |arguments: &str| succeed(project.tool(arguments).arg(&file)).stdout;
    (run, Saved::read(&file), inspect(file))
}

/// Each line of `stdout` is a function and the time that the program itself found it blocked.
fn check_against(stdout: &str, saved: &Saved) -> usize {
    let known = stdout.lines().filter_map(|line| line.split_once(' ')).filter(|(name, _)| *name != "rate");
    let check = |(name, ns): (&str, &str)| {
        let (ours, theirs) = (saved.function(name)["self_wait_ns"].as_f64().unwrap(), ns.parse::<f64>().unwrap());
        // The program also counts the time after a wait in which its thread had no core.
        let ready = saved.0["threads"].as_array().unwrap().iter().map(|own| own["life"]["ready_ns"].as_f64().unwrap());
        assert!(
            ours + ready.fold(0.0, f64::max).min(0.3 * theirs) > 0.9 * theirs && ours < 1.1 * theirs,
            "{name}: {ours} against {theirs}"
        );
    };
    known.map(check).count()
}

fn check_that_lives_add_up(saved: &Saved) {
    for thread in saved.0["threads"].as_array().unwrap() {
        let [life, cpu, ready] = ["ns", "cpu_ns", "ready_ns"].map(|key| thread["life"][key].as_f64().unwrap());
        let waits: f64 = thread["waits"].as_array().unwrap().iter().map(|wait| wait["ns"].as_f64().unwrap()).sum();
        assert!((0.95..1.05).contains(&((cpu + ready + waits) / life)), "{}: {waits} of waits", thread["life"]);
    }
}

#[test]
fn every_kind_of_wait_has_its_time_its_cause_and_its_holder() {
    let (run, saved, inspect) = run("--bin known");
    assert_eq!(check_against(&run.stdout, &saved), 10);
    check_that_lives_add_up(&saved);
    let (blocked, idle) = run.stderr.split_once("blocked in\n").unwrap().1.split_once("contended locks").unwrap();
    for (cause, function) in [
        ("lock", "peek"),
        ("lock", "on_parking_lot"),
        ("lock", "on_rwlock"),
        ("sleep", "on_sleep"),
        ("sleep", "for_ever"),
        ("full channel", "on_full_channel"),
        ("socket", "on_socket"),
        ("file", "on_pipe"),
        ("child process", "on_child"),
    ] {
        has_line(blocked, &[&format!("{cause}  known::{function} (")]);
    }
    assert!(!blocked.contains("on_join (") && !blocked.contains("on_channel"), "{blocked}");
    has_line(idle, &["join  known::on_join"]);
    for (lock, holder) in
        [("known::TABLE", "hold_table"), ("known::INDEX", "hold_index"), ("the lock taken at", "rewrite")]
    {
        let own = idle.split_once(lock).unwrap_or_else(|| panic!("{idle}")).1.lines().nth(2).unwrap();
        has_line(own, &[&format!("held by known::{holder}, while blocked itself (sleep)")]);
    }
    assert!(saved.function("copy_zeroes")["total_wait_ns"].as_u64().unwrap() < 10_000_000);
    has_line(&inspect("export -f folded --by wait"), &["known::on_mutex;known::peek;lock "]);
    has_line(&inspect("report --tree --sort wait"), &["    known::peek"]);
}

#[test]
fn each_slow_request_of_a_server_names_its_cause() {
    let (run, saved, inspect) = run("--bin server 500 stalls");
    assert_eq!(check_against(&run.stdout, &saved), 1);
    check_that_lives_add_up(&saved);
    has_line(
        run.stderr.split_once("polls that blocked").unwrap().1,
        &["server::serve", "sleep in server::read_settings"],
    );
    let slowest = inspect("slowest answer");
    has_line(&slowest, &["suspended: ", "in server::query_store"]);
    has_line(&slowest, &["blocked: ", "sleep in server::read_settings"]);
    has_line(&slowest, &["running: ", "in server::render"]);
}

#[test]
fn a_function_that_is_only_named_gets_tails_and_its_slowest_calls() {
    let (_, saved, inspect) = run("--bin known --time peek");
    let figure = |key: &str| saved.function("peek")[key].as_u64().unwrap();
    assert!(figure("p999_ns") < figure("max_ns") / 100 && figure("max_ns") >= figure("self_wait_ns"));
    has_line(&inspect("slowest peek"), &["blocked: ", "lock in known::peek"]);
}
