//! Which times are too long because tiny functions were counted.
//!
//! A count in a tiny function can keep the loop around it from being vectorised. By how much that slows the loop, no
//! sample shows, so its time is only an upper bound.

use crate::base::text::percent;
use crate::model::{Profile, Summary, Timing};
use std::collections::{HashMap, HashSet};

/// A function's loops are doubted if this share of its time is in counted tiny functions or their probes.
const OF_CALLER_PERCENT: f64 = 20.0;
/// Nothing is doubted unless all that would be has this share of the run.
const OF_RUN_PERCENT: f64 = 5.0;

/// The time of a function, with the tiny and uncounted functions that may be part of its loops.
#[derive(Default)]
struct Caller {
    ns: u64,
    tiny_ns: u64,
    inside: HashSet<usize>,
}

impl Profile {
    /// The functions whose self time by samples is only an upper bound.
    pub(super) fn distorted(&self) -> HashSet<usize> {
        let is_tiny = |function: &usize| self.functions[*function].is_tiny;
        let is_inside = |function: &usize| is_tiny(function) || self.functions[*function].timing == Timing::Uncounted;
        if self.plain_cpu_ns > 0 || !self.functions.iter().any(|own| own.is_tiny) {
            return HashSet::new();
        }
        let mut callers = HashMap::<Option<usize>, Caller>::new();
        for sample in self.threads.iter().flat_map(|thread| &thread.samples) {
            let functions = self.sampling.frames(sample.stack).filter_map(|frame| frame.function);
            let caller = callers.entry(functions.clone().find(|own| !is_inside(own))).or_default();
            let inside = functions.take_while(is_inside);
            caller.ns += sample.ns;
            caller.tiny_ns += if inside.clone().any(|own| is_tiny(&own)) { sample.ns } else { 0 };
            caller.inside.extend(inside);
        }
        let whole_ns = callers.values().map(|own| own.ns).sum();
        callers.retain(|_, own| percent(own.tiny_ns, own.ns) >= OF_CALLER_PERCENT && own.tiny_ns >= whole_ns / 100);
        let matters = percent(callers.values().map(|own| own.ns).sum(), whole_ns) >= OF_RUN_PERCENT;
        let doubted = callers.into_iter().filter(|_| matters);
        doubted.flat_map(|(function, own)| own.inside.into_iter().chain(function)).collect()
    }

    /// A warning, if such counts may have made times of that clock too long. Elapsed times are from the run with probes.
    pub fn distortion(&self, is_sampled: bool) -> Option<&'static str> {
        let is_distorted = if is_sampled {
            !self.distorted().is_empty()
        } else {
            let tiny = self.functions.iter().zip(self.summaries()).filter(|(function, _)| function.is_tiny);
            // A count takes about a nanosecond itself.
            let ns = tiny.map(|(_, Summary { calls, .. })| calls).fold(0, u64::saturating_add);
            percent(ns, self.cpu_ns) >= OF_RUN_PERCENT
        };
        is_distorted.then_some("Counts in tiny functions may have slowed their loops, so these times are upper bounds.")
    }
}

#[cfg(test)]
mod tests {
    use crate::examples::sampled;
    use crate::model::Profile;
    use std::collections::HashSet;

    #[test]
    fn an_uncounted_function_is_part_of_the_loop_that_it_is_in() {
        let mut sample = sampled();
        (sample.functions[2].is_tiny, sample.functions[3].timing) = (true, crate::model::Timing::Uncounted);
        assert_eq!(sample.distorted(), HashSet::from([0, 2, 3]));
    }

    #[test]
    fn a_counted_tiny_function_casts_doubt_on_itself_and_its_caller_but_not_in_a_second_run() {
        let mut sample = sampled();
        assert_eq!([true, false].map(|is_sampled| sample.distortion(is_sampled)), [None; 2]);
        sample.functions[3].is_tiny = true;
        assert_eq!(sample.distorted(), HashSet::from([2, 3]));
        assert_eq!(Profile { cpu_ns: 1_000_000, ..sample.clone() }.distortion(false), None);
        let two_runs = Profile { plain_cpu_ns: 300, ..sample };
        assert!(two_runs.distortion(true).is_none() && two_runs.distortion(false).is_some());
    }
}
