//! The names of functions as reports show them.

use super::{Function, Timing};
use crate::base::text::{UNCOUNTED, printable};
use std::collections::HashMap;

/// A file of a crate from a registry, from that crate's directory on.
fn from_package(file: &str) -> &str {
    let in_registry = ["/registry/src/", "\\registry\\src\\"].iter().find_map(|marker| file.split_once(marker));
    let in_registry = in_registry.filter(|(home, _)| home.ends_with("cargo"));
    in_registry.and_then(|(_, rest)| rest.split_once(['/', '\\'])).map_or(file, |(_, rest)| rest)
}

/// A printable `file:line` for each function, with the column where two of one name would read the same.
pub fn locations(functions: &[Function]) -> Vec<String> {
    let mut uses: HashMap<(&str, &str, u32), usize> = HashMap::new();
    for function in functions {
        *uses.entry((&function.name, &function.file, function.line)).or_default() += 1;
    }
    let location = |Function { name, file, line, column, .. }: &Function| match uses[&(&**name, &**file, *line)] {
        _ if *line == 0 => printable(from_package(file)),
        1 => format!("{}:{line}", printable(from_package(file))),
        _ => format!("{}:{line}:{column}", printable(from_package(file))),
    };
    functions.iter().map(location).collect()
}

/// A printable `name (location)` for each function.
pub fn labels(functions: &[Function]) -> Vec<String> {
    let label = |(function, location): (&Function, String)| format!("{} ({location})", printable(&function.name));
    functions.iter().zip(locations(functions)).map(label).collect()
}

/// A printable name for each function. Viewers know functions by name, so those that share one get their location.
pub fn distinct_names(functions: &[Function]) -> Vec<String> {
    let mut uses: HashMap<&str, usize> = HashMap::new();
    functions.iter().for_each(|function| *uses.entry(function.name.trim()).or_default() += 1);
    let functions = functions.iter().map(|function| function.name.trim()).zip(locations(functions));
    let name = |(name, location): (&str, String)| match uses[name] {
        1 if !name.is_empty() => printable(name),
        _ => format!("{} ({location})", printable(name)).trim_start().into(),
    };
    functions.map(name).collect()
}

/// The same for formats in which every function has a number of calls. The name of one that has no count says so.
pub fn names_with_marks(functions: &[Function]) -> Vec<String> {
    let mark = |(name, own): (String, &Function)| match own.timing {
        Timing::Uncounted => format!("{name} [{UNCOUNTED}]"),
        _ => name,
    };
    distinct_names(functions).into_iter().zip(functions).map(mark).collect()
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
