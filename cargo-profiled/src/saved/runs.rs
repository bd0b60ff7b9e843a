//! Adding up the profiles of several runs.

use super::matching::share_functions;
use anyhow::Result;
use profiler_report::{Profile, Run, Totals};
use std::collections::HashMap;

/// The sum of two runs, with the later one's lines. Their processes are paired off, so that a profile that
/// accumulates still has as many threads as one run.
pub fn add(mut earlier: Profile, mut later: Profile) -> Result<Profile> {
    Totals::default().with([&earlier, &later])?;
    share_functions(&mut earlier, &mut later);
    let unused = earlier.processes.iter().max().map_or(1, |highest| highest.wrapping_add(1))..=u32::MAX;
    let ids: HashMap<u32, u32> =
        later.processes.iter().copied().zip(earlier.processes.iter().copied().chain(unused)).collect();
    let of_threads = later.threads.iter_mut().map(|thread| &mut thread.process);
    let of_tracks = later.tracks.iter_mut().map(|track| &mut track.process);
    later.processes.iter_mut().chain(of_threads).chain(of_tracks).for_each(|id| *id = *ids.get(id).unwrap_or(id));
    start_after(&mut later, &earlier);
    Ok(Profile::merged([earlier, later]))
}

/// Adds the profile of one more run of a command, if it made one, and lists that run.
pub fn add_run(sum: Option<Profile>, profile: Option<Profile>) -> Result<Option<Profile>> {
    let Some(mut profile) = profile else { return Ok(sum) };
    let Profile { start_ns, wall_ns, cpu_ns, children_cpu_ns, .. } = profile;
    profile.runs.push(Run { start_ns, wall_ns, cpu_ns, children_cpu_ns });
    Ok(Some(if let Some(earlier) = sum { add(earlier, profile)? } else { profile }))
}

/// Moves all the moments of a run to where another ended.
fn start_after(later: &mut Profile, earlier: &Profile) {
    let slice_ends = earlier.tracks.iter().flat_map(|track| &track.slices).map(|(_, (_, end))| *end);
    let sample_ends = earlier.threads.iter().flat_map(|thread| &thread.samples).map(|one| one.at_ns.saturating_add(1));
    let new_start = slice_ends.chain(sample_ends).fold(earlier.start_ns.saturating_add(earlier.wall_ns), u64::max);
    let old_start = std::mem::replace(&mut later.start_ns, new_start);
    let samples = later.threads.iter_mut().flat_map(|thread| {
        let calls = thread.slowest.iter_mut().map(|call| &mut call.start_ns);
        let intervals = thread.intervals.iter_mut().flat_map(|own| [&mut own.start_ns, &mut own.end_ns]);
        thread.samples.iter_mut().map(|sample| &mut sample.at_ns).chain(calls).chain(intervals)
    });
    let slices = later.tracks.iter_mut().flat_map(|track| &mut track.slices).flat_map(|(_, (start, end))| [start, end]);
    let runs = later.runs.iter_mut().map(|run| &mut run.start_ns);
    let peak = Some(&mut later.heap.peak_at_ns).filter(|ns| **ns > 0);
    let levels = later.heap.levels.iter_mut().map(|level| &mut level.0).chain(peak);
    let moments = samples.chain(slices).chain(runs).chain(levels);
    moments.for_each(|ns| *ns = ns.saturating_sub(old_start).saturating_add(new_start));
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::profile;
    use profiler_report::{SourceFile, Uncounted};

    #[test]
    fn a_count_that_either_run_lacks_is_in_no_sum() {
        let tiny = |name: &str| Uncounted { name: name.into(), line: 70, column: 1, is_tiny: true };
        let uncounted = vec![tiny("::unsampled"), tiny("of_template")];
        let source = SourceFile { file: "src/main.rs".into(), module: "a".into(), uncounted, ..SourceFile::default() };
        let counted = profile(&["a::kept", "a::unsampled", "a::V::of_template", "a::unused"].map(|name| (name, 3, 9)));
        let default = Profile { sources: vec![source], ..profile(&[("a::kept", 3, 9)]) };
        for [earlier, later] in [[&counted, &default], [&default, &counted]] {
            let sum = add(earlier.clone(), later.clone()).unwrap();
            assert_eq!(Vec::from_iter(sum.summaries().iter().map(|own| own.count())), [Some(6), None, None, Some(3)]);
        }
    }

    #[test]
    fn runs_add_up_as_one_longer_run() {
        let mut later = profile(&[("b", 1, 5), ("b;a", 2, 30)]);
        (later.processes[0], later.threads[0].process) = (7, 7);
        let sum = add(profile(&[("a", 1, 10)]), later).unwrap();
        let rows = sum.functions.iter().zip(sum.summaries()).map(|(function, row)| (function.line, row.calls, row.own));
        assert_eq!(rows.collect::<Vec<_>>(), [(1, 1, 5), (2, 3, 40)]);
        assert_eq!((sum.wall_ns, sum.threads.len(), sum.threads[0].count), (45, 1, 1));
        let huge = || profile(&[("a", 1 << 62, 1)]);
        assert!(add(huge(), huge()).unwrap_err().to_string().contains("counts overflow"));
    }
}
