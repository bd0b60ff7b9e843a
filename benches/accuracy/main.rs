//! What profiling costs real crates, and our profile of them beside perf's:
//! `cargo bench --bench accuracy [-- CRATE... --rows --only-cost --only-agreement --only-sample]`.
//!
//! The comparison needs `perf` and `llvm-symbolizer`. `docs/performance.md` describes the method.

mod cost;
mod perf;
#[path = "../../tests/support/mod.rs"]
mod support;
mod workloads;

use perf::Place;
use std::collections::{BTreeMap, HashMap};
use support::timing::median_ratio;
use support::{Project, Saved, command, succeed};
use workloads::{WORKLOADS, Workload};

/// How many times as long the run is whose samples are scored.
const LONGER: u32 = 6;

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

fn measure(project: &Project, workload: &Workload, stacks: &[Vec<Place>], show_rows: bool) {
    let saved = support::profile(&mut workload.run(&workload.profiled_build(project, ""))).1;
    let agreement = 100.0 * agreement(&saved, "self_ns", stacks, show_rows);
    let [probe_ns, cpu_ns] = ["probe_ns", "cpu_ns"].map(|key| saved.0[key].as_f64().unwrap());
    println!(
        "  default         {agreement:12.1}% {:6} {} of {} functions timed, probes said to take {:.0}%",
        mark(agreement >= 85.0),
        saved.functions().iter().filter(|function| !function["self_ns"].is_null()).count(),
        saved.functions().len(),
        100.0 * probe_ns / cpu_ns,
    );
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
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    let wants = |part: &str| has(part) || !arguments.iter().any(|argument| argument.starts_with("--only-"));
    let any_named = WORKLOADS.iter().any(|workload| has(workload.package));
    let chosen = Vec::from_iter(WORKLOADS.iter().filter(|workload| has(workload.package) || !any_named));
    if wants("--only-cost") {
        cost::real_crates(&chosen);
        if !any_named {
            cost::many_functions();
        }
    }
    if !wants("--only-agreement") && !wants("--only-sample") {
        return;
    }
    // Debug information changes no code. perf's unwinder needs the code in the first segment.
    let configuration = "build.rustflags = ['-Clink-arg=-Wl,--no-rosegment']\nprofile.release.debug = 'limited'";
    let project = workloads::project("accuracy", configuration);
    println!("Agreement with perf: at least 85% by default, and 80% with --sample, which may add 5% to the time");
    for workload in chosen {
        let stacks = perf::sample(&workload.plain_build(&project, ""), &workload.repeats.to_string());
        println!("{}", workload.package);
        if wants("--only-agreement") {
            measure(&project, workload, &stacks, has("--rows"));
        }
        if wants("--only-sample") {
            measure_sampling(&project, workload, &stacks, has("--rows"));
        }
    }
}
