//! Running two programs in pairs, until it is known how they differ.

use super::runs::Usage;
use crate::inspect::diff::Plain;
use crate::inspect::diff::limits::Limit;
use crate::inspect::diff::verdict::{Outcome, Verdict, sum_of_trimmed, trimmed};
use anyhow::Result;
use std::time::Duration;

/// The runs are judged when these shares of the time have gone, each time with this normal quantile. The chances of an
/// error are 0.5% three times and then 3.5%, so the interval holds 95% of the time whenever they stop.
const CHECKS: [(f64, f64); 4] = [(0.15, 2.807), (0.35, 2.807), (0.65, 2.807), (1.0, 2.108)];
const LEAST_PAIRS: usize = 8;
/// An interval of this half-width says all that code layout leaves to say.
const NARROW: f64 = 0.01;
/// A run is little but start-up, unless it takes this many times as long as one that does nothing.
const START_UPS: f64 = 5.0;

pub struct Pair {
    /// The old and the new.
    pub usages: [Usage; 2],
    /// The elapsed time of a program that does nothing, at that moment.
    pub start_up_ns: f64,
}

/// Student's t for the normal quantile `z`, by the Cornish-Fisher expansion.
fn t(z: f64, freedom: f64) -> f64 {
    let terms = [
        (z.powi(3) + z) / 4.0,
        (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / 96.0,
        (3.0 * z.powi(7) + 19.0 * z.powi(5) + 17.0 * z.powi(3) - 15.0 * z) / 384.0,
        (79.0 * z.powi(9) + 776.0 * z.powi(7) + 1482.0 * z.powi(5) - 1920.0 * z.powi(3) - 945.0 * z) / 92160.0,
    ];
    terms.iter().zip(1..).fold(z, |sum, (term, power)| sum + term / freedom.powi(power))
}

/// By the trimmed means of the pairs' ratios, on which a change of the machine's speed has little effect.
fn verdicts(pairs: &[Pair], z: f64) -> [Verdict; 3] {
    let logs = |side: usize, figure: usize| pairs.iter().map(move |pair| pair.usages[side][figure].max(1.0).ln());
    let [cpu, elapsed, memory] =
        [0, 1, 2].map(|figure| Vec::from_iter(logs(1, figure).zip(logs(0, figure)).map(|(new, old)| new - old)));
    // Waiting for a core disturbs a few runs much, and the CPU time all runs a little. Apart, the few are trimmed away.
    let rest = Vec::from_iter(elapsed.iter().zip(&cpu).map(|(elapsed, cpu)| elapsed - cpu));
    let series = [vec![cpu.clone()], vec![cpu, rest], vec![memory]];
    [0, 1, 2].map(|figure| {
        let (change, variance, freedom) = sum_of_trimmed(&series[figure]);
        let (old, margin) = (trimmed(logs(0, figure).collect()).0.exp(), t(z, freedom) * variance.sqrt());
        let ratio = [0.0, -margin, margin].map(|own| (change + own).exp());
        Verdict { amounts: [old, old * ratio[0]], runs: [pairs.len(); 2], ratio }
    })
}

fn is_start_up(pairs: &[Pair]) -> bool {
    let multiple = |pair: &Pair| (pair.usages[0][1].max(pair.usages[1][1]) / pair.start_up_ns).ln();
    trimmed(pairs.iter().map(multiple).collect()).0 < START_UPS.ln()
}

/// The verdicts on each figure of a [`Usage`], and whether the runs are little but start-up. `run_pair` returns the time
/// so far too.
pub fn measure(
    mut run_pair: impl FnMut() -> Result<(Pair, Duration)>,
    patience: Duration,
    limits: &[Limit],
) -> Result<([Verdict; 3], bool)> {
    let gates = Vec::from_iter(limits.iter().filter_map(|limit| Some((Plain::position(limit.figure)?, limit.percent))));
    let (mut pairs, mut checks) = (Vec::new(), CHECKS.as_slice());
    loop {
        let (pair, elapsed) = run_pair()?;
        pairs.push(pair);
        let due = checks
            .iter()
            .take_while(|&&(share, _)| pairs.len() >= LEAST_PAIRS && elapsed >= patience.mul_f64(share))
            .count();
        if due > 0 {
            let (verdicts, is_start_up) = (verdicts(&pairs, checks[due - 1].1), is_start_up(&pairs));
            checks = &checks[due..];
            let is_known = match gates.is_empty() {
                true => verdicts[..2].iter().all(|own| own.margin() <= NARROW),
                false => gates.iter().all(|&(figure, percent)| verdicts[figure].outcome(percent) != Outcome::Undecided),
            };
            if checks.is_empty() || is_known || is_start_up {
                return Ok((verdicts, is_start_up));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::diff::comparison::Figure;

    /// The share of comparisons that `test` holds for, on a machine whose speed drifts, that sometimes stalls, and whose
    /// cores are often taken.
    fn share(figure: Figure, growth: f64, test: impl Fn(&Verdict) -> bool) -> f64 {
        let mut random = fastrand::Rng::with_seed(3);
        let trial = |_: &u32| {
            let mut elapsed = Duration::ZERO;
            let run_pair = || {
                let speed = 1.0 + random.f64();
                let mut usage = |work: f64| {
                    let noise = (0.04 * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0)).exp();
                    let cpu = 1e8 * work * speed * noise * if random.u8(..20) == 0 { 2.0 } else { 1.0 };
                    [cpu, cpu * if random.u8(..8) == 0 { 1.0 + random.f64() } else { 1.0 }, 1.0]
                };
                elapsed += Duration::from_millis(300);
                Ok((Pair { usages: [1.0, growth].map(&mut usage), start_up_ns: 1e6 }, elapsed))
            };
            let verdicts = measure(run_pair, Duration::from_secs(11), &[Limit { figure, percent: 5.0 }]).unwrap().0;
            test(&verdicts[Plain::position(figure).unwrap()])
        };
        (0..1_000).filter(trial).count() as f64 / 1e3
    }

    #[test]
    fn stopping_early_keeps_the_error_rate() {
        for figure in [Figure::Cpu, Figure::Time] {
            for growth in [1.0, 1.05, 1.1] {
                let misses = share(figure, growth, |own| !(own.ratio[1]..own.ratio[2]).contains(&growth));
                assert!((0.003..=0.05).contains(&misses), "{growth}: {misses}");
            }
            assert!(share(figure, 1.15, |own| own.outcome(5.0) == Outcome::Failed) > 0.97);
        }
    }

    /// How many pairs it takes, and whether they are start-up, if the CPU time is steady and the elapsed time is not.
    fn pairs_for(figure: Figure, ns: f64) -> (usize, bool) {
        let (mut random, mut elapsed) = (fastrand::Rng::with_seed(1), Duration::ZERO);
        let run_pair = || {
            elapsed += Duration::from_millis(100);
            Ok((Pair { usages: [(); 2].map(|()| [ns, ns * (1.0 + random.f64()), 1.0]), start_up_ns: 1e6 }, elapsed))
        };
        let (verdicts, is_start_up) =
            measure(run_pair, Duration::from_secs(10), &[Limit { figure, percent: 0.1 }]).unwrap();
        (verdicts[0].runs[0], is_start_up)
    }

    #[test]
    fn the_runs_go_on_until_the_figure_that_is_limited_is_known() {
        assert_eq!([pairs_for(Figure::Cpu, 1e8), pairs_for(Figure::Time, 1e8)], [(15, false), (100, false)]);
        assert_eq!(pairs_for(Figure::Time, 2e6), (15, true));
    }

    #[test]
    fn quantiles_are_those_of_the_tables() {
        let all = [t(1.96, 4.0), t(1.96, 30.0), t(2.807, 5.0), t(2.807, 10.0)];
        assert_eq!(all.map(|own| (own * 100.0).round() / 100.0), [2.78, 2.04, 4.77, 3.58]);
    }

    #[test]
    fn without_a_limit_the_runs_stop_once_both_times_are_narrow() {
        let measured = |noise: f64| {
            let mut pairs = 0;
            let run_pair = || {
                pairs += 1;
                let usages = [[1e8, 2e8, 50.0], [2e8, 6e8 * (1.0 + noise * f64::from(pairs % 2)), 25.0]];
                Ok((Pair { usages, start_up_ns: 1e6 }, Duration::from_secs(pairs as u64)))
            };
            measure(run_pair, Duration::from_secs(20), &[]).unwrap().0
        };
        let steady = measured(0.0);
        assert_eq!(steady.map(|own| own.amounts.map(f64::round)), [[1e8, 2e8], [2e8, 6e8], [50.0, 25.0]]);
        assert_eq!([steady[0].runs, measured(0.5)[0].runs], [[8; 2], [20; 2]]);
    }
}
