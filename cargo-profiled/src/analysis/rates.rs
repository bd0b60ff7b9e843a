//! What a running program has done between two versions of its profile.

use crate::saved::matching::share_functions;
use profiler_report::{Measure, Profile, Summary, labels};
use std::collections::{HashMap, HashSet};

pub struct Interval {
    pub ns: u64,
    /// By function: its own amount of the measure, and its calls, if it has them.
    rows: Vec<(String, Option<u64>, Option<u64>)>,
}

/// The threads of `other_processes` are left out.
pub fn interval(
    mut earlier: Profile,
    mut later: Profile,
    other_processes: &HashSet<&u32>,
    measure: Measure,
) -> Interval {
    if earlier.start_ns != later.start_ns {
        // It is another run, or the program has reset its profile.
        earlier = Profile::default();
    }
    share_functions(&mut earlier, &mut later);
    let [before, now] = [&mut earlier, &mut later].map(|profile| {
        let first = profile.processes.first().copied();
        profile.threads.retain(|own| first == Some(own.process) || !other_processes.contains(&own.process));
        let amounts = match measure {
            Measure::Elapsed => return profile.summaries(),
            Measure::Wait => profile.waiting().stalled_ns,
            _ => profile.memory().own.iter().map(|blocks| blocks.figure(measure)).collect(),
        };
        let rows = profile.summaries().into_iter().zip(amounts);
        rows.map(|(row, self_ns)| Summary { own: self_ns, timed: self_ns > 0, ..row }).collect()
    });
    let row = |(label, (before, now)): (String, (Summary, Summary))| {
        let amount = now.own.saturating_sub(if is_level(measure) { 0 } else { before.own });
        (label, now.timed.then_some(amount), now.count().map(|calls| calls.saturating_sub(before.calls)))
    };
    let rows = labels(&later.functions).into_iter().zip(before.into_iter().zip(now)).map(row).collect();
    Interval { ns: later.wall_ns.saturating_sub(earlier.wall_ns), rows }
}

/// Whether it is what is held, and not what is spent.
pub fn is_level(measure: Measure) -> bool {
    matches!(measure, Measure::Peak | Measure::Live)
}

/// Each function's label, amount and calls, the greatest first. The calls are not a number if they are unknown. Figures are
/// per second, since the intervals of different processes do not line up.
pub fn per_second<'a>(intervals: &[&'a Interval], measure: Measure) -> Vec<(&'a str, (Option<u64>, f64))> {
    let mut sums: HashMap<&str, (Option<u64>, f64)> = HashMap::new();
    for interval in intervals {
        let per_second = |amount: u64| amount as f64 * 1e9 / interval.ns.max(1) as f64;
        for (label, ns, calls) in interval.rows.iter().filter(|row| row.1 > Some(0) || row.2 > Some(0)) {
            let (amount_sum, calls_sum) = sums.entry(label).or_default();
            let amount = ns.map(|own| if is_level(measure) { own } else { per_second(own) as u64 });
            *amount_sum = amount.map(|own| own.saturating_add(amount_sum.unwrap_or(0))).or(*amount_sum);
            // No sum with an unknown count is a number.
            *calls_sum += calls.map_or(f64::NAN, per_second);
        }
    }
    let mut rows = Vec::from_iter(sums);
    rows.sort_by(|left, right| right.1.0.cmp(&left.1.0).then(right.1.1.total_cmp(&left.1.1)).then(left.0.cmp(right.0)));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples;

    #[test]
    fn what_is_spent_is_per_second_of_its_own_interval_and_what_is_held_is_not() {
        let at = |seconds: u64, calls| Profile {
            wall_ns: seconds * 1_000_000_000,
            ..examples::profile(&[("a", calls, 100 * calls), ("b", 1, 1)])
        };
        let between = |earlier, later, measure| interval(earlier, later, &HashSet::new(), measure);
        let first = between(at(1, 10), at(3, 50), Measure::Elapsed);
        let restarted = between(at(9, 90), Profile { start_ns: 5, ..at(4, 8) }, Measure::Elapsed);
        let rows = per_second(&[&first, &restarted], Measure::Elapsed);
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row.1)), [(Some(2_200), 22.0), (Some(0), 0.25)]);
        let held = between(examples::allocating(), examples::allocating(), Measure::Live);
        assert_eq!(Vec::from_iter(per_second(&[&held], Measure::Live).iter().map(|row| row.1.0)), [Some(320)]);
    }

    #[test]
    fn a_worker_that_has_its_own_file_is_not_counted_twice() {
        let mut later = examples::profile(&[("a", 1, 1)]);
        for (process, calls) in [(2, 10), (3, 100)] {
            let thread = examples::profile(&[("a", calls, 1)]).threads.remove(0);
            later.threads.push(profiler_report::Thread { process, ..thread });
        }
        let rows = interval(Profile::default(), later, &HashSet::from([&1, &2]), Measure::Elapsed).rows;
        assert_eq!(rows[0].2, Some(101));
    }
}
