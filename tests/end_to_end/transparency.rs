//! The tool is as transparent as `cargo run`, and takes profiles from nobody else.

use crate::support::{Project, Run, Saved, command, empty_directory, profile, send, start_until_ready, succeed};
use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};
use std::sync::LazyLock;

const PROGRAM: &str = r#"use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
static SIGNALS: AtomicU32 = AtomicU32::new(0);
extern "C" fn count(_: i32) { SIGNALS.fetch_add(1, Relaxed); }
fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("counts") => {
            [libc::SIGALRM, libc::SIGTERM].map(|signal| unsafe { libc::signal(signal, count as *const () as usize) });
            println!();
            while SIGNALS.load(Relaxed) == 0 { std::thread::sleep(std::time::Duration::from_millis(1)) }
            std::thread::sleep(std::time::Duration::from_millis(300));
            print!("{SIGNALS:?}");
        }
        Some("waits") => { println!(); std::io::stdin().read_line(&mut String::new()).unwrap(); }
        _ => print!("{} ", unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) } == libc::SIG_IGN),
    }
}"#;

fn project(name: &str) -> Project {
    let project = Project::plain(name, "[dependencies]\nlibc = '0.2'");
    project.write("src/main.rs", PROGRAM);
    project
}

static PROJECT: LazyLock<Project> = LazyLock::new(|| project("transparent"));

fn output(child: Child) -> String {
    Run::from(child.wait_with_output().unwrap()).stdout
}

#[test]
fn a_signal_arrives_once_whether_it_is_sent_to_the_tool_or_the_group() {
    for (signal, sign) in [(libc::SIGALRM, 1), (libc::SIGTERM, 1), (libc::SIGTERM, -1)] {
        let tool = start_until_ready(PROJECT.tool("run -q counts").process_group(0).stderr(Stdio::null()));
        // SAFETY: the call takes plain numbers, and the group is the child's own.
        assert_eq!(unsafe { libc::kill(sign * tool.id() as libc::pid_t, signal) }, 0);
        assert_eq!(output(tool), "1", "{signal} {sign}");
    }
}

#[test]
fn a_program_that_is_asked_to_stop_is_not_run_again() {
    let tool = start_until_ready(PROJECT.tool("run -q --runs 2 counts").stderr(Stdio::null()));
    send(&tool, libc::SIGTERM);
    assert_eq!(output(tool), "1");
}

#[test]
fn an_ignored_signal_is_ignored_in_every_run() {
    let mut tool = PROJECT.tool("run -q --runs 3");
    // SAFETY: `signal` may be called between fork and exec.
    unsafe { tool.pre_exec(|| Ok(_ = libc::signal(libc::SIGHUP, libc::SIG_IGN))) };
    assert_eq!(succeed(&mut tool).stdout, "true true true ");
}

#[test]
fn a_tool_that_is_killed_takes_the_program_with_it() {
    let mut tool = start_until_ready(PROJECT.tool("run -q waits").stdin(Stdio::piped()));
    let (_open_input, mut output) = (tool.stdin.take(), tool.stdout.take().unwrap());
    send(&tool, libc::SIGKILL);
    assert_eq!(tool.wait().unwrap().signal(), Some(libc::SIGKILL));
    assert_eq!(output.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_file_keeps_its_mode_and_one_that_cannot_be_written_is_an_error() {
    let file = empty_directory().join("private.json");
    fs::write(&file, "").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    succeed(PROJECT.tool("run -q --json").arg(&file));
    assert_eq!(
        (Saved::read(&file).calls("main"), fs::metadata(&file).unwrap().permissions().mode() & 0o777),
        (1, 0o600)
    );

    let run = Run::from(PROJECT.tool("run -q --json /dev/full").output().unwrap());
    assert!(run.status.code() == Some(2) && run.stderr.contains("total runtime"), "{}", run.stderr);
}

#[test]
fn a_process_from_outside_the_run_is_given_nothing() {
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::net::{SocketAddr, UnixStream};
    let mut tool = start_until_ready(PROJECT.tool("run -q waits").stdin(Stdio::piped()).stderr(Stdio::null()));
    let name =
        SocketAddr::from_abstract_name(format!("{}{}", profiler_report::tool_protocol::SOCKET_PREFIX, tool.id()))
            .unwrap();
    assert_eq!(UnixStream::connect_addr(&name).unwrap().read(&mut [0; 64]).unwrap(), 0);
    tool.stdin.take().unwrap().write_all(b"\n").unwrap();
    assert!(tool.wait().unwrap().success());
}

#[test]
fn a_page_embeds_only_the_projects_source() {
    let directory = empty_directory();
    let [saved, secret, page] = ["profile.json", "secret.rs", "page.html"].map(|name| directory.join(name));
    fs::write(&secret, "fn main() { password }\n".repeat(20)).unwrap();
    succeed(PROJECT.tool("run -q --json").arg(&saved));
    let export = || {
        succeed(PROJECT.tool("export --format html -o").arg(&page).arg(&saved));
        fs::read_to_string(&page).unwrap()
    };
    assert!(export().contains("libc::SIGHUP"));
    fs::write(&saved, fs::read_to_string(&saved).unwrap().replace("src/main.rs", secret.to_str().unwrap())).unwrap();
    assert!(!export().contains("password"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_linker_that_rustc_calls_directly_gets_its_options_plainly() {
    let file = |name| succeed(command("cc").arg(format!("-print-file-name={name}"))).stdout.trim().to_owned();
    let directories = ["libc.so", "libgcc_s.so"].map(|name| format!("-L{}", file(name).trim_end_matches(name)));
    let start = ["Scrt1.o", "crti.o", "crtbeginS.o", "crtendS.o", "crtn.o"].map(file);
    let arguments = [&directories[..], &start, &["--dynamic-linker=/lib64/ld-linux-x86-64.so.2".into()]].concat();
    let project = Project::plain("transparent-lld", "");
    project.write("src/main.rs", "fn main() { std::thread::sleep(std::time::Duration::from_millis(50)) }");
    let flags = arguments.iter().map(|argument| format!("\x1f-Clink-arg={argument}"));
    let flags = String::from_iter(["-Clinker=rust-lld".into()].into_iter().chain(flags));
    let (run, saved) = profile(project.tool("run -q").env("CARGO_ENCODED_RUSTFLAGS", flags));
    assert!(saved.calls("main") == 1 && run.stderr.contains("sleep"), "{}", run.stderr);
}
