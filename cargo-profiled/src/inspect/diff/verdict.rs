//! Whether a time has changed, and how sure that is.

use profiler_report::Profile;
use profiler_report::text::{duration, quantity, rough_time};

/// With one run, its own noise is unknown, and taken to be that of a shared machine. These are standard deviations.
const NOISE_OF_ONE_RUN: f64 = 0.12;
/// What no number of runs shows: the machine's speed drifts between one batch and the next.
const DRIFT: f64 = 0.015;
const START_UP_NOISE_NS: f64 = 300_000.0;
/// Student's t for 95%, by degrees of freedom from 1.
const T: [f64; 10] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23];

/// The runs of one profile.
pub struct Side {
    pub runs: usize,
    /// The typical time of a run, outside probes if samples tell.
    pub ns: f64,
    /// Of the logarithm of that: the variance that the runs show, with its degrees of freedom, and the rest.
    measured: (f64, f64),
    assumed: f64,
}

/// The CPU time of each run with that of its children, if the profile is the sum of those alone.
pub fn run_times(profile: &Profile, is_plain: bool) -> Vec<f64> {
    let whole_ns = if is_plain { profile.plain_cpu_ns } else { profile.cpu_ns } as f64;
    if profile.run_count() == 1 {
        return vec![whole_ns + profile.children_cpu_ns as f64];
    }
    // With `--two-runs`, only the runs without probes are listed.
    let listed_ns = profile.runs.iter().map(|run| run.cpu_ns as f64).sum::<f64>().max(1.0);
    profile.runs.iter().map(|run| run.cpu_ns as f64 * whole_ns / listed_ns + run.children_cpu_ns as f64).collect()
}

/// Yuen's mean of `values`, its variance, and the degrees of freedom of that. The fifth at either end counts as its
/// neighbour, so that one disturbed run decides nothing.
pub fn trimmed(values: Vec<f64>) -> (f64, f64, f64) {
    sum_of_trimmed(&[values])
}

/// The same for the sum of several series of the same runs, each of which is trimmed by itself.
pub fn sum_of_trimmed(series: &[Vec<f64>]) -> (f64, f64, f64) {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let count = series[0].len();
    let (kept, mut sum, mut clamped) = (count / 5..count - count / 5, 0.0, vec![0.0; count]);
    for values in series {
        let mut sorted = values.clone();
        sorted.sort_by(f64::total_cmp);
        sum += mean(&sorted[kept.clone()]);
        let (least, most) = (sorted[kept.start], sorted[kept.end - 1]);
        clamped.iter_mut().zip(values).for_each(|(own, value)| *own += value.clamp(least, most));
    }
    let (middle, freedom) = (mean(&clamped), (kept.len() as f64 - 1.0).max(1.0));
    let squares: f64 = clamped.iter().map(|value| (value - middle).powi(2)).sum();
    (sum, squares / (kept.len() as f64 * freedom), freedom)
}

impl Side {
    /// `probes` is their share of the samples, and how many those are.
    pub fn new(times: &[f64], probes: Option<(f64, f64)>) -> Side {
        let (log, variance, freedom) = trimmed(times.iter().map(|ns| ns.max(1.0).ln()).collect());
        let (share, samples) = probes.unwrap_or((0.0, 1.0));
        let ns = log.exp() * (1.0 - share);
        let unknown = if times.len() == 1 { NOISE_OF_ONE_RUN } else { DRIFT };
        let assumed = unknown.powi(2)
            + share / (1.0 - share) / samples
            + (START_UP_NOISE_NS / ns).min(0.5).powi(2) / times.len() as f64;
        Side { runs: times.len(), ns, measured: (variance, freedom), assumed }
    }
}

/// The two parts of the half-width of the 95% interval for the logarithm of a ratio: what the runs show, and the rest.
pub fn margins(sides @ [old, new]: &[Side; 2]) -> [f64; 2] {
    let measured = old.measured.0 + new.measured.0;
    // Welch's degrees of freedom.
    let freedom = measured.powi(2) / sides.iter().map(|side| side.measured.0.powi(2) / side.measured.1).sum::<f64>();
    let t = T.get((freedom.round() as usize).max(1) - 1).copied().unwrap_or(1.96 + 2.6 / freedom);
    [t * measured.sqrt(), 1.96 * (old.assumed + new.assumed).sqrt()]
}

#[derive(Clone, Copy)]
pub struct Verdict {
    /// The old and the new.
    pub amounts: [f64; 2],
    pub runs: [usize; 2],
    /// The new time over the old, and the ends of its 95% interval.
    pub ratio: [f64; 3],
}

/// What a limit comes to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passed,
    Failed,
    /// The interval holds the limit.
    Undecided,
}

