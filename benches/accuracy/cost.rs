//! What probes cost real crates, to run and to build.

use crate::support::timing::{cpu_ratios, judged, usage_of, verdict};
use crate::support::{self, Project, command, succeed};
use crate::workloads::{self, Kind, Workload};
use std::path::Path;
use std::process::{Command, Stdio};

const ROUNDS: usize = 3;

/// The CPU time and peak memory of two builds, each of which follows the removal of `package` alone. They run at once,
/// for the same reason as the programs do.
fn build_costs(project: &Project, package: &str, mut builds: [Command; 2]) -> [(f64, f64); 2] {
    for directory in [project.target_directory(), project.target_directory().join("profiled")] {
        succeed(project.cargo(&format!("clean --release -p {package}")).env("CARGO_TARGET_DIR", directory));
    }
    builds
        .each_mut()
        .map(|build| build.env("CARGO_BUILD_JOBS", "1").stderr(Stdio::null()).spawn().unwrap())
        .map(usage_of)
}

/// The slowdowns under the tool, under `whole_crate!` and with `--paths`, the cost of the build, and the percentage of
/// the CPU time that no sample stands for.
fn measure([project, one_line]: [&Project; 2], workload: &Workload) -> [f64; 5] {
    let (plain, default) = (workload.plain_build(project, ""), workload.profiled_build(project, ""));
    let builds = [workload.plain_command(project, ""), workload.profiled_command(project, "")];
    let [plain_build, build] = build_costs(project, workload.package, builds).map(|usage| usage.0);
    let mut runs = [&plain, &default, &default].map(|built| workload.run(built));
    runs[2].env("PROFILE_SAMPLE", "0");
    let [_, default_ratios, [_, unsampled, _]] = cpu_ratios(ROUNDS, runs);
    let probed = workload.build_with(project, "PROFILE_PATHS", "1");
    // With every call path counted, a numeric crate takes hundreds of times as long.
    let repeats = workload.repeats / if workload.kind == Kind::Numeric { 50 } else { 1 };
    let mut runs = [&plain, &probed].map(|built| support::with_argument(command(built), &repeats.to_string()));
    runs[1].env("PROFILE_PATHS", "1");
    let paths = cpu_ratios(1, runs)[1][1];
    let marked = (workload.kind == Kind::Parser)
        .then(|| ["", " --features profile"].map(|more| workload.plain_build(one_line, more)));
    let marked_ratios = marked
        .as_ref()
        .map_or([f64::NAN; 3], |builds| cpu_ratios(ROUNDS, builds.each_ref().map(|built| workload.run(built)))[1]);

    // Timing every call is slow, so counts are compared on a shorter run.
    let counts =
        |program: &Path, time| support::profile(command(program).arg("3").env("PROFILE_TIME", time)).1.counts();
    let all_timed = counts(&probed, "all");
    let others = [&default].into_iter().chain(marked.as_ref().map(|builds| &builds[1]));
    let are_equal = judged(others.map(|built| counts(built, "")).all(|counts| support::are_among(&counts, &all_timed)));

    let cell = |[least, median, most]: [f64; 3]| {
        if median.is_nan() { String::new() } else { format!("{median:.2}x ({least:.2}-{most:.2})") }
    };
    let ([first, second], build) = ([default_ratios, marked_ratios].map(cell), build / plain_build);
    println!("{:16}{first:20}{second:20}{unsampled:10.2}x{paths:8.2}x{build:6.2}x  {are_equal}", workload.package);
    let saved = support::profile(workload.run(&default).stdout(Stdio::null())).1.0;
    let samples = saved["threads"].as_array().unwrap().iter().flat_map(|own| own["samples"].as_array().unwrap());
    let sampled = samples.map(|own| own["ns"].as_f64().unwrap()).sum::<f64>() / saved["cpu_ns"].as_f64().unwrap();
    [default_ratios[1], marked_ratios[1], paths, build, 100.0 * (1.0 - sampled)]
}

