//! Every figure of every function.

use super::{Bounds, Estimates, Memory, OUTSIDE, Waiting};
use crate::base::{pattern, vec_of};
use crate::model::{Profile, Summary, labels};

/// What a profile says. Each list is in the order of its functions.
pub struct Analysis<'a> {
    /// The profile.
    pub profile: &'a Profile,
    /// Printable names, with their locations.
    pub labels: Vec<String>,
    /// Calls and elapsed time.
    pub summaries: Vec<Summary>,
    /// CPU time.
    pub cpu: Estimates,
    /// The same by line.
    #[cfg(feature = "symbols")]
    pub lines: Vec<Vec<super::LineCost>>,
    /// The crate without probes whose calls take the most of it.
    #[cfg(feature = "symbols")]
    pub(crate) dependency: Option<(&'a str, u64)>,
    /// What stands for CPU times that counts have distorted, if they have any.
    pub bounds: Option<Bounds>,
    /// The same for elapsed times.
    pub elapsed_bounds: Option<Bounds>,
    /// Time blocked.
    pub waiting: Waiting,
    /// Where no waits are seen, the part of the elapsed self time that is clearly not CPU time.
    pub off_cpu_ns: Vec<u64>,
    /// The heap.
    pub memory: Memory,
}

impl<'a> Analysis<'a> {
    /// Works it all out.
    pub fn of(profile: &'a Profile) -> Self {
        let (labels, summaries, cpu) = (labels(&profile.functions), profile.summaries(), profile.estimates());
        #[cfg(feature = "symbols")]
        let calls = profile.innermost_calls();
        Analysis {
            profile,
            labels,
            elapsed_bounds: profile.elapsed_bounds(&summaries),
            off_cpu_ns: profile.off_cpu_ns(&cpu, &summaries),
            summaries,
            cpu,
            #[cfg(feature = "symbols")]
            lines: profile.lines_of(&calls),
            #[cfg(feature = "symbols")]
            dependency: profile.costliest_dependency(&calls),
            bounds: if cfg!(feature = "symbols") { profile.bounds() } else { None },
            waiting: profile.waiting(),
            memory: profile.memory(),
        }
    }

    /// Whether `function` ran, as far as this profile has it.
    pub(super) fn is_seen(&self, function: usize) -> bool {
        let (summary, blocks) = (self.summaries[function], &self.memory.total[function]);
        let amounts = [self.cpu.total_ns[function], self.waiting.total_ns[function], blocks.bytes, blocks.peak_bytes];
        summary.is_in(self.profile) || amounts != [0; 4]
    }

    /// That of a function, or of what is outside all.
    pub fn label(&self, function: Option<usize>) -> &str {
        function.map_or(OUTSIDE, |function| &self.labels[function])
    }

    /// The same without its location.
    pub fn name(&self, function: Option<usize>) -> String {
        self.profile.name_or(function, OUTSIDE)
    }
}

impl Profile {
    /// The functions whose names are in a list of `patterns`; or if there are none, those that make such a call of code
    /// without probes, as reports name those too.
    pub fn selected(&self, patterns: &str) -> Vec<bool> {
        let by_name = vec_of(self.functions.iter().map(|own| pattern::selects(patterns, &own.name)));
        #[cfg(feature = "symbols")]
        if !patterns.is_empty() && !by_name.contains(&true) {
            let is_it =
                |own: &super::LineCost| own.call.as_ref().is_some_and(|call| pattern::selects(patterns, &call.0));
            return vec_of(self.line_costs().iter().map(|lines| lines.iter().any(is_it)));
        }
        by_name
    }
}
