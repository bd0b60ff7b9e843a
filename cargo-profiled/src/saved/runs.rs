//! Finding the same functions in two runs, between which the source may have been edited.

use anyhow::Result;
use profiler_report::symbols::Key;
use profiler_report::{Function, Profile, Run, SourceFile, Timing, Totals, Uncounted};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

/// The sum of two runs, with the later one's lines. Their processes are paired off, so that a profile that
/// accumulates still has as many threads as one run.
pub fn add(mut earlier: Profile, mut later: Profile) -> Result<Profile> {
    Totals::default().with([&earlier, &later])?;
    share_functions(&mut earlier, &mut later);
    let unused = earlier.processes.iter().max().map_or(1, |highest| highest.wrapping_add(1))..=u32::MAX;
    let ids: HashMap<u32, u32> =
        later.processes.iter().copied().zip(earlier.processes.iter().copied().chain(unused)).collect();
    let all_ids = later.processes.iter_mut().chain(later.threads.iter_mut().map(|thread| &mut thread.process));
    all_ids.for_each(|id| *id = ids.get(id).copied().unwrap_or(*id));
    later.tracks.iter_mut().for_each(|track| track.process = ids.get(&track.process).copied().unwrap_or(track.process));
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
    samples
        .chain(slices)
        .chain(runs)
        .chain(levels)
        .for_each(|ns| *ns = ns.saturating_sub(old_start).saturating_add(new_start));
}

/// Gives both profiles the same functions in the same order. Each keeps its own figures.
pub fn share_functions(old: &mut Profile, new: &mut Profile) {
    let twins = twins(&old.functions, &new.functions);
    let [of_old, of_new] = [&old.sources, &new.sources].map(|sources| Unprobed::among(sources));
    let mut shared: Vec<Function> = new.functions.iter().map(Function::place).collect();
    let has_twin = HashSet::<usize>::from_iter(twins.iter().flatten().copied());
    for (index, function) in new.functions.iter().enumerate().filter(|own| !has_twin.contains(&own.0)) {
        shared[index] = of_old.stand_in(function);
    }
    let place = |(function, twin): (&Function, Option<usize>)| {
        let index = twin.unwrap_or_else(|| {
            shared.push(function.place());
            new.functions.push(of_new.stand_in(function));
            shared.len() - 1
        });
        shared[index].add(function);
        index
    };
    let new_index: Vec<usize> = old.functions.iter().zip(twins).map(place).collect();
    old.renumber(|function| new_index[function]);
    old.functions = shared;
}

/// The functions that a run's build left without a probe: by file, their whole names, or the ends of those in templates.
struct Unprobed(HashMap<String, HashSet<String>>);

impl Unprobed {
    fn among(sources: &[SourceFile]) -> Unprobed {
        let mut files = HashMap::<String, HashSet<String>>::new();
        for file in sources {
            let name = |own: &Uncounted| file.name_of(own).unwrap_or_else(|| last_part(&own.name).into());
            files.entry(portable(&file.file)).or_default().extend(file.uncounted.iter().map(name));
        }
        Unprobed(files)
    }

