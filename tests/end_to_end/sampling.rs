//! Samples: where they fall in real runs, and what is made of recorded ones. `benches/shares.rs` holds real runs' shares.

use crate::support::{
    Project, Run, Saved, checkout, command, empty_directory, forbid, has_line, profile, recorded, succeed,
};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The project, and its binary with line tables. Counting allocations has threads start to be sampled very early.
static BUILT: LazyLock<(Project, PathBuf)> = LazyLock::new(|| {
    let project = Project::package("sampled", "2024", "libc = \"0.2\"");
    project.write("src/main.rs", fs::read(checkout().join("tests/programs/src/bin/sampled.rs")).unwrap());
    let binary = project.build_with(project.tool("build --release --alloc"), "sample").join("sampled");
    (project, binary)
});

fn tool(arguments: &str, file: &Path) -> Run {
    Run::from(BUILT.0.tool(arguments).arg(file).output().unwrap())
}

/// Runs the binary by itself, and returns the run, its saved profile, and that once resolved.
fn sampled(scenario: &str, adjust: impl FnOnce(&mut Command)) -> (Run, PathBuf, Saved) {
    let (mut program, file) = (command(&BUILT.1), empty_directory().join("profile.json"));
    adjust(program.arg(scenario).env("PROFILE_JSON", &file));
    let run = Run::from(program.output().unwrap());
    let resolved = Saved(serde_json::from_str(&tool("merge", &file).stdout).unwrap());
    (run, file, resolved)
}

fn sampled_ns(saved: &Saved, name: &str, key: &str) -> u64 {
    saved.named(name).filter_map(|function| function[key].as_u64()).sum()
}

/// Both kinds of work have samples, on both threads, and each of those has its whole stack.
#[track_caller]
fn check_stacks(file: &Path) {
    let folded = tool("export -f folded", file).stdout.replace("sampled::", "").replace(" (src/main.rs:42)", "");
    for (function, callers) in [
        (";inlined", "main;compute;burn;burn::{closure};compute::{closure};calls_inlined;inlined "),
        (";copies;", "main;main::{closure};copy;burn;burn::{closure};copy::{closure};copies;"),
    ] {
        let stacks = Vec::from_iter(folded.lines().filter(|stack| stack.contains(function)));
        assert!(!stacks.is_empty() && stacks.iter().all(|stack| stack.starts_with(callers)), "{folded}");
    }
}

#[test]
fn short_functions_and_c_libraries_get_their_samples() {
    let (run, file, _) = sampled("shares", |_| {});
    check_stacks(&file);
    has_line(&run.stderr, &[" mem", "from sampled::copies"]);
    let (on_cpu, measured) = run.stderr.split_once("Measured as you asked").unwrap();
    assert!(
        on_cpu.contains("::burn (") && measured.contains("::burn (") && !measured.contains("::inlined"),
        "{}",
        run.stderr
    );
    assert!(run.stderr.lines().all(|line| line.chars().count() <= 120), "{}", run.stderr);
    for (tag, present, absent) in [("copy", "::copies", "::inlined"), ("compute", "::inlined", "::copies")] {
        let text = tool(&format!("report --tree --tag {tag}"), &file).stdout;
        assert!(text.contains(present) && !text.contains(absent), "{tag}: {text}");
    }
}

/// The program spends 300 ms in `inlined`, and then 200 ms in `copies`.
#[test]
fn every_view_has_the_times_of_short_functions() {
    let view = |arguments| succeed(BUILT.0.tool(arguments).arg(recorded("sampled-shares"))).stdout;
    let report = view("report");
    has_line(crate::ranking::first_row(&report), &["~60%   300 ms   300 ms  4,350,000     70 ns  sampled::inlined ("]);
    has_line(&report, &["~40%   200 ms   200 ms    500,000    410 ns  sampled::copies ("]);
    has_line(&report, &["<1%     2 ms   300 ms  4,350,000         -  sampled::calls_inlined ("]);
    has_line(&report, &["~40%   200 ms  memcpy, from sampled::copies"]);
    for (arguments, present, absent) in [
        ("report --tag copy", "::copies", "::inlined"),
        ("report --to 100ms", "::inlined", "::copies"),
        ("report --from 700ms", "::copies", "::inlined"),
        ("report --by thread --from 0", "::copies", " calls,"),
        ("report --by module", "CPU%", "without probes"),
        ("report --filter mem", "from sampled::copies", "::inlined"),
        ("report --elapsed", "Only counted", "CPU%"),
        ("callers memcpy", "::copies", "::inlined"),
        ("export -f folded", "sampled::calls_inlined;sampled::inlined ", "profiler_rt"),
        ("export -f folded --elapsed", "sampled::main ", "sampled::inlined"),
        ("export -f flamegraph", "By CPU time", "profiler_rt"),
    ] {
        let text = view(arguments);
        assert!(text.contains(present) && !text.contains(absent), "{arguments}: {text}");
    }
    assert!(!view("report --by module").contains("self%"));
    let listing = view("annotate calls_inlined");
    has_line(&listing, &["300 ms", "black_box(inlined(start))"]);
    assert_eq!(
        listing.lines().find(|line| line.contains("let start")).map(str::trim),
        Some("19      let start = seed + 1;"),
        "{listing}"
    );
}

