//! Our ranking of every function beside perf's of the plain build.

use crate::coverage::{self, Coverage};
use crate::perf::{self, Place};
use crate::support::timing::judged;
use crate::support::{self, Project, Saved, command, succeed};
use crate::workloads::{self, CONFIGURATION, Kind, Workload};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub const LEAST_SAMPLES: u64 = 4_000;
const RUNS_FOR_STABILITY: usize = 20;

/// Each function's share of the time.
pub type Shares = BTreeMap<Place, f64>;

/// A program, built in every way.
pub struct Subject {
    package: &'static str,
    arguments: Vec<String>,
    plain: PathBuf,
    by_tool: PathBuf,
    by_macro: Option<PathBuf>,
    counting_all: Option<PathBuf>,
    is_parser: bool,
    /// It lacks the program's arguments.
    two_runs: Command,
}

impl Subject {
    pub fn of(workload: &Workload) -> Subject {
        let (project, Workload { package, program, .. }) = (workloads::project("accuracy", CONFIGURATION), workload);
        let by_macro = (workload.kind == Kind::Parser).then(|| {
            let one_line = workloads::with_one_line("accuracy-one-line");
            workload.plain_build(one_line.write(".cargo/config.toml", CONFIGURATION), " --features profile")
        });
        Subject {
            package,
            arguments: vec![workload.repeats.to_string()],
            plain: workload.plain_build(&project, ""),
            by_tool: workload.profiled_build(&project, ""),
            by_macro,
            counting_all: Some(workload.build_with(&project, "PROFILE_COUNT", "all")),
            is_parser: workload.kind == Kind::Parser,
            two_runs: project.tool(&format!(
                "run --bin {program} --with-crate {package} --skip-crate workloads --two-runs --runs 3 --"
            )),
        }
    }

    /// A whole program from the registry, on 24 MB of made-up bytes.
    pub fn hexyl() -> Subject {
        let project = Project::at("accuracy-program/hexyl");
        project.copy_edited(&support::registry_source("hexyl", "0.17.0"), ".", &|path, text| match path {
            "./src/lib.rs" | "./src/main.rs" => text + "#[cfg(feature = \"profile\")]\nprofiler_rt::whole_crate!();\n",
            "./Cargo.toml" => {
                let dependency = support::runtime_dependency().replace(" }", ", optional = true }");
                format!(
                    "{text}\n[workspace]\n[dependencies]\n{dependency}\n[features]\nprofile = ['profiler-rt/enabled']\n"
                )
            }
            // Its own has a proc-macro2 that is too old for ours.
            "./Cargo.lock" => String::new(),
            _ => text,
        });
        let mut random = fastrand::Rng::with_seed(1);
        project
            .write(".cargo/config.toml", CONFIGURATION)
            .write("input", Vec::from_iter((0..24 << 20).map(|_| random.u8(..))));
        Subject {
            package: "hexyl",
            arguments: vec!["--color=always".into(), project.directory.join("input").display().to_string()],
            plain: project.build("--release").join("hexyl"),
            by_tool: project.build_with(project.tool("build --release"), "profiled").join("hexyl"),
            by_macro: Some(project.build("--release --features profile").join("hexyl")),
            counting_all: None,
            is_parser: false,
            two_runs: project.tool("run --two-runs --runs 3 --"),
        }
    }

    fn run(&self, program: &PathBuf) -> Command {
        let mut run = command(program);
        run.args(&self.arguments).stdout(Stdio::null());
        run
    }

    /// perf's samples go to the crate's innermost function, inlined frames included. Beside the shares that they give
    /// comes each function's time in one run, with its callees'.
    fn by_perf(&self) -> (Shares, Shares) {
        let is_own = |place: &&Place| place.is_in(self.package);
        let (mut shares, mut total_ns, mut samples, mut runs) = (Shares::new(), Shares::new(), 0, 0.0);
        while samples < LEAST_SAMPLES {
            for stack in perf::sample(&self.plain, &self.arguments) {
                let own = || stack.iter().filter(is_own).map(portable);
                samples += u64::from(own().next().is_some());
                own().take(1).for_each(|place| *shares.entry(place).or_default() += 1.0);
                BTreeSet::from_iter(own())
                    .into_iter()
                    .for_each(|place| *total_ns.entry(place).or_default() += perf::SAMPLE_NS);
            }
            runs += 1.0;
            assert!(samples > 0, "perf placed no sample in the crate");
        }
        total_ns.values_mut().for_each(|ns| *ns /= runs);
        (normalised(shares), total_ns)
    }
}

