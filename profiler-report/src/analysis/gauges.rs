//! Sharing out the CPU time that gauges measured among the samples that fell in them.
//!
//! The timer fires only on the kernel's tick. So it sees one phase of a loop that is in step with that, and nothing of a
//! thread that lives between two ticks. A gauge has all of the time, but does not know where in its calls that went.

use crate::base::{Interner, Map, vec_of};
use crate::model::{Address, Code, Frame, Kind, Profile, Sample, path};

/// A path stands by itself if it is due this many samples, or has this part of the run. Smaller ones are pooled with their
/// callers: chance leaves many without a sample, and their short callees would then seem to take no time.
const DUE_SAMPLES: f64 = 16.0;
const PART_OF_RUN: f64 = 0.1;
/// Samples that would have to weigh more than this many times their own time have missed something.
const MOST_FACTOR: f64 = 2.0;
/// Samples that fall short of their gauge by more than this many standard deviations have not done so by chance.
const DEVIATIONS: f64 = 2.0;
/// No more callers than this are put in the stack of missed time. Its node has the rest.
const MOST_FRAMES: usize = 256;
/// A run with this much CPU time and no sample at all has been missed. A shorter one is only too short.
const LEAST_MISSED_RUN_NS: u64 = 20_000_000;

/// One call path on all threads. The first is that of the time outside all calls.
#[derive(Clone, Copy, Default)]
struct Pool {
    parent: usize,
    gauged_ns: f64,
    sampled_ns: f64,
    /// Whether any of its samples may be from a timer that does not see the kernel.
    is_blind: bool,
}

/// How a pool's time is shared out.
#[derive(Clone, Copy)]
struct Outcome {
    /// For the times of its samples.
    factor: f64,
    stretch_percent: u8,
    /// The share of its time that they have missed.
    missed: f64,
}

/// All pools, parents first, and the pool of each gauge of each thread.
fn pools(profile: &Profile) -> (Vec<Pool>, Vec<Vec<usize>>) {
    let (mut numbers, mut pools) = (Interner::default(), vec![Pool::default()]);
    let of_gauges = vec_of(profile.threads.iter().map(|thread| {
        let mut of_nodes = Vec::<usize>::with_capacity(thread.nodes.len());
        for node in &thread.nodes {
            let parent = node.parent.map_or(0, |parent| of_nodes[parent]);
            let pool = 1 + numbers.index((parent, node.function));
            pools.extend((pool == pools.len()).then_some(Pool { parent, ..Pool::default() }));
            of_nodes.push(pool);
        }
        let own = vec_of(thread.gauges.iter().map(|gauge| gauge.node.map_or(0, |node| of_nodes[node])));
        thread.gauges.iter().zip(&own).for_each(|(gauge, &pool)| pools[pool].gauged_ns += gauge.ns as f64);
        for (sample, gauge) in thread.samples.iter().filter_map(|sample| Some((sample, sample.gauge?))) {
            pools[own[gauge]].sampled_ns += sample.ns as f64;
            pools[own[gauge]].is_blind |= sample.side.is_none();
        }
        own
    }));
    (pools, of_gauges)
}

fn outcomes(mut pools: Vec<Pool>, sample_ns: f64) -> Vec<Outcome> {
    let least_ns = (DUE_SAMPLES * sample_ns).min(PART_OF_RUN * pools.iter().map(|own| own.gauged_ns).sum::<f64>());
    let joins_parent = |index: usize, pool: &Pool| index > 0 && pool.gauged_ns < least_ns;
    for index in (0..pools.len()).rev() {
        let own = pools[index];
        if joins_parent(index, &own) {
            let parent = &mut pools[own.parent];
            parent.gauged_ns += own.gauged_ns;
            parent.sampled_ns += own.sampled_ns;
            parent.is_blind |= own.is_blind;
        }
    }
    let mut outcomes = Vec::with_capacity(pools.len());
    for (index, own) in pools.iter().enumerate() {
        let shared_ns = own.gauged_ns.min(own.sampled_ns * if own.is_blind { 1.0 } else { MOST_FACTOR });
        let stretch_ns = shared_ns - own.sampled_ns - DEVIATIONS * (shared_ns * sample_ns).sqrt();
        let alone = Outcome {
            factor: shared_ns / own.sampled_ns.max(1.0),
            stretch_percent: (100.0 * stretch_ns / shared_ns.max(1.0)).round() as u8,
            missed: 1.0 - shared_ns / own.gauged_ns.max(1.0),
        };
        outcomes.push(if joins_parent(index, own) { outcomes[own.parent] } else { alone });
    }
    outcomes
}

/// Whether there is any CPU time to give to functions.
pub fn has_time(profile: &Profile) -> bool {
    let gauged_ns: u64 = profile.threads.iter().flat_map(|thread| &thread.gauges).map(|gauge| gauge.ns).sum();
    profile.has_samples() || gauged_ns >= LEAST_MISSED_RUN_NS
}

