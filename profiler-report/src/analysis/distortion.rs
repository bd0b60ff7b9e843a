//! Which times are not true because tiny functions were counted, and the most that they can be.
//!
//! A count in a tiny function can keep the loop around it from being vectorised. By how much that slows the loop, no
//! sample shows. The processor also does the loop's own work while it waits for the count, so any part of that work may
//! be hidden in the probe's samples, or in those of another function of the loop. Only the whole loop's time is a bound.

use crate::base::text::percent;
use crate::base::{Map, distinct, vec_of};
use crate::model::{Profile, Sample, Summary, Thread, Timing};
use std::collections::HashMap;

/// A function's loops are doubted if this share of its time is in counted tiny functions or their probes.
const OF_CALLER_PERCENT: f64 = 20.0;
/// Nothing is doubted unless all that would be has this share of the run.
const OF_RUN_PERCENT: f64 = 5.0;
/// Counts of the attribute, which are cheaper, are doubted only in a loop of this many rounds that takes no longer than this for each.
const LEAST_ROUNDS: u64 = 64;
const MOST_NS_A_COUNT: u64 = 3;
/// And only if that loop has this share of the run.
const TIGHT_LOOP_PERCENT: f64 = 10.0;

/// Whether a function that took `ns` in its `own_calls` may be a long loop around little but functions with these `calls`.
fn may_be_tight_loop(ns: u64, own_calls: u64, calls: impl Iterator<Item = u64>) -> bool {
    let in_every_round = calls.filter(|calls| calls / LEAST_ROUNDS >= own_calls.max(1));
    in_every_round.fold(0, u64::saturating_add).saturating_mul(MOST_NS_A_COUNT) >= ns.max(1)
}

/// The time of a function, with the tiny and uncounted functions that may be part of its loops, and all their probes.
#[derive(Default)]
struct Loops {
    ns: u64,
    tiny_ns: u64,
    /// Each with the time for which it was running here.
    members: HashMap<usize, u64>,
}

