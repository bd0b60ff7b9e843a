//! Which measures a profile has.

use crate::model::{Measure, Profile};

/// With fewer samples than this, even a share of a half is uncertain by a third of itself.
const ENOUGH_SAMPLES: usize = 30;
/// A run of this much CPU time is due that many from the slowest timer.
const ENOUGH_CPU_NS: u64 = 120_000_000;

impl Profile {
    /// CPU time if there are enough samples to rank by, and otherwise elapsed time.
    pub fn default_measure(&self) -> Measure {
        let is_long = self.cpu_ns.saturating_mul(self.mean_of.max(1)) >= ENOUGH_CPU_NS;
        // A whole crate has probes in all its long calls, whose gauges make up for missing samples.
        let least = if is_long && self.knows_waits() && self.plain_cpu_ns == 0 { 1 } else { ENOUGH_SAMPLES };
        let has_enough =
            (is_long || self.sampling.taken >= least as u64) && self.usable_samples().nth(least - 1).is_some();
        // What has no line tables would seem to take no time.
        let misses_some = self.lacks_line_tables && self.is_by_attributes();
        // Samples end at a sandbox, and may then be only those of the start-up.
        let misses_most = self.sandboxed_ns > self.cpu_ns;
        if has_enough && !misses_some && !misses_most { Measure::Cpu } else { Measure::Elapsed }
    }

    /// Why it has nothing of `measure`, if so.
    pub fn lacks(&self, measure: Measure) -> Option<&'static str> {
        match measure {
            Measure::Wait if !self.knows_waits() => {
                Some("this profile has no waits: they need Linux, a whole crate, and a run without --no-sample")
            }
            _ if measure.is_time() => None,
            _ if !self.has_allocations() => Some("this profile counted no allocations: run with --alloc"),
            Measure::Peak | Measure::Live if !self.knows_heap() => {
                Some("this profile is from a release that saw no frees")
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples;

    #[test]
    fn samples_lead_only_if_they_are_enough_and_cover_the_run() {
        let with = |samples: usize, whole: Profile| {
            let mut own = Profile { sampling: examples::sampled().sampling, ..whole };
            (own.threads[0].samples, own.sampling.taken) = (vec![own.threads[0].samples[0]; samples], samples as u64);
            own.default_measure() == Measure::Cpu
        };
        let [short, long] = [119_999_999, 120_000_000].map(|cpu_ns| move || Profile { cpu_ns, ..examples::blocked() });
        assert_eq!([with(29, short()), with(30, short()), with(1, long())], [false, true, true]);
        assert!(!with(29, Profile { plain_cpu_ns: 1, ..long() }));
        assert!(!with(29, Profile { cpu_ns: 120_000_000, ..examples::sampled() }));
        assert!(!with(30, Profile { lacks_line_tables: true, ..long() }));
        assert!(with(30, examples::of_whole_crate(Profile { lacks_line_tables: true, ..long() })));
        assert_eq!(
            [120_000_000, 120_000_001].map(|sandboxed_ns| with(30, Profile { sandboxed_ns, ..long() })),
            [true, false]
        );
    }

    #[test]
    fn a_profile_says_which_measures_it_lacks() {
        let lacking =
            |own: Profile| Vec::from_iter(Measure::ALL.into_iter().filter(|&measure| own.lacks(measure).is_some()));
        let mut without_frees = examples::blocked();
        assert_eq!(lacking(without_frees.clone()).len(), 4);
        without_frees.threads[0].add_allocations(None, 1, 1);
        assert_eq!(lacking(without_frees), [Measure::Peak, Measure::Live]);
        assert_eq!(lacking(examples::allocating()), [Measure::Wait]);
    }
}
