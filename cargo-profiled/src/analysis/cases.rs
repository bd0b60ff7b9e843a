//! The CPU time of each test or benchmark.

use profiler_report::{Profile, ranked};
use std::collections::HashMap;

/// A test or a benchmark.
pub struct Case {
    /// The function or closure that its harness calls.
    pub entry: usize,
    pub ns: u64,
    /// Its functions by their self time, the greatest first.
    pub functions: Vec<(usize, u64)>,
}

/// The costliest first.
pub fn all(profile: &Profile) -> Vec<Case> {
    let is_in_benches =
        |function: usize| profile.functions[function].file.split(['/', '\\']).any(|part| part == "benches");
    let mut parts = HashMap::<usize, Vec<(usize, u64)>>::new();
    for sample in profile.usable_samples() {
        let running = Vec::from_iter(profile.sampling.frames(sample.stack).filter_map(|frame| frame.function));
        let outermost_first = || running.iter().rev().copied();
        // criterion calls one function, which names its benchmarks with a closure for each.
        let closure =
            outermost_first().find(|&own| is_in_benches(own) && profile.functions[own].name.ends_with("{closure}"));
        let entry = outermost_first().find(|&own| !profile.functions[own].name.ends_with("::main"));
        if let (Some(entry), Some(&innermost)) = (closure.or(entry), running.first()) {
            parts.entry(entry).or_default().push((innermost, sample.ns));
        }
    }
    let case = |(entry, parts): (usize, Vec<(usize, u64)>)| Case {
        entry,
        ns: parts.iter().map(|part| part.1).sum(),
        functions: ranked(parts),
    };
    let mut cases = Vec::from_iter(parts.into_iter().map(case));
    cases.sort_by_key(|case| std::cmp::Reverse((case.ns, case.entry)));
    cases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_is_a_benchmarks_closure_or_else_what_main_calls() {
        let cases = |file: &str, name: &str| {
            let mut sample = profiler_report::examples::sampled();
            sample.functions[0].name = "app::main".into();
            (sample.functions[3].file, sample.functions[3].name) = (file.into(), name.into());
            Vec::from_iter(all(&sample).into_iter().map(|case| (case.entry, case.ns, case.functions)))
        };
        assert_eq!(cases("benches/a.rs", "a::{closure}"), [(3, 300, vec![(3, 300)]), (2, 100, vec![(2, 100)])]);
        for (file, name) in [("benches/a.rs", "a::helper"), ("src/a.rs", "a::{closure}")] {
            assert_eq!(cases(file, name), [(2, 400, vec![(3, 300), (2, 100)])]);
        }
    }
}
