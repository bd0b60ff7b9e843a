//! Finding the row of the profile for a function of the debug information.

use super::keys::Key;
use super::located::Located;
use crate::base::names;
use crate::base::{Map, OrderBy, vec_of};
use crate::model::{Function, Kind, Summary};
use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::Path;

pub struct Sites<'a> {
    /// By the last part of their file's path.
    by_file: Map<&'a OsStr, Vec<Site<'a>>>,
    /// `None` where several have the key.
    by_key: OnceCell<Map<Key, Option<usize>>>,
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
        let mut by_file: Map<_, Vec<Site>> = Map::default();
        for (index, function) in functions.iter().enumerate().filter(|(_, function)| function.kind != Kind::Span) {
            let short_name = function.name.contains("::").then(|| names::short(&function.name));
            let site = Site { index, function, short_name, calls: summaries[index].calls };
            by_file.at(Path::new(&function.file).file_name().unwrap_or_default()).push(site);
        }
        Sites { by_file, by_key: OnceCell::new() }
    }

    /// The function that has the symbol `name`, if no other may be meant.
    pub fn only_one_called(&self, name: &str) -> Option<usize> {
        let by_key = self.by_key.get_or_init(|| {
            let mut by_key = Map::default();
            for site in self.by_file.values().iter().flatten() {
                if let Some(key) = Key::all_of(&site.function.name).next() {
                    let only = by_key.get(&key).is_none().then_some(site.index);
                    by_key.insert(key, only);
                }
            }
            by_key
        });
        *Key::all_of(name).find_map(|key| by_key.get(&key))?
    }

    /// The functions that `place` may be, the busiest first. There are several only if nothing tells them apart.
    pub fn functions(&self, place: &Located) -> Vec<usize> {
        let Some(in_file) = place.file.file_name().and_then(|name| self.by_file.get(&name)) else { return Vec::new() };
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
                None => {
                    line <= place.entry_line.unwrap_or(place.line)
                        && site.short_name.is_some_and(|own| own.0 == name || name.is_empty())
                }
            };
            has_name && starts_there && place.file.ends_with(&site.function.file)
        };
        let mut sites = vec_of(in_file.iter().filter(fits));
        let rank = |site: &&Site| (site.function.line, site.short_name.is_some_and(|own| own.1));
        let innermost = sites.iter().map(rank).max();
        sites.retain(|site| Some(rank(site)) == innermost);
        // Those that one macro wrote differ in their names. Closures that share a line do not, and probes shift columns.
        if sites.len() > 1 {
            let keys = vec_of(Key::all_of(&place.name));
            let has_key = |site: &&Site| Key::all_of(&site.function.name).next().is_some_and(|key| keys.contains(&key));
            let has_name = |site: &&Site| site.function.name == place.name;
            for test in [&has_name as &dyn Fn(&&Site) -> bool, &has_key] {
                if sites.iter().any(test) {
                    sites.retain(test);
                }
            }
        }
        sites.order_by(|site| std::cmp::Reverse(site.calls));
        vec_of(sites.into_iter().map(|site| site.index))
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
            sites
                .functions(&Located { name: name.into(), file: file.into(), first_line, line, ..Located::default() })
                .pop()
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

    #[test]
    fn those_of_one_macro_are_told_apart_by_name_or_else_all_named() {
        let functions =
            ["app::<u8 as Size>::size", "app::<u16 as Size>::size", "app::Of<u8>::size", "app::Of<u16>::size"]
                .map(|name| Function::new(name.into(), "lib.rs".into(), 3, 1, Kind::Function));
        let sites = Sites::new(&functions, &[Summary::default(); 4]);
        let find = |name: &str| {
            sites.functions(&Located {
                name: name.into(),
                file: "lib.rs".into(),
                first_line: Some(3),
                ..Located::default()
            })
        };
        assert_eq!(
            ["<u16 as app::Size>::size", "app::Of<u8>::size", "<app::Of<T>>::size"].map(find),
            [vec![1], vec![2], vec![2, 3]]
        );
    }
}
