//! Finding the same functions in two runs, between which the source may have been edited.

use profiler_report::symbols::Key;
use profiler_report::{Function, Profile, SourceFile, Timing, Uncounted};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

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
    fn a_probe_and_a_symbol_may_spell_one_function_differently() {
        let old = functions("a.rs", &[("a::<V<T,N> as Mul>::mul", 9, 4), ("a::<W<T,N> as Mul>::mul", 9, 4)]);
        let mut new = functions("a.rs", &[("a::<W<T, N> as Mul<S>>::mul", 9, 4)]);
        new[0].timing = Timing::Uncounted;
        assert_eq!(twins(&old, &new), [None, Some(0)]);
    }
}
