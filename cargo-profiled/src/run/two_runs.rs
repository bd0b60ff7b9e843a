//! `--two-runs`: the counts of a run with probes, joined to the samples of one without.

use profiler_report::{Gauge, Interval, Profile, Run, Sample, Wait};

/// Gives `counted` the samples and waits of `sampled`, which are then resolved as its own functions.
pub fn join(counted: &mut Profile, mut sampled: Profile) {
    if sampled.sampling.taken == 0 || counted.threads.is_empty() {
        return;
    }
    // The stacks of the first run's blocks stay, after those of the second.
    let own = std::mem::replace(&mut counted.sampling, std::mem::take(&mut sampled.sampling));
    counted.sampling.append(own, &mut counted.threads);
    let (mut workers, start_ns) = (0, counted.start_ns);
    let moved = |ns: u64| ns.saturating_sub(sampled.start_ns).saturating_add(start_ns);
    for thread in &mut sampled.threads {
        // Threads are not the same from run to run, so all but the main one are paired off in turn.
        let kin =
            Vec::from_iter((0..counted.threads.len()).filter(|&index| counted.threads[index].main == thread.main));
        workers += usize::from(!thread.main);
        let twin = kin.get(if thread.main { 0 } else { workers % kin.len().max(1) }).copied().unwrap_or(0);
        let twin = &mut counted.threads[twin];
        let samples = Vec::from_iter(thread.samples.iter().map(|sample| Sample {
            node: None,
            gauge: sample.gauge.map(|gauge| gauge + twin.gauges.len()),
            at_ns: moved(sample.at_ns),
            ..*sample
        }));
        twin.samples.extend(samples);
        twin.gauges.extend(thread.gauges.iter().map(|gauge| Gauge { node: None, ..*gauge }));
        twin.waits.extend(thread.waits.iter().map(|wait| Wait { node: None, ..*wait }));
        let interval = |own: &Interval| Interval { start_ns: moved(own.start_ns), end_ns: moved(own.end_ns), ..*own };
        twin.intervals.extend(thread.intervals.iter().map(interval));
        twin.life.add(&thread.life);
    }
    counted.runs = sampled.runs.iter().map(|run| Run { start_ns: moved(run.start_ns), ..*run }).collect();
    (counted.plain_cpu_ns, counted.page_faults) = (sampled.cpu_ns, sampled.page_faults);
}
