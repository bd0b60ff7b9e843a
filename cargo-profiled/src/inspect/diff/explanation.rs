//! The functions that explain a change of CPU time.

use super::verdict::{self, Side, Verdict};
use profiler_report::grid::Grid;
use profiler_report::text::{UNCOUNTED, grouped, rough_time};
use profiler_report::{Analysis, LineCost, Measure, Profile};

/// Among hundreds of functions, some move by twice their standard deviation in any two runs.
const DEVIATIONS: f64 = 4.0;
/// Sampling is not quite random, so a change must also be this share of the whole.
const LEAST_SHARE: f64 = 0.02;

/// With fewer, the share of the probes is unknown.
const ENOUGH_SAMPLES: u64 = 100;
/// What a counted call may cost, where samples have seen the probes' own instructions, and where they have not.
const DOUBT_PER_CALL_NS: [f64; 2] = [0.3, 2.0];

/// One function. Each pair is the old and the new, for one run or one unit of work.
pub struct Change {
    pub label: String,
    pub ns: [f64; 2],
    /// `None` if it went uncounted.
    pub calls: [Option<f64>; 2],
    /// Where most of the change is, on the side that has more time.
    pub hot_spot: Option<String>,
}

pub struct Explanation {
    pub verdict: Verdict,
    /// `None` if neither has enough samples.
    pub changes: Option<Vec<Change>>,
    /// Why the times of either are not true, if they are not.
    pub distortion: Option<&'static str>,
    /// The CPU time that the functions of each side share.
    pub own_ns: [f64; 2],
    /// How much more time probes may have taken in the new than in the old.
    pub probes_ns: f64,
    /// What one sample stands for, in the same terms.
    sample_ns: f64,
}

/// By the profiles' own CPU times. The second is what probes may have added to the change before their share is taken out.
fn verdict(sides: &[Analysis; 2], work: [f64; 2]) -> (Verdict, f64) {
    let is_plain = sides.iter().all(|own| own.profile.plain_cpu_ns > 0);
    let has_seen_probes = |own: &Analysis| {
        own.profile.plain_cpu_ns == 0 && own.cpu.used.min(own.profile.sampling.taken) >= ENOUGH_SAMPLES
    };
    let knows_share = sides.iter().all(has_seen_probes);
    let [old, new] = [0, 1].map(|side| {
        let Analysis { profile, cpu, summaries, .. } = &sides[side];
        let (times, all_ns) = (verdict::run_times(profile, is_plain), cpu.probe_ns as f64 + cpu.whole_ns as f64);
        let share = cpu.probe_ns as f64 / all_ns.max(1.0) * own_share(profile);
        let samples = (all_ns / cpu.sample_ns()).min(profile.sampling.taken as f64);
        let mut own = Side::new(&times, knows_share.then_some((share, samples)));
        own.ns *= times.len() as f64 / work[side];
        let counted: f64 = summaries.iter().map(|own| (own.calls - own.timed_calls) as f64).sum();
        let left_in_ns = if knows_share { 0.0 } else { cpu.probe_ns as f64 };
        let doubt_ns = match has_seen_probes(&sides[side]) {
            true => counted * DOUBT_PER_CALL_NS[0] + profile.probe_ns as f64 * 0.5 + left_in_ns,
            false => counted * DOUBT_PER_CALL_NS[1] + profile.probe_ns as f64 * 2.0,
        };
        let taken_out_ns = if knows_share { cpu.probe_ns as f64 } else { 0.0 };
        (own, if is_plain { 0.0 } else { doubt_ns / work[side] }, (doubt_ns + taken_out_ns) / work[side])
    });
    (Verdict::new([old.0, new.0], new.1 - old.1), new.2 - old.2)
}

/// The line that has most of the change of `function` to the times `ns`, if one has. As lines move, each is held against
/// the nearest of the other side that makes the same call.
fn changed_line(sides: &[Analysis; 2], factors: [f64; 2], function: usize, ns: [f64; 2]) -> Option<String> {
    let (more, less) = if ns[1] > ns[0] { (1, 0) } else { (0, 1) };
    let growth = |own: &LineCost| {
        let is_alike =
            |other: &&LineCost| other.call.as_ref().map(|call| &call.0) == own.call.as_ref().map(|call| &call.0);
        let twin =
            sides[less].lines[function].iter().filter(is_alike).min_by_key(|other| other.line.abs_diff(own.line));
        own.ns as f64 * factors[more] - twin.map_or(0.0, |twin| twin.ns as f64 * factors[less])
    };
    let lines = sides[more].lines[function]
        .iter()
        .filter(|own| own.line > 0 || own.call.is_some())
        .take_while(|own| 2.0 * own.ns as f64 * factors[more] > ns[more] - ns[less]);
    let (line, growth) = lines.map(|own| (own, growth(own))).max_by(|left, right| left.1.total_cmp(&right.1))?;
    (2.0 * growth > ns[more] - ns[less]).then(|| sides[more].spot_at(line).words)
}

