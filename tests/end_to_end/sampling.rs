//! `--sample`. Limits are wide, as a busy machine skews samples; the accuracy benchmark has the close comparison.

use crate::support::{Project, Run, Saved, checkout, command, empty_directory, succeed};
use crate::tool::with_own_target;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The project, and its binary with line tables. Counting allocations has threads start to be sampled very early.
static BUILT: LazyLock<(Project, PathBuf)> = LazyLock::new(|| {
    let project = Project::package("sampled", "2024", "libc = \"0.2\"");
    project.write("src/main.rs", fs::read(checkout().join("tests/programs/src/bin/sampled.rs")).unwrap());
    let binary =
        project.build_with(with_own_target(&project, "build --release --sample --alloc"), "sample").join("sampled");
    (project, binary)
});

fn tool(arguments: &str, file: &Path) -> Run {
    Run::from(BUILT.0.tool(arguments).arg(file).output().unwrap())
}

/// Runs the binary by itself, and returns the run, its saved profile, and that once resolved.
fn sampled(scenario: &str, adjust: impl FnOnce(&mut Command)) -> (Run, PathBuf, Saved) {
    let (mut program, file) = (command(&BUILT.1), empty_directory().join("profile.json"));
    adjust(program.arg(scenario).env("PROFILE_SAMPLE", "1").env("PROFILE_JSON", &file));
    let run = Run::from(program.output().unwrap());
    let resolved = Saved(serde_json::from_str(&tool("merge", &file).stdout).unwrap());
    (run, file, resolved)
}

fn estimate_ms(saved: &Saved, name: &str, key: &str) -> u64 {
    saved.named(name).filter_map(|function| function[key].as_u64()).sum::<u64>() / 1_000_000
}

#[track_caller]
fn assert_shares(saved: &Saved) {
    let [inlined, its_caller, copies] =
        ["inlined", "calls_inlined", "copies"].map(|name| estimate_ms(saved, name, "sampled_self_ns"));
    assert!(
        (150..600).contains(&inlined) && its_caller < inlined / 4 && (100..400).contains(&copies),
        "{inlined} {its_caller} {copies}"
    );
    assert!(estimate_ms(saved, "calls_inlined", "sampled_total_ns") >= inlined);
}

#[test]
fn short_functions_and_c_libraries_get_their_time() {
    LazyLock::force(&BUILT);
    let (run, saved) = crate::support::profile(&mut with_own_target(&BUILT.0, "run -q --sample --alloc -- shares"));
    assert_shares(&saved);
    let line = |text: &str| {
        run.stderr.lines().find(|line| line.contains(text)).unwrap_or_else(|| panic!("{text} in {}", run.stderr))
    };
    assert!(line("sampled::inlined (").starts_with('~') && line("a second of CPU time").contains("inside probes"));
    assert!(line("under sampled::copies").contains("C           mem"), "{}", run.stderr);

    let on_latest = |arguments| succeed(&mut with_own_target(&BUILT.0, arguments)).stdout;
    for (arguments, present, absent) in [
        ("report --tag copy", "::copies", "::inlined"),
        ("report --tag compute --tree", "::inlined", "::copies"),
        ("report --to 290ms", "::inlined", "::copies"),
        ("report --by thread --from 0", "::copies", "calls "),
        ("export -f folded", "sampled::calls_inlined [est.];sampled::inlined [est.] ", "profiler_rt"),
        ("export -f flamegraph", "sampled::copies [est.]", "profiler_rt"),
    ] {
        let text = on_latest(arguments);
        assert!(text.contains(present) && !text.contains(absent), "{arguments}: {text}");
    }
    let listing = on_latest("annotate calls_inlined");
    let samples = |code| {
        listing.lines().find(|line| line.contains(code)).unwrap()[6..11].trim().replace(',', "").parse().unwrap_or(0)
    };
    assert!(samples("black_box(inlined(start))") > 30 + 4 * samples("let start"), "{listing}");
}

#[test]
fn a_binary_that_ran_elsewhere_is_resolved_from_a_copy() {
    let (run, file, _) = sampled("shares", |_| {});
    assert!(run.stderr.contains("`cargo profiled report` resolves them"), "{}", run.stderr);
    fs::write(&file, fs::read_to_string(&file).unwrap().replace(BUILT.1.to_str().unwrap(), "/gone/sampled")).unwrap();
    let lost = tool("report", &file);
    assert!(
        lost.stderr.contains("/gone/sampled is not there") && lost.stdout.contains("sampled::inlined"),
        "{}",
        lost.stderr
    );
    let with_copy = |copy: &std::ffi::OsStr| succeed(BUILT.0.tool("merge --symbols").arg(copy).arg(&file));
    assert!(with_copy(crate::program("sampled").get_program()).stderr.contains("another build"));
    assert_shares(&Saved(serde_json::from_str(&with_copy(BUILT.1.as_os_str()).stdout).unwrap()));
}

#[test]
fn a_binary_without_line_tables_is_named_and_not_guessed_at() {
    let file = empty_directory().join("profile.json");
    succeed(crate::program("sampled").arg("reset").env("PROFILE_SAMPLE", "1").env("PROFILE_JSON", &file));
    let run = tool("report", &file);
    assert!(run.stderr.contains("has no line tables") && !run.stdout.contains('~'), "{}{}", run.stderr, run.stdout);
}

#[test]
fn samples_are_taken_where_performance_events_are_forbidden() {
    let statement = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        statement(libc::BPF_JMP | libc::BPF_JEQ, libc::SYS_perf_event_open as u32, 1),
        statement(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32, 0),
        statement(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let deny_events = move || {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        // SAFETY: the calls only read their arguments.
        let is_denied = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
                && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) == 0
        };
        if is_denied { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    // SAFETY: the closure makes only system calls.
    let denying = |program: &mut Command| _ = unsafe { program.pre_exec(deny_events) };
    assert_shares(&sampled("shares", denying).2);
    assert!(sampled("waits", denying).0.status.success());
}

#[test]
fn samples_follow_resets_pauses_forks_and_signals() {
    for (scenario, present, absent) in
        [("reset", "inlined", "copies"), ("fork", "copies", "inlined"), ("killed", "inlined", "copies")]
    {
        let saved = sampled(scenario, |_| {}).2;
        let [present, absent] = [present, absent].map(|name| estimate_ms(&saved, name, "sampled_self_ns"));
        assert!(present > 10 && absent == 0, "{scenario}: {present} and {absent}");
    }
}

#[test]
fn the_program_sees_no_interruption_and_no_descriptor() {
    assert_eq!(sampled("waits", |_| {}).0.stdout, succeed(command(&BUILT.1).arg("waits")).stdout);
}

#[test]
fn a_small_signal_stack_does_not_overflow() {
    assert!(sampled("small signal stack", |_| {}).0.status.success());
}

#[test]
fn a_program_that_takes_the_signal_keeps_it_and_is_told() {
    let (run, ..) = sampled("takes the signal", |_| {});
    assert!(run.status.success() && run.stderr.contains("the program handles or ignores SIGURG"), "{}", run.stderr);
}
