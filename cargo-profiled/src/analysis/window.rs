//! Only some of the samples.

use profiler_report::{Function, Node, Profile, Sample, Timing};

/// Drops the samples that are not `wanted`, and all that is known only of the whole run.
pub fn apply(profile: &mut Profile, is_wanted: impl Fn(&Sample) -> bool) {
    for thread in &mut profile.threads {
        thread.samples.retain(|sample| !sample.is_missed && is_wanted(sample));
        let bare = |node: &Node| Node { parent: node.parent, function: node.function, ..Node::default() };
        thread.nodes.iter_mut().for_each(|node| *node = bare(node));
        (thread.untimed, thread.waits, thread.slowest, thread.blocks) = Default::default();
        (thread.allocations, thread.bytes, thread.paused_ns, thread.life) = Default::default();
    }
    (profile.awaits, profile.resident_bytes, profile.page_faults) = Default::default();
    for function in &mut profile.functions {
        *function = Function {
            sample_group: function.sample_group.take(),
            digest: function.digest,
            is_tiny: function.is_tiny,
            timing: if function.timing == Timing::Uncounted { function.timing } else { Timing::Counted },
            ..function.place()
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_wanted_samples_and_their_paths_are_left() {
        let mut sample = profiler_report::examples::blocked();
        sample.threads[0].samples[3].is_missed = true;
        (sample.functions[3].timing, sample.functions[3].digest) = (Timing::Uncounted, 7);
        apply(&mut sample, |own| own.tag.is_some());
        assert_eq!(sample.estimates().total_ns, [100; 4]);
        assert!(sample.summaries().iter().all(|own| own.calls == 0) && sample.threads[0].waits.is_empty());
        assert_eq!([2, 3].map(|own| sample.functions[own].timing), [Timing::Counted, Timing::Uncounted]);
        assert_eq!(sample.functions[3].digest, 7);
    }
}
