//! What the samples say of each function, and of the code that has no probes.

use crate::base::{Interner, OrderBy, vec_of};
use crate::model::{Code, Frame, Profile, Sample, Summary, Thread, path};
use std::cmp::Reverse;

/// Times from samples.
#[derive(Debug, Default, PartialEq)]
pub struct Estimates {
    /// For each function, the time when it was the innermost with probes.
    pub self_ns: Vec<u64>,
    /// For each function, the time when it was running at all.
    pub total_ns: Vec<u64>,
    /// For each function, the part of its self time that was measured, and that samples missed.
    pub missed_ns: Vec<u64>,
    /// For each function, the part of its total that is on other threads, and is inferred to be its.
    pub inferred_ns: Vec<u64>,
    /// The time that shares are of.
    pub whole_ns: u64,
    /// The part of that which samples missed.
    pub whole_missed_ns: u64,
    /// The part that they missed too, but which they were stretched to cover.
    pub(crate) stretch_ns: u64,
    /// The parts that are known to be the program's own, and the kernel's.
    pub(crate) sides_ns: [u64; 2],
    /// How many samples were used.
    pub used: u64,
    /// The sum of the squares of their times, which says how evenly they weigh.
    pub(crate) squares: f64,
    /// The time of those that fell inside a probe.
    pub probe_ns: u64,
    /// How many have addresses that are yet to be resolved.
    pub unresolved: u64,
    /// The time in code without probes, greatest first.
    pub unprobed: Vec<Unprobed>,
}

impl Estimates {
    /// The time that one sample stands for. Where they differ, the heavier ones count for more.
    pub fn sample_ns(&self) -> f64 {
        (self.squares / (self.whole_ns - self.whole_missed_ns).max(1) as f64).max(1.0)
    }
}

/// The time in one symbol under one function.
#[derive(Debug, PartialEq)]
pub struct Unprobed {
    /// The innermost function with probes.
    pub caller: Option<usize>,
    /// The innermost symbol.
    pub frame: Frame,
    /// Its time, which is part of the caller's self time.
    pub ns: u64,
}

/// Why a sample says nothing.
pub(crate) enum Unusable {
    InProbe,
    Unresolved,
}

/// Where a sample fell.
pub(crate) struct Spot<'a> {
    /// The innermost timed function.
    pub timed: Option<usize>,
    /// The functions with probes that were running inside that, innermost first.
    pub inside: Vec<usize>,
    /// The code without probes that was running inside the first of those, innermost first.
    pub unprobed: Vec<&'a Frame>,
}

impl Spot<'_> {
    /// The function or span whose self time it is.
    pub fn innermost(&self) -> Option<usize> {
        self.inside.first().copied().or(self.timed)
    }
}

impl Profile {
    /// The samples that are resolved, and fell outside probes.
    pub fn usable_samples(&self) -> impl Iterator<Item = &Sample> {
        self.threads.iter().flat_map(|thread| self.usable_samples_of(thread))
    }

    /// Those of one thread.
    pub fn usable_samples_of<'a>(&'a self, thread: &'a Thread) -> impl Iterator<Item = &'a Sample> {
        thread.samples.iter().filter(move |sample| self.spot(thread, sample).is_ok())
    }

