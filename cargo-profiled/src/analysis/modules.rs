//! A profile summed by module.

use profiler_report::{Function, Kind, OUTSIDE, Profile, Timing};
use std::collections::{HashMap, HashSet};

/// The profile with each module in the place of its functions.
pub fn by_module(mut profile: Profile) -> Profile {
    /// Stands for the symbols, types and causes under functions, whose figures go back to those.
    const LEAF: &str = "";
    let names: HashSet<&str> = profile.functions.iter().map(|function| function.name.as_str()).collect();
    let from_name = |function: &'_ Function| module(&function.name, &names).filter(|_| function.kind != Kind::Span);
    // A span, or a function that was given a name, belongs to the shortest module in its file.
    let mut of_file: HashMap<&str, String> = HashMap::new();
    for (file, module) in profile.functions.iter().filter_map(|function| Some((&function.file, from_name(function)?))) {
        let shortest = of_file.entry(file).or_insert(module.clone());
        if module.len() < shortest.len() {
            *shortest = module;
        }
    }
    let module = |function: &Function| {
        let own = || from_name(function).or_else(|| of_file.get(&*function.file).cloned());
        let name = if function.is_leaf() { Some(LEAF.into()) } else { own() };
        Function::new(name.unwrap_or_else(|| function.file.clone()), String::new(), 0, 0, Kind::Function)
    };
    let uncounted = profile.functions.iter().filter(|own| own.timing == Timing::Uncounted);
    let uncounted = HashSet::<String>::from_iter(uncounted.map(|own| module(own).name));
    let mut modules = Vec::from_iter(profile.functions.iter().map(module));
    let roots = profile.threads.iter_mut().flat_map(|thread| &mut thread.nodes).filter(|node| node.parent.is_none());
    roots.filter(|node| modules[node.function].name == LEAF).for_each(|node| node.function = modules.len());
    modules.push(Function::new(OUTSIDE.into(), String::new(), 0, 0, Kind::Function));
    let selection = std::mem::take(&mut profile.selection);
    let mut profile = Profile { selection, ..Profile::merged([Profile { functions: modules, ..profile }]) };
    profile.fold(&Vec::from_iter(profile.functions.iter().map(|module| module.name == LEAF)));
    let lacking = profile.functions.iter_mut().filter(|module| uncounted.contains(&module.name));
    lacking.for_each(|module| module.timing = Timing::Uncounted);
    profile
}

/// What comes before the first type or function in `name`.
fn module(name: &str, functions: &HashSet<&str>) -> Option<String> {
    let mut ends = name.match_indices("::").map(|(end, _)| end).peekable();
    while let Some(end) = ends.next() {
        let is_module = |next_end: &usize| {
            let (segment, rest) = (&name[end + 2..*next_end], &name[next_end + 2..]);
            !segment.starts_with(char::is_uppercase)
                && !segment.contains(['<', '{', '[', '('])
                && !rest.starts_with('{')
                && !functions.contains(&name[..*next_end])
        };
        if !ends.peek().is_some_and(is_module) {
            return Some(name[..end].into());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_has_the_self_times_of_its_functions_with_the_code_without_probes_that_they_call() {
        let mut sample = profiler_report::examples::sampled();
        sample
            .functions
            .iter_mut()
            .zip(["a::main", "phase", "a::outer", "b::inner"])
            .for_each(|(own, name)| own.name = name.into());
        sample.sampling.stacks.push(vec![3]);
        let outside = profiler_report::Sample { node: None, stack: 7, ..sample.threads[0].samples[0] };
        sample.threads[0].samples.push(outside);
        let modules = by_module(sample.on(profiler_report::Measure::Cpu).into_owned());
        let rows = modules.functions.iter().zip(modules.summaries()).filter(|own| own.1.ran());
        assert_eq!(Vec::from_iter(rows.map(|own| (&*own.0.name, own.1.own))), [("a", 300), ("b", 300), (OUTSIDE, 100)]);
        assert_eq!(sample.estimates().self_ns, [100, 100, 100, 300]);
    }

    #[test]
    fn a_module_ends_before_the_first_type_or_function() {
        let names = ["a::b::f", "a::B::f", "a::<u8 as c::T>::f", "a::b::f::{closure}", "a::main::f", "f"];
        let expected = [Some("a::b"), Some("a"), Some("a"), Some("a::b"), Some("a"), None];
        assert_eq!(
            names.map(|name| module(name, &HashSet::from(["a::main"]))),
            expected.map(|own| own.map(Into::into))
        );
    }
}
