//! CPU time, waits and memory go where they belong. `benches/shares.rs` has the targets.

use crate::support::shares::{CASES, error, project, run};
use crate::support::{Project, Saved, checkout, empty_directory, has_line, profile, recorded, succeed};

/// How many of a pool's samples fell in no wait of the main thread. That can lose its core between handing work over and waiting.
fn samples_outside_waits(saved: &Saved) -> usize {
    let (main, pool): (Vec<_>, Vec<_>) =
        saved.0["threads"].as_array().unwrap().iter().partition(|own| own["main"] == true);
    let waits =
        main[0]["intervals"].as_array().unwrap().iter().map(|own| own["start_ns"].as_u64()..=own["end_ns"].as_u64());
    let samples = pool.iter().flat_map(|thread| thread["samples"].as_array().unwrap());
    let (inside, outside): (Vec<_>, Vec<_>) =
        samples.partition(|sample| waits.clone().any(|wait| wait.contains(&sample["at_ns"].as_u64())));
    assert!(!inside.is_empty(), "{}", main[0]["intervals"]);
    outside.len()
}

#[test]
fn every_sample_of_work_is_under_its_owner_on_any_thread_and_at_any_depth() {
    for case in CASES {
        let (run, file) = run(case, |tool| tool);
        let folded = succeed(project().tool("export -f folded").arg(&file)).stdout;
        let owners = Vec::from_iter(run.stdout.lines().map(|line| line.split_once(' ').unwrap().0));
        let is_under = |stack: &str, owner: &str| {
            stack.rsplit_once(' ').unwrap().0.split(';').any(|frame| frame.trim_start_matches("cpu::") == owner)
        };
        assert!(owners.iter().all(|owner| folded.lines().any(|stack| is_under(stack, owner))), "{case}:\n{folded}");
        let works = ["::churn", "library_churn ", "PartialEq", "rayon::slice"];
        let is_work = |stack: &&str| works.iter().any(|work| stack.contains(work));
        let work = folded.lines().filter(is_work).filter(|stack| !stack.contains("(missed by samples)"));
        let unowned = Vec::from_iter(work.filter(|stack| !owners.iter().any(|owner| is_under(stack, owner))));
        // Only a wait tells whose such work is.
        let unknown = if case.contains("no closure") { samples_outside_waits(&Saved::read(&file)) } else { 0 };
        assert!(unowned.len() <= unknown, "{case}: {unowned:#?}");
    }
}

#[test]
fn recorded_shares_are_those_that_the_kernel_counted() {
    let points = |name| {
        let truth = std::fs::read_to_string(recorded(name).with_extension("txt")).unwrap();
        (name, (10.0 * error(&recorded(name), &truth)).round() / 10.0)
    };
    let expected = [
        ("a-deep-stack", 0.9),
        ("a-pool", 1.1),
        // Samples missed most of these jobs, so their callers are unknown.
        ("a-pool-in-short-jobs", 5.6),
        ("a-pool-with-no-closure", 1.0),
        ("a-scope", 0.7),
        ("a-short-run-with-a-wait", 1.2),
        ("in-step-with-the-tick", 0.4),
        ("short-threads", 0.3),
    ];
    assert_eq!(expected.map(|(name, _)| points(name)), expected);
}

#[test]
fn a_saved_profile_holds_only_what_was_observed() {
    // How much samples miss is chance, so only the pool's note is certain.
    let cases = [("a pool", "callers are inferred", true), ("short threads", "Samples missed", false)];
    for (case, note, is_certain) in cases {
        let (run, file) = run(case, |tool| tool);
        let saved = Saved::read(&file);
        let (sampling, threads) = (&saved.0["sampling"], saved.0["threads"].as_array().unwrap());
        let kept: usize = threads.iter().map(|thread| thread["samples"].as_array().unwrap().len()).sum();
        assert!(kept as u64 <= sampling["taken"].as_u64().unwrap(), "{case}");
        let addresses = sampling["addresses"].as_array().unwrap().iter().filter(|own| own["offset"] == 0);
        assert!(addresses.flat_map(|own| own["frames"].as_array().unwrap()).all(|own| own["function"].is_null()));
        if is_certain {
            has_line(&run.stderr, &[note]);
        }
        let report = succeed(project().tool("report").arg(&file)).stdout;
        let [shown, read] = [&run.stderr, &report].map(|table| table.lines().find(|line| line.contains(note)));
        assert_eq!(shown, read, "{case}");
    }
}

#[test]
fn what_is_inferred_from_a_saved_profile_is_said() {
    let report = |name| succeed(project().tool("report").arg(recorded(name))).stdout;
    has_line(&report("a-pool"), &["* Totals include work on other threads, whose callers are inferred."]);
    has_line(&report("short-threads"), &["Samples missed 22%. The CPU clock gives that to long calls"]);
}

#[test]
fn samples_tell_a_system_call_from_page_faults() {
    let file = empty_directory().join("profile.json");
    succeed(project().tool("run -q --bin kernel --json").arg(&file));
    let report = Saved(serde_json::from_str(&succeed(project().tool("report --json").arg(&file)).stdout).unwrap());
    assert!(report.0["page_faults"].as_u64() > Some(1_000), "{}", report.0);
    let causes = ["clear", "touch::{closure}"].map(|name| &report.function(name)["lines"][0]["kernel_cause"]);
    assert_eq!(causes, ["system call read", "likely page faults"], "{}", report.0);
}