pub fn real_crates(chosen: &[&Workload]) {
    let projects = [&workloads::project("cost", ""), &workloads::with_one_line("cost-one-line")];
    println!("CPU time over the plain build's: the median, and the range of {ROUNDS} rounds");
    println!("{:16}{:20}{:20}--no-sample  --paths  build  counts as with --time all", "", "the tool", "whole_crate!");
    let all = Vec::from_iter(chosen.iter().map(|workload| (workload.kind, measure(projects, workload))));
    let figures = |kind: Option<Kind>, column: usize| {
        all.iter().filter(move |row| kind.is_none_or(|kind| kind == row.0)).map(move |row| row.1[column])
    };
    let parsers = Some(Kind::Parser);
    let mean = |kind, column| figures(kind, column).product::<f64>().powf(1.0 / figures(kind, column).count() as f64);
    let worst = |kind, column| figures(kind, column).fold(0.0, f64::max);
    for (label, figure, target) in [
        ("the tool, geometric mean", mean(None, 0), 1.2),
        ("the tool, the worst crate", worst(None, 0), 1.45),
        ("the tool, geometric mean of the parsers", mean(parsers, 0), 1.3),
        ("the tool, the worst numeric crate", worst(Some(Kind::Numeric), 0), 1.25),
        ("whole_crate!, geometric mean of the parsers", mean(parsers, 1), 1.3),
        ("whole_crate!, the worst parser", worst(parsers, 1), 1.45),
        ("--paths, the worst crate", worst(None, 2), 4.0),
        ("building, the worst crate", worst(None, 3), 1.6),
    ] {
        println!("{label:52}{figure:.2}x  {}", verdict(figure, target, "x"));
    }
    println!("{:52}{:.1}%  {}", "not sampled, the worst crate", worst(None, 4), verdict(worst(None, 4), 3.0, "%"));
}

/// Programs whose loops are vectorised around small functions, by the tool and by the attribute.
pub fn vector_loops() {
    for (name, rounds) in [
        ("vector_loops", "8000"),
        ("field_loops", "100000"),
        ("vector_traits", "100000"),
        ("attribute_closures", "8000"),
    ] {
        let runs = support::counting::builds(name).map(|built| support::with_argument(command(built), rounds));
        let slowdown = cpu_ratios(ROUNDS, runs)[1][1];
        println!("{name:52}{slowdown:.2}x  {}", verdict(slowdown, 1.25, "x"));
    }
}

/// A release build of one file of small functions, all of which the program needs.
pub fn many_functions() {
    const COUNT: usize = 50_000;
    let function = |number| format!("fn f{number}(x: u64) -> u64 {{ x.wrapping_mul({number}) ^ (x >> 3) }}\n");
    let (functions, list): (String, String) =
        (0..COUNT).map(|number| (function(number), format!("f{number},"))).unzip();
    let main = "println!(\"{}\", std::hint::black_box(ALL).iter().fold(1, |x, f| f(x)))";
    let main = format!("std::thread::Builder::new().stack_size(32 << 10).spawn(|| {main}).unwrap().join().unwrap()");
    let project = Project::plain("fifty-thousand", "");
    project
        .write("src/main.rs", format!("{functions}static ALL: &[fn(u64) -> u64] = &[{list}];\nfn main() {{ {main} }}"));
    for count in ["", "all"] {
        let mut builds = [project.cargo("build --release"), project.tool("build --release")];
        builds[1].env("PROFILE_COUNT", count);
        let [(plain, plain_bytes), (profiled, bytes)] = build_costs(&project, "fifty-thousand", builds);
        let saved =
            support::profile(&mut command(project.target_directory().join("profiled/release/fifty-thousand"))).1;
        assert!(count.is_empty() || saved.calls("f49999") == 1, "they are counted on a thread with a small stack");
        let what = if count.is_empty() { "functions" } else { "with counts" };
        let label = format!("building 50,000 {what}, in {:.1} GB against {:.1}", bytes / 1e9, plain_bytes / 1e9);
        println!("{label:52}{:.2}x  {}", profiled / plain, verdict(profiled / plain, 3.0, "x"));
    }
}
