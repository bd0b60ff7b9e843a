//! A profile taken apart by thread or process, or summed by module.

use profiler_report::grid::Grid;
use profiler_report::table::{Order, Style};
use profiler_report::text::{grouped, printable, quantity, size};
use profiler_report::{Function, Kind, Measure, Profile, Summary, Thread, Timing, pattern};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

/// A title and a profile for each thread record, main threads first and then the busiest.
pub fn by_thread(profile: &Profile) -> Vec<(String, Profile)> {
    let part = |thread: &Thread| {
        let mut title = match thread.count {
            0 | 1 => format!("Thread {} `{}`", thread.id, printable(&thread.name)),
            several => format!("{} threads `{}`", grouped(several), printable(&thread.name)),
        };
        if profile.processes.len() > 1 && thread.process != 0 {
            title += &format!(" of process {}", thread.process);
        }
        (title + ":", subset(profile, vec![thread.clone()]))
    };
    let mut parts: Vec<_> = profile.threads.iter().map(part).collect();
    parts.sort_by_cached_key(|(_, part)| Reverse((part.threads[0].main, part.estimates().whole_ns, part.whole_cost())));
    parts
}

/// The same for each process.
pub fn by_process(profile: &Profile) -> Vec<(String, Profile)> {
    let mut processes: BTreeMap<_, Vec<Thread>> = BTreeMap::new();
    for thread in &profile.threads {
        let is_later = Some(&thread.process) != profile.processes.first();
        processes.entry((is_later, thread.process == 0, thread.process)).or_default().push(thread.clone());
    }
    let title = |process| if process == 0 { "Other processes:".into() } else { format!("Process {process}:") };
    processes.into_iter().map(|((_, _, process), threads)| (title(process), subset(profile, threads))).collect()
}

/// A profile of only these threads. Percentiles and futures are left out, as they are not kept by thread.
fn subset(profile: &Profile, mut threads: Vec<Thread>) -> Profile {
    let sampling = profile.sampling.only_for(&mut threads);
    let mut part = Profile {
        threads,
        sampling,
        wall_ns: profile.wall_ns,
        start_ns: profile.start_ns,
        heap: profile.heap.clone(),
        mean_of: profile.mean_of,
        plain_cpu_ns: profile.plain_cpu_ns,
        ..Profile::default()
    };
    let (mut functions, mut new_index) = (Vec::new(), HashMap::new());
    part.renumber(|old| {
        *new_index.entry(old).or_insert_with(|| {
            functions.push(Function {
                durations: Default::default(),
                futures: Default::default(),
                ..profile.functions[old].clone()
            });
            functions.len() - 1
        })
    });
    Profile { functions, ..part }
}

/// The profile with each module in the place of its functions.
pub fn by_module(mut profile: Profile) -> Profile {
    /// Stands for the types and causes under functions, whose figures go back to those.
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
        let name = match function.line {
            // A symbol from samples has its kind of code for a file.
            0 if ["type", "blocked"].contains(&&*function.file) || function.name == profiler_report::MISSED => {
                Some(LEAF.into())
            }
            0 => Some(format!("({}, without probes)", function.file)),
            _ => from_name(function).or_else(|| of_file.get(&*function.file).cloned()),
        };
        Function::new(name.unwrap_or_else(|| function.file.clone()), String::new(), 0, 0, Kind::Function)
    };
    let uncounted = profile.functions.iter().filter(|own| own.timing == Timing::Uncounted);
    let uncounted = HashSet::<String>::from_iter(uncounted.map(|own| module(own).name));
    profile.functions = profile.functions.iter().map(module).collect();
    let mut profile = Profile::merged([profile]);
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