/// Half of the program's time is in a function that does less than its probe.
#[test]
fn the_footer_gives_the_cpu_time_that_probes_took() {
    has_line(&tool("report", &recorded("sampled-probes")).stdout, &["in no function's figures: 52% in probes."]);
    has_line(&tool("report", &sampled("probes", |_| {}).1).stdout, &["in no function's figures: ", "% in probes"]);
}

#[test]
fn a_binary_that_ran_elsewhere_is_resolved_from_a_copy() {
    let (run, file, _) = sampled("shares", |_| {});
    assert!(run.stderr.contains("\n  CPU%"), "{}", run.stderr);
    let mut unresolved = Saved::read(&file).0;
    let addresses = unresolved["sampling"]["addresses"].as_array_mut().unwrap();
    addresses.iter_mut().for_each(|address| address["frames"] = serde_json::json!([]));
    fs::write(&file, unresolved.to_string().replace(BUILT.1.to_str().unwrap(), "/gone/sampled")).unwrap();
    let lost = tool("report", &file);
    assert!(
        lost.stderr.contains("/gone/sampled is not there") && lost.stdout.contains("sampled::inlined"),
        "{}",
        lost.stderr
    );
    let with_copy = |copy: &std::ffi::OsStr| succeed(BUILT.0.tool("merge --symbols").arg(copy).arg(&file));
    assert!(with_copy(crate::program("sampled").get_program()).stderr.contains("another build"));
    fs::write(&file, with_copy(BUILT.1.as_os_str()).stdout).unwrap();
    check_stacks(&file);
}

#[test]
fn a_binary_without_line_tables_is_named_and_not_guessed_at() {
    let file = empty_directory().join("profile.json");
    succeed(crate::program("sampled").arg("reset").env("PROFILE_SAMPLE", "1").env("PROFILE_JSON", &file));
    let run = tool("report", &file);
    assert!(
        run.stderr.contains("has no line tables: add `debug = 1`")
            && run.stdout.starts_with(" self%")
            && !run.stdout.contains("CPU%"),
        "{}{}",
        run.stderr,
        run.stdout
    );
}

#[test]
fn samples_are_taken_where_performance_events_are_forbidden() {
    // A filter that kills is the worst case, and one that the program inherits or installs must be no different.
    let denying = |program: &mut Command| _ = forbid(program, [libc::SYS_perf_event_open, libc::SYS_process_vm_readv]);
    check_stacks(&sampled("shares", denying).1);
    assert!(sampled("waits", denying).0.status.success());
}

#[test]
fn samples_follow_resets_pauses_forks_and_signals() {
    for (scenario, present, absent) in
        [("reset", "inlined", "copies"), ("fork", "copies", "inlined"), ("killed", "inlined", "copies")]
    {
        let saved = sampled(scenario, |_| {}).2;
        let [present, absent] = [present, absent].map(|name| sampled_ns(&saved, name, "sampled_self_ns"));
        assert!(present > 10_000_000 && absent == 0, "{scenario}: {present} and {absent}");
    }
}

#[test]
fn the_program_sees_no_interruption_and_no_descriptor() {
    let plain = succeed(command(crate::PROGRAMS.build("--release --bin sampled").join("sampled")).arg("waits"));
    let (run, _, saved) = sampled("waits", |_| {});
    assert_eq!((run.status, run.stdout), (plain.status, plain.stdout), "{}", run.stderr);
    assert!(saved.0["sampling"]["taken"].as_u64() > Some(0));
}

#[test]
fn a_filter_that_the_program_installs_later_kills_nothing() {
    let run = crate::support::succeed(command(&BUILT.1).arg("sandboxed"));
    crate::support::has_line(&run.stderr, &["about to sandbox itself", "left out"]);
}

const RING: &str = r#"profiler_rt::whole_crate!();
/// Waits 20 µs for a completion that never comes, again and again.
fn main() {
    let mut parameters = [0u32; 30];
    let ring = unsafe { libc::syscall(libc::SYS_io_uring_setup, 1, &mut parameters) };
    let (timeout, start) = ([0u64, 20_000], std::time::Instant::now());
    let argument = [0, 0, timeout.as_ptr() as u64];
    while ring >= 0 && start.elapsed().as_secs() < 3 {
        assert_eq!(unsafe { ENTER }, -libc::ETIME as i64);
        std::hint::black_box((0..std::hint::black_box(2_000u64)).map(std::hint::black_box).max());
    }
    println!("{}", ring >= 0);
}"#;

#[test]
fn io_uring_is_never_cut_short() {
    let project = Project::package("ring", "2021", "libc = '0.2'");
    let by_library = "(libc::syscall(426, ring, 0, 1, 1 | 8, &argument, 24usize), -*libc::__errno_location() as i64).1";
    let inline = r#"let result: i64;
        std::arch::asm!("syscall", inout("rax") 426i64 => result, in("rdi") ring, in("rsi") 0, in("rdx") 1, in("r10") 1 | 8,
            in("r8") &argument, in("r9") 24, out("rcx") _, out("r11") _);
        result"#;
    for call in [by_library].into_iter().chain(cfg!(target_arch = "x86_64").then_some(inline)) {
        let (run, saved) = profile(&mut project.write("src/main.rs", RING.replace("ENTER", call)).tool("run -q"));
        assert!(run.status.success(), "{}", run.stderr);
        if run.stdout == "false\n" {
            return eprintln!("skipped: this system has no io_uring");
        }
        assert!(saved.0["sampling"]["taken"].as_u64() > Some(20), "{}", run.stderr);
    }
}
