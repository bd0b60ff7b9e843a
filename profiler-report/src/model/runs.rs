//! One run's figures, from the sum of several.

use super::Profile;
use std::borrow::Cow;

impl Profile {
    /// How many runs it is the sum of, as far as it lists them.
    pub fn run_count(&self) -> u64 {
        let listed_ns = self.runs.iter().fold(0, |sum: u64, run| sum.saturating_add(run.cpu_ns));
        if [self.cpu_ns, self.plain_cpu_ns].contains(&listed_ns) { self.runs.len().max(1) as u64 } else { 1 }
    }

    /// The mean of its runs. What is held of the heap is that of one run already.
    pub fn per_run(&self) -> Cow<'_, Profile> {
        let runs @ 2.. = self.run_count() else { return Cow::Borrowed(self) };
        let mut mean = Profile { runs: Vec::new(), mean_of: runs, ..self.clone() };
        let divide = |figures: &mut [&mut u64]| figures.iter_mut().for_each(|figure| **figure = figure.div_ceil(runs));
        // Remainders are carried on, so that a count which is the same in every run stays exact.
        let carry = |sum: &mut u64, figure: &mut u64| {
            let before = sum.div_ceil(runs);
            *sum = sum.saturating_add(*figure);
            *figure = sum.div_ceil(runs) - before;
        };
        let (mut calls, mut heap) = (vec![0; self.functions.len()], [0; 2]);
        divide(&mut [&mut mean.wall_ns, &mut mean.cpu_ns, &mut mean.plain_cpu_ns, &mut mean.children_cpu_ns]);
        divide(&mut [&mut mean.probe_ns, &mut mean.subtracted_ns, &mut mean.page_faults]);
        divide(&mut [&mut mean.calls_past_limits, &mut mean.silent_children, &mut mean.sandboxed_ns]);
        mean.awaits.iter_mut().for_each(|own| divide(&mut [&mut own.count, &mut own.ns]));
        for own in mean.functions.iter_mut().map(|function| &mut function.futures) {
            divide(&mut [&mut own.completed, &mut own.cancelled, &mut own.polls]);
            divide(&mut [&mut own.busy_ns, &mut own.suspended_ns]);
        }
        for thread in &mut mean.threads {
            let life = &mut thread.life;
            divide(&mut [&mut thread.paused_ns, &mut life.ns, &mut life.cpu_ns, &mut life.ready_ns]);
            heap.iter_mut().zip([&mut thread.allocations, &mut thread.bytes]).for_each(|(sum, own)| carry(sum, own));
            for node in &mut thread.nodes {
                carry(&mut calls[node.function], &mut node.calls);
                heap.iter_mut().zip([&mut node.allocations, &mut node.bytes]).for_each(|(sum, own)| carry(sum, own));
                (node.cost, node.recursive_calls) =
                    (node.cost.div_ceil(runs), (node.recursive_calls / runs).min(node.calls));
            }
            thread.untimed.iter_mut().for_each(|entry| carry(&mut calls[entry.function], &mut entry.calls));
            thread.samples.iter_mut().for_each(|sample| divide(&mut [&mut sample.ns]));
            thread.gauges.iter_mut().for_each(|gauge| divide(&mut [&mut gauge.ns]));
            thread.waits.iter_mut().for_each(|wait| divide(&mut [&mut wait.count, &mut wait.ns]));
            for own in &mut thread.blocks {
                divide(&mut [&mut own.allocations, &mut own.bytes, &mut own.short_lived]);
            }
        }
        Cow::Owned(mean)
    }
}

#[cfg(test)]
mod tests {
    use crate::model::{Profile, Run};

    #[test]
    fn the_mean_of_equal_runs_is_one_of_them() {
        let one = Profile::merged([crate::examples::with_everything()]);
        let run = |start_ns| Profile {
            start_ns,
            runs: vec![Run { start_ns, wall_ns: one.wall_ns, cpu_ns: one.cpu_ns, children_cpu_ns: 0 }],
            ..one.clone()
        };
        let sum = Profile::merged([0, 1_000_000, 2_000_000].map(run));
        let mean = sum.per_run();
        assert_eq!(
            (mean.mean_of, mean.cpu_ns, mean.summaries(), mean.waiting()),
            (3, one.cpu_ns, one.summaries(), one.waiting())
        );
        assert_eq!(
            (mean.memory().whole.peak_bytes, mean.estimates().whole_ns / 10),
            (9_000, one.estimates().whole_ns / 10 + 1)
        );
    }
}
