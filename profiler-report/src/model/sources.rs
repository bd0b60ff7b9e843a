//! The files of whole crates, and which of their functions were built without a probe.

use crate::base::{Interner, joined};
use crate::model::{Function, Kind, Profile, Timing};

/// A file of a crate that was instrumented as a whole, or one with uncounted functions under `#[profiled]`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceFile {
    /// What `file` is relative to. It is empty for the second kind.
    pub directory: String,
    /// As [`Function::file`].
    pub file: String,
    /// The path of its module, or nothing if that is unknown.
    pub module: String,
    /// As [`Function::digest`].
    pub digest: u32,
    /// The functions written in it that have no probe, whether or not they ran.
    pub uncounted: Vec<Uncounted>,
    /// The first and last lines of what the user has left out.
    pub skipped: Vec<(u64, u64)>,
}

/// A function without a probe.
#[derive(Clone, Debug, PartialEq)]
pub struct Uncounted {
    /// What follows the module in its name, from the `::` on. In a macro's template, only its last part or nothing.
    pub name: String,
    /// From 1.
    pub line: u32,
    /// From 1.
    pub column: u32,
    /// Whether it would be counted on request, as a `const fn` would not.
    pub is_tiny: bool,
}

impl SourceFile {
    /// The whole name of one of its functions, if that is known.
    pub fn name_of(&self, function: &Uncounted) -> Option<String> {
        (function.name.starts_with("::") && !self.module.is_empty())
            .then(|| format!("{}{}", self.module, function.name))
    }

    /// An uncounted function at that place in it.
    pub fn function(&self, name: String, line: u32, column: u32) -> Function {
        let place = Function::new(name, self.file.clone(), line, column, Kind::Function);
        Function { timing: Timing::Uncounted, digest: self.digest, ..place }
    }
}

impl Profile {
    /// Whether only what the user has marked has probes.
    pub fn is_by_attributes(&self) -> bool {
        self.sources.iter().all(|file| file.directory.is_empty())
    }

    /// Whether calls may have been made that are in no count.
    pub fn has_uncounted(&self) -> bool {
        self.tiny_functions() > 0 || self.functions.iter().any(|own| own.timing == Timing::Uncounted)
    }

    /// How many functions were built without a probe for being tiny.
    pub fn tiny_functions(&self) -> u64 {
        // A sum of runs may have several versions of a file.
        let (mut files, mut counts) = (Interner::default(), vec![0; self.sources.len()]);
        for own in &self.sources {
            let count = &mut counts[files.index([&own.directory, &own.file, &own.module])];
            *count = (own.uncounted.iter().filter(|function| function.is_tiny).count() as u64).max(*count);
        }
        counts.iter().sum()
    }

    /// The whole names of those, as far as they are known.
    pub fn tiny_names(&self) -> impl Iterator<Item = String> {
        let mut names = Vec::new();
        for file in &self.sources {
            file.uncounted.iter().filter(|own| own.is_tiny).for_each(|own| names.push(file.module.clone() + &own.name));
        }
        names.into_iter()
    }

    /// Lists each file once. A function that any part of a sum did not count has no count in it.
    pub(super) fn join_sources(&mut self) {
        let key = |own: &SourceFile| (own.directory.clone(), own.file.clone(), own.module.clone(), own.digest);
        self.sources = joined(std::mem::take(&mut self.sources), key, |sum, mut own| {
            if sum.uncounted != own.uncounted {
                sum.uncounted.append(&mut own.uncounted);
                sum.uncounted = joined(std::mem::take(&mut sum.uncounted), |own| (own.line, own.column), |_, _| {});
            }
        });
        let (mut places, mut count) = (Interner::default(), 0);
        for file in &self.sources {
            for own in &file.uncounted {
                // A probe in a template does not know its file's digest.
                for digest in [file.digest, 0] {
                    count = count.max(1 + places.index((&*file.file, digest, own.line, own.column)));
                }
            }
        }
        for own in &mut self.functions {
            if places.index((&*own.file, own.digest, own.line, own.column)) < count {
                own.timing = Timing::Uncounted;
            }
        }
    }
}
