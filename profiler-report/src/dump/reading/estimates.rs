//! The time of demoted calls: the mean of those that bursts timed, times their exact number. It is taken out of the
//! frames that they ran in.

use crate::base::{Map, vec_of};
use crate::dump::records::{GlimpsesRecord, NodeRecord, ScaleRecord, ThreadRecord};

/// A function needs this many glimpses for an estimate.
const LEAST_GLIMPSES: u64 = 16;
/// Bursts leave out what is too short, but know the cost of timing only roughly. Less than this a call is what remains of that.
const LEAST_CALL_NS: f64 = 5.0;
/// The system's count of CPU time may be a few milliseconds behind.
const LEAST_AWAKE_NS: u64 = 40_000_000;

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
    pub demoted: Map<u64, Demoted>,
    pub scale: ScaleRecord,
    pub thread: &'a ThreadRecord,
}

impl Bursts<'_> {
    /// How much longer everything took for lack of a core. Frames include that, and no glimpse that is kept does.
    fn crowding(&self) -> f64 {
        let &ThreadRecord { awake_ticks, awake_cpu_ns, .. } = self.thread;
        let ratio = awake_ticks as f64 * self.scale.ns_per_tick / awake_cpu_ns as f64;
        if awake_cpu_ns >= LEAST_AWAKE_NS { ratio.max(1.0) } else { 1.0 }
    }

    /// For each path, the ticks of its untimed calls and those that its parent took between them, if it has an estimate.
    fn estimates(&self) -> Vec<Option<[f64; 2]>> {
        let mut sums = Map::<u64, (u64, f64)>::default();
        for (path, own) in self.paths.iter().zip(self.glimpses).filter(|(_, own)| own.count > 0) {
            let (count, weight) = sums.at(path.site);
            (*count, *weight) = (*count + own.count, *weight + own.weight as f64);
        }
        let estimate = |(path, own): (&NodeRecord, &GlimpsesRecord)| {
            let &(_, weight) = sums.get(&path.site).filter(|sums| own.weight > 0 && sums.0 >= LEAST_GLIMPSES)?;
            let is_mostly_seen = |own: &&Demoted| !own.is_left_out || own.seen_calls > own.calls / 2;
            let calls = self.demoted.get(&path.site).filter(is_mostly_seen)?.seen_calls as f64 * self.crowding();
            let probes = own.stretches as f64 * self.scale.stretch + own.recursions as f64 * self.scale.recursive;
            Some([(own.ticks as f64 - probes).max(0.0), own.gap_ticks as f64].map(|ticks| ticks / weight * calls))
        };
        self.without_the_shortest(vec_of(self.paths.iter().zip(self.glimpses).map(estimate)))
    }

    fn without_the_shortest(&self, mut estimates: Vec<Option<[f64; 2]>>) -> Vec<Option<[f64; 2]>> {
        let (mut totals, mut of_sites) = (vec![0.0; estimates.len()], Map::<u64, f64>::default());
        for (index, path) in self.paths.iter().enumerate().rev() {
            totals[index] += estimates[index].unwrap_or_default()[0];
            *of_sites.at(path.site) += totals[index] * self.scale.ns_per_tick;
            path.parent_index().inspect(|&parent| totals[parent] += totals[index]);
        }
        for (path, estimate) in self.paths.iter().zip(&mut estimates) {
            let seen_calls = self.demoted.get(&path.site).map_or(0, |own| own.seen_calls);
            estimate.take_if(|_| *of_sites.at(path.site) < LEAST_CALL_NS * seen_calls as f64);
        }
        estimates
    }

    /// Moves the estimates out of `self_ticks`, or `outside_ticks` for those in no frame, and into their own paths. Returns
    /// the sites that have any.
    ///
    /// A call takes longer while it is timed. So where a frame's estimates and the gaps between them come to more than its
    /// measured time, all are scaled down to fit.
    #[inline(never)]
    pub fn apply(&self, self_ticks: &mut [f64], outside_ticks: f64) -> Vec<u64> {
        let (estimates, root) = (self.estimates(), self.paths.len());
        let parent = |index: usize| self.paths[index].parent_index().unwrap_or(root);
        // The part of a path's glimpses that ran in its parent's frames. The others were in its parent's glimpses.
        let in_frames = |index: usize| {
            let GlimpsesRecord { outermost_weight, weight, .. } = self.glimpses[index];
            (outermost_weight as f64 / weight.max(1) as f64).min(1.0)
        };
        let [mut owed, mut gaps, mut passed_on] = [(); 3].map(|()| vec![0.0; root + 1]);
        for index in (0..root).rev() {
            let [own, gap] = estimates[index].unwrap_or_default();
            owed[parent(index)] += (own + passed_on[index]) * in_frames(index);
            passed_on[parent(index)] += (own + passed_on[index]) * (1.0 - in_frames(index));
            gaps[parent(index)] += gap;
        }
        owed[root] += passed_on[root];
        let fit = |(index, &ticks): (usize, &f64)| (ticks / (owed[index] + gaps[index]).max(1.0)).clamp(0.0, 1.0);
        let paid = vec_of(self_ticks.iter().chain([&outside_ticks]).enumerate().map(fit));
        let mut scales = vec![paid[root]; root + 1];
        for index in 0..root {
            scales[index] = in_frames(index) * paid[parent(index)] + (1.0 - in_frames(index)) * scales[parent(index)];
            self_ticks[index] += estimates[index].unwrap_or_default()[0] * scales[index] - owed[index] * paid[index];
        }
        vec_of(self.paths.iter().zip(estimates).filter_map(|(path, estimate)| estimate.and(Some(path.site))))
    }
}
