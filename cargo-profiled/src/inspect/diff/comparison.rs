//! The figures of two runs side by side.

use super::Plain;
use super::elapsed::Elapsed;
use super::explanation::Explanation;
use super::verdict::Verdict;
use crate::inspect::input;
use anyhow::{Context, Result, bail};
use profiler_report::labels;
use profiler_report::text::printable;
use profiler_report::{Blocks, Measure, Profile, Summary};

/// A function's time is noise, however much it has grown, until the growth is this share of the whole.
const NOTABLE_SHARE: f64 = 0.01;
/// The same for what a function holds of the heap, which is an estimate.
const NOTABLE_HELD_SHARE: f64 = 0.1;

#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    Calls,
    Time,
    Allocations,
    Wait,
    Peak,
    Live,
    /// Only the whole has this.
    Cpu,
}

impl Figure {
    pub const ALL: [Figure; 7] =
        [Figure::Calls, Figure::Time, Figure::Allocations, Figure::Wait, Figure::Peak, Figure::Live, Figure::Cpu];

    pub fn name(self) -> &'static str {
        ["calls", "time", "allocs", "wait", "peak", "live", "cpu"][self as usize]
    }

    /// Whether two runs of one build may differ in it.
    pub fn is_noisy(self) -> bool {
        !matches!(self, Figure::Calls | Figure::Allocations)
    }

    /// Whether a function that was only counted has its amount in its callers'.
    pub fn needs_timing(self) -> bool {
        matches!(self, Figure::Time | Figure::Allocations)
    }

    pub fn is_time(self) -> bool {
        matches!(self, Figure::Time | Figure::Wait | Figure::Cpu)
    }

    pub fn is_held(self) -> bool {
        matches!(self, Figure::Peak | Figure::Live)
    }
}

/// One function, or the total. Each pair is the old and the new.
#[derive(Default)]
pub struct Row {
    pub label: String,
    pub ran: [bool; 2],
    pub is_timed: bool,
    /// Whether either run lacks its count. Its calls are then left out of both.
    pub is_uncounted: bool,
    figures: [[f64; 2]; Figure::ALL.len()],
}

impl Row {
    pub fn pair(&self, figure: Figure) -> [f64; 2] {
        self.figures[figure as usize]
    }

    pub fn growth(&self, figure: Figure) -> f64 {
        self.pair(figure)[1] - self.pair(figure)[0]
    }
}

pub struct Comparison {
    pub cpu: Explanation,
    pub elapsed: Elapsed,
    pub plain: Option<Plain>,
    pub rows: Vec<Row>,
    pub total: Row,
    /// What the figures of each run have been divided by.
    pub work: [f64; 2],
    /// The function whose calls those are, and whether it has times.
    pub per: Option<(String, bool)>,
    /// Whether any function may have made calls that are in no figure.
    pub has_uncounted: bool,
    /// The functions that are left out as no part of that work.
    pub left_out: Vec<usize>,
    /// For each function, whether its elapsed time and its allocations count as its callers'.
    pub folded: Vec<bool>,
    lacks: [Option<String>; Figure::ALL.len()],
    wall_ns: f64,
}