#[test]
fn the_kernels_time_has_its_cause_in_every_view() {
    let view = |arguments: &str| succeed(project().tool(arguments).arg(recorded("kernel"))).stdout;
    let report = view("report");
    has_line(&report, &["~80% of the CPU time was in the kernel, with 245,973 page faults."]);
    has_line(&report, &["45% at line 8, mostly in the kernel (likely page faults)"]);
    has_line(&report, &["34% in Read::read_exact, called at line 13, nearly all in the kernel (system call read)"]);
    assert!(report.lines().any(|line| line.ends_with("13% in Iterator::for_each, called at line 18")), "{report}");
    for (name, cause) in [("touch", "likely page faults"), ("clear", "system call read")] {
        assert!(view("export -f html").contains(cause));
        has_line(&view(&format!("annotate {name}")), &["in the kernel", cause]);
    }
}

#[test]
fn a_wait_is_no_busy_machine_whether_it_is_short_or_unseen() {
    let (run, saved) = profile(&mut project().tool("run -q --bin sleeps"));
    let [main_ns, ready_ns] = [0, 1].map(|line| run.stdout.lines().nth(line).unwrap().parse::<u64>().unwrap());
    let life = |key: &str| saved.0["threads"][0]["life"][key].as_u64().unwrap();
    // Any of its life outside `main` may have been without a core.
    assert!(life("ready_ns") <= ready_ns + (life("ns") - main_ns), "{}{}", run.stdout, run.stderr);
    assert!(saved.function("poll")["self_wait_ns"].as_u64() >= Some(4_000 * 10_000), "{}", run.stderr);
}

#[test]
fn a_crate_with_its_own_malloc_has_its_blocks_counted_and_no_figure_for_c() {
    let source = r#"unsafe extern "C" { safe fn __libc_malloc(bytes: usize) -> usize; }
#[unsafe(no_mangle)] pub extern "C" fn malloc(bytes: usize) -> usize { __libc_malloc(bytes) }
fn keep() -> Vec<u8> { vec![1; 3_000_000] }
fn main() { std::hint::black_box(keep()); }"#;
    let (run, saved) =
        profile(&mut Project::plain("own-malloc", "").write("src/main.rs", source).tool("run -q --alloc"));
    assert_eq!(saved.function("keep")["peak_bytes"], 3_000_000, "{}", run.stderr);
    has_line(&run.stderr, &["In RAM", "C's heap, code"]);
}

#[test]
fn a_child_a_splice_and_a_reply_block_and_an_empty_queue_does_not() {
    let file = empty_directory().join("profile.json");
    succeed(project().tool("run -q --bin waits --time for_work --json").arg(&file));
    let waits = succeed(project().tool("export -f folded --by wait").arg(&file)).stdout;
    for path in ["for_output;child process ", "for_splice;file ", "for_reply;channel or condition "] {
        has_line(&waits, &[path]);
    }
    assert!(!waits.contains("for_work") && !waits.contains("socket"), "{waits}");
}

#[test]
fn the_memory_of_c_and_untouched_memory_are_told_apart_under_both_manglings() {
    for flags in ["", "-Csymbol-mangling-version=v0"] {
        let project = Project::at("shares-memory");
        project.copy_edited(&checkout().join("tests/shares"), ".", &|_, text| text.replace("rayon = ", "# rayon = "));
        let mut tool = crate::tool::with_own_target(&project, "run -q --alloc --bin memory");
        let (run, saved) = profile(tool.env("RUSTFLAGS", flags));
        let megabytes = |name, key: &str| saved.function(name)[key].as_u64().unwrap() / 1_000_000;
        assert_eq!(["by_c", "reserved", "filled"].map(|name| megabytes(name, "total_peak_bytes")), [30, 500, 24]);
        assert_eq!(saved.0["live_bytes"].as_u64().unwrap() / 1_000_000, 30);
        has_line(&run.stderr, &["::reserved", "Vec<u8>", "100% never touched"]);
        has_line(&run.stderr, &["::filled", "Vec<String>"]);
        has_line(&run.stderr, &["In RAM", "24.0 MB Rust's heap, 30."]);
    }
}

#[test]
fn allocations_are_counted_beside_a_rust_dylib() {
    let project = Project::plain("beside-dylib", "[dependencies]\nshared-part = { path = 'part' }");
    project
        .write("part/Cargo.toml", "[package]\nname = 'shared-part'\nedition = '2024'\n[lib]\ncrate-type = ['dylib']")
        .write("part/src/lib.rs", "#[inline(never)] pub fn inside() -> Vec<u8> { vec![1; 3_000_000] }")
        .write("src/main.rs", "fn own() -> Vec<u8> { vec![1; 2_000_000] }\nfn main() { std::hint::black_box((own(), shared_part::inside())); }");
    let (run, saved) = profile(&mut project.tool("run -q --alloc"));
    let megabytes = |name| saved.function(name)["peak_bytes"].as_u64().map(|bytes| bytes / 1_000_000);
    assert_eq!(["own", "inside"].map(megabytes), [Some(2), Some(3)], "{}", run.stderr);
}
