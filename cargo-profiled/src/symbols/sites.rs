//! Finding the row of the profile for a function of the debug information.

use super::binary::Located;
use super::names;
use profiler_report::{Function, Kind, Summary};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

pub struct Sites<'a> {
    /// By the last part of their file's path.
    by_file: HashMap<&'a OsStr, Vec<Site<'a>>>,
}

struct Site<'a> {
    index: usize,
    function: &'a Function,
    /// Its own name and whether it is a closure, unless it has been given another name.
    short_name: Option<(&'a str, bool)>,
    calls: u64,
}

impl<'a> Sites<'a> {
    pub fn new(functions: &'a [Function], summaries: &[Summary]) -> Self {
        let mut by_file: HashMap<_, Vec<Site>> = HashMap::new();
        for (index, function) in functions.iter().enumerate().filter(|(_, function)| function.kind != Kind::Span) {
            let short_name = function.name.contains("::").then(|| names::short(&function.name));
            let site = Site { index, function, short_name, calls: summaries[index].calls };
            by_file.entry(Path::new(&function.file).file_name().unwrap_or_default()).or_default().push(site);
        }
        Sites { by_file }
    }

    pub fn function(&self, place: &Located) -> Option<usize> {
        let (name, is_closure) = names::short(&place.name);
        let fits = |site: &&Site| {
            let line = site.function.line;
            // The compiler makes closures of an async body, and probes make one of a body that may loop by tail calls.
            let is_its_body = is_closure
                && site.short_name.is_none_or(|own| own.0 == name && (!own.1 || site.function.kind == Kind::Async));
            let has_name = is_its_body
                || site.short_name.is_none_or(|own| {
                    // It has no name for the closures of a static.
                    (name.is_empty() || name == own.0 || is_closure && own.1)
                        && (is_closure == own.1 || site.function.kind == Kind::Async)
                });
            let starts_there = match place.first_line {
                Some(first) => {
                    first == line
                        || is_its_body
                            && line < first
                            && (site.short_name.is_some() || site.function.kind == Kind::Async)
                }
                None => line <= place.line && site.short_name.is_some_and(|own| own.0 == name || name.is_empty()),
            };
            has_name && starts_there && place.file.ends_with(&site.function.file)
        };
        // Probes shift columns, so closures that share a line cannot be told apart. The busiest is the best guess.
        let sites = self.by_file.get(place.file.file_name()?)?.iter().filter(fits);
        sites
            .max_by_key(|site| (site.function.line, site.short_name.is_some_and(|own| own.1), site.calls))
            .map(|site| site.index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_found_by_its_file_line_and_name() {
        let functions = [
            ("app::parse", 10, Kind::Function),
            ("app::parse::{closure}", 10, Kind::Function),
            ("app::fetch", 20, Kind::Async),
            ("sort it", 30, Kind::Function),
        ]
        .map(|(name, line, kind)| Function::new(name.into(), "src/lib.rs".into(), line, 1, kind));
        let sites = Sites::new(&functions, &[Summary::default(); 4]);
        let find = |name: &str, file: &str, first_line, line| {
            sites.function(&Located { name: name.into(), file: file.into(), first_line, line, ..Located::default() })
        };
        for (name, first_line, line, expected) in [
            ("app::parse", Some(10), 12, Some(0)),
            ("app::parse::{{closure}}", Some(10), 10, Some(1)),
            ("app::parse::{{closure}}", Some(11), 11, Some(0)),
            ("<app::Row as core::clone::Clone>::clone", Some(10), 10, None),
            ("app::fetch::{{closure}}::{{closure}}", Some(23), 25, Some(2)),
            ("app::Stack::sort", Some(30), 31, Some(3)),
            // Bare line tables.
            ("parse<u8>", None, 15, Some(0)),
            ("{closure#0}", None, 11, Some(1)),
            ("other", None, 35, None),
        ] {
            assert_eq!(find(name, "/app/src/lib.rs", first_line, line), expected, "{name}");
        }
        assert_eq!(find("app::parse", "/app/tests/lib.rs", Some(10), 12), None);
    }
}
