//! Per-function figures, derived from the call trees.

use crate::profile::Visit;
use crate::{Profile, Thread, Verdict};

/// The figures of one function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// All calls.
    pub calls: u64,
    /// The calls that the times cover.
    pub timed_calls: u64,
    /// Whether it has times at all.
    pub timed: bool,
    /// Time outside timed callees.
    pub self_ns: u64,
    /// Time with callees. Recursion, direct or mutual, counts once.
    pub total_ns: u64,
}

impl Summary {
    /// Whether the times cover only some of the calls.
    pub fn is_partial(&self) -> bool {
        self.timed && self.timed_calls < self.calls
    }
}

impl Profile {
    /// The figures of each function, in the order of [`Profile::functions`].
    pub fn summaries(&self) -> Vec<Summary> {
        self.summaries_of(&self.threads)
    }

    /// For each function, whether it has no times because it proved too short.
    pub fn only_counted_for_being_short(&self) -> Vec<bool> {
        let rows = self.functions.iter().zip(self.summaries());
        rows.map(|(function, summary)| function.verdict == Verdict::Short && !summary.timed).collect()
    }

    /// The figures of each function in some of this profile's threads.
    pub fn summaries_of<'a>(&self, threads: impl IntoIterator<Item = &'a Thread>) -> Vec<Summary> {
        let mut summaries = vec![Summary::default(); self.functions.len()];
        let mut open_frames = vec![0usize; self.functions.len()];
        for thread in threads {
            let inclusive = thread.inclusive_ns();
            thread.walk(|visit| match visit {
                Visit::Enter(index) => {
                    let node = thread.nodes[index];
                    let summary = &mut summaries[node.function];
                    summary.timed = true;
                    summary.calls = summary.calls.saturating_add(node.calls);
                    summary.timed_calls = summary.timed_calls.saturating_add(node.calls);
                    summary.self_ns = summary.self_ns.saturating_add(node.self_ns);
                    if open_frames[node.function] == 0 {
                        summary.total_ns = summary.total_ns.saturating_add(inclusive[index]);
                    }
                    open_frames[node.function] += 1;
                }
                Visit::Leave(index) => open_frames[thread.nodes[index].function] -= 1,
            });
            for untimed in &thread.untimed {
                let summary = &mut summaries[untimed.function];
                summary.calls = summary.calls.saturating_add(untimed.calls);
            }
        }
        summaries
    }
}

#[cfg(test)]
mod tests {
    use crate::samples::profile;

    #[test]
    fn a_total_counts_mutual_recursion_once() {
        let summaries = profile(&[("a", 1, 10), ("a;b", 2, 20), ("a;b;a", 3, 40), ("b", 1, 5)]).summaries();
        let figures: Vec<_> = summaries.iter().map(|row| (row.calls, row.self_ns, row.total_ns)).collect();
        assert_eq!(figures, [(4, 50, 70), (3, 25, 65)]);
    }
}
