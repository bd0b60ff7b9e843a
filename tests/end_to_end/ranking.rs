//! The default report on whole crates, and the options that make it surer.

use crate::support::{Project, Saved, command, profile, recorded, succeed};
use crate::tool::with_own_target;

const PROGRAM: &str = r#"profiler_rt::whole_crate!();
use std::hint::black_box;

fn tiny(n: u64) -> u64 { black_box(n).wrapping_mul(31) }
fn often(rounds: u64) -> u64 { (0..7 * rounds).fold(0, |sum, n| sum ^ tiny(n)) }
fn seldom(rounds: u64) -> u64 { (0..rounds).fold(0, |sum, n| sum ^ tiny(n)) }

/// Mostly returns at once, and so is too short to time, but takes most of the run.
#[inline(never)]
fn bimodal(call: u64) {
    if black_box(call) % 2_000 == 1_999 {
        for n in 0..3_000_000u64 { black_box(n); }
    }
}

trait Spin { fn spin(rounds: u64); }
macro_rules! spinners { ($($kind:ty)*) => { $(
    impl Spin for $kind { fn spin(rounds: u64) { for n in 0..rounds { black_box(n); } } }
)* } }
spinners!(u8 u16);

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "callers" => drop(black_box(often(black_box(10_000_000)) ^ seldom(black_box(10_000_000)))),
        "few" => drop(black_box(often(1_000) ^ seldom(1_000))),
        "bimodal" => std::thread::spawn(|| (0..600_000).for_each(bimodal)).join().unwrap(),
        _ => { (0..1_000).for_each(|_| u8::spin(1)); u16::spin(black_box(900_000_000)) }
    }
}
"#;

fn project(name: &str) -> Project {
    let project = Project::package(name, "2021", "");
    project.write("src/main.rs", PROGRAM);
    project
}

/// The first row of a table that must rank by CPU time.
#[track_caller]
pub fn first_row(table: &str) -> &str {
    table.split_once("  CPU%").and_then(|(_, rest)| rest.lines().nth(1)).unwrap_or_else(|| panic!("{table}"))
}

#[test]
fn the_feature_finds_the_hot_spot_with_no_option_and_no_tool() {
    let project = project("ranked");
    for compression in ["none", "zlib"] {
        succeed(&mut project.cargo(&format!(
            "rustc --release --features profile -- -Clink-arg=-Wl,--compress-debug-sections={compression}"
        )));
        let run = |part, sample: Option<&str>| {
            succeed(
                command(project.target_directory().join("release/ranked"))
                    .arg(part)
                    .envs(sample.map(|value| ("PROFILE_SAMPLE", value))),
            )
            .stderr
        };
        if compression == "zlib" {
            assert!(run("bimodal", None).contains("cargo profiled report"), "{}", run("bimodal", None));
            continue;
        }
        let [bimodal, macros] = ["bimodal", "macros"].map(|part| run(part, None));
        assert!(first_row(&bimodal).contains(" 600,000 ") && first_row(&bimodal).contains("::bimodal ("), "{bimodal}");
        assert!(first_row(&macros).contains("<u16 as "), "{macros}");
        assert!(!run("callers", Some("0")).contains('~') && run("few", None).contains("avg self"));
    }
}

#[test]
fn a_program_with_only_attributes_is_not_sampled() {
    assert_eq!(profile(crate::program("sampled").arg("reset")).1.0["sampling"]["taken"], 0);
}

#[test]
fn callers_are_estimated_by_default_and_exact_with_paths() {
    let project = project("arcs");
    let tool = |arguments: &str| succeed(&mut with_own_target(&project, arguments));
    let calls_in = |text: &str, caller: &str| {
        let line = text
            .lines()
            .find(|line| line.contains("called by") && line.contains(caller))
            .unwrap_or_else(|| panic!("{text}"));
        line.split_whitespace().nth(2).unwrap().replace(',', "")
    };
    tool("run --runs 3 callers");
    assert!(calls_in(&tool("callers tiny").stdout, "::often").starts_with('~'));
    let estimated = succeed(project.tool("callers tiny").arg(recorded("arcs"))).stdout;
    assert_eq!(["::often", "::seldom"].map(|caller| calls_in(&estimated, caller)), ["~67000000", "~13000000"]);
    let saved = Saved::read(&project.directory.join("target/profiled/latest.json"));
    assert_eq!((saved.calls("tiny"), saved.0["runs"].as_array().unwrap().len()), (240_000_000, 3));
    let starts = Vec::from_iter(saved.0["runs"].as_array().unwrap().iter().map(|run| run["start_ns"].as_u64()));
    let samples = saved.0["threads"][0]["samples"].as_array().unwrap().iter();
    let runs = samples.map(|sample| starts.partition_point(|&start| start <= sample["at_ns"].as_u64()));
    assert_eq!(Vec::from_iter(std::collections::BTreeSet::from_iter(runs)), [1, 2, 3]);

    tool("run --paths callers");
    assert_eq!(
        ["::often", "::seldom"].map(|caller| calls_in(&tool("callers tiny").stdout, caller)),
        ["70000000", "10000000"]
    );
    assert!(
        tool("export -f callgrind").stdout.contains("calls=70000000 ")
            && tool("report --tree --min 0").stdout.contains(" 70,000,000 ")
    );
}

#[test]
fn two_runs_join_exact_counts_to_the_samples_of_every_thread_of_a_plain_build() {
    let (run, saved) = profile(&mut with_own_target(&project("twice"), "run -q --two-runs bimodal"));
    assert!(
        first_row(&run.stderr).contains("::bimodal (") && run.stderr.contains("second run without probes"),
        "{}",
        run.stderr
    );
    assert_eq!((saved.calls("bimodal"), saved.calls("main"), saved.calls("(a thread)")), (600_000, 1, 0));
}

#[test]
fn functions_that_the_plain_build_folds_into_one_share_a_row() {
    let spin =
        |name| format!("#[inline(never)] pub fn {name}(n: u64) {{ for n in 0..n {{ std::hint::black_box(n); }} }}\n");
    let project = Project::plain("folded", "");
    project
        .write("src/lib.rs", spin("left") + &spin("right"))
        .write("src/main.rs", "fn main() { folded::left(600_000_000); folded::right(600_000_000) }");
    let table = succeed(&mut project.tool("run -q --two-runs")).stderr;
    assert!(first_row(&table).contains(" 2 ") && first_row(&table).ends_with("and 1 more like it"), "{table}");
}

#[test]
fn the_tests_own_code_can_be_left_out() {
    let project = Project::plain("untested", "");
    project
        .write("src/lib.rs", "pub fn work() {}\n#[cfg(test)] mod checks;\n#[test] fn inline() { work() }\n#[cfg(all(test, unix))] fn aid() {}")
        .write("src/checks.rs", "fn helper() { crate::work(); crate::aid() }\n#[test] fn in_file() { helper() }")
        .write("tests/outer.rs", "fn setup() {}\n#[test] fn outer() { setup(); untested::work() }");
    let rows = |arguments| profile(&mut with_own_target(&project, arguments)).1.counts();
    assert_eq!((rows("test").len(), rows("test --skip-tests")), (7, vec![("untested::work:1:8".into(), 3)]));
}