/// The part of the CPU time that is not that of children without probes.
fn own_share(profile: &Profile) -> f64 {
    profile.cpu_ns as f64 / (profile.cpu_ns as f64 + profile.children_cpu_ns as f64).max(1.0)
}

impl Explanation {
    /// The profiles must have the same list of functions. `work` is how many runs or units each is the sum of. `plain` is
    /// the verdict on builds without probes, for one run.
    pub fn new(profiles: [&Profile; 2], work: [f64; 2], plain: Option<Verdict>) -> Explanation {
        let sides = profiles.map(Analysis::of);
        let (verdict, probes_ns) = plain.map_or_else(|| verdict(&sides, work), |plain| (plain, 0.0));
        // The samples only share the time out.
        let own_ns = [0, 1].map(|side| verdict.amounts[side] * own_share(profiles[side]));
        let factors = [0, 1].map(|side| own_ns[side] / sides[side].cpu.whole_ns.max(1) as f64);
        let sample_ns = [0, 1].map(|side| (sides[side].cpu.sample_ns() * factors[side]).min(verdict.amounts[side]));
        let least_ns = LEAST_SHARE * verdict.amounts[0].max(verdict.amounts[1]);
        let change = |(index, label): (usize, &String)| {
            let ns = [0, 1].map(|side| sides[side].cpu.self_ns[index] as f64 * factors[side]);
            let variance: f64 = (0..2).map(|side| (ns[side] + sample_ns[side]) * sample_ns[side]).sum();
            let calls = [0, 1].map(|side| Some(sides[side].summaries[index].count()? as f64 / work[side]));
            // Where the whole is sure to have changed, less is asked of what moved with exact calls or with the plain builds.
            let (is_clear, has_grown) = (verdict.is_clear(), ns[1] > ns[0]);
            let calls_agree = calls[0].zip(calls[1]).is_some_and(|(old, new)| old != new && (new > old) == has_grown);
            let deviations = match is_clear {
                true if calls_agree => DEVIATIONS / 4.0,
                true if plain.is_some() && (verdict.ratio[0] > 1.0) == has_grown => DEVIATIONS / 2.0,
                _ => DEVIATIONS,
            };
            let noise = deviations * variance.sqrt() + verdict.margin() * ns[0].min(ns[1]);
            ((ns[1] - ns[0]).abs() > noise.max(least_ns)).then(|| Change {
                label: label.clone(),
                ns,
                calls,
                hot_spot: changed_line(&sides, factors, index, ns),
            })
        };
        let mut changes = Vec::from_iter(sides[1].labels.iter().enumerate().filter_map(change));
        let ns = [0, 1].map(|side| verdict.amounts[side] * (1.0 - own_share(profiles[side])));
        let is_notable = (ns[1] - ns[0]).abs() > least_ns.max(verdict.margin() * ns[0].min(ns[1]));
        if is_notable && profiles.iter().all(|own| own.cpu_ns > 0) {
            let label = "child processes without probes".into();
            changes.push(Change { label, ns, calls: [Some(0.0); 2], hot_spot: None });
        }
        let size = |change: &Change| (change.ns[1] - change.ns[0]).abs();
        changes.sort_by(|left, right| size(right).total_cmp(&size(left)));
        let is_sampled = |own: &Profile| own.default_measure() == Measure::Cpu;
        Explanation {
            changes: profiles.into_iter().any(is_sampled).then_some(changes),
            distortion: profiles.iter().find_map(|own| own.distortion(own.plain_cpu_ns > 0 || is_sampled(own))),
            own_ns,
            probes_ns,
            sample_ns: sample_ns[0].max(sample_ns[1]),
            verdict,
        }
    }

    pub fn is_by_samples(&self) -> bool {
        self.changes.is_some()
    }

    /// The part of the change that is in none of the first `rows` functions.
    pub fn unexplained_ns(&self, rows: usize) -> f64 {
        self.verdict.growth() - self.changes.iter().flatten().take(rows).map(|own| own.ns[1] - own.ns[0]).sum::<f64>()
    }

    pub fn write(&self, grid: &mut Grid, rows: usize) {
        self.distortion.inspect(|sentence| grid.text(sentence));
        let Some(changes) = &self.changes else { return };
        if changes.is_empty() {
            grid.note("No function's CPU time changed by more than the noise.");
        } else {
            self.write_table(grid, changes, rows);
        }
        if self.verdict.is_clear() {
            grid.note(verdict::unexplained("CPU", self.unexplained_ns(rows), &self.verdict));
        }
    }