impl Comparison {
    /// The profiles must have the same list of functions.
    pub fn new(originals: [&Profile; 2], per: Option<&str>, plain: Option<Plain>) -> Result<Comparison> {
        let mut profiles = originals.map(Profile::clone);
        // Which functions are timed varies from run to run, and their callers' time and allocations with it.
        let [old, new] = profiles.each_ref().map(|profile| profile.summaries());
        let waits = profiles.each_ref().map(|profile| profile.waiting().stalled_ns);
        let memories = profiles.each_ref().map(|profile| profile.memory());
        let is_untimed = |summary: &Summary| summary.is_uncounted || summary.timed_calls < summary.calls;
        let folded: Vec<bool> = old.iter().zip(&new).map(|(old, new)| is_untimed(old) || is_untimed(new)).collect();
        profiles.iter_mut().for_each(|profile| profile.fold(&folded));
        let profiles = profiles.each_ref();
        let summaries = profiles.map(Profile::summaries);
        let both = |function: usize| summaries.each_ref().map(|summaries| summaries[function]);

        let unit = per.map(|name| unit_of_work(profiles[1], name, both).context("--per")).transpose()?;
        let runs = profiles.map(Profile::run_count);
        let work = unit.map_or(runs, |unit| both(unit).map(|summary| summary.calls));
        let under_unit = unit.map(|unit| called_under(profiles, unit));
        // Setting up and reporting do not grow with the work, and so would seem to change when divided by it.
        let is_part_of_work = |function: usize| {
            let [old, new] = both(function);
            let is_rare = old.calls < work[0] && new.calls < work[1];
            let is_fixed = old.calls == new.calls && work[0] != work[1];
            let is_apart = is_fixed || is_rare && (old.timed || new.timed);
            !is_apart || old.is_uncounted || new.is_uncounted || under_unit.as_ref().is_none_or(|under| under[function])
        };

        let work = work.map(|calls| calls as f64);
        let held = |blocks: [&Blocks; 2]| {
            [Measure::Peak, Measure::Live].map(|measure| blocks.map(|own| own.figure(measure) as f64))
        };
        let row = |label: String, pair: [Summary; 2], wait: [u64; 2], [peak, live]: [[f64; 2]; 2]| {
            let is_uncounted = pair.iter().any(|row| row.is_uncounted);
            let spent = [
                pair.map(|row| if is_uncounted { 0 } else { row.calls }),
                pair.map(|row| row.own),
                pair.map(|row| row.allocations),
                wait,
            ];
            let [calls, time, allocations, wait] = spent.map(|[old, new]| [old as f64 / work[0], new as f64 / work[1]]);
            let (ran, is_timed) = (pair.map(|summary| summary.was_seen()), pair.iter().any(|summary| summary.timed));
            Row { label, ran, is_timed, is_uncounted, figures: [calls, time, allocations, wait, peak, live, [0.0; 2]] }
        };
        let functions = labels(&profiles[1].functions).into_iter().enumerate().filter(|own| is_part_of_work(own.0));
        let mut rows = Vec::from_iter(functions.map(|(index, label)| {
            let blocks = memories.each_ref().map(|memory| &memory.own[index]);
            row(label, both(index), waits.each_ref().map(|ns| ns[index]), held(blocks))
        }));
        let left_out = Vec::from_iter((0..folded.len()).filter(|&own| !is_part_of_work(own)));
        let outside = profiles.map(|profile| profile.threads.iter().map(|thread| thread.allocations).sum());
        if unit.is_none() && outside != [0; 2] {
            let pair = outside.map(|allocations| Summary { allocations, timed: true, ..Summary::default() });
            rows.push(row("(outside timed code)".into(), pair, [0; 2], [[0.0; 2]; 2]));
        }
        let mut sums = Figure::ALL.map(|figure| [0, 1].map(|side| rows.iter().map(|row| row.pair(figure)[side]).sum()));
        [sums[Figure::Peak as usize], sums[Figure::Live as usize]] =
            held(memories.each_ref().map(|memory| &memory.whole));

        let verdict = |figure: usize| plain.as_ref().map(|plain| plain.verdicts[figure]);
        let cpu = Explanation::new(originals, work, verdict(0));
        let total = Row { label: "total".into(), ran: [true; 2], is_timed: true, is_uncounted: false, figures: sums };
        let per = unit.map(|unit| (printable(&profiles[1].functions[unit].name), !folded[unit]));
        Ok(Comparison {
            elapsed: Elapsed::new(originals, work, verdict(1), cpu.probes_ns),
            cpu,
            lacks: Figure::ALL.map(|figure| lack(figure, originals, &total, &per)),
            plain,
            total,
            rows,
            work,
            per,
            has_uncounted: originals.iter().any(|profile| profile.has_uncounted()),
            left_out,
            folded,
            wall_ns: profiles[0].wall_ns as f64 / work[0],
        })
    }

    /// Why `figure` cannot be compared, if so.
    pub fn lacks(&self, figure: Figure) -> Option<&str> {
        self.lacks[figure as usize].as_deref()
    }

    /// A change of `figure` up to this is noise.
    pub fn noise(&self, figure: Figure) -> f64 {
        match figure {
            Figure::Wait => self.total.pair(figure)[0].max(self.wall_ns) * NOTABLE_SHARE,
            _ if figure.is_held() => self.total.pair(figure)[0] * NOTABLE_HELD_SHARE,
            _ if figure.is_noisy() => self.total.pair(figure)[0] * NOTABLE_SHARE,
            _ => 0.0,
        }
    }

    /// Whether the first line is on the elapsed time. That is what users wait for, but the CPU time is steadier, and so
    /// speaks for both where they agree.
    pub fn is_by_elapsed(&self) -> bool {
        let (cpu, elapsed) = (&self.cpu.verdict, &self.elapsed.verdict);
        if self.plain.is_none() {
            return self.per.is_none() && elapsed.is_clear() && elapsed.conclusion() != cpu.conclusion();
        }
        let mostly_computes = (0..2).all(|side| 2.0 * cpu.amounts[side] >= elapsed.amounts[side]);
        !(mostly_computes && cpu.overlaps(elapsed) && (cpu.conclusion() == elapsed.conclusion() || !elapsed.is_clear()))
    }

