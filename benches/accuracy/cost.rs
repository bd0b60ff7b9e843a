//! What probes cost real crates, to run and to build.

use crate::support::timing::{cpu_ratios, usage_of, verdict};
use crate::support::{self, Project, command, succeed};
use crate::workloads::{self, Workload};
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

/// The slowdowns under the tool, under `whole_crate!` and with `--tune`, the cost of the build, and the slowdown
/// with `--paths`.
fn measure([project, one_line]: [&Project; 2], workload: &Workload) -> [f64; 5] {
    let (plain, default) = (workload.plain_build(project, ""), workload.profiled_build(project, ""));
    let builds = [workload.plain_command(project, ""), workload.profiled_command(project, "")];
    let [plain_build, build] = build_costs(project, workload.package, builds).map(|usage| usage.0);
    let tuned = workload.tuned_build(project, &default);
    let mut runs = [&plain, &default, &tuned, &default].map(|built| workload.run(built));
    runs[3].env("PROFILE_SAMPLE", "0");
    let [_, default_ratios, tuned_ratios, [_, unsampled, _]] = cpu_ratios(ROUNDS, runs);
    let mut runs = [&plain, &default].map(|built| workload.run(built));
    runs[1].env("PROFILE_PATHS", "1");
    let paths = cpu_ratios(1, runs)[1][1];
    let marked =
        workload.is_call_heavy.then(|| ["", " --features profile"].map(|more| workload.plain_build(one_line, more)));
    let marked_ratios = marked
        .as_ref()
        .map_or([f64::NAN; 3], |builds| cpu_ratios(ROUNDS, builds.each_ref().map(|built| workload.run(built)))[1]);

    // Timing every call is slow, so counts are compared on a shorter run.
    let counts =
        |program: &Path, time| support::profile(command(program).arg("3").env("PROFILE_TIME", time)).1.counts();
    let all_timed = counts(&default, "all");
    let others = [&default, &tuned].into_iter().chain(marked.as_ref().map(|builds| &builds[1]));
    let are_equal = others.map(|built| counts(built, "")).all(|counts| counts == all_timed);

    let cell = |[least, median, most]: [f64; 3]| {
        if median.is_nan() { String::new() } else { format!("{median:.2}x ({least:.2}-{most:.2})") }
    };
    let [first, second, third] = [default_ratios, marked_ratios, tuned_ratios].map(cell);
    let counts = if are_equal { "equal" } else { "MISSED" };
    println!(
        "{:16}{first:20}{second:20}{third:20}{unsampled:10.2}x{paths:8.2}x{:6.2}x  {counts}",
        workload.package,
        build / plain_build
    );
    [default_ratios[1], marked_ratios[1], tuned_ratios[1], build / plain_build, paths]
}

pub fn real_crates(chosen: &[&Workload]) {
    let projects = [&workloads::project("cost", ""), &workloads::with_one_line("cost-one-line")];
    println!("CPU time over the plain build's: the median, and the range of {ROUNDS} rounds");
    println!(
        "{:16}{:20}{:20}{:20}--no-sample  --paths  build  counts as with --time all",
        "", "the tool", "whole_crate!", "--tune"
    );
    let all = Vec::from_iter(chosen.iter().map(|workload| (workload.is_call_heavy, measure(projects, workload))));
    let heavy = Vec::from_iter(all.iter().filter(|row| row.0).map(|row| row.1));
    let mean = |column: usize| heavy.iter().map(|row| row[column]).product::<f64>().powf(1.0 / heavy.len() as f64);
    let worst = |column: usize| all.iter().map(|row| row.1[column]).fold(0.0, f64::max);
    for (label, figure, target) in [
        ("the tool, geometric mean of the call-heavy crates", mean(0), 1.4),
        ("the tool, the worst crate", worst(0), 1.8),
        ("whole_crate!, geometric mean", mean(1), 1.5),
        ("--tune, geometric mean", mean(2), 1.25),
        ("--paths, the worst crate", worst(4), 4.0),
        ("building, the worst crate", worst(3), 1.6),
    ] {
        println!("{label:52}{figure:.2}x  {}", verdict(figure, target, "x"));
    }
}

/// A release build of one file of small functions, all of which the program needs.
pub fn many_functions() {
    const COUNT: usize = 50_000;
    let function = |number| format!("fn f{number}(x: u64) -> u64 {{ x.wrapping_mul({number}) ^ (x >> 3) }}\n");
    let (functions, list): (String, String) =
        (0..COUNT).map(|number| (function(number), format!("f{number},"))).unzip();
    let main = "println!(\"{}\", std::hint::black_box(ALL).iter().fold(1, |x, f| f(x)))";
    let project = Project::plain("fifty-thousand", "");
    project
        .write("src/main.rs", format!("{functions}static ALL: &[fn(u64) -> u64] = &[{list}];\nfn main() {{ {main} }}"));
    let builds = [project.cargo("build --release"), project.tool("build --release")];
    let [(plain, plain_bytes), (profiled, bytes)] = build_costs(&project, "fifty-thousand", builds);
    let (label, ratio) = (
        format!("building 50,000 functions, in {:.1} GB against {:.1}", bytes / 1e9, plain_bytes / 1e9),
        profiled / plain,
    );
    println!("{label:52}{ratio:.2}x  {}", verdict(ratio, 3.0, "x"));
}
