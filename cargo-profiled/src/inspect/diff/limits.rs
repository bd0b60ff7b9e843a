//! What `--fail-on` comes to.

use super::Plain;
use super::comparison::{Comparison, Figure, Row};
use super::elapsed::Elapsed;
use super::verdict::{Outcome, Verdict};
use anyhow::{Result, bail};

/// How much a figure may grow.
#[derive(Clone, Copy)]
pub struct Limit {
    pub figure: Figure,
    pub percent: f64,
}

impl Comparison {
    /// What builds without probes have shown of `figure`.
    pub fn plain_verdict(&self, figure: Figure) -> Option<Verdict> {
        Some(self.plain.as_ref()?.verdicts[Plain::position(figure)?])
    }

    /// The verdict that alone decides a limit on `figure`, if the rows have no say.
    pub fn verdict(&self, figure: Figure) -> Option<Verdict> {
        self.plain_verdict(figure).or((figure == Figure::Cpu).then_some(self.cpu.verdict))
    }

    /// A row's new amount, and the least and the most that it may be beside the old one. A time is as uncertain as the
    /// elapsed time of the whole, all of whose spread may be its own.
    pub fn range(&self, row: &Row, figure: Figure) -> [f64; 3] {
        let (Elapsed { spread_ns, drift, .. }, [old, new]) = (&self.elapsed, row.pair(figure));
        // The mean of amounts that cannot be negative is never much less sure than it is large.
        let spread_ns = spread_ns.min(2.0 * old.max(new));
        if figure.is_time() { [new, (new - spread_ns).max(0.0) / drift, (new + spread_ns) * drift] } else { [new; 3] }
    }

    pub fn outcome(&self, limit: Limit) -> Outcome {
        let outcome = match self.verdict(limit.figure) {
            Some(verdict) => verdict.outcome(limit.percent),
            None if !self.over(limit, 1).is_empty() => Outcome::Failed,
            None if self.over(limit, 0).is_empty() && !self.is_over(&self.total, limit, 2) => Outcome::Passed,
            None => Outcome::Undecided,
        };
        let is_empty_pass = outcome == Outcome::Passed && limit.figure.is_time() && self.is_start_up();
        if is_empty_pass { Outcome::Undecided } else { outcome }
    }

    /// That of the worst outcome, unless one of the `limits` cannot be checked.
    pub fn exit_status(&self, limits: &[Limit]) -> Result<u8> {
        let mut by_profiles = limits.iter().filter(|limit| self.plain_verdict(limit.figure).is_none());
        if let Some((limit, cause)) = by_profiles.find_map(|limit| Some((limit, self.lacks(limit.figure)?))) {
            bail!("--fail-on {} cannot be checked: {cause}", limit.figure.name());
        }
        let has = |outcome| limits.iter().any(|&limit| self.outcome(limit) == outcome);
        Ok(if has(Outcome::Failed) { 1 } else { 3 * u8::from(has(Outcome::Undecided)) })
    }

    /// The rows that fail `limit`, or else those that may.
    pub fn culprits(&self, limit: Limit) -> Vec<&Row> {
        let mut lists =
            [1, 0].into_iter().filter(|_| self.verdict(limit.figure).is_none()).map(|end| self.over(limit, end));
        lists.find(|rows| !rows.is_empty()).unwrap_or_default()
    }

    /// By that end of its [range](Self::range).
    fn is_over(&self, row: &Row, Limit { figure, percent }: Limit, end: usize) -> bool {
        let old = row.pair(figure)[0];
        let has_floor = figure == Figure::Wait || !std::ptr::eq(row, &self.total);
        // The margin is for the rounding of figures that have been divided.
        let least = (old * (percent / 100.0 + 1e-12)).max(if has_floor { self.noise(figure) } else { 0.0 });
        self.range(row, figure)[end] - old > least
    }

    /// The total if it is over, and then the functions that are, by falling growth. A new function has nothing to be
    /// compared with, so it is among them only with the total.
    fn over(&self, limit: Limit, end: usize) -> Vec<&Row> {
        let total_is_over = self.is_over(&self.total, limit, end);
        let mut rows = Vec::from_iter(
            self.rows.iter().filter(|row| (row.ran[0] || total_is_over) && self.is_over(row, limit, end)),
        );
        rows.sort_by(|left, right| right.growth(limit.figure).total_cmp(&left.growth(limit.figure)));
        total_is_over.then_some(&self.total).into_iter().chain(rows).collect()
    }
}