    /// The verdict of the first line.
    pub fn lead(&self) -> &Verdict {
        if self.is_by_elapsed() { &self.elapsed.verdict } else { &self.cpu.verdict }
    }

    pub fn is_start_up(&self) -> bool {
        self.plain.as_ref().is_some_and(|plain| plain.is_start_up)
    }
}

fn lack(figure: Figure, profiles: [&Profile; 2], total: &Row, per: &Option<(String, bool)>) -> Option<String> {
    let both = |test: fn(&Profile) -> bool| profiles.into_iter().all(test);
    let need = match (figure, per) {
        (Figure::Cpu, _) if both(|own| own.cpu_ns > 0) => return None,
        (Figure::Cpu, _) => return Some("both profiles must have their CPU time".into()),
        _ if !both(Profile::has_figures) => "been profiled",
        (Figure::Calls, _) if !both(Profile::has_calls) => "counted a call",
        (Figure::Time, None) if total.pair(figure).contains(&0.0) => "timed a call",
        (Figure::Peak | Figure::Live, _) if !both(Profile::knows_heap) => "had --alloc",
        (Figure::Wait, _) if !both(Profile::knows_waits) => "been sampled, on Linux",
        (Figure::Allocations, _) if !both(Profile::has_allocations) => "counted allocations, with --alloc",
        (_, Some((name, false))) if figure.needs_timing() => {
            return Some(format!("`{name}` was only counted; name it with --time in both runs"));
        }
        _ => return None,
    };
    Some(format!("both runs must have {need}"))
}

fn unit_of_work(profile: &Profile, name: &str, both: impl Fn(usize) -> [Summary; 2]) -> Result<usize> {
    let found = input::functions_called(profile, name)?;
    let &[unit] = &found[..] else {
        let labels = labels(&profile.functions);
        bail!("`{name}` names {} functions, such as {} and {}", found.len(), labels[found[0]], labels[found[1]]);
    };
    if let Some(side) = both(unit).iter().position(|summary| summary.is_uncounted) {
        bail!("`{name}` went uncounted in the {} run: name it with --count", ["old", "new"][side]);
    }
    if let Some(side) = both(unit).iter().position(|summary| summary.calls == 0) {
        bail!("`{name}` was not called in the {} run", ["old", "new"][side]);
    }
    Ok(unit)
}

/// For each function, whether it is `unit` or was timed inside a call of it.
fn called_under(profiles: [&Profile; 2], unit: usize) -> Vec<bool> {
    let mut functions = vec![false; profiles[0].functions.len()];
    for thread in profiles.iter().flat_map(|profile| &profile.threads) {
        let mut is_under: Vec<bool> = Vec::new();
        for (index, node) in thread.nodes.iter().enumerate() {
            is_under.push(node.function == unit || node.parent.is_some_and(|parent| is_under[parent]));
            functions[node.function] |= is_under[index];
        }
    }
    functions
}

#[cfg(test)]
mod tests {
    use super::super::{limits::Limit, verdict::Outcome};
    use super::*;
    use crate::saved::{matching::share_functions, runs::add_run};
    use profiler_report::Untimed;
    use profiler_report::examples::profile;

    fn culprits(mut old: Profile, mut new: Profile, per: Option<&str>, figure: Figure) -> Vec<String> {
        share_functions(&mut old, &mut new);
        let comparison = Comparison::new([&old, &new], per, None).unwrap();
        let name = |row: &Row| row.label.split(' ').next().unwrap().into();
        comparison.culprits(Limit { figure, percent: 5.0 }).into_iter().map(name).collect()
    }

    #[test]
    fn a_limit_holds_for_each_function_and_for_the_total() {
        let old = || profile(&[("a", 10_000, 1), ("b", 100, 1)]);
        let with = |paths| culprits(old(), profile(paths), None, Figure::Calls);
        assert_eq!(with(&[("a", 10_000, 1), ("b", 105, 1), ("added", 9, 1)]), [""; 0]);
        assert_eq!(with(&[("a", 9_000, 1), ("b", 106, 1)]), ["b"]);
        assert_eq!(with(&[("a", 10_000, 1), ("added", 700, 1)]), ["total", "added"]);
    }

    #[test]
    fn a_tiny_time_is_noise() {
        let [old, new] =
            [(1_000, 100, 1), (900, 150, 9)].map(|(a, b, c)| profile(&[("a", 1, a), ("b", 1, b), ("c", 1, c)]));
        assert_eq!(culprits(old, new, None, Figure::Time), ["b"]);
    }