/// Upper bounds on times, for the functions that have no better figure.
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
            for function in distinct(running.clone()) {
                match loops {
                    Some(loops) if loops.members.contains_key(&function) => {}
                    Some(_) => *bounds.total_ns.entry(function).or_default() += sample.ns,
                    None => elsewhere[function][usize::from(function != running[0])] += sample.ns,
                }
            }
        }
        for (member, ns) in doubted.values().flat_map(|own| own.members.keys().map(|&member| (member, own.ns))) {
            *bounds.self_ns.entry(member).or_insert(elsewhere[member][0]) += ns;
            *bounds.total_ns.entry(member).or_default() += ns;
        }
        bounds.total_ns.iter_mut().for_each(|(&function, ns)| *ns += elsewhere[function].iter().sum::<u64>());
        Some(bounds)
    }

    /// Each sample with what was running, innermost first, and how many of those may be inside the next one's loop.
    fn samples_in_loops(&self) -> impl Iterator<Item = (&Thread, &Sample, Vec<usize>, usize)> {
        self.samples().map(|(thread, sample)| {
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
            running.iter().take(inside + 1).for_each(|&own| *loops.members.entry(own).or_default() += sample.ns);
        }
        let whole_ns = all.values().map(|own| own.ns).sum();
        if self.is_by_attributes() {
            self.keep_tight_loops(&mut all);
            all.retain(|_, own| percent(own.ns, whole_ns) >= TIGHT_LOOP_PERCENT);
        } else {
            all.retain(|_, own| percent(own.tiny_ns, own.ns) >= OF_CALLER_PERCENT && own.tiny_ns >= whole_ns / 100);
        }
        let matters = percent(all.values().map(|own| own.ns).sum(), whole_ns) >= OF_RUN_PERCENT;
        if matters { all } else { HashMap::new() }
    }

    /// This goes by the counts, as no sample need fall in a counter that is kept in a register. A function's calls are
    /// divided among the loops as its samples are, if it has any.
    fn keep_tight_loops(&self, all: &mut HashMap<Option<usize>, Loops>) {
        let (summaries, mut everywhere) = (self.summaries(), vec![0; self.functions.len()]);
        all.values().flat_map(|own| &own.members).for_each(|(&member, ns)| everywhere[member] += ns);
        let unseen = self.counted_inside(&|own| everywhere[own] == 0, &|own| all.contains_key(&Some(own)));
        all.retain(|&host, loops| {
            let tiny = loops.members.iter().filter(|own| self.functions[*own.0].is_tiny);
            let share = |(&own, &ns): (&usize, &u64)| summaries[own].calls as f64 * ns as f64 / everywhere[own] as f64;
            let calls =
                tiny.map(|own| share(own) as u64).chain(unseen(host).into_iter().map(|own| summaries[own].calls));
            may_be_tight_loop(loops.ns, host.map_or(0, |host| summaries[host].calls), calls)
        });
    }

    /// Which of the tiny functions that pass `test` a function may have called. That is any, but that a closure belongs to
    /// the function that it is written in, if that `is_host`.
    fn counted_inside(
        &self,
        test: &dyn Fn(usize) -> bool,
        is_host: &dyn Fn(usize) -> bool,
    ) -> impl Fn(Option<usize>) -> Vec<usize> + use<> {
        let all = || self.functions.iter().zip(0..);
        let hosts = Map::<&str, usize>::from_iter(all().filter(|own| is_host(own.1)).map(|own| (&*own.0.name, own.1)));
        let tiny = vec_of(all().filter(|own| own.0.is_tiny && test(own.1)).map(|(own, index)| {
            (index, own.name.strip_suffix("::{closure}").and_then(|host| hosts.get(&host).copied()))
        }));
        move |host| vec_of(tiny.iter().filter(|own| own.1.is_none() || own.1 == host).map(|own| own.0))
    }

    /// The elapsed times that are themselves only bounds.
    pub(super) fn elapsed_bounds(&self, summaries: &[Summary]) -> Option<Bounds> {
        let inside = self.counted_inside(&|own| !summaries[own].timed, &|own| summaries[own].timed);
        let mut bounds = Bounds { whole_ns: self.whole_cost(), ..Bounds::default() };
        for (index, &Summary { own, calls, .. }) in summaries.iter().enumerate() {
            let counts = || inside(Some(index)).into_iter().map(|own| summaries[own].calls);
            if percent(own, bounds.whole_ns) >= TIGHT_LOOP_PERCENT && may_be_tight_loop(own, calls, counts()) {
                bounds.self_ns.insert(index, own);
            }
        }
        for thread in self.threads.iter().filter(|_| !bounds.self_ns.is_empty()) {
            let doubted = thread.inclusive(|node| bounds.self_ns.contains_key(&node.function).into());
            let callers = thread.nodes.iter().zip(doubted).filter(|own| own.1 > 0);
            bounds.total_ns.extend(callers.map(|(node, _)| (node.function, summaries[node.function].total)));
        }
        Some(bounds).filter(|bounds| !bounds.self_ns.is_empty())
    }

    /// A warning, if such counts may have changed times of that clock. Elapsed times are from the run with probes.
    pub fn distortion(&self, is_sampled: bool) -> Option<&'static str> {
        let is_distorted = if is_sampled {
            cfg!(feature = "symbols") && !self.doubted_loops().is_empty()
        } else if self.is_by_attributes() {
            self.elapsed_bounds(&self.summaries()).is_some()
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
    use crate::examples::{of_whole_crate, profile};
    use crate::model::Untimed;

    fn sampled() -> Profile {
        of_whole_crate(crate::examples::sampled())
    }

    #[test]
    fn under_the_attribute_a_long_tight_loop_is_doubted_even_if_no_sample_fell_in_its_counter() {
        let doubted = |calls| {
            let mut sample = crate::examples::sampled();
            sample.threads[0].samples.retain(|own| own.stack <= 1);
            (sample.functions[3].is_tiny, sample.functions[3].name) = (true, "outer::{closure}".into());
            sample.threads[0].untimed[1].calls = calls;
            sample.bounds().map(|bounds| bounds.self_ns)
        };
        // `outer` has 5 calls.
        assert_eq!([319, 320].map(doubted), [None, Some([(2, 100)].into())]);
    }

    #[test]
    fn an_elapsed_time_is_a_bound_if_counts_may_be_much_of_it() {
        let doubted = |name: &str, calls| {
            let mut sample =
                profile(&[("main", 1, 10), ("main;mask", 2, 9_000), ("main;hash", 2, 3_000), (name, 0, 0)]);
            sample.threads[0].nodes.pop();
            sample.functions[3].is_tiny = true;
            sample.threads[0].untimed.push(Untimed { function: 3, calls });
            let bounds = sample.elapsed_bounds(&sample.summaries()).unwrap_or_default();
            [0, 1, 2].map(|own| (bounds.self_ns.get(&own).copied(), bounds.total_ns.contains_key(&own)))
        };
        assert_eq!(doubted("mask::{closure}", 3_000), [(None, true), (Some(9_000), true), (None, false)]);
        assert_eq!(doubted("mask::{closure}", 2_999), [(None, false); 3]);
        assert_eq!(doubted("convert", 1_000), [(None, true), (None, false), (Some(3_000), true)]);
    }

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
        assert_eq!(distinct(sample.bounds().unwrap().self_ns.into_keys().collect()), [1, 2, 3]);
    }

    #[test]
    #[cfg(feature = "symbols")]
    fn a_counted_tiny_function_casts_doubt_on_samples_but_not_on_those_of_a_second_run() {
        let mut sample = sampled();
        assert_eq!([true, false].map(|is_sampled| sample.distortion(is_sampled)), [None; 2]);
        sample.functions[3].is_tiny = true;
        assert!(sample.distortion(true).is_some());
        assert_eq!(Profile { cpu_ns: 1_000_000, ..sample.clone() }.distortion(false), None);
        let two_runs = Profile { plain_cpu_ns: 300, ..sample };
        assert!(two_runs.distortion(true).is_none() && two_runs.distortion(false).is_some());
    }

    #[test]
    fn a_tiny_function_with_little_of_its_callers_time_casts_no_doubt() {
        let is_doubted = |callers_ns| {
            let mut sample = sampled();
            (sample.functions[3].is_tiny, sample.threads[0].samples[2].ns) = (true, callers_ns);
            sample.bounds().is_some()
        };
        assert_eq!([1_000, 1_200].map(is_doubted), [true, false]);
    }

    #[test]
    fn under_the_attribute_a_tiny_functions_calls_are_divided_among_loops_as_its_samples_are() {
        let doubted = |calls| {
            let mut sample = profile(&[("short", 1, 0), ("long", 1, 0), ("tiny", 0, 0)]);
            sample.threads[0].nodes.pop();
            sample.threads[0].untimed.push(Untimed { function: 2, calls });
            sample.functions[2].is_tiny = true;
            for (stack, (running, ns)) in
                [(&[0][..], 100), (&[2, 0], 100), (&[1], 1_000), (&[2, 1], 300)].iter().enumerate()
            {
                let frames = Vec::from_iter(running.iter().map(|&own| crate::Frame::probed(own, 1)));
                sample.sampling.addresses.push(crate::Address { module: 0, offset: 1, frames });
                sample.sampling.stacks.push(vec![stack]);
                sample.threads[0].samples.push(Sample { stack, ns: *ns, ..Sample::default() });
            }
            [0, 1].map(|host| sample.doubted_loops().contains_key(&Some(host)))
        };
        // At 3 ns a count, 67 calls fill the 200 ns of `short`, and 434 the 1,300 of `long`.
        assert_eq!([267, 268, 578, 579].map(doubted), [[false; 2], [true, false], [true, false], [true; 2]]);
    }
}