    /// What the run knows of a `function` of another, which it has not seen: that it was never called, or nothing.
    fn stand_in(&self, function: &Function) -> Function {
        let is_unprobed = self.0.get(&portable(&function.file)).is_some_and(|names| {
            // Only a probe in a template has no digest.
            let ends = [last_part(&function.name), ""].into_iter().filter(|_| function.digest == 0);
            function.timing == Timing::Uncounted || ends.chain([&*function.name]).any(|name| names.contains(name))
        });
        Function { timing: if is_unprobed { Timing::Uncounted } else { Timing::Timed }, ..function.place() }
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

/// The start of an absolute path differs between machines, and between versions of a dependency.
pub fn portable(file: &str) -> String {
    let file = file.replace('\\', "/");
    let is_absolute = file.starts_with('/') || file.get(1..3) == Some(":/");
    file.rfind("/src/").filter(|_| is_absolute).map_or(file.clone(), |start| file[start..].into())
}

/// For each old function, the new one that it has become.
fn twins(old: &[Function], new: &[Function]) -> Vec<Option<usize>> {
    let mut groups: HashMap<(String, &str), [Vec<usize>; 2]> = HashMap::new();
    for (side, functions) in [old, new].into_iter().enumerate() {
        let mut in_order: Vec<usize> = (0..functions.len()).collect();
        in_order.sort_by_key(|&index| (functions[index].line, functions[index].column));
        for index in in_order {
            groups.entry((portable(&functions[index].file), &functions[index].name)).or_default()[side].push(index);
        }
    }

    // Only closures share a name as a rule. How far the function above one has moved says where to look for it.
    let mut twins = vec![None; old.len()];
    let mut shifts: HashMap<&str, BTreeMap<u32, i64>> = HashMap::new();
    for ((file, name), [olds, news]) in &groups {
        if let (&[before], &[after], false) = (&olds[..], &news[..], name.ends_with('}')) {
            let shift = i64::from(new[after].line) - i64::from(old[before].line);
            shifts.entry(file).or_default().insert(old[before].line, shift);
        }
    }
    for ((file, name), [olds, news]) in &groups {
        let shifts = shifts.get(file.as_str());
        let shift = |line| shifts.and_then(|shifts| shifts.range(..=line).next_back()).map_or(0, |entry| *entry.1);
        let (mut olds, mut news) = (olds.clone(), news.clone());
        // Pairs off, in order, those that agree in what is asked for.
        let mut pair = |olds: &mut Vec<usize>, news: &mut Vec<usize>, by_line: bool, by_column: bool| {
            let key = |function: &Function, shift| {
                (by_line.then(|| i64::from(function.line) + shift), by_column.then_some(function.column))
            };
            let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
            news.drain(..).for_each(|index| waiting.entry(key(&new[index], 0)).or_default().push_back(index));
            olds.retain(|&index| {
                twins[index] = waiting.get_mut(&key(&old[index], shift(old[index].line))).and_then(VecDeque::pop_front);
                twins[index].is_none()
            });
            news.extend(waiting.into_values().flatten());
            news.sort_by_key(|&index| (new[index].line, new[index].column));
        };
        let is_in_place = |&index: &usize| shift(old[index].line) == 0;
        let has_moved = !olds.iter().all(is_in_place);
        // If a line was added between closures, one can land where the next one was.
        let columns =
            |indices: &[usize], all: &[Function]| Vec::from_iter(indices.iter().map(|&index| all[index].column));
        if olds.len() < 2 || columns(&olds, old) != columns(&news, new) {
            pair(&mut olds, &mut news, true, true);
        }
        pair(&mut olds, &mut news, false, true);
        // Closures that did not move, and are in other columns, are different ones that ran in different runs.
        if olds.len() == news.len() && (has_moved || !name.ends_with('}')) {
            pair(&mut olds, &mut news, false, false);
        }
    }
    // A template's function is spelt one way by its probe, and another by its symbol.
    let key = |own: &Function| Some((portable(&own.file), own.line, own.column, Key::all_of(&own.name).next()?));
    let taken = HashSet::<usize>::from_iter(twins.iter().flatten().copied());
    let left = (0..new.len()).filter(|index| !taken.contains(index));
    let mut left = HashMap::<_, usize>::from_iter(left.filter_map(|index| Some((key(&new[index])?, index))));
    for (function, twin) in old.iter().zip(&mut twins).filter(|own| own.1.is_none()) {
        let differs =
            |other: &usize| (function.timing == Timing::Uncounted) != (new[*other].timing == Timing::Uncounted);
        *twin = key(function).and_then(|key| left.remove(&key)).filter(differs);
    }
    twins
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::Kind;
    use profiler_report::examples::profile;

    fn functions(file: &str, places: &[(&str, u32, u32)]) -> Vec<Function> {
        places
            .iter()
            .map(|&(name, line, column)| Function::new(name.into(), file.into(), line, column, Kind::Function))
            .collect()
    }

    #[test]
    fn functions_and_closures_are_found_after_edits() {
        let old = functions("src/a.rs", &[("f", 1, 4), ("f::{closure}", 2, 9), ("f::{closure}", 3, 9), ("gone", 9, 4)]);
        let moved = functions("src\\a.rs", &[("f::{closure}", 13, 9), ("f::{closure}", 12, 9), ("f", 11, 8)]);
        assert_eq!(twins(&old, &moved), [Some(2), Some(1), Some(0), None]);
        let line_added = functions("src/a.rs", &[("f", 1, 4), ("f::{closure}", 3, 9), ("f::{closure}", 4, 9)]);
        assert_eq!(twins(&old, &line_added), [Some(0), Some(1), Some(2), None]);
        let one_ran = functions("src/a.rs", &[("f", 11, 4), ("f::{closure}", 13, 9)]);
        assert_eq!(twins(&old, &one_ran), [Some(0), None, Some(1), None]);
        assert_eq!(twins(&old, &functions("src/b.rs", &[("f", 1, 4)])), [None; 4]);
    }

    #[test]
    fn closures_that_ran_in_different_runs_stay_apart() {
        let [old, new] =
            [(2, 9), (5, 17)].map(|(line, column)| functions("a.rs", &[("f", 1, 4), ("f::{closure}", line, column)]));
        assert_eq!(twins(&old, &new), [Some(0), None]);
    }

    #[test]
    fn a_dependency_is_found_on_another_machine() {
        let [old, new] = ["/a/src/index/itoa-1.0.1/src/lib.rs", r"C:\b\itoa-1.0.2\src\lib.rs"]
            .map(|file| functions(file, &[("f", 1, 4)]));
        assert_eq!(twins(&old, &new), [Some(0)]);
    }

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
    fn a_probe_and_a_symbol_may_spell_one_function_differently() {
        let old = functions("a.rs", &[("a::<V<T,N> as Mul>::mul", 9, 4), ("a::<W<T,N> as Mul>::mul", 9, 4)]);
        let mut new = functions("a.rs", &[("a::<W<T, N> as Mul<S>>::mul", 9, 4)]);
        new[0].timing = Timing::Uncounted;
        assert_eq!(twins(&old, &new), [None, Some(0)]);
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