/// The table for the result of [`by_module`].
pub fn module_table(profile: &Profile, measure: Measure, style: Style) -> String {
    let mut rows: Vec<_> = profile.functions.iter().zip(profile.summaries()).filter(|(_, row)| row.ran()).collect();
    let all = quantity(rows.len() as u64, "module", "modules");
    rows.retain(|(module, _)| pattern::selects(style.filter, &module.name));
    let by_self = |row: &Summary| if style.order == Order::Name { 0 } else { row.own };
    rows.sort_by_key(|(module, row)| (Reverse((style.order.figure(module, row), by_self(row))), &module.name));
    let columns = if profile.has_allocations() { 6 } else { 4 };
    let whole = profile.whole_cost();
    let mut grid = Grid::default();
    let share = format!(" {}%", if measure == Measure::Elapsed { "self" } else { measure.word() });
    grid.heading([&share, "self", "total", "calls", "allocs", "bytes"].into_iter().take(columns), "module");
    for (module, row) in rows.iter().take(style.rows) {
        let times = [profile.share(row.own, whole), profile.show(measure, row.own), profile.show(measure, row.total)];
        let counts = [row.calls_text(), grouped(row.allocations), size(row.bytes)];
        let times = times.map(|time| if row.timed { time } else { "-".into() });
        grid.row(times.into_iter().chain(counts).take(columns), &printable(&module.name));
    }
    let what = match measure {
        Measure::Cpu => "of CPU time outside probes, estimated from samples".into(),
        Measure::Elapsed => "in instrumented code".into(),
        other => format!("of {}", other.title()),
    };
    grid.text(format!("{all}, {} {what}", profile.show(measure, whole)));
    if measure == Measure::Elapsed && rows.iter().any(|(_, row)| row.timed_calls < row.calls) {
        grid.text("The time of calls that were only counted is estimated, or else is in their callers' modules.");
    }
    if profile.has_uncounted() {
        grid.text("Calls leave out the functions that went uncounted.");
    }
    grid.note_hidden(rows.len(), style.rows);
    grid.render()
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::profile;

    #[test]
    fn types_closures_nested_functions_and_spans_belong_to_their_module() {
        let sample = profile(&[
            ("app::main", 1, 100),
            ("app::main;app::tree::Tree<a::B>::get", 2, 200),
            ("app::main;app::tree::Tree<a::B>::get;app::main::nested", 4, 50),
            ("app::tree::<u8 as a::T>::f", 8, 400),
            ("app::tree::walk::{closure}", 16, 200),
            ("phase 2", 32, 50),
        ]);
        let expected = " self%    self   total  calls  module
 80.0%  800 ns  850 ns     26  app::tree
 20.0%  200 ns  400 ns     37  app
2 modules, 1.00 µs in instrumented code
";
        assert_eq!(module_table(&by_module(sample), Measure::Elapsed, Style::default()), expected);
    }

    #[test]
    fn code_without_probes_is_summed_by_its_kind() {
        let modules = by_module(profiler_report::examples::sampled().on(Measure::Cpu).into_owned());
        assert_eq!((&*modules.functions[1].name, modules.summaries()[1].own), ("(C, without probes)", 100));
    }

    #[test]
    fn each_thread_has_only_its_own_functions() {
        let mut sample = profile(&[("a", 1, 10), ("b", 2, 20)]);
        let nodes = Vec::from_iter(sample.threads[0].nodes.pop());
        sample
            .threads
            .insert(0, Thread { process: 2, id: 1, name: "w\n".into(), count: 1, nodes, ..Thread::default() });
        sample.processes.push(2);
        let outline = |parts: Vec<(String, Profile)>| -> Vec<String> {
            let line = |(title, part): (String, Profile)| {
                format!("{title} {} {}", part.functions[0].name, part.summaries()[0].calls)
            };
            parts.into_iter().map(line).collect()
        };
        assert_eq!(
            outline(by_thread(&sample)),
            ["Thread 0 `main` of process 1: a 1", r"Thread 1 `w\n` of process 2: b 2"]
        );
        assert_eq!(outline(by_process(&sample)), ["Process 1: a 1", "Process 2: b 2"]);
    }
}
