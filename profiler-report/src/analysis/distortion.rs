//! Which times are not true because tiny functions were counted, and the most that they can be.
//!
//! A count in a tiny function can keep the loop around it from being vectorised. By how much that slows the loop, no
//! sample shows. The processor also does the loop's own work while it waits for the count, so any part of that work may
//! be hidden in the probe's samples, or in those of another function of the loop. Only the whole loop's time is a bound.

use crate::base::text::percent;
use crate::model::{Profile, Sample, Summary, Thread, Timing};
use std::collections::{HashMap, HashSet};

/// A function's loops are doubted if this share of its time is in counted tiny functions or their probes.
const OF_CALLER_PERCENT: f64 = 20.0;
/// Nothing is doubted unless all that would be has this share of the run.
const OF_RUN_PERCENT: f64 = 5.0;

/// The time of a function, with the tiny and uncounted functions that may be part of its loops, and all their probes.
#[derive(Default)]
struct Loops {
    ns: u64,
    tiny_ns: u64,
    members: HashSet<usize>,
}

/// Upper bounds on CPU times, for the functions that have no better figure.
#[derive(Debug, Default, PartialEq)]
pub struct Bounds {
    /// For those in a doubted loop.
    pub self_ns: HashMap<usize, u64>,
    /// For those and all their callers.
    pub total_ns: HashMap<usize, u64>,
    /// For the whole run.
    pub whole_ns: u64,
}

impl Profile {
    /// `None` if no loop is doubted.
    pub(super) fn bounds(&self) -> Option<Bounds> {
        let doubted = Some(self.doubted_loops()).filter(|doubted| !doubted.is_empty())?;
        let (mut bounds, mut elsewhere) = (Bounds::default(), vec![[0, 0]; self.functions.len()]);
        for (thread, sample, running, inside) in self.samples_in_loops() {
            let loops = doubted.get(&running.get(inside).copied());
            if loops.is_none() && self.spot(thread, sample).is_err() {
                continue;
            }
            bounds.whole_ns += sample.ns;
            for &function in HashSet::<_>::from_iter(&running) {
                match loops {
                    Some(loops) if loops.members.contains(&function) => {}
                    Some(_) => *bounds.total_ns.entry(function).or_default() += sample.ns,
                    None => elsewhere[function][usize::from(function != running[0])] += sample.ns,
                }
            }
        }
        for (member, ns) in doubted.values().flat_map(|own| own.members.iter().map(|&member| (member, own.ns))) {
            *bounds.self_ns.entry(member).or_insert(elsewhere[member][0]) += ns;
            *bounds.total_ns.entry(member).or_default() += ns;
        }
        bounds.total_ns.iter_mut().for_each(|(&function, ns)| *ns += elsewhere[function].iter().sum::<u64>());
        Some(bounds)
    }

    /// Each sample with what was running, innermost first, and how many of those may be inside the next one's loop.
    fn samples_in_loops(&self) -> impl Iterator<Item = (&Thread, &Sample, Vec<usize>, usize)> {
        let all = self.threads.iter().flat_map(|thread| thread.samples.iter().map(move |sample| (thread, sample)));
        all.map(|(thread, sample)| {
            let running = self.running_at(thread, sample.node, sample.stack);
            let functions = running.iter().map(|&function| &self.functions[function]);
            let inside = functions.take_while(|own| own.is_tiny || own.timing == Timing::Uncounted).count();
            (thread, sample, running, inside)
        })
    }

    /// By the function that has them.
    fn doubted_loops(&self) -> HashMap<Option<usize>, Loops> {
        let mut all = HashMap::<_, Loops>::new();
        if self.plain_cpu_ns > 0 || !self.functions.iter().any(|own| own.is_tiny) {
            return all;
        }
        for (_, sample, running, inside) in self.samples_in_loops() {
            let loops = all.entry(running.get(inside).copied()).or_default();
            loops.ns += sample.ns;
            loops.tiny_ns +=
                if running[..inside].iter().any(|&own| self.functions[own].is_tiny) { sample.ns } else { 0 };
            loops.members.extend(running.iter().take(inside + 1));
        }
        let whole_ns = all.values().map(|own| own.ns).sum();
        all.retain(|_, own| percent(own.tiny_ns, own.ns) >= OF_CALLER_PERCENT && own.tiny_ns >= whole_ns / 100);
        let matters = percent(all.values().map(|own| own.ns).sum(), whole_ns) >= OF_RUN_PERCENT;
        if matters { all } else { HashMap::new() }
    }

    /// A warning, if such counts may have changed times of that clock. Elapsed times are from the run with probes.
    pub fn distortion(&self, is_sampled: bool) -> Option<&'static str> {
        let is_distorted = if is_sampled {
            !self.doubted_loops().is_empty()
        } else {
            let tiny = self.functions.iter().zip(self.summaries()).filter(|(function, _)| function.is_tiny);
            // A count takes about a nanosecond itself.
            let ns = tiny.map(|(_, Summary { calls, .. })| calls).fold(0, u64::saturating_add);
            percent(ns, self.cpu_ns) >= OF_RUN_PERCENT
        };
        is_distorted.then_some(
            "Counts in tiny functions may have slowed their loops, so these times are not those of a plain run.",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::sampled;

    #[test]
    fn each_function_of_a_loop_may_have_all_of_its_time_and_that_of_its_probes() {
        let mut sample = sampled();
        sample.functions[3].is_tiny = true;
        // `outer` has one sample, `inner` three, and a probe one.
        let expected = Bounds {
            self_ns: [(2, 500), (3, 500)].into(),
            total_ns: [(0, 700), (1, 600), (2, 500), (3, 500)].into(),
            whole_ns: 700,
        };
        assert_eq!(sample.bounds(), Some(expected));
    }

    #[test]
    fn a_loop_whose_samples_all_fell_in_a_probe_has_its_bound() {
        let mut sample = sampled();
        sample.functions[2].is_tiny = true;
        sample.threads[0].samples.retain(|own| own.stack == 4);
        assert_eq!(sample.bounds().unwrap().self_ns, [(1, 100), (2, 100)].into());
    }

    #[test]
    fn an_uncounted_function_is_part_of_the_loop_that_it_is_in() {
        let mut sample = sampled();
        (sample.functions[2].is_tiny, sample.functions[3].timing) = (true, Timing::Uncounted);
        assert_eq!(HashSet::from_iter(sample.bounds().unwrap().self_ns.into_keys()), HashSet::from([1, 2, 3]));
    }

    #[test]
    fn a_counted_tiny_function_casts_doubt_on_samples_but_not_on_those_of_a_second_run() {
        let mut sample = sampled();
        assert_eq!([true, false].map(|is_sampled| sample.distortion(is_sampled)), [None; 2]);
        sample.functions[3].is_tiny = true;
        assert!(sample.distortion(true).is_some());
        assert_eq!(Profile { cpu_ns: 1_000_000, ..sample.clone() }.distortion(false), None);
        let two_runs = Profile { plain_cpu_ns: 300, ..sample };
        assert!(two_runs.distortion(true).is_none() && two_runs.distortion(false).is_some());
    }
}
