//! Our profile of real crates beside perf's: `cargo bench --bench accuracy [-- CRATE... --rows --only-sample]`.
//!
//! It needs `perf` and `llvm-symbolizer`. `docs/performance.md` describes the method.

mod perf;
#[path = "../../tests/support/mod.rs"]
mod support;

use perf::Place;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use support::timing::{cpu_seconds_of, median_ratio, median_seconds};
use support::{Project, Saved, command, succeed, with_argument};

struct Workload {
    package: &'static str,
    program: &'static str,
    /// Enough for the plain build to run for a second or more.
    repeats: u32,
}

const WORKLOADS: [Workload; 5] = [
    Workload { package: "pulldown-cmark", program: "markdown", repeats: 130 },
    Workload { package: "serde_json", program: "json", repeats: 80 },
    Workload { package: "regex-syntax", program: "patterns", repeats: 50 },
    Workload { package: "miniz_oxide", program: "compress", repeats: 16 },
    Workload { package: "rayon", program: "parallel", repeats: 60 },
];

/// How many times as long the run is whose samples are scored.
const LONGER: u32 = 6;

impl Workload {
    fn plain_build(&self, project: &Project) -> PathBuf {
        project.build(&format!("--release --bin {}", self.program)).join(self.program)
    }

    fn profiled_build(&self, project: &Project, more: &str) -> PathBuf {
        let (program, package) = (self.program, self.package);
        project
            .build_with(
                project.tool(&format!(
                    "build --release --bin {program} --with-crate {package} --skip-crate workloads{more}"
                )),
                &format!("{program}{more}"),
            )
            .join(program)
    }

    fn run(&self, program: &Path) -> std::process::Command {
        with_argument(command(program), &self.repeats.to_string())
    }
}

/// The sum over the functions that have the figure `key` of the lesser of our share of that and perf's.
fn agreement(saved: &Saved, key: &str, stacks: &[Vec<Place>], show_rows: bool) -> f64 {
    let mut ours: HashMap<Place, (f64, &str)> = HashMap::new();
    for function in saved.functions() {
        if let Some(self_ns) = function[key].as_f64() {
            let (name, file) = (function["name"].as_str().unwrap(), function["file"].as_str().unwrap());
            let place =
                Place { file: file.into(), line: function["line"].as_u64().unwrap(), is_closure: name.ends_with('}') };
            ours.entry(place).or_insert((0.0, name)).0 += self_ns;
        }
    }
    let mut samples: HashMap<&Place, f64> = HashMap::new();
    for innermost in stacks.iter().filter_map(|stack| stack.iter().find(|place| ours.contains_key(place))) {
        *samples.entry(innermost).or_default() += 1.0;
    }
    let (all_ns, all_samples): (f64, f64) = (ours.values().map(|row| row.0).sum(), samples.values().sum());
    assert!(all_samples > stacks.len() as f64 / 2.0, "perf placed too few samples in the crate");
    let shares = ours.iter().map(|(place, &(ns, name))| {
        ((name, place.line), (ns / all_ns, samples.get(place).unwrap_or(&0.0) / all_samples))
    });
    let shares: BTreeMap<_, _> = shares.collect();
    for ((name, line), (our, perfs)) in shares.iter().filter(|(_, (our, perfs))| show_rows && our.max(*perfs) > 0.01) {
        println!("    ours {:4.1}%  perf {:4.1}%  {name}:{line}", our * 100.0, perfs * 100.0);
    }
    shares.values().map(|(our, perfs)| our.min(*perfs)).sum()
}

/// The CPU time of building the crate and its program with probes, over that of a plain build. Their dependencies and
/// the runtime are cached.
fn build_cost(project: &Project, workload: &Workload) -> f64 {
    let cost = |directory: PathBuf, build: &dyn Fn() -> PathBuf| {
        succeed(project.cargo(&format!("clean --release -p {}", workload.package)).env("CARGO_TARGET_DIR", directory));
        cpu_seconds_of(|| drop(build()))
    };
    let plain = cost(project.target_directory(), &|| workload.plain_build(project));
    cost(project.target_directory().join("profiled"), &|| workload.profiled_build(project, "")) / plain
}

