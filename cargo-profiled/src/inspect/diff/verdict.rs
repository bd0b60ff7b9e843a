//! Whether the CPU time has changed, and how sure that is.

use profiler_report::Profile;
use profiler_report::text::{duration, quantity};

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
    /// The typical CPU time of a run, outside probes if samples tell.
    pub ns: f64,
    /// Of the logarithm of that: the variance that the runs show, with its degrees of freedom, and the rest.
    measured: (f64, f64),
    assumed: f64,
}

/// The CPU time of each run, if the profile is the sum of those alone.
pub fn run_times(profile: &Profile, is_plain: bool) -> Vec<f64> {
    let whole_ns = if is_plain { profile.plain_cpu_ns } else { profile.cpu_ns };
    let times = Vec::from_iter(profile.runs.iter().map(|run| run.cpu_ns as f64));
    let sum_ns = profile.runs.iter().fold(0, |sum: u64, run| sum.saturating_add(run.cpu_ns));
    match times.len() {
        2.. if sum_ns == whole_ns => times,
        // Only the runs without probes are listed.
        2.. if sum_ns == profile.plain_cpu_ns => {
            times.iter().map(|ns| ns * whole_ns as f64 / sum_ns.max(1) as f64).collect()
        }
        _ => vec![whole_ns as f64],
    }
}

impl Side {
    /// `probes` is their share of the samples, and how many those are.
    pub fn new(times: &[f64], probes: Option<(f64, f64)>) -> Side {
        let mut logs = Vec::from_iter(times.iter().map(|ns| ns.max(1.0).ln()));
        logs.sort_by(f64::total_cmp);
        // Yuen's method: the fifth at either end counts as its neighbour, so that one disturbed run decides nothing.
        let kept = &logs[logs.len() / 5..logs.len() - logs.len() / 5];
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let clamped = Vec::from_iter(logs.iter().map(|log| log.clamp(kept[0], kept[kept.len() - 1])));
        let (middle, freedom) = (mean(&clamped), kept.len() as f64 - 1.0);
        let squares: f64 = clamped.iter().map(|log| (log - middle).powi(2)).sum();

        let (share, samples) = probes.unwrap_or((0.0, 1.0));
        let ns = mean(kept).exp() * (1.0 - share);
        let unknown = if times.len() == 1 { NOISE_OF_ONE_RUN } else { DRIFT };
        let assumed = unknown.powi(2)
            + share / (1.0 - share) / samples
            + (START_UP_NOISE_NS / ns).min(0.5).powi(2) / times.len() as f64;
        Side {
            runs: times.len(),
            ns,
            measured: (squares / (kept.len() as f64 * freedom.max(1.0)), freedom.max(1.0)),
            assumed,
        }
    }
}

pub struct Verdict {
    /// The old and the new.
    pub sides: [Side; 2],
    /// The new time over the old, and the ends of its 95% interval.
    pub ratio: [f64; 3],
}

/// What a limit on the CPU time comes to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passed,
    Failed,
    /// The interval holds both no change and more than the limit.
    Undecided,
}

impl Verdict {
    pub fn new(sides: [Side; 2]) -> Verdict {
        let [old, new] = &sides;
        let measured = old.measured.0 + new.measured.0;
        // Welch's degrees of freedom.
        let freedom =
            measured.powi(2) / sides.iter().map(|side| side.measured.0.powi(2) / side.measured.1).sum::<f64>();
        let t = T.get((freedom.round() as usize).max(1) - 1).copied().unwrap_or(1.96 + 2.6 / freedom);
        let margin = (t.powi(2) * measured + 1.96f64.powi(2) * (old.assumed + new.assumed)).sqrt();
        Verdict { ratio: [0.0, -margin, margin].map(|log| new.ns / old.ns * log.exp()), sides }
    }

    /// Half the width of the interval, as a share.
    pub fn margin(&self) -> f64 {
        self.ratio[2] / self.ratio[0] - 1.0
    }

    pub fn outcome(&self, percent: f64) -> Outcome {
        let ([ratio, least, most], limit) = (self.ratio, 1.0 + percent / 100.0);
        match least > 1.0 {
            true if ratio > limit => Outcome::Failed,
            false if most > limit => Outcome::Undecided,
            _ => Outcome::Passed,
        }
    }

    pub fn sentence(&self) -> String {
        let ([old, new], [ratio, least, most]) = (&self.sides, self.ratio.map(change));
        let word = match self.ratio {
            [_, least, _] if least > 1.0 => "Slower",
            [_, _, most] if most < 1.0 => "Faster",
            _ => "No clear change",
        };
        let [before, after] = [old, new].map(|side| duration(side.ns.round() as u64));
        let runs = quantity(new.runs as u64, "run", "runs");
        format!(
            "{word}: CPU time {ratio}, from {before} to {after} (95% interval {least} to {most}, by {} and {runs}).",
            old.runs
        )
    }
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
        Verdict::new([old, new].map(side)).outcome(10.0)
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
    fn the_interval_holds_the_truth_nineteen_times_in_twenty() {
        let mut random = fastrand::Rng::with_seed(1);
        for runs in [3, 5, 20] {
            let mut time = |_| 1e9 * (0.1 * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0)).exp();
            let mut ratio =
                |_| Verdict::new([(); 2].map(|()| Side::new(&Vec::from_iter((0..runs).map(&mut time)), None))).ratio;
            let misses = (0..2_000).map(&mut ratio).filter(|ratio| ratio[1] > 1.0 || ratio[2] < 1.0).count();
            assert!((15..=130).contains(&misses), "{misses} with {runs} runs");
        }
    }
}
