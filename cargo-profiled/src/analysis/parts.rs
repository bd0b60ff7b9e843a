//! A profile taken apart by thread or process.

use profiler_report::text::{grouped, printable};
use profiler_report::{Function, Interner, Profile, Thread};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Adds printable `words` to those that say which part of the run `profile` is.
pub fn narrow(profile: &mut Profile, words: &str) {
    profile.selection += &format!("{}{words}", if profile.is_whole() { "" } else { ", " });
}

/// Those words for one thread record.
pub fn thread_words(profile: &Profile, thread: &Thread) -> String {
    let (name, process) = (printable(&thread.name), of_process(profile, thread));
    match thread.count {
        0 | 1 => format!("on thread {} `{name}`{process}", thread.id),
        several => format!("on {} threads `{name}`{process}", grouped(several)),
    }
}

/// What tells it from the others in a list.
pub fn thread_name(profile: &Profile, thread: &Thread) -> String {
    let which = if thread.count > 1 { format!("{} threads, from", grouped(thread.count)) } else { "thread".into() };
    format!("{} ({which} {}{})", printable(&thread.name), thread.id, of_process(profile, thread))
}

fn of_process(profile: &Profile, thread: &Thread) -> String {
    let has_process = profile.processes.len() > 1 && thread.process != 0;
    if has_process { format!(" of process {}", thread.process) } else { String::new() }
}

/// A profile for each thread record, main threads first and then the busiest.
pub fn by_thread(profile: &Profile) -> Vec<Profile> {
    let part = |thread: &Thread| subset(profile, vec![thread.clone()], &thread_words(profile, thread));
    let mut parts = Vec::from_iter(profile.threads.iter().map(part));
    parts.sort_by_cached_key(|part| Reverse((part.threads[0].main, part.estimates().whole_ns, part.whole_cost())));
    parts
}

/// The same for each process.
pub fn by_process(profile: &Profile) -> Vec<Profile> {
    let mut processes: BTreeMap<_, Vec<Thread>> = BTreeMap::new();
    for thread in &profile.threads {
        let is_later = Some(&thread.process) != profile.processes.first();
        processes.entry((is_later, thread.process == 0, thread.process)).or_default().push(thread.clone());
    }
    let words = |process| if process == 0 { "in other processes".into() } else { format!("in process {process}") };
    processes.into_iter().map(|((_, _, process), threads)| subset(profile, threads, &words(process))).collect()
}

/// A profile of only these threads. Percentiles and futures are left out, as they are not kept by thread.
fn subset(profile: &Profile, mut threads: Vec<Thread>, words: &str) -> Profile {
    let sampling = profile.sampling.only_for(&mut threads);
    let mut part = Profile {
        threads,
        sampling,
        wall_ns: profile.wall_ns,
        start_ns: profile.start_ns,
        heap: profile.heap.clone(),
        sources: profile.sources.clone(),
        selection: profile.selection.clone(),
        cpu_ns: profile.cpu_ns,
        mean_of: profile.mean_of,
        plain_cpu_ns: profile.plain_cpu_ns,
        ..Profile::default()
    };
    narrow(&mut part, words);
    let mut seen = Interner::default();
    part.renumber(|function| seen.index(function));
    let bare = |own: &Function| Function { durations: Default::default(), futures: Default::default(), ..own.clone() };
    Profile { functions: seen.list().into_iter().map(|index| bare(&profile.functions[index])).collect(), ..part }
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::profile;

    #[test]
    fn each_thread_has_only_its_own_functions() {
        let mut sample = profile(&[("a", 1, 10), ("b", 2, 20)]);
        let nodes = Vec::from_iter(sample.threads[0].nodes.pop());
        sample
            .threads
            .insert(0, Thread { process: 2, id: 1, name: "w\n".into(), count: 1, nodes, ..Thread::default() });
        sample.processes.push(2);
        let outline = |parts: Vec<Profile>| {
            let line =
                |part: Profile| format!("{}: {} {}", part.selection, part.functions[0].name, part.summaries()[0].calls);
            Vec::from_iter(parts.into_iter().map(line))
        };
        let threads = ["on thread 0 `main` of process 1: a 1", r"on thread 1 `w\n` of process 2: b 2"];
        assert_eq!(outline(by_thread(&sample)), threads);
        assert_eq!(outline(by_process(&sample)), ["in process 1: a 1", "in process 2: b 2"]);
    }

    #[test]
    fn a_part_keeps_what_its_figures_rest_on_and_none_that_is_only_of_the_whole() {
        let whole = profiler_report::examples::with_everything();
        let whole = Profile { start_ns: 1, mean_of: 2, plain_cpu_ns: 3, sources: vec![Default::default()], ..whole };
        let part = by_thread(&Profile { selection: "a focus".into(), ..whole.clone() }).remove(0);
        let figures = |own: &Profile| {
            [
                own.wall_ns,
                own.start_ns,
                own.cpu_ns,
                own.mean_of,
                own.plain_cpu_ns,
                own.heap.peak_at_ns,
                own.estimates().whole_ns,
            ]
        };
        assert_eq!((figures(&part), part.sources.len()), (figures(&whole), 1));
        assert_eq!(part.selection, "a focus, on thread 0 `main` of process 1");
        assert!(part.functions.iter().all(|own| own.durations.max_ns == 0 && own.futures.polls == 0));
    }
}