/// The copies of a crate are in different directories.
pub fn portable(place: &Place) -> Place {
    Place { file: place.file[place.file.rfind("src/").unwrap_or(0)..].into(), ..*place }
}

pub fn normalised(mut times: Shares) -> Shares {
    let whole: f64 = times.values().sum();
    times.values_mut().for_each(|time| *time /= whole / 100.0);
    times
}

/// The shares in as many runs of `command` as give that many samples.
pub fn our_shares(command: &mut Command, least_samples: u64) -> Shares {
    let (mut times, mut samples) = (Shares::new(), 0);
    while samples < least_samples {
        let saved: Saved = support::profile(command).1;
        samples += saved.0["sampling"]["taken"].as_u64().filter(|&taken| taken > 0).expect("no sample was taken");
        for function in saved.functions() {
            *times.entry(coverage::place(function)).or_default() += function["sampled_self_ns"].as_f64().unwrap();
        }
    }
    normalised(times)
}

fn pairs<'a>(left: &'a Shares, right: &'a Shares) -> impl Iterator<Item = (&'a Place, f64, f64)> {
    left.iter().map(|(place, &share)| (place, share, right.get(place).copied().unwrap_or(0.0)))
}

pub fn agreement(left: &Shares, right: &Shares) -> f64 {
    pairs(left, right).map(|(_, left, right)| left.min(right)).sum()
}

/// The five hottest functions, and by how many points the last of them leads the sixth.
fn top_five(shares: &Shares) -> (Vec<&Place>, f64) {
    let mut ranked = Vec::from_iter(shares);
    ranked.sort_by(|left, right| right.1.total_cmp(left.1));
    let mut five = Vec::from_iter(ranked.iter().take(5).map(|row| row.0));
    five.sort();
    (five, ranked.get(5).map_or(0.0, |sixth| ranked[4].1 - sixth.1))
}

/// The hottest function, and by how many points it leads.
pub fn leader(shares: &Shares) -> (&Place, f64) {
    let mut ranked = Vec::from_iter(shares);
    ranked.sort_by(|left, right| right.1.total_cmp(left.1));
    (ranked[0].0, ranked[0].1 - ranked.get(1).map_or(0.0, |second| *second.1))
}

fn beside_busy_loops<T>(work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let loops = 4 * std::thread::available_parallelism().unwrap().get();
        (0..loops).for_each(|_| {
            drop(scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    std::hint::black_box((0..1_000).map(std::hint::black_box).max());
                }
            }))
        });
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Relaxed);
        result.unwrap()
    })
}

