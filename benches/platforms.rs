//! Another platform beside this one: `.ci/cross/with TARGET cargo bench --bench platforms`.

#[path = "../tests/support/mod.rs"]
mod support;

use support::target::Target;
use support::timing::{cpu_ratios, verdict};
use support::{Project, succeed, with_argument};

const ROUNDS: usize = 5;
const REPEATS: &str = "300";

fn counted_call(target: &Target) {
    let built = target.build(&Project::checkout(), "--release -p bench-programs --features profile --bin calls");
    for line in succeed(&mut target.run(&built, "calls")).stdout.lines() {
        if let [label @ ("counted" | "swept" | "leaf"), added, reads] = line.split('\t').collect::<Vec<_>>()[..] {
            let [added, reads] = [added, reads].map(|figure| figure.parse::<f64>().unwrap());
            let most = if label == "leaf" { 1.15 } else { 0.05 };
            println!(
                "{label:10}{added:6.2} ns, {:.3}x two reads  {}",
                added / reads,
                verdict(added / reads, most, "x")
            );
        }
    }
}

/// The file and line of the five functions that lead a table. Their names may be shortened.
fn hottest(table: &str) -> Vec<&str> {
    let places = table.lines().filter_map(|line| line.strip_suffix(')')?.rsplit(['(', '/', '\\']).next());
    let five = Vec::from_iter(places.filter(|place| place.contains(".rs:")).take(5));
    assert_eq!(five.len(), 5, "{table}");
    five
}

fn real_crate(target: &Target) {
    let project = Project::at("platforms");
    project.copy_edited(&support::checkout().join("benches/workloads"), ".", &|path, text| {
        if path == "./Cargo.toml" { text + "[workspace]\n" } else { text }
    });
    let [own, glibc] = [target, &target.for_comparison()].map(|target| {
        let plain = target.build(&project, "--release --bin markdown");
        let build = project.tool("build --release --bin markdown --with-crate pulldown-cmark --skip-crate workloads");
        let profiled = target.build_with(&project, build, "profiled");
        let run = |built| with_argument(target.run(built, "markdown"), REPEATS);
        let [least, slowdown, most] = cpu_ratios(ROUNDS, [run(&plain), run(&profiled)])[1];
        println!("pulldown-cmark on {}: {slowdown:.2}x the CPU time ({least:.2}-{most:.2})", target.name());
        let table = succeed(&mut run(&profiled)).stderr;
        hottest(&table).iter().for_each(|place| println!("  {place}"));
        (slowdown, table)
    });
    println!("slowdown beyond glibc's: {:.2}  {}", own.0 - glibc.0, verdict((own.0 - glibc.0).abs(), 0.2, ""));
    let others = hottest(&glibc.1).iter().filter(|place| !hottest(&own.1).contains(place)).count();
    println!("of its five hottest, missing here: {others}  {}", verdict(others as f64, 1.0, ""));
}

fn main() -> std::process::ExitCode {
    counted_call(&Target::under_test());
    real_crate(&Target::under_test());
    support::timing::outcome()
}
