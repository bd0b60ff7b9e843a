//! How often `compare --fail-on cpu=5%` and `time=5%` are right, and how soon: `cargo bench --bench comparing`. It needs git and hyperfine.
//! A number after `--` replaces the 40 trials of each kind.

#[path = "../tests/support/mod.rs"]
mod support;

use serde_json::Value;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use support::timing::{judged, median_seconds};
use support::{Project, command, empty_directory, succeed};

const RUN_SECONDS: f64 = 0.15;
const MOST_SECONDS: f64 = 15.0;
/// Each with the key of its interval.
const GATES: [(&str, &str); 2] = [("cpu", "cpu_ns"), ("time", "elapsed_ns")];

/// Its argument is the size of a round.
const PROGRAM: &str = r#"use std::collections::BTreeSet;
fn field(text: &str) -> u32 { text.parse().unwrap() }
fn round(size: u32) -> usize {
    let numbers: Vec<String> = (0..size).map(|n| (n.wrapping_mul(2_654_435_761) >> 12).to_string()).collect();
    BTreeSet::from_iter(numbers.join(",").split(',').map(field)).len()
}
fn main() {
    let size = std::env::args().nth(1).unwrap().parse().unwrap();
    for _ in 0..ROUNDS { std::hint::black_box(round(size)); }
}"#;

fn with_rounds<'a>(project: &'a Project, rounds: &str) -> &'a Project {
    project.write("src/main.rs", PROGRAM.replace("ROUNDS", rounds))
}

/// The status, the seconds, and the half-width of the interval in percent.
fn compare(project: &Project, (gate, key): (&str, &str), size: &str) -> (usize, f64, f64) {
    let start = Instant::now();
    let output = project.tool(&format!("compare HEAD --fail-on {gate}=5% --json -- {size}")).output().unwrap();
    let figures: Value = serde_json::from_slice(&output.stdout).unwrap();
    let [least, most] = [0, 1].map(|end| figures[key]["interval"][end].as_f64().unwrap());
    (output.status.code().unwrap() as usize, start.elapsed().as_secs_f64(), 50.0 * (most - least))
}

fn count(project: &Project, size: &str, trials: usize, label: &str) {
    for (rounds, is_equal) in [("100", true), ("110", false)] {
        // This builds both sides, so that the trials only run.
        compare(with_rounds(project, rounds), GATES[0], "1");
        for gate in GATES {
            let all = Vec::from_iter((0..trials).map(|_| compare(project, gate, size)));
            let [passed, failed, undecided] = [0, 1, 3].map(|status| all.iter().filter(|own| own.0 == status).count());
            let caught = all.iter().filter(|own| own.0 == 1 && own.1 <= MOST_SECONDS).count();
            let (what, targets) = match is_equal {
                true => ("the same", format!("1 false alarm in 40 {}", judged(40 * failed <= trials))),
                false => {
                    let [never, soon] = [passed == 0, 40 * caught >= 36 * trials].map(judged);
                    ("a tenth more", format!("none passed {never}; {caught} within {MOST_SECONDS} s, 36 in 40 {soon}"))
                }
            };
            println!("{label}, {}, {what}: {passed} passed, {failed} failed, {undecided} undecided  {targets}", gate.0);
            let longest = all.iter().map(|own| own.1).fold(0.0, f64::max);
            let [seconds, width] = [all.iter().map(|own| own.1).sum::<f64>(), all.iter().map(|own| own.2).sum()]
                .map(|sum| sum / trials as f64);
            println!("  ±{width:.1}% in {seconds:.1} s on average, and {longest:.1} s at most");
        }
    }
    by_hyperfine(project, size);
}

/// Its 95% interval for the ratio of the means of elapsed time, with its default number of runs.
fn by_hyperfine(project: &Project, size: &str) {
    let programs = ["100", "110"].map(|rounds| {
        let built = with_rounds(project, rounds).build_with(project.cargo("build --release"), rounds);
        format!("'{}' {size}", built.join("compared").display())
    });
    let (file, start) = (empty_directory().join("times.json"), Instant::now());
    succeed(command("hyperfine").args(["-N", "--warmup", "1", "--export-json"]).arg(&file).args(programs));
    let times: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let [(old, old_variance), (new, new_variance)] = [0, 1].map(|side| {
        let own = &times["results"][side];
        let [mean, deviation] = ["mean", "stddev"].map(|key| own[key].as_f64().unwrap());
        (mean, (deviation / mean).powi(2) / own["times"].as_array().unwrap().len() as f64)
    });
    let (change, width) = (100.0 * (new / old - 1.0), 200.0 * (old_variance + new_variance).sqrt());
    println!("  hyperfine, on the tenth more: {change:+.1}% ±{width:.1}% in {:.1} s", start.elapsed().as_secs_f64());
}

fn busy_at_random(seed: u64, is_done: &AtomicBool) {
    let mut random = fastrand::Rng::with_seed(seed);
    while !is_done.load(Relaxed) {
        let end = Instant::now() + Duration::from_millis(random.u64(..3_000));
        while Instant::now() < end {}
        std::thread::sleep(Duration::from_millis(random.u64(..3_000)));
    }
}

fn main() -> std::process::ExitCode {
    let trials = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(40);
    let project = Project::plain("compared", "");
    let _ = std::fs::remove_dir_all(project.directory.join(".git"));
    let program = with_rounds(&project, "100").build("--release").join("compared");
    for step in ["init -q", "add .", "-c user.name=bench -c user.email=bench@invalid commit -q -m first"] {
        succeed(&mut project.command("git", step));
    }
    let [seconds] = median_seconds(5, [support::with_argument(command(program), "20000")]);
    let size = &format!("{:.0}", 20_000.0 * RUN_SECONDS / seconds);
    count(&project, size, trials, "quiet");
    let is_done = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        for core in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(move || busy_at_random(core as u64, is_done));
        }
        count(&project, size, trials, "busy");
        is_done.store(true, Relaxed);
    });
    support::timing::outcome()
}
