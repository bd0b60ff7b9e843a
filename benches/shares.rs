//! How far shares of the CPU time are from the truth, on a quiet machine and a busy one, and how often the margin holds.

#[path = "../tests/support/mod.rs"]
mod support;

#[cfg(target_os = "linux")]
mod linux {
    use crate::support::shares::{self, BY_CHANCE, CASES, error};
    use crate::support::timing::{judged, verdict};
    use crate::support::{Project, Saved, checkout, forbid, succeed};
    use std::ops::RangeInclusive;
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Relaxed;

    const MOST_POINTS: f64 = 5.0;
    const MARGIN_RUNS: usize = 200;

    /// The error, and the margin if the report has one. Any filter keeps the runtime from asking for events.
    fn run(case: &str, has_events: bool) -> (f64, Option<f64>) {
        let (run, file) =
            shares::run(case, |tool| if has_events { tool } else { forbid(tool, [libc::SYS_perf_event_open; 2]) });
        (
            error(&file, &run.stdout),
            run.stderr.split_once("off by ").and_then(|own| own.1.split(' ').next()?.parse().ok()),
        )
    }

    /// Runs `work`, beside a thread that spins for each core if the machine is to be busy.
    fn under<T>(is_busy: bool, work: impl FnOnce() -> T) -> T {
        let (is_on, cores) = (AtomicBool::new(is_busy), std::thread::available_parallelism().unwrap().get());
        std::thread::scope(|scope| {
            (0..cores).for_each(|_| {
                _ = scope.spawn(|| {
                    while is_on.load(Relaxed) {
                        std::hint::spin_loop()
                    }
                })
            });
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            is_on.store(false, Relaxed);
            result.unwrap()
        })
    }

    pub fn errors() {
        println!("The worst of three runs: quiet with events and without, and then busy");
        for case in CASES {
            let runs = |has_events| [(); 3].map(|()| run(case, has_events));
            let all = [false, true].map(|is_busy| under(is_busy, || [true, false].map(runs))).concat();
            let worst = Vec::from_iter(all.iter().map(|runs| runs.iter().map(|own| own.0).fold(0.0, f64::max)));
            let outside = all.iter().flatten().filter(|own| own.1.is_some_and(|margin| own.0 > margin)).count();
            let verdict = verdict(worst.iter().copied().fold(0.0, f64::max), MOST_POINTS, " points");
            println!("{case:40}{worst:4.1?}  {verdict}; {outside} outside the margin");
        }
    }

    fn show(label: &str, measured: f64, target: RangeInclusive<f64>) {
        println!("{label:40}{measured:5.1}  {target:?} {}", judged(target.contains(&measured)));
    }

    /// The other figures that are split by samples: the kernel's time, the probes' time, and calls by caller.
    pub fn parts() {
        let tool = |arguments| succeed(&mut shares::project().tool(arguments)).stdout;
        tool("run -q --bin kernel");
        let report = Saved(serde_json::from_str(&tool("report --json")).unwrap());
        for (name, target) in [("clear", 80.0..=100.0), ("compute", 0.0..=20.0)] {
            let lines = report.function(name)["lines"].as_array().unwrap();
            let sum = |key| lines.iter().filter_map(|line| line[key].as_f64()).sum::<f64>();
            show(&format!("% of `{name}` in the kernel"), 100.0 * sum("kernel_ns") / sum("cpu_ns"), target);
        }

        tool("run -q --runs 3 --count tiny --bin callers");
        let callers = tool("callers tiny");
        let often = callers.lines().find(|line| line.contains("::often")).unwrap();
        let calls: f64 = often.split_whitespace().nth(2).unwrap().replace([',', '~'], "").parse().unwrap();
        show("millions of calls, where 70 are true", calls / 1e6, 43.0..=80.0);

        let project = Project::package("sampled", "2024", "libc = '0.2'");
        project.write("src/main.rs", std::fs::read(checkout().join("tests/programs/src/bin/sampled.rs")).unwrap());
        let table = succeed(&mut project.tool("run -q probes")).stderr;
        let share = table.split_once("% in probes").unwrap().0.rsplit(' ').next().unwrap();
        show("% in probes, which are under half", share.parse().unwrap(), 10.0..=75.0);
    }

    /// A run counts only if every one of its shares is inside. The argument `quiet` or `busy` chooses one half.
    pub fn margins() {
        let is_left_out = |is_busy| std::env::args().any(|own| own == if is_busy { "quiet" } else { "busy" });
        for is_busy in [false, true].into_iter().filter(|&is_busy| !is_left_out(is_busy)) {
            let one = |number: usize| {
                let (points, margin) = run(BY_CHANCE[number % 2], number % 4 < 2);
                (points, margin.expect("the report has no margin"))
            };
            let all: Vec<(f64, f64)> = under(is_busy, || (0..MARGIN_RUNS).map(one).collect());
            let inside = all.iter().filter(|(points, margin)| points <= margin).count();
            let machine = if is_busy { "busy" } else { "quiet" };
            println!(
                "{machine}: {inside} of {MARGIN_RUNS} inside, 19 in 20 {}",
                judged(20 * inside >= 19 * MARGIN_RUNS)
            );
            for (index, case) in BY_CHANCE.iter().enumerate() {
                let own = || all.iter().skip(index).step_by(BY_CHANCE.len());
                let mean = |figure: fn(&(f64, f64)) -> f64| own().map(figure).sum::<f64>() / own().count() as f64;
                println!(
                    "  {case}: {} inside; a mean margin of {:.1}, an error of {:.1}, and {:.1} at worst",
                    own().filter(|(points, margin)| points <= margin).count(),
                    mean(|own| own.1),
                    mean(|own| own.0),
                    own().map(|own| own.0).fold(0.0, f64::max)
                );
            }
        }
    }
}

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    let is_given = |option| std::env::args().any(|argument| argument == option);
    if !is_given("--only-margins") {
        linux::errors();
        linux::parts();
    }
    (!is_given("--only-errors")).then(linux::margins);
    support::timing::outcome()
}

#[cfg(not(target_os = "linux"))]
fn main() {}
