//! The source of the functions on a page, with the cost of each line. No other part of a file goes in.

use crate::analysis::lines::{self, Lines, Source};
use crate::workspace::Sources;
use profiler_report::{Analysis, Kind, Measure, Profile};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Serialize)]
pub struct Listing {
    lines: Vec<(u32, String)>,
    costs: BTreeMap<&'static str, Lines>,
}

#[derive(Default)]
pub struct Listings {
    pub all: Vec<Listing>,
    /// For each function, an index into those.
    pub of_function: Vec<Option<usize>>,
    /// The functions whose files have been edited since the run.
    pub changed: BTreeSet<usize>,
    pub files: usize,
}

/// The stacks of `profile` that have some of `measure`, with their amounts and whether those are the kernel's.
fn stacks(profile: &Profile, measure: Measure) -> Vec<(usize, u64, bool)> {
    let threads = profile.threads.iter();
    match measure {
        Measure::Elapsed => Vec::new(),
        Measure::Cpu => profile.usable_samples().map(|sample| (sample.stack, sample.ns, sample.is_kernels())).collect(),
        Measure::Wait => {
            let waits = threads.flat_map(|thread| thread.waits.iter().filter(|wait| !profile.is_idle(thread, wait)));
            waits.map(|wait| (wait.stack, wait.ns, false)).collect()
        }
        _ => threads
            .flat_map(|thread| thread.all_blocks())
            .filter_map(|own| Some((own.stack?, own.figure(measure), false)))
            .collect(),
    }
}

pub fn gather(analysis: &Analysis, measures: &[Measure], sources: &Sources) -> Listings {
    let profile = analysis.profile;
    let has_lines = |&function: &usize| profile.functions[function].kind != Kind::Span;
    let listed_in = lines::listings(profile, &Vec::from_iter((0..profile.functions.len()).filter(has_lines)));
    let with_stacks =
        measures.iter().map(|&measure| (measure.word(), stacks(profile, measure))).filter(|own| !own.1.is_empty());
    let mut costs =
        Vec::from_iter(with_stacks.map(|(word, stacks)| (word, lines::count(profile, &listed_in, stacks.into_iter()))));
    let mut by_file: BTreeMap<&str, BTreeSet<usize>> = BTreeMap::new();
    listed_in
        .iter()
        .flatten()
        .for_each(|&own| _ = by_file.entry(&profile.functions[own].file).or_default().insert(own));

    let (mut listings, mut places) = (Listings::default(), vec![None; listed_in.len()]);
    // A profile from elsewhere may name any file.
    for (file, functions) in by_file.into_iter().filter(|(file, _)| file.ends_with(".rs")) {
        let Some(text) = sources.read(file) else { continue };
        let (source, before) = (Source::new(&text), listings.all.len());
        let (current, changed): (Vec<usize>, Vec<usize>) =
            functions.into_iter().partition(|&own| source.is_that_of(&profile.functions[own]));
        listings.changed.extend(changed);
        for function in current {
            let own = costs.iter_mut().map(|(word, costs)| (*word, costs.remove(&function).unwrap_or_default()));
            let mut costs = BTreeMap::from_iter(own);
            costs
                .get_mut(Measure::Cpu.word())
                .into_iter()
                .for_each(|own| lines::move_off_braces(own, &source.text, &analysis.lines[function]));
            let shown = BTreeSet::from_iter(
                lines::extent(&profile.functions[function], &source.text)
                    .chain(costs.values().flat_map(Lines::keys).copied()),
            );
            let line = |line| (line, source.code(line));
            places[function] = Some(listings.all.len());
            listings.all.push(Listing { lines: shown.into_iter().map(line).collect(), costs });
        }
        listings.files += usize::from(listings.all.len() > before);
    }
    let changed = (0..listed_in.len())
        .filter(|&own| listed_in[own].is_some_and(|listing| listings.changed.contains(&listing)))
        .collect();
    Listings { changed, of_function: listed_in.into_iter().map(|listing| places[listing?]).collect(), ..listings }
}
