//! Giving a row to each function of the project that the line tables name, with a probe or without.

use super::located::Located;
use super::sites::Sites;
use crate::base::names::{self, as_row};
use crate::base::{Interner, Map, vec_of};
use crate::model::{Function, Profile, SourceFile, Summary, Timing};
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

/// What the compiler and the instrumenter write into a crate's own files.
const GENERATED: [&str; 2] = ["__rust", "__profiler"];

/// The functions of a profile, and after them all others that its sources list.
pub struct Candidates {
    pub functions: Vec<Function>,
    summaries: Vec<Summary>,
    /// The file of each that lacks a part of its name, which then comes from its symbol.
    nameless: HashMap<usize, usize>,
}

impl Candidates {
    pub fn of(profile: &Profile) -> Candidates {
        let (mut functions, mut nameless) = (profile.functions.clone(), HashMap::new());
        let known =
            Map::from_iter(profile.functions.iter().map(|own| ((&own.name, &own.file, own.line, own.column), ())));
        for (index, file) in profile.sources.iter().enumerate() {
            for own in &file.uncounted {
                let name = file.name_of(own).unwrap_or_else(|| {
                    nameless.insert(functions.len(), index);
                    if own.name.is_empty() { String::new() } else { format!("::{}", own.name.trim_start_matches(':')) }
                });
                let is_new = known.get(&(&name, &file.file, own.line, own.column)).is_none();
                functions.extend(is_new.then(|| file.function(name, own.line, own.column)));
            }
        }
        let mut summaries = profile.summaries();
        summaries.resize(functions.len(), Summary::default());
        Candidates { functions, summaries, nameless }
    }
}

pub struct Rows<'a> {
    candidates: &'a Candidates,
    sites: Sites<'a>,
    sources: &'a [SourceFile],
    by_path: Map<PathBuf, usize>,
    by_name: Map<&'a str, usize>,
    /// The name, file, line and column of those that only a symbol names. They are numbered on from the candidates.
    others: RefCell<Interner<(String, usize, u32, u32)>>,
}

impl<'a> Rows<'a> {
    pub fn new(candidates: &'a Candidates, sources: &'a [SourceFile]) -> Self {
        let paths = sources
            .iter()
            .map(|own| super::local_path(&own.directory).join(super::local_path(&own.file.replace('\\', "/"))));
        Rows {
            sites: Sites::new(&candidates.functions, &candidates.summaries),
            by_path: paths.zip(0..).filter(|&(_, file): &(_, usize)| !sources[file].directory.is_empty()).collect(),
            by_name: candidates.functions.iter().map(|own| &*own.name).zip(0..).collect(),
            others: RefCell::default(),
            candidates,
            sources,
        }
    }

    /// The functions that `place` may be, the busiest first. There are several only if nothing tells them apart.
    pub fn functions(&self, place: &Located) -> Vec<usize> {
        let Candidates { functions, nameless, .. } = self.candidates;
        let mut found = self.sites.functions(place);
        if let Some((&own, &file)) = found.iter().find_map(|own| nameless.get_key_value(own)) {
            found.retain(|&other| functions[other].timing != Timing::Uncounted);
            found.push(self.by_symbol(place, file, functions[own].line, functions[own].column));
        }
        found.extend(found.is_empty().then(|| self.unlisted(place)).flatten());
        found
    }

    /// The function that has the symbol `name`, if no other may be meant.
    pub fn only_one_called(&self, name: &str) -> Option<usize> {
        self.sites.only_one_called(name).filter(|own| !self.candidates.nameless.contains_key(own))
    }

    /// One that the instrumenter has not seen: a derived impl, or what another macro wrote.
    fn unlisted(&self, place: &Located) -> Option<usize> {
        let path = super::local_path(&place.file.to_string_lossy());
        let (&file, line) = (self.by_path.get(&PathBuf::from(&path))?, place.first_line.or(place.entry_line)?);
        let is_skipped = self.sources[file].skipped.iter().any(|&(first, last)| (first..=last).contains(&line.into()));
        let is_users = names::has_path(&place.name) && !GENERATED.iter().any(|start| place.name.contains(start));
        (is_users && !is_skipped).then(|| self.by_symbol(place, file, line, 0))
    }

    fn by_symbol(&self, place: &Located, file: usize, line: u32, column: u32) -> usize {
        let name = as_row(&place.name, &place.own_name, &self.sources[file].module);
        // A macro may move a function, or wrap it in one of the same name.
        let is_it = |own: &&usize| {
            let function = &self.candidates.functions[**own];
            (function.line, function.column) == (line, column) || column == 0 && !name.ends_with('}')
        };
        let known = [&name, &place.name].into_iter().find_map(|name| self.by_name.get(&&**name).filter(is_it));
        known.copied().unwrap_or_else(|| {
            self.candidates.functions.len() + self.others.borrow_mut().index((name, file, line, column))
        })
    }

    /// All that the indices which this has given stand for.
    pub fn into_functions(self) -> Vec<Function> {
        let others = self.others.into_inner().list().into_iter();
        let others = others.map(|(name, file, line, column)| self.sources[file].function(name, line, column));
        vec_of(self.candidates.functions.iter().cloned().chain(others))
    }
}

/// Gives `profile` its own functions from `all`, and those of the others that a frame names or shares a row with.
pub fn keep_those_seen(profile: &mut Profile, all: Vec<Function>) {
    let (own, mut seen) = (profile.functions.len(), Interner::default());
    profile.renumber(|function| if function < own { function } else { own + seen.index(function) });
    for function in (own..all.len()).filter(|&function| all[function].sample_group.is_some()) {
        seen.index(function);
    }
    profile.functions = vec_of((0..own).chain(seen.list()).map(|function| all[function].clone()));
}