    fn write_table(&self, grid: &mut Grid, changes: &[Change], rows: usize) {
        grid.columns(&[]);
        grid.spare(&[4, 1, 3, 2]);
        grid.heading(["change", "old CPU", "new CPU", "calls", "per call", "because it is"], "function");
        for Change { label, ns, calls: counts, hot_spot } in changes.iter().take(rows) {
            let calls = &counts.map(Option::unwrap_or_default);
            let time = |ns: f64, step: f64| if ns > 0.0 { rough_time(ns, step) } else { "-".into() };
            let (growth, per_call) = (ns[1] - ns[0], [0, 1].map(|side| ns[side] / calls[side]));
            let (of_calls, of_each) = (calls[1] / calls[0], per_call[1] / per_call[0]);
            let is_by_calls =
                of_calls.ln().abs() > of_each.ln().abs() || of_calls.ln().abs() > 0.7 && !of_each.is_normal();
            let reason = match (is_by_calls, growth > 0.0) {
                _ if *calls == [0.0; 2] || counts.contains(&None) => "",
                _ if calls[0] == 0.0 => "new",
                _ if calls[1] == 0.0 => "gone",
                (true, true) => "called more",
                (true, false) => "called less",
                (false, true) => "slower",
                (false, false) => "faster",
            };
            let count = |calls: Option<f64>| match calls {
                None => UNCOUNTED.into(),
                Some(calls) if calls < 0.095 && calls > 0.0 => format!("{calls:.4}"),
                Some(calls) if calls < 9.95 && calls.fract() > 0.0 => format!("{calls:.1}"),
                Some(calls) => grouped(calls.round() as u64),
            };
            let each = [0, 1].map(|side| {
                if calls[side] > 0.0 { time(per_call[side], self.sample_ns / calls[side]) } else { "-".into() }
            });
            let calls = if counts[0] == counts[1] { count(counts[0]) } else { counts.map(count).join(" to ") };
            let [old, new] = ns.map(|ns| time(ns, self.sample_ns));
            let each = if *counts == [None; 2] { "-".into() } else { each.join(" to ") };
            grid.row([verdict::signed(growth, self.sample_ns), old, new, calls, each, reason.into()], label);
            hot_spot.iter().for_each(|words| _ = grid.row([""; 6], "").between(&format!("  mostly {words}"), ""));
        }
        grid.note_hidden(changes.len(), rows);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::sampled;

    /// `outer` has that many samples and `inner` that many calls, with a sample for every two.
    fn run(outer: usize, calls: u64) -> Profile {
        let mut profile = sampled();
        let thread = &mut profile.threads[0];
        let [of_outer, of_inner] =
            [2, 3].map(|index| profiler_report::Sample { ns: 1_000_000, ..thread.samples[index] });
        thread.samples = [vec![of_outer; outer], vec![of_inner; calls as usize / 2]].concat();
        thread.untimed[1].calls = calls;
        Profile { cpu_ns: thread.samples.len() as u64 * 1_000_000, ..profile }
    }

    fn text(old: Profile, new: Profile) -> String {
        let mut grid = Grid::default();
        let explanation = Explanation::new([&old, &new], [1.0; 2], None);
        grid.title(&explanation.verdict.sentence("CPU"));
        explanation.write(&mut grid, 9);
        grid.render()
    }

    #[test]
    fn the_line_that_grew_is_named_and_not_the_one_that_is_slowest() {
        let profile = run(1, 2);
        let side = |lines: &[(u32, u64, &str)]| {
            let cost = |&(line, ns, call): &(u32, u64, &str)| LineCost {
                line,
                ns,
                call: Some((call.into(), ns)),
                kernel_ns: None,
                kernel_cause: None,
            };
            let mut analysis = Analysis::of(&profile);
            analysis.lines[0] = lines.iter().map(cost).collect();
            analysis
        };
        let line = |new| changed_line(&[side(&[(5, 90, "find")]), side(new)], [1.0; 2], 0, [90.0, 130.0]);
        assert_eq!(line(&[(7, 92, "find"), (9, 38, "copy")]).as_deref(), Some("in copy, called at line 9"));
        assert_eq!(line(&[(7, 100, "find"), (8, 15, "sort"), (9, 15, "copy")]), None);
    }

    #[test]
    fn called_more_is_told_from_slower_and_noise_is_left_out() {
        let expected = " change  old CPU  new CPU         calls          per call  because it is  function
+800 ms   200 ms   1.00 s  400 to 2,000  500 µs to 500 µs    called more  inner (src/main.rs:4)
                                                                            mostly at line 4
+400 ms   100 ms   500 ms             5   20 ms to 100 ms         slower  outer (src/main.rs:3)
                                                                            mostly at line 3
Unexplained: under 1% of the +1.2 s of CPU time.
";
        let changed = text(run(100, 400), run(500, 2_000));
        assert!(
            changed.starts_with("Slower: CPU time +400.0%, from 300 ms to 1.50 s") && changed.ends_with(expected),
            "{changed}"
        );
        let same = text(run(1, 400), run(9, 400));
        assert!(same.starts_with("No clear change") && !same.contains("outer"), "{same}");
    }
}
