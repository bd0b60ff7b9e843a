//! The first report says what to change, and every view has its figures.

use crate::support::{Project, has_line, recorded, succeed};
use serde_json::Value;
use std::sync::LazyLock;

const SOURCE: &str = include_str!("../answers/shop.rs");

fn project(name: &str) -> Project {
    // With those of `tests/waiting`, so that they are built once.
    let manifest = include_str!("../waiting/Cargo.toml");
    let project = Project::plain(name, &manifest[manifest.find("[dependencies]").unwrap()..]);
    project.write("src/main.rs", SOURCE);
    project
}

fn line_of(text: &str) -> usize {
    SOURCE.lines().position(|line| line.contains(text)).unwrap() + 1
}

/// The first report of two runs.
static REPORT: LazyLock<String> =
    LazyLock::new(|| succeed(project("shop").tool("run -q --runs 2").env_remove("PROFILE_ROWS")).stderr);

/// Of two such runs that were recorded.
fn view(arguments: &str) -> String {
    succeed(project("shop").tool(arguments).arg(recorded("shop"))).stdout
}

fn function(arguments: &str, name: &str) -> Value {
    let report: Value = serde_json::from_str(&view(arguments)).unwrap();
    report["functions"].as_array().unwrap().iter().find(|own| own["name"] == name).cloned().unwrap_or_default()
}

#[test]
fn the_first_report_is_short_and_names_the_line_and_its_call() {
    let report = &*REPORT;
    assert!(report.lines().count() <= 25 && report.matches("shop::locate").count() == 1, "{report}");
    has_line(report, &["fs::canonicalize", &format!("line {}", line_of("the hot call"))]);
    assert!(report.lines().last().unwrap().contains("cargo profiled report"), "{report}");
}

#[test]
fn a_task_shows_its_await_and_who_held_the_lock() {
    LazyLock::force(&REPORT);
    let report = succeed(Project::at("shop").tool("run -q -- trade").env_remove("PROFILE_ROWS")).stderr;
    assert!(report.lines().count() <= 25, "{report}");
    has_line(&report, &["shop::sell", &format!("main.rs:{}", line_of("the long await"))]);
    has_line(&report, &["held by", "shop::restock"]);
}

#[test]
fn neither_block_in_place_nor_a_future_beside_a_pool_is_blamed() {
    LazyLock::force(&REPORT);
    let report = succeed(&mut Project::at("shop").tool("run -q -- import")).stderr;
    has_line(&report, &["sleep", "shop::import"]);
    assert!(report.contains("async, from first poll") && !report.contains("blocked their executor"), "{report}");
}

#[test]
fn every_view_has_the_same_figures_for_one_run() {
    assert_eq!(function("report --json", "shop::main")["calls"], 1);
    let locate = function("report --json", "shop::locate");
    let [calls, total_ns] = [&locate["calls"], &locate["cpu_ns"]["total"]].map(|own| own.as_u64().unwrap());
    let close = |ns: u64| ns.abs_diff(total_ns) <= total_ns / 1_000;
    assert_eq!((calls, (total_ns + 5_000_000) / 10_000_000), (78_446, 52));

    has_line(&view("report --tree"), &["shop::locate", "520 ms"]);
    has_line(&view("report"), &["~66%   520 ms   520 ms     78,446    6.6 µs  shop::locate"]);
    has_line(&view("annotate locate"), &["shop::locate", "78,446", "520 ms"]);
    has_line(&view("callers locate"), &["shop::locate (src/main.rs:11): 78,446 calls, ~520 ms total, ~520 ms self"]);
    has_line(&view("export -f csv"), &["shop::locate", &format!(",{calls},"), &format!(",{total_ns}")]);

    let folded = view("export -f folded");
    let stacks = folded.lines().filter(|line| line.contains("shop::locate"));
    assert!(close(stacks.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()), "{folded}");
    let callers: Value = serde_json::from_str(&view("callers locate --json")).unwrap();
    let arc = callers["arcs"].as_array().unwrap().iter().find(|arc| arc["callee"]["name"] == "shop::locate").unwrap();
    assert!(arc["caller"]["name"] == "shop::main" && close(arc["ns"].as_u64().unwrap()), "{arc}");

    let page = view("export -f html --no-source");
    let data = page.split_once("type=\"application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let data: Value = serde_json::from_str(data).unwrap();
    let row = data["rows"].as_array().unwrap().iter().position(|row| row["name"] == "shop::locate").unwrap();
    let arc = data["arcs"].as_array().unwrap().iter().find(|arc| arc[1] == row).unwrap();
    assert_eq!(arc[2].as_u64().unwrap() + arc[3].as_u64().unwrap(), calls);
    has_line(&view("callers locate"), &["called by", " 78,446 ", "~520 ms", "shop::main"]);
}

#[test]
fn a_focus_is_the_whole_and_instances_have_their_own_times() {
    assert!(function("report --json --focus price", "shop::locate").is_null());
    let [whole, focused] = ["report --json", "report --json --focus price"].map(|own| function(own, "shop::stir"));
    assert_eq!(whole["cpu_ns"], focused["cpu_ns"]);
    has_line(&view("report --tree --focus price"), &["100", "shop::price"]);
    assert!(view("export -f folded --focus price").lines().all(|line| line.starts_with("shop::price")));
    let instances =
        Vec::from_iter(whole["instances"].as_array().unwrap().iter().map(|own| own["arguments"].to_string()));
    assert!(instances.len() == 2 && instances[0].contains("u32") && instances[1].contains("u8"), "{whole}");
}

#[test]
fn no_cost_is_shown_against_a_changed_source() {
    has_line(&view("annotate locate"), &["s  ", "the hot call"]);
    let moved = project("shop-edited");
    moved.write("src/main.rs", format!("// One more line.\n{SOURCE}"));
    let run = succeed(moved.tool("annotate locate").arg(recorded("shop")));
    assert!((run.stdout.clone() + &run.stderr).contains("has changed"), "{}", run.stdout);
    assert!(!run.stdout.lines().any(|line| line.contains("let ")), "{}", run.stdout);
}
