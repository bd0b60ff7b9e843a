//! The time of demoted calls: the mean of those that bursts timed, times their exact number. It is taken out of the
//! frames that they ran in.

use crate::dump::records::{GlimpsesRecord, NodeRecord};
use std::collections::HashMap;

/// A function needs this many glimpses for an estimate.
const LEAST_GLIMPSES: u64 = 16;

/// The untimed calls of a site.
pub(super) struct Demoted {
    pub calls: u64,
    /// Those that came while it took part in bursts. The others were too short for that, and add nothing.
    pub seen_calls: u64,
    /// Whether it took no part at the end.
    pub is_left_out: bool,
}

/// What one thread's bursts saw.
pub(super) struct Bursts<'a> {
    pub paths: &'a [NodeRecord],
    /// For each path.
    pub glimpses: &'a [GlimpsesRecord],
    /// By site.
    pub demoted: HashMap<u64, Demoted>,
    /// What probes add to each stretch of a glimpse, in ticks.
    pub stretch: f64,
}

impl Bursts<'_> {
    /// For each path, the ticks of its untimed calls, or `None` if it has no estimate.
    fn estimates(&self) -> Vec<Option<f64>> {
        let mut sums = HashMap::<u64, (u64, f64)>::new();
        for (path, own) in self.paths.iter().zip(self.glimpses).filter(|(_, own)| own.count > 0) {
            let (count, weight) = sums.entry(path.site).or_default();
            (*count, *weight) = (*count + own.count, *weight + own.weight as f64);
        }
        let estimate = |(path, own): (&NodeRecord, &GlimpsesRecord)| {
            let &(_, weight) = sums.get(&path.site).filter(|sums| own.weight > 0 && sums.0 >= LEAST_GLIMPSES)?;
            let ticks = (own.ticks as f64 - own.stretches as f64 * self.stretch).max(0.0);
            let is_mostly_seen = |own: &&Demoted| !own.is_left_out || own.seen_calls > own.calls / 2;
            Some(ticks / weight * self.demoted.get(&path.site).filter(is_mostly_seen)?.seen_calls as f64)
        };
        self.paths.iter().zip(self.glimpses).map(estimate).collect()
    }

    /// Moves the estimates out of `self_ticks`, or `outside_ticks` for those in no frame, and into their own paths. Where
    /// they would take more than there is, they are scaled down. Returns which paths have one.
    pub fn apply(&self, self_ticks: &mut [f64], outside_ticks: f64) -> Vec<bool> {
        let (estimates, root) = (self.estimates(), self.paths.len());
        let parent = |index: usize| self.paths[index].parent_index().unwrap_or(root);
        // The part of a path's glimpses that ran in its parent's frames. The others were in its parent's glimpses.
        let in_frames = |index: usize| match self.glimpses[index] {
            GlimpsesRecord { weight: 0, .. } => 0.0,
            GlimpsesRecord { outermost_weight, weight, .. } => (outermost_weight as f64 / weight as f64).min(1.0),
        };
        let (mut owed, mut passed_on) = (vec![0.0; root + 1], vec![0.0; root + 1]);
        for index in (0..root).rev() {
            let ticks = estimates[index].unwrap_or(0.0) + passed_on[index];
            owed[parent(index)] += ticks * in_frames(index);
            passed_on[parent(index)] += ticks * (1.0 - in_frames(index));
        }
        owed[root] += passed_on[root];
        let available = self_ticks.iter().chain([&outside_ticks]).map(|ticks| ticks.max(0.0));
        let paid =
            Vec::from_iter(available.zip(&owed).map(|(ticks, &owed)| if ticks < owed { ticks / owed } else { 1.0 }));
        let mut scales = vec![paid[root]; root + 1];
        for index in 0..root {
            scales[index] = in_frames(index) * paid[parent(index)] + (1.0 - in_frames(index)) * scales[parent(index)];
            self_ticks[index] += estimates[index].unwrap_or(0.0) * scales[index] - owed[index] * paid[index];
        }
        estimates.iter().map(Option::is_some).collect()
    }
}