impl Verdict {
    /// `doubt_ns` is what probes may have added to the change.
    pub fn new(sides: [Side; 2], doubt_ns: f64) -> Verdict {
        let [old, new] = &sides;
        let [measured, assumed] = margins(&sides);
        let margin = measured.hypot(assumed);
        // More probes can only have raised the new time, and fewer the old.
        let without = |ns: f64, doubt_ns: f64| (ns - doubt_ns.max(0.0)).max(ns / 100.0);
        let ends =
            [without(new.ns, doubt_ns) / old.ns * (-margin).exp(), new.ns / without(old.ns, -doubt_ns) * margin.exp()];
        Verdict { amounts: [old.ns, new.ns], runs: [old.runs, new.runs], ratio: [new.ns / old.ns, ends[0], ends[1]] }
    }

    /// Half the width of the interval, as a share.
    pub fn margin(&self) -> f64 {
        self.ratio[2] / self.ratio[0] - 1.0
    }

    pub fn outcome(&self, percent: f64) -> Outcome {
        match (self.ratio, 1.0 + percent / 100.0) {
            ([_, least, _], limit) if least > limit => Outcome::Failed,
            ([_, _, most], limit) if most <= limit => Outcome::Passed,
            _ => Outcome::Undecided,
        }
    }

    /// Whether the interval leaves out no change.
    pub fn is_clear(&self) -> bool {
        self.ratio[1] > 1.0 || self.ratio[2] < 1.0
    }

    pub fn conclusion(&self) -> &'static str {
        match self.ratio {
            [_, least, _] if least > 1.0 => "Slower",
            [_, _, most] if most < 1.0 => "Faster",
            _ => "No clear change",
        }
    }

    /// The change, and the start of a parenthesis with its interval.
    pub fn figures(&self, show: fn(u64) -> String) -> String {
        let ([ratio, least, most], [before, after]) =
            (self.ratio.map(change), self.amounts.map(|own| show(own.round() as u64)));
        format!("{ratio}, from {before} to {after} (95% interval {least} to {most}")
    }

    /// `clock` says which time it is on.
    pub fn sentence(&self, clock: &str) -> String {
        let runs = quantity(self.runs[1] as u64, "run", "runs");
        format!("{}: {clock} time {}, by {} and {runs}).", self.conclusion(), self.figures(duration), self.runs[0])
    }

    pub fn growth(&self) -> f64 {
        self.amounts[1] - self.amounts[0]
    }

    /// Whether the two intervals have a ratio in common.
    pub fn overlaps(&self, other: &Verdict) -> bool {
        self.ratio[1] <= other.ratio[2] && other.ratio[1] <= self.ratio[2]
    }
}

/// A change of time with its sign, and no digit that stands for less than `step_ns`.
pub fn signed(ns: f64, step_ns: f64) -> String {
    format!("{}{}", if ns < 0.0 { '-' } else { '+' }, rough_time(ns.abs(), step_ns))
}

/// Says how much of a change in the time on `clock` is not among the rows above.
pub fn unexplained(clock: &str, rest_ns: f64, verdict: &Verdict) -> String {
    let step_ns = verdict.growth().abs() / 100.0;
    let [rest, whole] = [rest_ns, verdict.growth()].map(|ns| signed(ns, step_ns));
    let rest = match rest_ns {
        _ if rest_ns == verdict.growth() => "all",
        _ if rest_ns.abs() < step_ns => "under 1%",
        _ => &rest,
    };
    format!("Unexplained: {rest} of the {whole} of {clock} time.")
}

