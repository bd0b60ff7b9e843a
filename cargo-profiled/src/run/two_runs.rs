//! `--two-runs`: the counts of a run with probes, joined to the samples of one without.

use profiler_report::{Profile, Run, Sample, Wait};

/// Gives `counted` the samples and waits of `sampled`, which are then resolved as its own functions.
pub fn join(counted: &mut Profile, mut sampled: Profile) {
    if sampled.sampling.taken == 0 || counted.threads.is_empty() {
        return;
    }
    // The stacks of the first run's blocks stay, after those of the second.
    let own = std::mem::replace(&mut counted.sampling, std::mem::take(&mut sampled.sampling));
    counted.sampling.append(own, &mut counted.threads);
    let mut workers = 0;
    for thread in &mut sampled.threads {
        // Threads are not the same from run to run, so all but the main one are paired off in turn.
        let kin =
            Vec::from_iter((0..counted.threads.len()).filter(|&index| counted.threads[index].main == thread.main));
        workers += usize::from(!thread.main);
        let twin = kin.get(if thread.main { 0 } else { workers % kin.len().max(1) }).copied().unwrap_or(0);
        let at_ns = |sample: &Sample| sample.at_ns.saturating_sub(sampled.start_ns).saturating_add(counted.start_ns);
        let samples =
            Vec::from_iter(thread.samples.iter().map(|sample| Sample { node: None, at_ns: at_ns(sample), ..*sample }));
        let twin = &mut counted.threads[twin];
        twin.samples.extend(samples);
        twin.waits.extend(thread.waits.iter().map(|wait| Wait { node: None, ..*wait }));
        twin.life.add(&thread.life);
    }
    let start_ns = |run: &Run| run.start_ns.saturating_sub(sampled.start_ns).saturating_add(counted.start_ns);
    counted.runs = sampled.runs.iter().map(|run| Run { start_ns: start_ns(run), ..*run }).collect();
    counted.plain_cpu_ns = sampled.cpu_ns;
}