fn measure(project: &Project, workload: &Workload, stacks: &[Vec<Place>], show_rows: bool) {
    let (plain, default) = (workload.plain_build(project), workload.profiled_build(project, ""));
    let build_cost = build_cost(project, workload);
    succeed(workload.run(&default).env("PROFILE_JSON", project.target_directory().join("profiled/latest.json")));
    let tuned = workload.profiled_build(project, " --tune");

    let [plain_seconds, default_seconds, tuned_seconds] =
        median_seconds(5, [&plain, &default, &tuned].map(|program| workload.run(program)));
    // Timing every call is slow, so counts are compared on a shorter run.
    let counts =
        |program: &Path, time: &str| support::profile(command(program).arg("3").env("PROFILE_TIME", time)).1.counts();

    println!("  {plain_seconds:.2} s plain, build {build_cost:.2}x {}", mark(build_cost <= 2.0));
    for (mode, program, seconds, most_slowdown, least_agreement) in
        [("default", &default, default_seconds, 2.0, 85.0), ("--tune", &tuned, tuned_seconds, 1.4, 90.0)]
    {
        let saved = support::profile(&mut workload.run(program)).1;
        let (slowdown, agreement) = (seconds / plain_seconds, 100.0 * agreement(&saved, "self_ns", stacks, show_rows));
        let [probe_ns, cpu_ns] = ["probe_ns", "cpu_ns"].map(|key| saved.0[key].as_f64().unwrap());
        println!(
            "  {mode:8}{slowdown:7.2}x {:6} {agreement:5.1}% {:6} {:4} of {:3} {:10.0}% {:4.0}%  {}",
            mark(slowdown <= most_slowdown),
            mark(agreement >= least_agreement),
            saved.functions().iter().filter(|function| !function["self_ns"].is_null()).count(),
            saved.functions().len(),
            100.0 * probe_ns / cpu_ns,
            100.0 * (1.0 - 1.0 / slowdown),
            if counts(program, "") == counts(&default, "all") { "equal" } else { "MISSED" },
        );
    }
}

fn mark(is_met: bool) -> &'static str {
    if is_met { "" } else { "MISSED" }
}

/// Every function is scored here, and the run time is compared with that of the same build without samples.
fn measure_sampling(project: &Project, workload: &Workload, stacks: &[Vec<Place>], show_rows: bool) {
    let program = &workload.profiled_build(project, "");
    let file = support::empty_directory().join("profile.json");
    let run = |samples| {
        let mut run = workload.run(program);
        run.env("PROFILE_SAMPLE", samples).env("PROFILE_JSON", &file);
        run
    };
    let added = 100.0 * (median_ratio(15, ["0", "1"].map(run)) - 1.0);
    // Chance alone costs a run of a second or two several points of agreement.
    let longer = (LONGER * workload.repeats).to_string();
    succeed(command(program).arg(longer).env("PROFILE_SAMPLE", "1").env("PROFILE_JSON", &file));
    let saved = Saved(serde_json::from_str(&succeed(project.tool("merge").arg(&file)).stdout).unwrap());
    let agreement = 100.0 * agreement(&saved, "sampled_self_ns", stacks, show_rows);
    let rate = saved.0["sampling"]["taken"].as_f64().unwrap() * 1e9 / saved.0["cpu_ns"].as_f64().unwrap();

    println!(
        "  --sample{added:+7.1}% {:6} {agreement:5.1}% {:6} {rate:.0} samples a second",
        mark(added <= 5.0),
        mark(agreement >= 80.0)
    );
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let project = Project::at("accuracy");
    // Debug information changes no code. perf's unwinder needs the code in the first segment.
    project.write(
        ".cargo/config.toml",
        "build.rustflags = ['-Clink-arg=-Wl,--no-rosegment']\nprofile.release.debug = 'limited'",
    );
    project.copy_edited(&support::checkout().join("benches/workloads"), ".", &|path, text| {
        if path == "./Cargo.toml" { text + "[workspace]\n" } else { text }
    });

    println!("Targets: at most 2x and at least 85% by default, 1.4x and 90% with --tune; builds at most 2x.");
    println!("With --sample: at most 5% more time, and at least 80% with every function scored.");
    println!("          slowdown     agreement             timed  probes: claimed, true  counts as with --time all");
    let is_named = |workload: &Workload| arguments.iter().any(|name| name == workload.package);
    for workload in WORKLOADS.iter().filter(|workload| is_named(workload) || !WORKLOADS.iter().any(is_named)) {
        let has = |flag| arguments.iter().any(|argument| argument == flag);
        let stacks = perf::sample(&workload.plain_build(&project), &workload.repeats.to_string());
        println!("{}", workload.package);
        if !has("--only-sample") {
            measure(&project, workload, &stacks, has("--rows"));
        }
        measure_sampling(&project, workload, &stacks, has("--rows"));
    }
}
