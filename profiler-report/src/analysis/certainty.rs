//! How far the times from samples can be trusted, and the words that every view has for that.

use super::Estimates;
use crate::base::text::{about, quantity, rough_share, rough_time};

const FEWEST_FOR_AN_AVERAGE: f64 = 5.0;
/// With fewer samples, the kernel's share says nothing.
const FEWEST_FOR_A_SPLIT: u64 = 10;
const NOTABLE_KERNEL_PART: u64 = 20;
/// These take some milliseconds.
const MANY_FAULTS: u64 = 5_000;
/// Missed time is pointed out if it is more than this part of the whole.
const NOTABLE_PART: u64 = 50;

impl Estimates {
    /// The points within which chance leaves all the shares of a run, 19 times in 20. That is 2.4 standard deviations of a
    /// share of a half, which varies most: a run has room for only a few so large. Time that samples missed may be any short
    /// function's, and comes on top.
    pub fn margin(&self) -> u64 {
        let ns = 1.2 * self.squares.sqrt() + self.whole_missed_ns as f64 + self.stretch_ns as f64;
        (100.0 * ns / self.whole_ns.max(1) as f64).ceil().min(100.0) as u64
    }

    /// That in words, for so many `samples`.
    pub fn margin_note(&self, samples: u64) -> String {
        let has_missed = self.whole_missed_ns.saturating_add(self.stretch_ns) > self.whole_ns / NOTABLE_PART;
        let [samples, points] = [quantity(samples, "sample", "samples"), quantity(self.margin(), "point", "points")];
        format!(
            "By {samples}, a share may be off by {points}{}.",
            if has_missed { ", with what they missed" } else { "" }
        )
    }

    /// `ns` as a share of `whole_ns`, with no digit that stands for less than a sample.
    pub fn share(&self, ns: u64, whole_ns: u64) -> String {
        rough_share(ns, whole_ns, self.sample_ns())
    }

    /// The same, with no decimal.
    pub fn integer_share(&self, ns: u64, whole_ns: u64) -> String {
        rough_share(ns, whole_ns, self.sample_ns().max(whole_ns as f64 / 200.0))
    }

    /// The self time of a call, if so many `calls` have samples enough in their `ns` for even one digit.
    pub(crate) fn per_call(&self, ns: u64, calls: u64) -> Option<String> {
        let has_digit = calls > 0 && ns as f64 >= FEWEST_FOR_AN_AVERAGE * self.sample_ns();
        has_digit.then(|| rough_time(ns as f64 / calls as f64, self.sample_ns() / calls as f64))
    }

    /// The kernel's part of the whole, if most of that is known to be on one side or the other.
    pub fn kernel_ns(&self) -> Option<u64> {
        let known_ns = self.sides_ns[0] + self.sides_ns[1];
        (known_ns > self.whole_ns / 2)
            .then(|| (self.whole_ns as f64 * self.sides_ns[1] as f64 / known_ns as f64) as u64)
    }

    /// That in words, with the `page_faults` of the run, if either is enough to matter.
    pub fn kernel_note(&self, page_faults: u64) -> Option<String> {
        let faults = quantity(page_faults, "page fault", "page faults");
        let matters = |ns: &u64| *ns >= self.whole_ns / NOTABLE_KERNEL_PART || page_faults >= MANY_FAULTS;
        let Some(ns) = self.kernel_ns().filter(|_| self.used >= FEWEST_FOR_A_SPLIT).filter(matters) else {
            return (page_faults >= MANY_FAULTS).then(|| format!("There were {faults}."));
        };
        let faults = if page_faults > 0 { format!(", with {faults}") } else { String::new() };
        Some(format!("{} of the CPU time was in the kernel{faults}.", about(&self.integer_share(ns, self.whole_ns))))
    }

    /// Whether so much of the self time of `function` was missed, and so may be its callees', that it is only an upper bound.
    pub fn is_bound(&self, function: usize) -> bool {
        self.missed_ns[function] > self.whole_ns / NOTABLE_PART
    }

    /// Whether enough of the total of `function` is inferred to change it.
    pub fn has_inferred_total(&self, function: usize) -> bool {
        self.inferred_ns[function] > self.total_ns[function] / 100
    }

    /// What a view must say of the time that samples missed, if that matters.
    pub fn missed_note(&self) -> Option<String> {
        let ns = Some(self.whole_missed_ns).filter(|&ns| ns > self.whole_ns / NOTABLE_PART)?;
        let share = self.integer_share(ns, self.whole_ns);
        Some(format!(
            "Samples missed {share}. The CPU clock gives that to long calls, whose self times then include short callees."
        ))
    }

    /// The same of inferred callers.
    pub fn inference_note(&self) -> Option<&'static str> {
        let matters = (0..self.total_ns.len()).any(|own| self.has_inferred_total(own));
        matters.then_some("Totals include work on other threads, whose callers are inferred.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 400 samples of a millisecond.
    fn even() -> Estimates {
        Estimates { whole_ns: 400_000_000, squares: 400e12, used: 400, ..crate::examples::sampled().estimates() }
    }

    #[test]
    fn the_margin_is_chance_and_what_samples_missed() {
        assert_eq!(even().margin_note(400), "By 400 samples, a share may be off by 6 points.");
        let missing = |ms: u64| Estimates { whole_missed_ns: ms * 1_000_000, stretch_ns: 4_000_000, ..even() };
        assert_eq!(missing(4).margin_note(400), "By 400 samples, a share may be off by 8 points.");
        assert_eq!(
            missing(5).margin_note(400),
            "By 400 samples, a share may be off by 9 points, with what they missed."
        );
        assert_eq!([8, 9].map(|ms| missing(ms).missed_note().is_some()), [false, true]);
    }

    #[test]
    fn a_figure_is_marked_once_enough_of_it_is_missed_or_inferred() {
        let (missed_ns, inferred_ns, total_ns) = (vec![8_000_000, 8_000_001], vec![10, 11], vec![1_000; 2]);
        let own = Estimates { missed_ns, inferred_ns, total_ns, ..even() };
        assert_eq!([0, 1].map(|index| [own.is_bound(index), own.has_inferred_total(index)]), [[false; 2], [true; 2]]);
        assert!(own.inference_note().is_some() && even().inference_note().is_none());
    }

    #[test]
    fn a_time_per_call_needs_five_samples() {
        let all = [(4_999_999, 10), (5_000_000, 10), (5_000_000, 0)].map(|(ns, calls)| even().per_call(ns, calls));
        assert_eq!(all, [None, Some("500 µs".into()), None]);
    }

    #[test]
    fn the_kernel_is_named_if_most_samples_tell_and_it_matters() {
        let note = |sides_ms: [u64; 2], used, faults| {
            Estimates { sides_ns: sides_ms.map(|ms| ms * 1_000_000), used, ..even() }
                .kernel_note(faults)
                .unwrap_or_default()
        };
        assert_eq!(note([285, 15], 10, 0), "~5% of the CPU time was in the kernel.");
        assert_eq!(note([297, 3], 10, 5_000), "~1% of the CPU time was in the kernel, with 5,000 page faults.");
        assert_eq!(note([100, 100], 10, 5_000), "There were 5,000 page faults.");
        assert_eq!([note([286, 14], 10, 4_999), note([285, 15], 9, 0)], ["", ""]);
    }
}