    /// Ten runs, whose only function takes these times in turn.
    fn runs_of(ms: [u64; 2]) -> Profile {
        let run = |index: usize| Some(Profile { cpu_ns: 9, ..profile(&[("a", 1, ms[index % 2] * 1_000_000)]) });
        (0..10).fold(None, |sum, index| add_run(sum, run(index)).unwrap()).unwrap()
    }

    #[test]
    fn a_limit_on_time_heeds_the_spread_of_the_runs() {
        let outcome = |old, new| {
            let comparison = Comparison::new([&runs_of(old), &runs_of(new)], None, None).unwrap();
            comparison.outcome(Limit { figure: Figure::Time, percent: 10.0 })
        };
        assert_eq!([[100, 101], [120, 121]].map(|new| outcome([100, 101], new)), [Outcome::Passed, Outcome::Failed]);
        assert_eq!([[50, 150], [70, 170]].map(|new| outcome([50, 150], new)), [Outcome::Undecided; 2]);
    }

    /// Each is the old milliseconds, the ratio, and the half-width of its interval. The profiles are far apart.
    fn with_plain(cpu: [f64; 3], elapsed: [f64; 3], is_start_up: bool) -> Comparison {
        let verdict = |[ms, ratio, margin]: [f64; 3]| Verdict {
            amounts: [ms * 1e6, ms * 1e6 * ratio],
            runs: [9; 2],
            ratio: [ratio, ratio - margin, ratio + margin],
        };
        let verdicts = [cpu, elapsed, cpu].map(verdict);
        let plain = Plain { verdicts, is_start_up, output_differs: false, ending: Default::default() };
        Comparison::new([&runs_of([10; 2]), &runs_of([90; 2])], None, Some(plain)).unwrap()
    }

    #[test]
    fn plain_builds_decide_a_limit_on_time_unless_they_are_all_start_up() {
        let outcome = |ratio, is_start_up| {
            let comparison = with_plain([9.0, 1.0, 0.01], [9.0, ratio, 0.02], is_start_up);
            comparison.outcome(Limit { figure: Figure::Time, percent: 5.0 })
        };
        assert_eq!(
            [1.0, 1.05, 1.1].map(|ratio| outcome(ratio, false)),
            [Outcome::Passed, Outcome::Undecided, Outcome::Failed]
        );
        assert_eq!([1.0, 1.1].map(|ratio| outcome(ratio, true)), [Outcome::Undecided, Outcome::Failed]);
    }

    #[test]
    fn the_cpu_time_leads_only_where_it_speaks_for_the_elapsed_time() {
        let is_by_elapsed = |cpu, elapsed| with_plain(cpu, elapsed, false).is_by_elapsed();
        // More work, on a quiet and on a busy machine.
        assert!(
            !is_by_elapsed([99.0, 1.1, 0.01], [100.0, 1.1, 0.01])
                && !is_by_elapsed([99.0, 1.1, 0.01], [150.0, 1.0, 0.2])
        );
        // Waits that overlap, work on more cores, and CPU time that is lost in a wait.
        assert!(
            is_by_elapsed([1.0, 2.0, 0.1], [247.0, 0.06, 0.01]) && is_by_elapsed([99.0, 1.1, 0.01], [100.0, 0.6, 0.01])
        );
        assert!(is_by_elapsed([1.0, 1.1, 0.01], [100.0, 1.0, 0.2]));
    }

    #[test]
    fn fewer_iterations_neither_hide_nor_fake_a_regression() {
        let run = |iterations: u64, steps: u64| {
            let paths = [("setup", 1, 9), ("round", 100 + iterations.ilog2() as u64, 9), ("round;work", iterations, 9)];
            profile(&[&paths[..], &[("round;work;step", iterations * steps / 10, 9)]].concat())
        };
        assert_eq!(culprits(run(3_000, 1), run(700, 1), Some("work"), Figure::Calls), [""; 0]);
        assert_eq!(culprits(run(3_000, 1), run(700, 2), Some("work"), Figure::Calls), ["total", "step"]);
    }

    #[test]
    fn allocations_do_not_move_with_what_was_timed() {
        let (mut old, mut new) = (profile(&[("a", 1, 1), ("a;b", 9, 1)]), profile(&[("a", 1, 1), ("a;b", 2, 1)]));
        new.threads[0].untimed.push(Untimed { function: 1, calls: 7 });
        for (profile, counts) in [(&mut old, [1, 9]), (&mut new, [8, 2])] {
            profile.threads[0].nodes.iter_mut().zip(counts).for_each(|(node, count)| node.allocations = count);
        }
        assert_eq!(culprits(old, new, None, Figure::Allocations), [""; 0]);
    }

