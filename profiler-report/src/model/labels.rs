//! The names of functions as reports show them.

use super::{Function, Profile};
use crate::base::text::printable;
use crate::base::{Interner, vec_of};

/// A file of a crate from a registry, from that crate's directory on.
fn from_package(file: &str) -> &str {
    let in_registry = ["/registry/src/", "\\registry\\src\\"].iter().find_map(|marker| file.split_once(marker));
    let in_registry = in_registry.filter(|(home, _)| home.ends_with("cargo"));
    in_registry.and_then(|(_, rest)| rest.split_once(['/', '\\'])).map_or(file, |(_, rest)| rest)
}

/// For each function, whether no other has the same `key`.
fn are_unique(functions: &[Function], key: fn(&Function) -> (&str, &str, u32)) -> Vec<bool> {
    let (mut keys, mut uses) = (Interner::default(), vec![0usize; functions.len()]);
    let places = vec_of(functions.iter().map(|function| keys.index(key(function))));
    places.iter().for_each(|&place| uses[place] += 1);
    vec_of(places.iter().map(|&place| uses[place] == 1))
}

/// A printable `file:line` for each function, with the column where two of one name would read the same.
pub fn locations(functions: &[Function]) -> Vec<String> {
    let location =
        |(Function { file, line, column, .. }, is_unique): (&Function, bool)| match printable(from_package(file)) {
            file if *line == 0 => file,
            file if is_unique => format!("{file}:{line}"),
            file => format!("{file}:{line}:{column}"),
        };
    vec_of(functions.iter().zip(are_unique(functions, |own| (&own.name, &own.file, own.line))).map(location))
}

/// A printable `name (location)` for each function.
pub fn labels(functions: &[Function]) -> Vec<String> {
    let label = |(function, location): (&Function, String)| format!("{} ({location})", printable(&function.name));
    vec_of(functions.iter().zip(locations(functions)).map(label))
}

/// A printable name for each function. Viewers know functions by name, so those that share one get their location.
pub fn distinct_names(functions: &[Function]) -> Vec<String> {
    let (is_unique, locations) = (are_unique(functions, |own| (own.name.trim(), "", 0)), locations(functions));
    let name = |index: usize| match printable(functions[index].name.trim()) {
        name if is_unique[index] && !name.is_empty() => name,
        name => format!("{name} ({})", locations[index]).trim_start().into(),
    };
    vec_of((0..functions.len()).map(name))
}

/// The same for formats in which every function has a number of calls. The name of one that has no count says so.
#[cfg(feature = "tool")]
pub fn names_with_marks(functions: &[Function]) -> Vec<String> {
    let mark = |(name, own): (String, &Function)| match own.timing {
        super::Timing::Uncounted => format!("{name} [{}]", crate::base::text::UNCOUNTED),
        _ => name,
    };
    vec_of(distinct_names(functions).into_iter().zip(functions).map(mark))
}

impl Profile {
    /// The printable name of `function`, or else those `words`.
    pub(crate) fn name_or(&self, function: Option<usize>, words: &str) -> String {
        printable(function.map_or(words, |function| &self.functions[function].name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependencys_file_starts_at_its_package() {
        let files = ["/home/a/.cargo/registry/src/index-1a/itoa-1.0.1/src/lib.rs", "src/registry/mod.rs"];
        assert_eq!(files.map(from_package), ["itoa-1.0.1/src/lib.rs", "src/registry/mod.rs"]);
    }
}
