//! Allocations and pauses.

use crate::program;
use crate::support::{Project, Saved, beside_the_tests, command, empty_directory, profile, succeed};
use serde_json::Value;

fn figures(saved: &Saved, name: &str) -> [u64; 4] {
    ["allocations", "bytes", "total_allocations", "total_bytes"].map(|key| saved.function(name)[key].as_u64().unwrap())
}

#[test]
fn allocations_are_exact_and_leave_out_the_profilers() {
    let (run, saved) = profile(&mut program("allocations"));
    assert!(run.status.success() && run.stderr.starts_with("Heap: "), "{}", run.stderr);
    assert_eq!(
        (figures(&saved, "outer"), figures(&saved, "only_the_profiler_allocates")),
        ([4, 80, 10, 6_080], [0; 4])
    );
    let svg = empty_directory().join("bytes.svg");
    succeed(command(beside_the_tests("allocations")).env("FLAME_GRAPH", &svg).env("FLAME_GRAPH_BY", "bytes"));
    assert!(std::fs::read_to_string(svg).unwrap().contains("<title>allocations::inner (6,000 bytes, "));
    assert!(!succeed(&mut program("outputs")).stderr.contains("allocs"));
}

#[test]
fn a_pause_has_a_line_of_its_own() {
    let (run, saved) = profile(&mut program("allocations"));
    let paused_ns: u64 =
        saved.0["threads"].as_array().unwrap().iter().map(|thread| thread["paused_ns"].as_u64().unwrap()).sum();
    assert!(paused_ns > 39_000_000 && run.stderr.contains(" paused, and charged to no function"), "{}", run.stderr);
}

#[test]
fn the_tool_counts_with_whichever_allocator_the_program_has() {
    let own = "struct Own(std::sync::atomic::AtomicUsize);
        unsafe impl std::alloc::GlobalAlloc for Own {
            unsafe fn alloc(&self, layout: std::alloc::Layout) -> *mut u8 { self.0.store(1, std::sync::atomic::Ordering::Relaxed); std::alloc::System.alloc(layout) }
            unsafe fn dealloc(&self, block: *mut u8, layout: std::alloc::Layout) { std::alloc::System.dealloc(block, layout) }
        }
        /// The allocator.
        CONDITION
        pub(crate) static OWN: Own = Own(std::sync::atomic::AtomicUsize::new(0));";
    let main =
        "fn boxed() { std::hint::black_box(Box::new([0u8; 77])); }\nfn main() { boxed(); print!(\"{:?}\", OWN.0) }";
    let project = Project::at("tool alloc");
    project.write("Cargo.toml", "[workspace]\n[package]\nname = \"alloc-anywhere\"\nedition = \"2021\"");
    for (condition, own_is_used) in [
        ("#[global_allocator]", "1"),
        ("#[cfg_attr(unix, global_allocator)]", "1"),
        ("#[cfg_attr(windows, global_allocator)]", "0"),
        ("", "0"),
    ] {
        project.write("src/main.rs", own.replace("CONDITION", condition) + main);
        let (run, saved) = profile(&mut project.tool("run --profile dev --alloc"));
        assert_eq!(
            (run.stdout.as_str(), &figures(&saved, "boxed")[2..]),
            (own_is_used, &[1, 77][..]),
            "{condition}: {}",
            run.stderr
        );
    }
}

/// Rust's allocator is not all that calls `malloc`, so the two are compared on how much a longer run adds.
#[test]
#[ignore = "needs valgrind"]
fn allocations_equal_valgrinds_on_a_real_crate() {
    let project = Project::plain("allocating", "[dependencies]\nregex-syntax = \"=0.8.12\"");
    let main = r#"fn main() { for _ in 0..std::env::args().nth(1).unwrap().parse().unwrap() { regex_syntax::parse(r"(?i)(\w+|[a-z]{2,5})\s\p{Greek}").unwrap(); } }"#;
    project.write("src/main.rs", main);
    let plain = project.build("--quiet").join("allocating");
    let [theirs_short, theirs_long] = ["1", "4"].map(|repeats| {
        let report =
            succeed(command("valgrind").args(["--tool=dhat", "--dhat-out-file=/dev/null"]).arg(&plain).arg(repeats))
                .stderr
                .replace(',', "");
        let words: Vec<&str> = report.split_once("Total:").unwrap().1.split_whitespace().collect();
        [words[3], words[0]].map(|number| number.parse::<u64>().unwrap())
    });
    let [ours_short, ours_long] = ["1", "4"].map(|repeats| {
        let saved =
            profile(&mut project.tool(&format!("run --profile dev --alloc --with-crate regex-syntax {repeats}"))).1;
        let records = || saved.functions().iter().chain(saved.0["threads"].as_array().unwrap());
        ["allocations", "bytes"].map(|key| records().filter_map(|record: &Value| record[key].as_u64()).sum::<u64>())
    });
    let added = |short: [u64; 2], long: [u64; 2]| [long[0] - short[0], long[1] - short[1]];
    assert!(added(ours_short, ours_long)[0] > 100);
    assert_eq!(added(ours_short, ours_long), added(theirs_short, theirs_long));
}
