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

/// What the program printed of the function `name`: the elapsed time, and of that, running and without a core.
fn watched(run: &Run, name: &str) -> [f64; 3] {
    let line = run.stdout.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).unwrap();
    [0, 1, 2].map(|field| line.split(' ').nth(field).unwrap().parse().unwrap())
}

/// A wait is within 2% of the kernel's figure, or has some of the time after it in which its thread had no core.
fn check_wait(run: &Run, saved: &Saved, name: &str) {
    let (ours, [elapsed, running, ready]) =
        (saved.function(name)["self_wait_ns"].as_f64().unwrap(), watched(run, name));
    assert!((0.98 * (elapsed - running - ready)..1.02 * elapsed).contains(&ours), "{name}: {ours}\n{}", run.stdout);
}

/// Each part of a thread's life is the kernel's figure for what it watched, and at most the rest of that life more.
fn check_life(run: &Run, saved: &Saved, name: &str) {
    let thread = saved.0["threads"].as_array().unwrap().iter().find(|thread| thread["name"] == name).unwrap();
    let [life, cpu, ready] = ["ns", "cpu_ns", "ready_ns"].map(|key| thread["life"][key].as_f64().unwrap());
    let waits: f64 = thread["waits"].as_array().unwrap().iter().map(|wait| wait["ns"].as_f64().unwrap()).sum();
    let [elapsed, running, without_core] = watched(run, name);
    // A thread that has ended has only a bound on its time without a core. The rest of that may be in its waits.
    let unknown = if name == "main" { 0.0 } else { (without_core - ready).max(0.0) };
    let blocked = elapsed - running - without_core;
    for (ours, least, most) in
        [(cpu, running, running), (ready, without_core - unknown, without_core), (waits, blocked, blocked + unknown)]
    {
        let allowed = least - 0.05 * elapsed..most + 0.05 * elapsed + (life - elapsed);
        assert!(allowed.contains(&ours), "{} and {waits} of waits\n{}", thread["life"], run.stdout);
    }
}

#[test]
fn every_kind_of_wait_has_its_time_its_cause_and_its_holder() {
    let (run, saved, inspect) = run("--bin known");
    let names = run.stdout.lines().map(|line| line.split(' ').next().unwrap());
    let (threads, functions): (Vec<_>, Vec<_>) = names.partition(|name| ["main", "waker"].contains(name));
    assert_eq!((threads.len(), functions.len()), (2, 10));
    functions.iter().for_each(|name| check_wait(&run, &saved, name));
    threads.iter().for_each(|name| check_life(&run, &saved, name));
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
fn a_wait_that_ends_during_a_checkpoint_is_kept() {
    let (run, saved, _) = run("--bin unwoken");
    check_wait(&run, &saved, "on_word");
}

#[test]
fn each_slow_request_of_a_server_names_its_cause() {
    let (run, saved, inspect) = run("--bin server 500 stalls");
    check_wait(&run, &saved, "read_settings");
    ["main", "client0", "client1", "client2", "client3"].into_iter().for_each(|name| check_life(&run, &saved, name));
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
