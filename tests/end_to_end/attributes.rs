//! The first report of a program with `#[profiled]` alone, with line tables and without.

use crate::support::{Project, Run, Saved, checkout, command, has_line, profile};
use std::path::PathBuf;

const ADVICE: &str = "`debug = 1` under `[profile.release]`";

fn project(name: &str, source: &str) -> Project {
    let project = Project::package(name, "2024", "");
    project.write("src/main.rs", source);
    project
}

fn program(name: &str) -> Project {
    project(name, &std::fs::read_to_string(checkout().join(format!("tests/attributes/{name}.rs"))).unwrap())
}

/// `setting` is for this package alone, so that the runtime is built once.
fn build(project: &Project, setting: &str, count: &str) -> PathBuf {
    let name = project.directory.file_name().unwrap().to_str().unwrap();
    let mut build =
        project.cargo(&format!("build --release --features profile --config profile.release.package.{name}.{setting}"));
    build.env("PROFILE_COUNT", count);
    project.build_with(build, &format!("{setting}{count}")).join(name)
}

fn first_report(program: &PathBuf) -> (String, Saved) {
    let (Run { stderr, .. }, saved) = profile(command(program).env_remove("PROFILE_ROWS"));
    for unwanted in ["cargo profiled", " --", "not running"] {
        assert!(!stderr.contains(unwanted), "{unwanted} in\n{stderr}");
    }
    assert!(stderr.lines().count() <= 25, "{stderr}");
    (stderr, saved)
}

fn first_row(report: &str) -> &str {
    report.lines().find(|line| line.contains("::")).unwrap()
}

#[test]
fn a_short_hot_function_leads_by_samples_or_else_by_an_estimate() {
    let project = program("short_but_hot");
    for (setting, heading) in [("debug=1", "  CPU%"), ("debug=0", " self%")] {
        let (report, saved) = first_report(&build(&project, setting, ""));
        let (above, table) = report.split_once(heading).unwrap_or_else(|| panic!("{report}"));
        has_line(first_row(table), &["~", "s ", "3,000,000", "Pot::stir"]);
        // Attributes cannot tell lack of a core from a wait, and elapsed times lead a run that mostly waited.
        let has_mostly_run = saved.0["cpu_ns"].as_u64() >= saved.0["wall_ns"].as_u64().map(|ns| ns / 2);
        assert!(above.is_empty() || !has_mostly_run, "{report}");
        assert_eq!(report.contains(ADVICE), setting == "debug=0", "{report}");
        assert_eq!([saved.calls("stir"), saved.calls("taste")], [3_000_000; 2]);
        assert_eq!(saved.function("stir")["verdict"], "estimated");
    }
    let stripped = build(&project, "debug=1", "");
    crate::support::succeed(command("strip").arg("-g").arg(&stripped));
    let report = first_report(&stripped).0;
    assert!(first_row(&report).contains("Pot::stir") && report.contains(ADVICE), "{report}");
}

#[test]
fn no_name_denies_a_method_its_time_and_samples_hide_no_wait() {
    let project = program("slow_methods");
    for setting in ["debug=1", "debug=0"] {
        let (report, saved) = first_report(&build(&project, setting, ""));
        for (name, least_ns) in [("name", 1e8), ("count", 1e8), ("is_up", 1e8), ("cached", 1.5e8)] {
            assert!(saved.function(name)["self_ns"].as_f64() >= Some(0.99 * least_ns), "{name}\n{report}");
        }
        has_line(&report, &["s ", "Users::work"]);
        has_line(&report, &["s ", "Users::cached"]);
        assert!(report.contains(" self%"), "{report}");
        assert_eq!(saved.calls("cached"), 1_020_000);
    }
}

#[test]
fn a_loop_that_counts_have_slowed_has_a_bound_and_a_way_out() {
    let project = program("collected_closure");
    for setting in ["debug=1", "debug=0"] {
        let (report, saved) = first_report(&build(&project, setting, ""));
        has_line(report.lines().find(|line| line.contains("::masked")).unwrap(), &["≤"]);
        has_line(&report, &["≤:", "PROFILE_COUNT=none"]);
        assert_eq!(saved.calls("masked::{closure}"), 300_000 << 15);

        let (report, saved) = first_report(&build(&project, setting, "none"));
        assert!(first_row(&report).contains("::digest") && !report.contains('≤'), "{report}");
        has_line(&report, &["1 tiny function went uncounted"]);
        assert_eq!(saved.counts().len(), 2);
    }
}

#[test]
fn an_uncounted_method_keeps_its_row() {
    let source = "struct Mixer(u64);
        #[profiler_rt::profiled] impl Mixer { fn mix(&self, x: u64) -> u64 { (x ^ self.0) / (x >> 40 | 3) * x } }
        fn main() {
            let mixer = std::hint::black_box(Mixer(9));
            std::hint::black_box((0..60_000_000).fold(1, |x, step| mixer.mix(x | step)));
        }";
    let report = first_report(&build(&project("uncounted_method", source), "debug=1", "none")).0;
    has_line(&report, &["%", "uncounted", "uncounted_method::Mixer::mix (src/main.rs:2)"]);
}

#[test]
fn every_function_that_carries_the_attribute_is_shown_once() {
    let function = |n| format!("#[profiler_rt::profiled] fn f{n}_(n: u64) -> u64 {{ spin(n) + {n} }}\n");
    let (functions, calls): (String, String) =
        (0..14).map(|n| (function(n), format!("f{n}_({});", if n < 5 { 40_000_000 } else { 1 }))).unzip();
    let spin = "fn spin(n: u64) -> u64 { (0..n).fold(1, |sum, step| std::hint::black_box(sum ^ step)) }";
    let project = project("many_marked", &format!("{functions}{spin} fn main() {{ {calls} }}"));
    for setting in ["debug=1", "debug=0"] {
        let report = profile(command(build(&project, setting, "")).env_remove("PROFILE_ROWS")).0.stderr;
        assert!((0..14).all(|n| report.contains(&format!("::f{n}_ "))), "{report}");
        assert!((5..14).all(|n| report.matches(&format!("::f{n}_ ")).count() == 1), "{report}");
    }
}

#[test]
fn a_count_that_a_running_thread_may_have_in_a_register_is_not_called_exact() {
    let built = build(&program("still_at_work"), "debug=0", "");
    let (run, saved) = profile(&mut command(&built));
    has_line(&run.stderr, &["≥", "sum::{closure}"]);
    assert_eq!(["sum", "sum::{closure}"].map(|name| &saved.function(name)["calls_may_be_short"]), [false, true]);
    let (run, saved) = profile(command(&built).arg("join"));
    assert!(saved.calls("sum::{closure}") == 100 && !run.stderr.contains("may be short"), "{}", run.stderr);
}
