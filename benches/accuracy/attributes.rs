//! The parsers with `#[profiled]` on every impl: what that costs, and how it agrees with perf, with line tables and without.

use crate::agreement::{LEAST_SAMPLES, Shares, agreement, leader, normalised, our_shares, portable};
use crate::coverage::place;
use crate::perf::{self, Place};
use crate::support::timing::{cpu_ratios, judged, verdict};
use crate::support::{self, Project, Saved};
use crate::workloads::{self, CONFIGURATION, Kind, Workload};
use std::collections::BTreeSet;
use std::path::Path;

const ROUNDS: usize = 5;
const RUNS: usize = 10;

/// perf's samples of the plain build that fell in marked code. Each has the marked functions that were running, innermost first.
struct Truth(Vec<Vec<Place>>);

impl Truth {
    fn of(workload: &Workload, plain: &Path, marked: &BTreeSet<Place>) -> Truth {
        let mut stacks = Vec::new();
        while (stacks.len() as u64) < 2 * LEAST_SAMPLES {
            for stack in perf::sample(plain, &[workload.repeats.to_string()]) {
                let own = stack.iter().filter(|place| place.is_in(workload.package)).map(portable);
                let own = Vec::from_iter(own.filter(|place| marked.contains(place)));
                stacks.extend((!own.is_empty()).then_some(own));
            }
            assert!(!stacks.is_empty(), "perf placed no sample in marked code");
        }
        Truth(stacks)
    }

    /// Each sample goes to the innermost function that `has_row`. Also gives the percentage of them that have one.
    fn among(&self, has_row: impl Fn(&Place) -> bool) -> (Shares, f64) {
        let mut samples = Shares::new();
        for place in self.0.iter().filter_map(|stack| stack.iter().find(|place| has_row(place))) {
            *samples.entry(place.clone()).or_default() += 1.0;
        }
        let covered = 100.0 * samples.values().sum::<f64>() / self.0.len() as f64;
        (normalised(samples), covered)
    }
}

/// One run without line tables, beside perf. All are percentages.
struct Unsampled {
    /// The time in marked code that is in a row with a time.
    covered: f64,
    /// Among those rows.
    agreement: f64,
    /// Among all marked functions, of which those without a time have no share.
    agreement_of_all: f64,
    /// Whether perf's first row is ours, if it leads by 10 points.
    has_leader: Option<bool>,
}

impl Unsampled {
    fn of(saved: &Saved, truth: &Truth, shows_rows: bool) -> Unsampled {
        let mut times = Shares::new();
        for (function, ns) in saved.functions().iter().filter_map(|own| Some((own, own["self_ns"].as_f64()?))) {
            *times.entry(place(function)).or_default() += ns;
        }
        let ours = normalised(times);
        let (perfs, covered) = truth.among(|place| ours.contains_key(place));
        shows_rows.then(|| print_rows("estimated", &ours, &perfs));
        let (first, lead) = leader(&perfs);
        Unsampled {
            covered,
            agreement: agreement(&ours, &perfs),
            agreement_of_all: agreement(&ours, &truth.among(|_| true).0),
            has_leader: (lead >= 10.0).then(|| leader(&ours).0 == first),
        }
    }
}

fn print_rows(label: &str, ours: &Shares, perfs: &Shares) {
    for (place @ Place { file, line, .. }, &our) in ours {
        let perfs = perfs.get(place).copied().unwrap_or(0.0);
        if our.max(perfs) > 1.0 {
            println!("    {label} {our:4.1}%  perf {perfs:4.1}%  {file}:{line}");
        }
    }
}

/// Prints a crate's row, and returns its slowdowns with line tables and without, and its agreement with them.
fn measure([with_lines, bare]: [&Project; 2], workload: &Workload, shows_rows: bool) -> [f64; 3] {
    let [plain, sampled] = ["", " --features profile"].map(|more| workload.plain_build(with_lines, more));
    let unsampled = workload.plain_build(bare, " --features profile");
    let [_, with, without] = cpu_ratios(ROUNDS, [&plain, &sampled, &unsampled].map(|built| workload.run(built)));

    let runs = Vec::from_iter((0..RUNS).map(|_| support::profile(&mut workload.run(&unsampled)).1));
    let counts = support::profile(&mut workload.run(&sampled)).1.counts();
    assert!(runs.iter().all(|run| run.counts() == counts), "the counts of {} differ", workload.package);
    let truth = Truth::of(workload, &plain, &runs[0].functions().iter().map(place).collect());
    let (ours, perfs) = (our_shares(&mut workload.run(&sampled), LEAST_SAMPLES), truth.among(|_| true).0);
    shows_rows.then(|| print_rows("sampled", &ours, &perfs));
    let runs = Vec::from_iter((0..RUNS).map(|run| Unsampled::of(&runs[run], &truth, shows_rows && run == 0)));

    let least = |figure: fn(&Unsampled) -> f64| runs.iter().map(figure).fold(100.0, f64::min);
    let (sampled, covered, estimated) =
        (agreement(&ours, &perfs), least(|run| run.covered), least(|run| run.agreement));
    let leaders = Vec::from_iter(runs.iter().filter_map(|run| run.has_leader));
    let same = leaders.iter().filter(|&&is_same| is_same).count();
    let first = match leaders.len() {
        0 => "no lead".into(),
        all => format!("{same} of {all} {}", judged(same == all)),
    };
    let cell = |figure: f64, target: f64| format!("{figure:5.1}% {:6}", judged(figure >= target));
    println!(
        "{:16}{:.2}x  {}  {:.2}x  {}{}{:5.1}%   {first}",
        workload.package,
        with[1],
        cell(sampled, 75.0),
        without[1],
        cell(covered, 80.0),
        cell(estimated, 75.0),
        least(|run| run.agreement_of_all),
    );
    [with[1], without[1], sampled]
}

pub fn compare(chosen: &[&Workload], shows_rows: bool) {
    let projects = ["attributes", "attributes-bare"].map(workloads::with_attributes);
    projects[0].write(".cargo/config.toml", CONFIGURATION);
    println!("{:16}{:22}without, the worst of {RUNS} runs", "", "with line tables");
    println!("{:16}CPU    agreement      CPU    covered      agreement     of all  same first", "");
    let parsers = chosen.iter().filter(|workload| workload.kind == Kind::Parser);
    let all = Vec::from_iter(parsers.map(|workload| measure(projects.each_ref(), workload, shows_rows)));
    let mean = |column: usize| all.iter().map(|row| row[column]).sum::<f64>() / all.len() as f64;
    println!("{:40}{:.2}x  {}", "mean slowdown with line tables", mean(0), verdict(mean(0), 1.5, "x"));
    println!("{:40}{:.2}x  {}", "mean slowdown without", mean(1), verdict(mean(1), 1.5, "x"));
    println!("{:40}{:.1}%  80% {}", "mean agreement with line tables", mean(2), judged(mean(2) >= 80.0));
}
