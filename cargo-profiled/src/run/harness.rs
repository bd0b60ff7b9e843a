//! What a run of tests or benchmarks adds to the report.

use crate::analysis::cases;
use profiler_report::grid::Grid;
use profiler_report::text::{about, percent, printable, rough_duration};
use profiler_report::{Profile, labels};

const MOST_CASES: usize = 5;
/// With fewer samples a case cannot be ranked, or its time divided.
const FEWEST_SAMPLES: f64 = 5.0;

pub fn render(profile: &Profile, is_bench: bool) -> Grid {
    let (mut grid, labels, cpu) = (Grid::default(), labels(&profile.functions), profile.estimates());
    grid.shortens = true;
    let least_ns = (cpu.whole_ns / 100).max((FEWEST_SAMPLES * cpu.sample_ns()) as u64);
    let cases = Vec::from_iter(cases::all(profile).into_iter().filter(|case| case.ns >= least_ns));
    if cases.len() > 1 {
        let what = if is_bench { "benchmark" } else { "test" };
        grid.heading(["CPU"], &format!("{what}; `cargo profiled report --focus` gives each a table"));
        for case in cases.iter().take(MOST_CASES) {
            let (function, ns) = case.functions[0];
            let name = printable(profiler_report::names::short(&profile.functions[function].name).0);
            let most = (function != case.entry).then(|| format!(": {} in {name}", cpu.integer_share(ns, case.ns)));
            let time = about(&rough_duration(case.ns, cpu.sample_ns()));
            grid.row([time], &labels[case.entry]).between("", &most.unwrap_or_default());
        }
    }
    if is_bench {
        let share =
            percent(cpu.probe_ns, cpu.probe_ns + cpu.whole_ns).max(percent(profile.probe_ns, profile.cpu_ns)).min(99.0);
        grid.text(format!("The benchmarks' own timings are too high: they are of the build with probes, which took {share:.0}% of it or more."));
    }
    grid
}