/// Prints a subject's row, and returns its agreements by the two routes, and what it counts.
fn measure(subject: &mut Subject, has: &dyn Fn(&str) -> bool) -> (f64, Option<f64>, Option<Coverage>) {
    let ours = our_shares(&mut subject.run(&subject.by_tool), LEAST_SAMPLES);
    let (perfs, total_ns) = subject.by_perf();
    let by_macro =
        subject.by_macro.as_ref().map(|built| agreement(&our_shares(&mut subject.run(built), LEAST_SAMPLES), &perfs));
    print!(
        "{:16}{:8.1}%{:>14}",
        subject.package,
        agreement(&ours, &perfs),
        by_macro.map_or(String::new(), |share| format!("{share:.1}%"))
    );
    let (first, lead) = leader(&perfs);
    print!("{:>12}", if lead >= 10.0 { judged(leader(&ours).0 == first) } else { "no lead" });
    if !has("--quick") {
        let again = subject.by_perf().0;
        let mut refused = subject.run(&subject.by_tool);
        let refused = our_shares(support::forbid(&mut refused, [libc::SYS_perf_event_open; 2]), LEAST_SAMPLES);
        let two_runs = our_shares(subject.two_runs.args(&subject.arguments).stdout(Stdio::null()), LEAST_SAMPLES);
        let busy = beside_busy_loops(|| our_shares(&mut subject.run(&subject.by_tool), LEAST_SAMPLES));
        let moved = pairs(&ours, &busy).map(|(_, quiet, busy)| (quiet - busy).abs()).fold(0.0, f64::max);
        let [refused, two_runs, again_agrees] = [&refused, &two_runs, &again].map(|shares| agreement(shares, &perfs));
        let [is_close, is_steady] = [two_runs >= again_agrees - 2.0, moved < 3.0].map(judged);
        print!("{refused:10.1}%{two_runs:6.1}% {is_close:6}{again_agrees:9.1}%{moved:6.1} {is_steady:6}");
        // A lead of less than a point would not hold in a third run of perf either.
        let [(five, lead), (five_again, lead_again)] = [&perfs, &again].map(top_five);
        if five == five_again && lead.min(lead_again) >= 1.0 {
            let runs =
                Vec::from_iter((0..RUNS_FOR_STABILITY).map(|_| our_shares(&mut subject.run(&subject.by_tool), 1)));
            let same_as = |five: &[&Place]| runs.iter().filter(|run| top_five(run).0 == five).count();
            let most_often = runs.iter().map(|run| same_as(&top_five(run).0)).max().unwrap_or(0);
            print!(
                "  {most_often} of {RUNS_FOR_STABILITY} {}; perf's five in {}",
                judged(most_often >= 19),
                same_as(&five)
            );
        } else {
            print!("  perf's are not stable");
        }
    }
    println!();
    for (Place { file, line, .. }, our, perfs) in
        pairs(&ours, &perfs).filter(|row| has("--rows") && row.1.max(row.2) > 1.0)
    {
        println!("    ours {our:4.1}%  perf {perfs:4.1}%  {file}:{line}");
    }
    let saved = |program| support::profile(&mut subject.run(program)).1;
    let coverage =
        subject.counting_all.as_ref().map(|all| Coverage::of(&saved(&subject.by_tool), &saved(all), &total_ns));
    (agreement(&ours, &perfs), by_macro, coverage)
}

pub fn compare(subjects: impl Iterator<Item = Subject>, has: &dyn Fn(&str) -> bool) {
    succeed(command("perf").arg("--version"));
    println!("Agreement with perf. Targets: --two-runs within 2 points of perf again, under 3 points moved, 19 of 20");
    println!(
        "{:17}the tool  whole_crate!  same first  no events  --two-runs  perf again  moved, busy  the same five on top",
        ""
    );
    let all = Vec::from_iter(subjects.map(|mut subject| (measure(&mut subject, has), subject)));
    let by_tool = Vec::from_iter(all.iter().filter(|own| own.1.counting_all.is_some()).map(|own| own.0.0));
    let by_macro = Vec::from_iter(all.iter().filter_map(|own| own.0.1));
    let mean = |all: &[f64]| all.iter().sum::<f64>() / all.len() as f64;
    for (label, figure, target) in [
        ("the tool, mean of the crates", mean(&by_tool), 88.0),
        ("whole_crate!, mean", mean(&by_macro), 85.0),
        (
            "either route, the least",
            all.iter().map(|own| own.0.0).chain(by_macro.iter().copied()).fold(100.0, f64::min),
            80.0,
        ),
    ] {
        println!("{label:32}{figure:.1}%  {target}% {}", judged(figure >= target));
    }
    println!("Counts. Targets: half of the functions that ran in a parser, and all that take over 100 ns a call");
    println!("{:20}counted         slow, uncounted", "");
    all.iter().for_each(|(own, subject)| own.2.iter().for_each(|own| own.print(subject.package, subject.is_parser)));
}