/// Has the samples of each gauge add up to its time, with an entry for what they have missed.
pub fn share_out(profile: &mut Profile) {
    let (pools, of_gauges) = pools(profile);
    let samples = || profile.samples().map(|(_, sample)| sample.ns as f64);
    let outcomes = outcomes(pools, samples().map(|ns| ns * ns).sum::<f64>() / samples().sum::<f64>().max(1.0));
    let Profile { threads, sampling, functions, .. } = profile;
    sampling.modules.resize(sampling.modules.len().max(1), Default::default());
    let mut stacks = Map::default();
    for (thread, pools) in threads.iter_mut().zip(of_gauges) {
        for sample in &mut thread.samples {
            if let Some(Outcome { factor, stretch_percent, .. }) = sample.gauge.map(|gauge| outcomes[pools[gauge]]) {
                (sample.ns, sample.stretch_percent) = ((sample.ns as f64 * factor).round() as u64, stretch_percent);
            }
        }
        let missed = vec_of(thread.gauges.iter().zip(pools).filter_map(|(gauge, pool)| {
            let ns = Some((gauge.ns as f64 * outcomes[pool].missed).round() as u64).filter(|&ns| ns > 0)?;
            let stack = *stacks.get_or(pool, || {
                let calls = path(thread, gauge.node).filter(|&own| functions[own].kind != Kind::Span).take(MOST_FRAMES);
                let mark = Frame::unprobed(Code::Own, super::MISSED);
                let frames = vec_of([mark].into_iter().chain(calls.map(|function| Frame::probed(function, 0))));
                sampling.stacks.push(vec![sampling.addresses.len()]);
                sampling.addresses.push(Address { module: 0, offset: 0, frames });
                sampling.stacks.len() - 1
            });
            Some(Sample { node: gauge.node, stack, ns, is_missed: true, ..Sample::default() })
        }));
        thread.samples.extend(missed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Gauge, Side};

    const MS: u64 = 1_000_000;

    /// Each path has a gauge of that many milliseconds, and that many samples, which all fall in one more function.
    fn estimates(paths: &[(u64, usize)], side: Option<Side>) -> crate::analysis::Estimates {
        let names = Vec::from_iter((0..=paths.len()).map(|number| number.to_string()));
        let mut profile = crate::examples::profile(&Vec::from_iter(names.iter().map(|name| (&**name, 1, 900 * MS))));
        profile.sampling.addresses.push(Address { module: 0, offset: 1, frames: vec![Frame::probed(paths.len(), 2)] });
        profile.sampling.stacks = vec![vec![0]];
        for (index, &(ms, samples)) in paths.iter().enumerate() {
            let (thread, place) = (&mut profile.threads[0], Some(index));
            thread.gauges.push(Gauge { node: place, ns: ms * MS });
            let sample = Sample { node: place, gauge: place, ns: 4 * MS, side, ..Sample::default() };
            thread.samples.extend(vec![sample; samples]);
        }
        profile.inferred().estimates()
    }

    /// The total of each path, the self time of that function, and the time that was missed.
    fn shared(paths: &[(u64, usize)], side: Option<Side>) -> (Vec<u64>, u64, u64) {
        let (cpu, ms) = (estimates(paths, side), |ns: u64| (ns + MS / 2) / MS);
        let totals = cpu.total_ns[..paths.len()].iter().copied().map(ms).collect();
        (totals, ms(cpu.self_ns[paths.len()]), ms(cpu.whole_missed_ns))
    }

    #[test]
    fn a_loop_in_step_with_the_tick_gets_its_measured_shares() {
        assert_eq!(shared(&[(400, 0), (400, 298), (400, 2)], Some(Side::User)), (vec![400; 3], 416, 784));
    }

    #[test]
    fn samples_that_fall_short_of_their_gauge_by_more_than_chance_widen_the_margin() {
        let margin = |samples| estimates(&[(40_000, samples)], Some(Side::User)).margin();
        assert_eq!([10_000, 9_850, 7_000].map(margin), [2, 2, 30]);
    }

    #[test]
    fn a_run_without_a_sample_has_its_gauges_unless_it_is_too_short() {
        assert_eq!([90, 9].map(|ms| shared(&[(ms, 0), (3, 0)], None).0), [[90, 3], [0, 0]]);
    }

    #[test]
    fn a_call_that_only_waited_gets_no_more_than_its_gauge() {
        assert_eq!(shared(&[(96, 24), (4, 1)], Some(Side::User)).0, [96, 4]);
    }

    #[test]
    fn small_paths_that_chance_leaves_without_samples_take_nothing_from_their_callees() {
        let (_, callee_ms, missed_ms) = shared(&[(1, 1), (1, 0), (1, 0), (1, 0)].repeat(100), Some(Side::User));
        assert_eq!((callee_ms, missed_ms), (400, 0));
    }

    #[test]
    fn samples_that_cannot_see_the_kernel_do_not_get_its_time() {
        assert_eq!([Some(Side::User), None].map(|side| shared(&[(400, 60)], side).1), [400, 240]);
    }

    #[test]
    fn a_small_path_joins_its_own_caller_and_missed_time_stays_under_its_callers() {
        let mut profile = crate::examples::profile(&["a", "a;b", "a;b;c", "d"].map(|path| (path, 1, 0)));
        profile.sampling.addresses.push(Address { module: 0, offset: 1, frames: vec![Frame::probed(3, 2)] });
        profile.sampling.stacks = vec![vec![0]];
        let thread = &mut profile.threads[0];
        thread.gauges =
            Vec::from([(1, 400), (2, 4), (3, 400)].map(|(node, ms)| Gauge { node: Some(node), ns: ms * MS }));
        let sample = Sample { node: Some(3), gauge: Some(2), ns: 4 * MS, side: Some(Side::User), ..Sample::default() };
        thread.samples = vec![sample; 100];
        let cpu = profile.inferred().estimates();
        assert_eq!(cpu.total_ns, [404, 404, 4, 400].map(|ms| ms * MS));
        assert_eq!(cpu.missed_ns, [0, 400, 4, 0].map(|ms| ms * MS));
    }
}
