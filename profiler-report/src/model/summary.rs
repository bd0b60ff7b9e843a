//! Per-function figures, derived from the call trees.

use crate::base::text::{UNCOUNTED, grouped, quantity};
use crate::base::vec_of;
use crate::model::{Function, Profile, Thread, Timing, Visit};

/// The figures of one function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// All calls, or 0 if it is uncounted.
    pub calls: u64,
    /// Whether nothing knows how often it was called.
    pub is_uncounted: bool,
    /// Whether there may have been more.
    pub may_lack_calls: bool,
    /// Those whose paths are known.
    pub placed_calls: u64,
    /// The calls that the times cover.
    pub timed_calls: u64,
    /// Whether it has times at all.
    pub timed: bool,
    /// Whether those include an estimate for the other calls.
    pub is_estimated: bool,
    /// Whether estimates for its callees have been taken out of its self time.
    pub has_estimated_callees: bool,
    /// The [cost](crate::Node::cost) outside timed callees.
    pub own: u64,
    /// The same with callees. Recursion, direct or mutual, counts once.
    pub total: u64,
    /// Allocations outside timed callees.
    pub allocations: u64,
    /// Their bytes.
    pub bytes: u64,
    /// Allocations with callees'.
    pub total_allocations: u64,
    /// Their bytes.
    pub total_bytes: u64,
}

impl Summary {
    /// Whether its probe has anything to show.
    pub fn ran(&self) -> bool {
        self.timed || self.calls > 0
    }

    /// Whether it has, or it has no probe and is in some stack.
    pub fn was_seen(&self) -> bool {
        self.ran() || self.is_uncounted
    }

    /// The same for `profile`, which may be a selection that has nothing of it.
    pub fn is_in(&self, profile: &Profile) -> bool {
        self.calls > 0 || self.total > 0 || self.was_seen() && profile.is_whole()
    }

    /// Its calls as a table has them.
    pub fn calls_text(&self) -> String {
        calls_text(self.calls, self.is_uncounted || self.may_lack_calls)
    }

    /// Its number of calls, if that is known.
    pub fn count(&self) -> Option<u64> {
        (!self.is_uncounted).then_some(self.calls)
    }

    /// Whether the times cover only some of the calls.
    pub fn is_partial(&self) -> bool {
        self.timed && self.timed_calls < self.calls && !self.is_estimated
    }

    /// What follows its elapsed times unless they were measured for every call, with a space before it.
    pub fn mark(&self) -> &'static str {
        match self.is_partial() {
            true => " [partial]",
            false if self.is_estimated => " [estimated]",
            false => "",
        }
    }

    /// Its self time for each call that this covers.
    pub fn average(&self) -> Option<u64> {
        self.own.checked_div(if self.is_estimated { self.calls } else { self.timed_calls })
    }
}

/// The `calls` of one or more functions, of which any may be uncounted, wholly or in part.
pub(crate) fn calls_text(calls: u64, is_any_uncounted: bool) -> String {
    match (calls, is_any_uncounted) {
        (0, true) => UNCOUNTED.into(),
        (_, true) => format!("≥{}", grouped(calls)),
        (_, false) => grouped(calls),
    }
}

impl Profile {
    /// The calls of one of its functions, if they are known. A selection has none of those that it cannot place.
    pub fn count(&self, summary: &Summary) -> Option<u64> {
        summary.count().filter(|&calls| calls > 0 || self.is_whole())
    }

    /// The same in a sentence.
    pub fn calls_phrase(&self, summary: &Summary) -> String {
        let least = if summary.may_lack_calls { "≥" } else { "" };
        let unknown = if summary.is_uncounted { UNCOUNTED } else { "calls unknown here" };
        self.count(summary).map_or(unknown.into(), |calls| format!("{least}{}", quantity(calls, "call", "calls")))
    }

    /// The figures of each function, in the order of [`Profile::functions`].
    pub fn summaries(&self) -> Vec<Summary> {
        self.summaries_of(&self.threads)
    }

    /// The figures of each function in some of this profile's threads.
    pub(crate) fn summaries_of(&self, threads: &[Thread]) -> Vec<Summary> {
        let empty = |own: &Function| Summary {
            is_uncounted: own.timing == Timing::Uncounted,
            may_lack_calls: own.may_lack_calls,
            is_estimated: own.timing == Timing::Estimated,
            ..Summary::default()
        };
        let mut summaries = vec_of(self.functions.iter().map(empty));
        let mut open_frames = vec![0usize; self.functions.len()];
        for thread in threads {
            let [costs, allocations, bytes] = thread.inclusive_costs();
            thread.walk(|visit| match visit {
                Visit::Enter(index) => {
                    let node = thread.nodes[index];
                    if let Some(parent) = node.parent.filter(|_| summaries[node.function].is_estimated) {
                        summaries[thread.nodes[parent].function].has_estimated_callees = true;
                    }
                    let summary = &mut summaries[node.function];
                    // With `--paths`, a function that is only counted has nodes too.
                    let has_time = node.cost > 0 || self.functions[node.function].timing != Timing::Counted;
                    summary.timed |= has_time;
                    add(&mut summary.calls, node.calls);
                    add(&mut summary.placed_calls, node.calls);
                    add(&mut summary.timed_calls, if has_time { node.calls } else { 0 });
                    add(&mut summary.own, node.cost);
                    add(&mut summary.allocations, node.allocations);
                    add(&mut summary.bytes, node.bytes);
                    if open_frames[node.function] == 0 {
                        add(&mut summary.total, costs[index]);
                        add(&mut summary.total_allocations, allocations[index]);
                        add(&mut summary.total_bytes, bytes[index]);
                    }
                    open_frames[node.function] += 1;
                }
                Visit::Leave(index) => open_frames[thread.nodes[index].function] -= 1,
            });
            thread.untimed.iter().for_each(|untimed| add(&mut summaries[untimed.function].calls, untimed.calls));
        }
        summaries
    }
}

fn add(total: &mut u64, amount: u64) {
    *total = total.saturating_add(amount);
}

#[cfg(test)]
mod tests {
    use crate::examples::profile;

    #[test]
    fn a_total_counts_mutual_recursion_once() {
        let summaries = profile(&[("a", 1, 10), ("a;b", 2, 20), ("a;b;a", 3, 40), ("b", 1, 5)]).summaries();
        let figures: Vec<_> = summaries.iter().map(|row| (row.calls, row.own, row.total)).collect();
        assert_eq!(figures, [(4, 50, 70), (3, 25, 65)]);
    }
}
