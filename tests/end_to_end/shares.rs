//! CPU time, waits and memory go where they belong. `benches/shares.rs` has the targets.

use crate::support::shares::{CASES, error, project};
use crate::support::{Project, empty_directory, has_line, profile, succeed};

#[test]
fn work_reaches_its_owner_on_any_thread_and_at_any_depth() {
    for case in CASES {
        let (points, run) = error(case, |tool| tool);
        assert!(points < 15.0, "{case}: {points} points\n{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn a_saved_profile_holds_only_what_was_observed() {
    for (case, note) in [("a pool", "callers are inferred"), ("short threads", "Samples missed")] {
        let (run, saved) = profile(project().tool("run -q --bin cpu").arg(case));
        let (sampling, threads) = (&saved.0["sampling"], saved.0["threads"].as_array().unwrap());
        let kept: usize = threads.iter().map(|thread| thread["samples"].as_array().unwrap().len()).sum();
        assert!(kept as u64 <= sampling["taken"].as_u64().unwrap(), "{case}");
        let addresses = sampling["addresses"].as_array().unwrap().iter().filter(|own| own["offset"] == 0);
        assert!(addresses.flat_map(|own| own["frames"].as_array().unwrap()).all(|own| own["function"].is_null()));
        has_line(&run.stderr, &[note]);
    }
}

#[test]
fn the_kernels_time_has_its_cause_in_every_view() {
    let file = empty_directory().join("profile.json");
    let report = succeed(project().tool("run -q --bin kernel --json").arg(&file)).stderr;
    let view = |arguments| succeed(project().tool(arguments).arg(&file)).stdout;
    has_line(&report, &["of the CPU time was in the kernel", "page faults"]);
    let figures: serde_json::Value = serde_json::from_str(&view("report --json")).unwrap();
    assert!(figures["page_faults"].as_u64() > Some(1_000), "{figures}");
    for (name, cause) in [("touch", "likely page faults"), ("clear", "system call read")] {
        [&report, &view("export -f html")].into_iter().for_each(|text| assert!(text.contains(cause), "{text}"));
        has_line(&succeed(project().tool("annotate").arg(name).arg(&file)).stdout, &["in the kernel", cause]);
    }
    let kernel_share = |name: &str| {
        let function = figures["functions"].as_array().unwrap().iter().find(|own| own["name"] == name).unwrap();
        let sum = |key| function["lines"].as_array().unwrap().iter().filter_map(|own| own[key].as_f64()).sum::<f64>();
        sum("kernel_ns") / sum("cpu_ns")
    };
    assert!(kernel_share("kernel::clear") > 0.8 && kernel_share("kernel::compute") < 0.2, "{figures}");
}

#[test]
fn a_wait_is_no_busy_machine_whether_it_is_short_or_unseen() {
    let (run, saved) = profile(&mut project().tool("run -q --bin sleeps"));
    // The program prints the kernel's own figure just before it ends.
    let ready_ns = saved.0["threads"][0]["life"]["ready_ns"].as_u64().unwrap();
    assert!(ready_ns <= run.stdout.trim().parse::<u64>().unwrap() + 100_000_000, "{ready_ns}: {}", run.stdout);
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
        let project = Project::copy_of("tests/shares", "shares");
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
