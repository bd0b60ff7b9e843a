//! Signals and aborts: the profile is reported, and the program ends as it would have.

use crate::program;
use crate::support::{Project, Run, Saved, command, empty_directory, profile, send, start_until_ready, succeed};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::Duration;

#[test]
fn every_ending_is_reported_once_and_kept() {
    for (ending, signal, calls) in [
        ("inside the allocator", libc::SIGTERM, 5),
        ("inside a snapshot", libc::SIGHUP, 5),
        ("in a child", libc::SIGTERM, 6),
        ("stack overflow", libc::SIGABRT, 5),
        ("abort", libc::SIGABRT, 5),
        ("fault", libc::SIGSEGV, 5),
        ("illegal instruction", libc::SIGILL, 5),
    ] {
        let (run, saved) = profile(program("endings").arg(ending).current_dir(empty_directory()));
        assert_eq!((run.status.signal(), saved.calls("prepare")), (Some(signal), calls), "{ending}: {}", run.stderr);
        assert_eq!(run.stderr.matches("total runtime").count(), 1, "{ending}: {}", run.stderr);
    }
}

/// The table is printed once, and the program ends as it does with profiling off.
fn check_endings(circumstance: &str, adjust: impl Fn(&mut Command)) {
    for ending in ["return", "raise", "abort"] {
        let [plain, profiled] = ["0", "1"].map(|setting| {
            let mut endings = program("endings");
            endings.args([ending, circumstance]).env("PROFILE", setting).env("PROFILE_JSON", "saved.json");
            adjust(endings.current_dir(empty_directory()));
            Run::from(endings.output().unwrap())
        });
        let context = format!("{ending} {circumstance}: {}", profiled.stderr);
        assert_eq!((profiled.status, &profiled.stdout), (plain.status, &plain.stdout), "{context}");
        assert_eq!(profiled.stderr.matches("total runtime").count(), 1, "{context}");
    }
}

#[test]
fn limits_and_handlers_of_the_program_neither_stop_the_table_nor_change_the_ending() {
    ["with no files", "with empty files", "minding children"].into_iter().for_each(|one| check_endings(one, |_| {}));
    let run = Run::from(program("endings").args(["exit in a handler", "with empty files"]).output().unwrap());
    assert!(run.status.code() == Some(3) && run.stderr.contains("total runtime"), "{}: {}", run.status, run.stderr);
}

#[test]
fn a_helper_that_crashes_is_no_success() {
    check_endings("killing helpers", |_| {});
}

#[test]
#[ignore = "needs root"]
fn a_program_that_has_changed_its_user_is_reported() {
    check_endings("as another user", |_| {});
}

#[test]
#[ignore = "needs root and setcap"]
fn a_program_with_file_capabilities_writes_no_file_that_its_caller_names() {
    // Where any user may run and write.
    let directory = std::env::temp_dir().join(format!("profiler-rt-capabilities-{}", std::process::id()));
    succeed(command("mkdir").args(["-m", "777"]).arg(&directory));
    let (copy, file) = (directory.join("endings"), directory.join("saved.json"));
    succeed(command("cp").arg(program("endings").get_program()).arg(&copy));
    let writes = || {
        let run = succeed(command(&copy).arg("return").uid(65_534).env("PROFILE_JSON", &file));
        assert!(run.stderr.contains("total runtime"), "{}", run.stderr);
        std::fs::remove_file(&file).is_ok()
    };
    let writes_without = writes();
    succeed(command("setcap").arg("cap_net_bind_service+ep").arg(&copy));
    let writes_with = writes();
    std::fs::remove_dir_all(&directory).unwrap();
    assert_eq!((writes_without, writes_with), (true, false));
}

#[test]
fn a_handler_that_exits_from_inside_the_allocator_does_not_deadlock() {
    let (run, saved) = profile(program("endings").arg("exit in a handler"));
    assert_eq!((run.status.code(), saved.calls("prepare")), (Some(3), 5));
}

#[test]
fn the_last_report_goes_to_the_same_files_as_an_earlier_one() {
    let directory = empty_directory();
    let mut child = program("endings")
        .arg("after a report")
        .current_dir(&directory)
        .envs([("PROFILE_JSON", "%p.json"), ("PROFILE_FILE", "table")])
        .spawn()
        .unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGINT));
    assert_eq!(Saved::read(&directory.join(format!("{}.json", child.id()))).calls("prepare"), 6);
    assert_eq!(std::fs::read_to_string(directory.join("table")).unwrap().matches("total runtime").count(), 2);
    assert_eq!(directory.read_dir().unwrap().count(), 2);
}

#[test]
fn a_signal_that_was_ignored_from_the_start_stays_ignored() {
    let mut ignoring = program("endings");
    // SAFETY: `signal` may be called between fork and exec.
    unsafe { ignoring.pre_exec(|| Ok(_ = libc::signal(libc::SIGTERM, libc::SIG_IGN))) };
    let (run, saved) = profile(ignoring.arg("raise"));
    assert_eq!((run.status.code(), saved.calls("prepare")), (Some(0), 5));
}

fn full_pipe() -> (std::io::PipeReader, std::io::PipeWriter) {
    let (unread, mut full) = std::io::pipe().unwrap();
    // SAFETY: the call takes plain numbers.
    let capacity = unsafe { libc::fcntl(full.as_raw_fd(), libc::F_GETPIPE_SZ) };
    full.write_all(&vec![0; capacity as usize]).unwrap();
    (unread, full)
}

#[test]
fn a_full_pipe_that_nobody_reads_does_not_keep_the_program_from_ending() {
    let (_unread, full) = full_pipe();
    let (run, saved) = profile(program("outputs").stderr(full));
    assert_eq!((run.status.code(), saved.calls("twice")), (Some(0), 2));
}

#[test]
fn a_second_interrupt_ends_a_report_that_is_stuck() {
    let (_unread, full) = full_pipe();
    let mut child = start_until_ready(program("endings").arg("churn").stderr(full));
    send(&child, libc::SIGINT);
    std::thread::sleep(Duration::from_millis(200));
    assert!(child.try_wait().unwrap().is_none(), "the report should be waiting for the pipe");
    send(&child, libc::SIGINT);
    // Short of the time after which the report gives up on the pipe.
    let ended = (0..350)
        .find_map(|_| child.try_wait().unwrap().or_else(|| (std::thread::sleep(Duration::from_millis(10)), None).1));
    assert_eq!(ended.and_then(|status| status.signal()), Some(libc::SIGINT));
}

#[test]
fn a_panic_that_is_built_to_abort_is_reported() {
    let project = Project::package("aborting", "2021", "[profile.dev]\npanic = \"abort\"");
    project.write("src/main.rs", "fn main() { panic!() }");
    let (run, saved) = profile(&mut project.tool("run --profile dev"));
    assert_eq!((run.status.signal(), saved.calls("main")), (Some(libc::SIGABRT), 1));
}

#[test]
#[ignore = "needs unshare, and the right to use it"]
fn process_one_ends_as_it_does_without_the_profiler() {
    for ending in ["raise", "abort"] {
        let [plain, profiled] = ["0", "1"].map(|setting| {
            let mut container = command("unshare");
            container
                .args(["--pid", "--fork"])
                .arg(program("endings").get_program())
                .arg(ending)
                .env("PROFILE", setting);
            Run::from(container.current_dir(empty_directory()).stdin(Stdio::null()).output().unwrap())
        });
        assert_eq!(profiled.status, plain.status, "{ending}");
        assert!(profiled.stderr.contains("endings::prepare"), "{ending}: {}", profiled.stderr);
    }
}
