//! The peak, leaks and types, on the programs in `tests/heap`.

use crate::support::{Project, Run, Saved, empty_directory, has_line, profile, succeed};

const TEXT_BYTES: f64 = 100_000.0 * 800.0;
const SHELF_BYTES: f64 = 40_000.0 * 256.0;

fn project() -> Project {
    Project::copy_of("tests/heap", "heap")
}

#[track_caller]
fn is_near(figure: &serde_json::Value, expected: f64, share: f64) {
    assert!((figure.as_f64().unwrap() / expected - 1.0).abs() <= share, "{figure} against {expected}");
}

fn check_library(run: &Run, saved: &Saved) {
    is_near(&saved.function("load_text")["peak_bytes"], TEXT_BYTES, 0.05);
    is_near(&saved.function("link_shelf")["live_bytes"], SHELF_BYTES, 0.02);
    is_near(&saved.0["live_bytes"], SHELF_BYTES, 0.001);
    is_near(&saved.function("render_page")["allocations"], 400_000.0, 0.05);
    assert_eq!([&saved.function("render_page")["peak_bytes"], &saved.function("load_text")["live_bytes"]], [0, 0]);
    for (heading, function, kind) in [
        ("held at the peak", "load_text", ": Vec<u8>"),
        ("never freed", "link_shelf", ": Rc<Shelf>"),
        ("allocated most often", "render_page", ": Vec<u16>"),
        ("`with_capacity` avoids", "list_loans", ": Vec<u64>"),
    ] {
        let first_row = run.stderr.split_once(heading).and_then(|(_, rest)| rest.lines().nth(1));
        has_line(first_row.unwrap_or_else(|| panic!("{}", run.stderr)), &[function, kind]);
    }
}

#[test]
fn the_holder_the_leak_and_the_churn_lead_the_report_and_every_view_takes_them() {
    let (project, file) = (project(), empty_directory().join("profile.json"));
    let run = succeed(project.tool("run -q --alloc --bin library --json").arg(&file));
    check_library(&run, &Saved::read(&file));
    assert!(run.stderr.starts_with("Heap: a peak of 9") && run.stderr.contains("MB peak resident"), "{}", run.stderr);
    let inspect = |arguments: &str| succeed(project.tool(arguments).arg(&file)).stdout;
    let types = inspect("report --sort allocs --rows all");
    for kind in ["String, ", "HashMap<String, Vec<u8>>, ", "BTreeMap<u32, Box<u128>>, ", "Box<u128>, "] {
        has_line(&types, &[kind, "from library::"]);
    }
    has_line(&inspect("export -f folded --by live"), &["library::main;", "library::link_shelf;Rc<Shelf> 10"]);
    has_line(&inspect("report --tree --sort peak"), &["MB", "  library::load_text"]);

    let small = empty_directory().join("profile.json");
    succeed(project.tool("run -q --alloc --bin blocks 0 --json").arg(&small));
    let gate = |old| project.tool("diff --fail-on peak=10%").args([old, &file]).output().unwrap().status.code();
    assert_eq!([gate(&file), gate(&small)], [Some(0), Some(1)]);
}

#[test]
fn exit_is_no_leak_and_a_child_reports_only_its_own() {
    let table = succeed(&mut project().tool("run -q --alloc --bin library exit")).stderr;
    assert!(table.contains("`main` had not returned") && !table.contains("never freed"), "{table}");
    let saved = profile(&mut project().tool("run -q --alloc --bin library fork")).1;
    is_near(&saved.function("load_text")["peak_bytes"], TEXT_BYTES, 0.05);
    is_near(&saved.function("link_shelf")["live_bytes"], SHELF_BYTES, 0.02);
    is_near(&saved.function("in_child")["live_bytes"], 3e6, 0.0);
}

#[test]
#[ignore = "needs a C compiler and make"]
fn other_allocators_give_the_same() {
    for feature in ["mimalloc", "tikv-jemallocator"] {
        let project = Project::copy_of("tests/heap", "heap-elsewhere");
        let (run, saved) = profile(&mut crate::tool::with_own_target(
            &project,
            &format!("run -q --alloc --bin library --features {feature}"),
        ));
        check_library(&run, &saved);
    }
}