/// A ratio as a change. A percentage in the thousands is hard to read.
pub fn change(ratio: f64) -> String {
    if ratio < 10.0 { format!("{:+.1}%", 100.0 * (ratio - 1.0)) } else { format!("{ratio:.0}x") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(old: &[f64], new: &[f64]) -> Outcome {
        let side = |ms: &[f64]| Side::new(&Vec::from_iter(ms.iter().map(|ms| ms * 1e6)), None);
        Verdict::new([old, new].map(side), 0.0).outcome(10.0)
    }

    #[test]
    fn one_run_tells_only_a_gross_change_and_one_disturbed_run_decides_nothing() {
        assert_eq!(
            [outcome(&[3.0], &[981.0]), outcome(&[100.0], &[120.0]), outcome(&[100.0], &[50.0])],
            [Outcome::Failed, Outcome::Undecided, Outcome::Passed]
        );
        let steady = [100.0, 101.0, 99.0, 102.0, 100.0];
        assert_eq!(
            [outcome(&steady, &[100.0, 300.0, 101.0, 99.0, 102.0]), outcome(&steady, &steady.map(|ms| 1.2 * ms))],
            [Outcome::Passed, Outcome::Failed]
        );
    }

    #[test]
    fn a_larger_change_never_gets_a_kinder_status() {
        let old = [100.0, 104.0, 97.0, 102.0, 99.0];
        let mut outcomes = Vec::from_iter(
            (0..40).map(|percent| outcome(&old, &old.map(|ms| ms * (1.0 + f64::from(percent) / 100.0)))),
        );
        outcomes.dedup();
        assert_eq!(outcomes, [Outcome::Passed, Outcome::Undecided, Outcome::Failed]);
    }

    #[test]
    fn what_probes_may_have_added_is_no_change() {
        let sides = || [10e6, 30e6].map(|ns| Side::new(&[ns; 10], None));
        assert_eq!(
            [0.0, 21e6].map(|doubt_ns| Verdict::new(sides(), doubt_ns).conclusion()),
            ["Slower", "No clear change"]
        );
    }

    #[test]
    fn the_interval_holds_the_truth_nineteen_times_in_twenty() {
        let mut random = fastrand::Rng::with_seed(1);
        for runs in [3, 5, 20] {
            let mut time = |_| 1e9 * (0.1 * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0)).exp();
            let mut ratio = |_| {
                Verdict::new([(); 2].map(|()| Side::new(&Vec::from_iter((0..runs).map(&mut time)), None)), 0.0).ratio
            };
            let misses = (0..2_000).map(&mut ratio).filter(|ratio| ratio[1] > 1.0 || ratio[2] < 1.0).count();
            assert!((15..=130).contains(&misses), "{misses} with {runs} runs");
        }
    }

    fn rounded<const N: usize>(values: [f64; N]) -> [f64; N] {
        values.map(|value| (value * 1e4).round() / 1e4)
    }

    #[test]
    fn the_parts_of_an_interval_are_those_of_the_formulas() {
        assert_eq!(trimmed(vec![4.0, 100.0, 1.0, 3.0, 2.0]), (3.0, 4.0 / 6.0, 2.0));
        let [once, brief] = [Side::new(&[1e9], Some((0.2, 100.0))), Side::new(&[1e6; 4], None)];
        assert_eq!(rounded([once.ns / 1e9, once.assumed, brief.assumed]), [0.8, 0.0169, 0.0227]);
        let side = |measured| Side { runs: 5, ns: 100.0, measured, assumed: 0.02 };
        // Student's t is 2.78 for 4 degrees of freedom, and 2.16 for 12.8.
        assert_eq!(rounded(margins(&[(0.02, 2.0); 2].map(side))), [0.556, 0.392]);
        assert_eq!(rounded(margins(&[(0.01, 4.0), (0.03, 9.0)].map(side))), [0.4326, 0.392]);
    }

    #[test]
    fn a_doubt_widens_only_the_end_that_it_could_have_moved() {
        let sides = || [100.0, 200.0].map(|ns| Side { runs: 5, ns, measured: (0.0, 1.0), assumed: 0.0 });
        let ratios = [0.0, 50.0, -50.0, 900.0].map(|doubt_ns| Verdict::new(sides(), doubt_ns).ratio);
        assert_eq!(ratios, [[2.0; 3], [2.0, 1.5, 2.0], [2.0, 2.0, 4.0], [2.0, 0.02, 2.0]]);
    }

    #[test]
    fn an_interval_that_touches_a_limit_is_not_over_it() {
        let verdict = |[least, most]: [f64; 2]| Verdict { amounts: [1.0; 2], runs: [1; 2], ratio: [1.0, least, most] };
        let all = [[0.5, 0.9], [0.5, 1.0], [1.0, 1.5], [1.5, 2.0], [1.6, 2.0]].map(verdict);
        use Outcome::*;
        assert_eq!(all.map(|own| own.outcome(50.0)), [Passed, Passed, Passed, Undecided, Failed]);
        assert_eq!(
            all.map(|own| own.conclusion()),
            ["Faster", "No clear change", "No clear change", "Slower", "Slower"]
        );
        assert_eq!(all.map(|own| own.is_clear()), [true, false, false, true, true]);
        assert_eq!(all.map(|own| own.overlaps(&all[2])), [false, true, true, true, false]);
        assert_eq!(Verdict { ratio: [2.0, 1.0, 3.0], ..all[0] }.margin(), 0.5);
    }

    #[test]
    fn runs_have_their_children_and_share_out_the_time_with_probes() {
        let run = |cpu_ns| profiler_report::Run { cpu_ns, children_cpu_ns: 5, start_ns: 0, wall_ns: 0 };
        let one = Profile { cpu_ns: 800, plain_cpu_ns: 400, children_cpu_ns: 10, ..Profile::default() };
        assert_eq!([run_times(&one, false), run_times(&one, true)], [[810.0], [410.0]]);
        let two = Profile { runs: vec![run(100), run(300)], ..one };
        assert_eq!([run_times(&two, false), run_times(&two, true)], [[205.0, 605.0], [105.0, 305.0]]);
    }
}
