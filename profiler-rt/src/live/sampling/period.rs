//! How often a thread is sampled.

/// Windows wakes a thread no more often than this.
const SHORTEST_PERIOD_NS: u64 = 1_000_000;
/// A sample costs a few microseconds on real hardware, and tens in a virtual machine. So its period is
/// short only for the first samples, which a short run needs, and then grows to this.
const LONGEST_PERIOD_NS: u64 = 4_000_000;
/// The period is this times the square of the number of samples so far.
const GROWTH_NS: f64 = 6.75;

/// The mean period, once that many samples have been taken.
pub fn period_after(taken: u64) -> u64 {
    ((GROWTH_NS * taken as f64 * taken as f64) as u64).clamp(SHORTEST_PERIOD_NS, LONGEST_PERIOD_NS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sampling_is_fast_while_the_run_is_young() {
        assert_eq!(
            [0, 200, 400, 800, u64::MAX].map(period_after),
            [1_000_000, 1_000_000, 1_080_000, 4_000_000, 4_000_000]
        );
    }
}