    #[test]
    fn a_time_is_as_uncertain_as_the_whole_and_a_count_is_not() {
        let mut comparison = Comparison::new([&runs_of([1; 2]); 2], None, None).unwrap();
        (comparison.elapsed.spread_ns, comparison.elapsed.drift) = (30.0, 2.0);
        let range = |pair, figure| comparison.range(&Row { figures: [pair; 7], ..Row::default() }, figure);
        assert_eq!(range([100.0, 110.0], Figure::Wait), [110.0, 40.0, 280.0]);
        assert_eq!(range([5.0, 10.0], Figure::Time), [10.0, 0.0, 60.0]);
        assert_eq!(range([100.0, 110.0], Figure::Calls), [110.0; 3]);
    }

    #[test]
    fn noise_is_a_share_of_the_old_whole() {
        let run = Profile { wall_ns: 50_000, ..profiler_report::examples::with_everything() };
        let comparison = Comparison::new([&run; 2], None, None).unwrap();
        assert_eq!(
            Figure::ALL.map(|figure| comparison.total.pair(figure)[0]),
            [28.0, 7_300.0, 4.0, 6_000.0, 9_000.0, 320.0, 0.0]
        );
        assert_eq!(Figure::ALL.map(|figure| comparison.noise(figure)), [0.0, 73.0, 0.0, 500.0, 900.0, 32.0, 0.0]);
    }

    #[test]
    fn a_figure_that_either_run_lacks_is_refused() {
        let whole = profiler_report::examples::with_everything();
        let lacking = |old: &Profile, per| {
            let (mut old, mut new) = (old.clone(), whole.clone());
            share_functions(&mut old, &mut new);
            let comparison = Comparison::new([&old, &new], per, None).unwrap();
            Vec::from_iter(Figure::ALL.into_iter().filter(|&own| comparison.lacks(own).is_some()).map(Figure::name))
        };
        assert_eq!([None, Some("fetch")].map(|per| lacking(&whole, per)), [[""; 0]; 2]);
        assert_eq!(lacking(&whole, Some("get")), ["time", "allocs"]);
        assert_eq!(lacking(&profile(&[("a", 1, 1)]), None), ["allocs", "wait", "peak", "live"]);
        assert_eq!(lacking(&profile(&[("a", 0, 1)]), None), ["calls", "time", "allocs", "wait", "peak", "live"]);
        assert_eq!(lacking(&profile(&[("a", 1, 0)]), None), ["time", "allocs", "wait", "peak", "live", "cpu"]);
    }

    #[test]
    fn only_what_grows_with_the_work_is_divided_by_it() {
        let run = |work, [fixed, rare, often]: [u64; 3]| {
            let inside = [("work", work, 9), ("work;inside", 1, 9)];
            profile(&[&inside[..], &[("fixed", fixed, 9), ("rare", rare, 9), ("often", often, 9)]].concat())
        };
        let left_out = |old, new| Comparison::new([&old, &new], Some("work"), None).unwrap().left_out;
        assert_eq!(left_out(run(10, [99, 9, 10]), run(20, [99, 19, 19])), [2, 3]);
        assert_eq!(left_out(run(10, [99, 9, 9]), run(10, [99, 8, 10])), [3]);
    }

    #[test]
    fn the_total_of_the_waits_must_grow_by_more_than_noise() {
        let outcome = |more_ns| {
            let old = Profile { wall_ns: 1_000_000, ..profiler_report::examples::blocked() };
            let mut new = old.clone();
            new.threads[0].waits[1].ns += more_ns;
            let mut comparison = Comparison::new([&old, &new], None, None).unwrap();
            comparison.elapsed.drift = 1.0;
            comparison.outcome(Limit { figure: Figure::Wait, percent: 5.0 })
        };
        assert_eq!([10_000, 10_001].map(outcome), [Outcome::Passed, Outcome::Failed]);
    }

    #[test]
    fn saved_profiles_lead_with_the_elapsed_time_only_if_it_clearly_says_otherwise() {
        let leads = |cpu_ms: u64, wall_ms: u64| {
            let run =
                |cpu_ms, wall_ms| Profile { cpu_ns: cpu_ms * 1_000_000, ..profile(&[("a", 1, wall_ms * 1_000_000)]) };
            Comparison::new([&run(100, 100), &run(cpu_ms, wall_ms)], None, None).unwrap().is_by_elapsed()
        };
        assert_eq!([leads(100, 300), leads(300, 300), leads(300, 100)], [true, false, false]);
    }
}