    pub(crate) fn spot(&self, thread: &Thread, sample: &Sample) -> Result<Spot<'_>, Unusable> {
        let stack = &self.sampling.stacks[sample.stack];
        if stack.iter().any(|&address| self.sampling.addresses[address].frames.is_empty()) {
            return Err(Unusable::Unresolved);
        }
        let frames = self.sampling.frames(sample.stack);
        let mut unprobed = vec_of(frames.clone().take_while(|frame| frame.function.is_none()));
        if stack.is_empty() || unprobed.iter().any(|frame| frame.code == Code::Profiler) {
            return Err(Unusable::InProbe);
        }
        let mut inside = vec_of(frames.filter_map(|frame| frame.function));
        // A stripped library's inner functions have no names, but the one that was called, such as `malloc`, has.
        let nameless = unprobed.iter().take_while(|frame| frame.symbol.starts_with('(')).count();
        unprobed.drain(..if unprobed.get(nameless).is_some_and(|frame| frame.code == Code::C) { nameless } else { 0 });
        // A span is in no stack, but the function around it is.
        let end = path(thread, sample.node).find_map(|timed| inside.iter().position(|&function| function == timed));
        inside.truncate(end.unwrap_or(inside.len()));
        inside.dedup();
        Ok(Spot { timed: path(thread, sample.node).next(), inside, unprobed })
    }

    /// For each function, by how much its elapsed self time exceeds the samples in it, where that is beyond doubt and no
    /// list of waits explains it.
    pub(crate) fn off_cpu_ns(&self, cpu: &Estimates, summaries: &[Summary]) -> Vec<u64> {
        let mut sampled = vec![0; summaries.len()];
        if cpu.used == 0 || self.knows_waits() {
            return sampled;
        }
        for (thread, sample) in self.samples() {
            let running = self.running_at(thread, sample.node, sample.stack);
            running.into_iter().find(|&own| summaries[own].timed).inspect(|&own| sampled[own] += sample.ns);
        }
        let (mean_ns, has_waited) = (cpu.sample_ns(), self.whole_cost() / 11 > self.cpu_ns / 10);
        let excess = |(summary, sampled_ns): (&Summary, u64)| {
            let ns = summary.own.saturating_sub(sampled_ns);
            let is_large = match summary.is_estimated || summary.has_estimated_callees {
                true => has_waited && ns >= summary.own / 2,
                false => ns >= summary.own / 5,
            };
            if is_large && (ns as f64).powi(2) > 9.0 * mean_ns * summary.own as f64 { ns } else { 0 }
        };
        vec_of(summaries.iter().zip(sampled).map(excess))
    }

    /// Four figures for each function.
    pub(super) fn zeroes(&self) -> [Vec<u64>; 4] {
        std::array::from_fn(|_| vec![0; self.functions.len()])
    }

    /// What the samples say.
    pub fn estimates(&self) -> Estimates {
        let [self_ns, total_ns, missed_ns, inferred_ns] = self.zeroes();
        let mut estimates = Estimates { self_ns, total_ns, missed_ns, inferred_ns, ..Estimates::default() };
        let (mut last_seen_in, mut number) = (vec![0; self.functions.len()], 0);
        let mut places = Interner::default();
        for (thread, sample) in self.samples() {
            let spot = self.spot(thread, sample).map_err(|why| match why {
                Unusable::InProbe => estimates.probe_ns += sample.ns,
                Unusable::Unresolved => estimates.unresolved += 1,
            });
            let Ok(spot) = spot else { continue };
            number += 1;
            estimates.whole_ns += sample.ns;
            let innermost = spot.innermost();
            innermost.into_iter().for_each(|function| estimates.self_ns[function] += sample.ns);
            if sample.is_missed {
                estimates.whole_missed_ns += sample.ns;
                innermost.into_iter().for_each(|function| estimates.missed_ns[function] += sample.ns);
            } else {
                estimates.used += 1;
                estimates.stretch_ns += sample.ns / 100 * u64::from(sample.stretch_percent);
                estimates.squares += sample.ns as f64 * sample.ns as f64;
                estimates.sides_ns[usize::from(sample.is_kernels())] += sample.side.map_or(0, |_| sample.ns);
                if let Some(&frame) = spot.unprobed.first() {
                    match estimates.unprobed.get_mut(places.index((innermost, frame))) {
                        Some(row) => row.ns += sample.ns,
                        None => {
                            estimates.unprobed.push(Unprobed { caller: innermost, frame: frame.clone(), ns: sample.ns })
                        }
                    }
                }
            }
            let timed = path(thread, sample.node).map(|function| (function, false));
            let on_stack = self.sampling.frames(sample.stack).filter_map(|own| Some((own.function?, own.is_inferred)));
            for (function, is_inferred) in timed.chain(on_stack) {
                if std::mem::replace(&mut last_seen_in[function], number) != number {
                    estimates.total_ns[function] += sample.ns;
                    estimates.inferred_ns[function] += if is_inferred { sample.ns } else { 0 };
                }
            }
        }
        estimates.unprobed.order_by(|row| (Reverse(row.ns), row.caller, row.frame.symbol.clone(), row.frame.code));
        estimates
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::sampled;
    use crate::model::Side;

    #[test]
    fn a_sample_goes_to_the_innermost_function_with_probes() {
        let expected = Estimates {
            // main, the span, outer and inner.
            self_ns: vec![100, 100, 100, 300],
            total_ns: vec![600, 500, 400, 300],
            missed_ns: vec![0; 4],
            inferred_ns: vec![0; 4],
            whole_ns: 600,
            whole_missed_ns: 0,
            stretch_ns: 0,
            sides_ns: [0; 2],
            used: 6,
            squares: 60_000.0,
            probe_ns: 200,
            unresolved: 1,
            unprobed: vec![Unprobed { caller: Some(3), frame: Frame::unprobed(Code::C, "memcpy"), ns: 100 }],
        };
        assert_eq!(sampled().estimates(), expected);
    }

    #[test]
    fn missed_stretched_and_inferred_time_and_the_kernels_are_kept_apart() {
        let mut sample = sampled();
        let samples = &mut sample.threads[0].samples;
        (samples[2].is_missed, samples[3].stretch_percent, samples[3].ns) = (true, 30, 200);
        (samples[3].side, samples[5].side) = (Some(Side::User), Some(Side::SystemCall));
        samples[4].stack = 3;
        sample.sampling.addresses[2].frames[1].is_inferred = true;
        let cpu = sample.estimates();
        assert_eq!(
            (cpu.whole_missed_ns, cpu.stretch_ns, cpu.sides_ns, cpu.sample_ns()),
            (100, 60, [200, 100], 8e4 / 600.0)
        );
        assert_eq!((cpu.missed_ns, cpu.inferred_ns, cpu.unprobed[0].ns), (vec![0, 0, 100, 0], vec![0, 0, 400, 0], 200));
    }

    #[test]
    fn time_off_the_cpu_is_named_only_beyond_doubt() {
        let off_cpu = |elapsed_ns, samples: usize, is_estimated, cpu_ns| {
            let mut own =
                Profile { sampling: sampled().sampling, cpu_ns, ..crate::examples::profile(&[("a", 1, elapsed_ns)]) };
            own.threads[0].samples = vec![sampled().threads[0].samples[0]; samples];
            own.off_cpu_ns(&own.estimates(), &[Summary { is_estimated, ..own.summaries()[0] }])[0]
        };
        // A fifth of its time, and three standard deviations of its samples.
        assert_eq!([800, 801].map(|samples| off_cpu(100_000, samples, false, 0)), [20_000, 0]);
        assert_eq!([69, 70].map(|samples| off_cpu(10_000, samples, false, 0)), [3_100, 0]);
        // Of an estimate half, in a run that has waited.
        let estimated = [(500, 90_899), (501, 90_899), (500, 90_900)];
        assert_eq!(estimated.map(|(samples, cpu_ns)| off_cpu(100_000, samples, true, cpu_ns)), [50_000, 0, 0]);
    }
}
