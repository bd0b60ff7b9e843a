//! Taking the names of functions and types apart, and spelling them as programs do.

use super::vec_of;

/// A function's own name, and whether `name` is that of a closure in it.
pub fn short(name: &str) -> (&str, bool) {
    let segments = split(name, "::");
    let own = segments.iter().rev().find(|segment| !segment.starts_with(['{', '<']));
    (own.map_or("", |own| last_identifier(own)), segments.iter().any(|segment| segment.starts_with('{')))
}

/// `name` with nothing in the brackets of its generic arguments, which only v0 symbols spell out.
pub(crate) fn without_arguments(name: &str) -> String {
    let (mut short, mut depth) = (String::new(), 0);
    for (position, character) in name.char_indices() {
        let follows_name = || {
            let (before, is_impl) = (&name[..position], name[position..].starts_with("<impl "));
            before.ends_with(|last: char| last.is_alphanumeric() || last == '_' || last == ':' && !is_impl)
        };
        short.extend((depth == 0).then_some(character));
        match character {
            '<' if depth > 0 || follows_name() => depth += 1,
            '>' if depth > 0 && !name[..position].ends_with('-') => {
                depth -= 1;
                short.extend((depth == 0).then_some('>'));
            }
            _ => {}
        }
    }
    short
}

/// Bare line tables give only a function's own name, though with the paths of its generic arguments.
pub(crate) fn has_path(name: &str) -> bool {
    split(name, "::").len() > 1
}

/// The crate that a name starts with.
pub fn crate_of(name: &str) -> &str {
    identifiers(name).next().unwrap_or_default()
}

/// What is between the angle brackets that `segment` is in.
pub(crate) fn inside_brackets(segment: &str) -> Option<&str> {
    segment.strip_prefix('<')?.strip_suffix('>')
}

/// The parts of `text` between those separators that are outside brackets.
pub fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    vec_of(parts(text, separator))
}

/// The same without allocating.
pub(super) fn parts<'a>(text: &'a str, separator: &str) -> impl Iterator<Item = &'a str> + Clone {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let (text, mut depth) = (rest.take()?, 0usize);
        for (position, character) in text.char_indices() {
            match character {
                '<' | '(' | '[' => depth += 1,
                ')' | ']' | '>' if !text[..position].ends_with('-') => depth = depth.saturating_sub(1),
                _ if depth == 0 && text[position..].starts_with(separator) => {
                    rest = Some(&text[position + separator.len()..]);
                    return Some(&text[..position]);
                }
                _ => {}
            }
        }
        Some(text)
    })
}

fn identifiers(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

/// Generic arguments do not count.
pub(crate) fn last_identifier(text: &str) -> &str {
    text.split('<').next().and_then(|path| identifiers(path).next_back()).unwrap_or_default()
}

/// `a::B<c::D, alloc::Global>` as `B<D>`.
pub(crate) fn without_paths(name: &str) -> String {
    let mut short = String::new();
    for piece in name.split("::") {
        short.truncate(short.trim_end_matches(|sign: char| !"<>([&*,; ".contains(sign)).len());
        short += piece;
    }
    short.replace(", Global>", ">").replace(", RandomState>", ">")
}

/// The type that `symbol` drops, if it is what the compiler writes for that. It is empty where the symbol does not say.
pub(crate) fn dropped_type(symbol: &str) -> Option<&str> {
    Some(inside_brackets(symbol.split_once("drop_in_place")?.1.trim_start_matches("::")).unwrap_or_default())
}

/// A symbol as a call of it is written, such as `Regex::new`.
pub(crate) fn as_written(symbol: &str) -> String {
    if let Some(dropped) = dropped_type(symbol) {
        return format!("the drop of {}", if dropped.is_empty() { "a value".into() } else { without_paths(dropped) });
    }
    let name = without_arguments(symbol);
    let parts = vec_of(split(&name, "::").into_iter().filter(|part| !part.starts_with('{') && *part != "<>"));
    let [.., owner, function] = parts[..] else { return last_identifier(&name).into() };
    let [kind, of] = type_and_trait(inside_brackets(owner).unwrap_or(owner));
    // An iterator's type is a tower of adapters, and one letter is a parameter.
    let owner = match last_identifier(kind) {
        _ if kind.starts_with('[') && kind == of => "slice",
        own if own.len() > 1 && !kind.starts_with('[') && !of.ends_with("Iterator") => own,
        _ => last_identifier(of),
    };
    format!("{owner}::{}", last_identifier(function))
}

/// A symbol as a probe in `module` would spell it. `own_name` has the generic arguments of its instance, if any.
pub(crate) fn as_row(symbol: &str, own_name: &str, module: &str) -> String {
    let argument = own_name.split_once('<').map(|(_, rest)| rest.split([',', '<', '>']).next().unwrap_or_default());
    // A generic function is one row, and only v0 symbols name its instance.
    let is_instance = argument.is_some_and(|argument| symbol.contains(argument));
    let symbol = if is_instance { without_arguments(symbol).replace("<>", "<_>") } else { symbol.into() };
    let mut parts = Vec::<String>::new();
    for (position, part) in split(&symbol, "::").into_iter().enumerate().filter(|own| own.1 != "_") {
        match inside_brackets(part) {
            _ if part.starts_with('{') => parts.push("{closure}".into()),
            Some(inside) if position == 0 || inside.starts_with("impl ") => {
                let [kind, of] = type_and_trait(inside);
                parts.extend((position == 0).then(|| home(kind, module).into()));
                let [kind, of] = [kind, of].map(short_type);
                parts.push(if kind == of { kind } else { format!("<{kind} as {of}>") });
            }
            Some(_) => {}
            None => parts.push(part.into()),
        }
    }
    parts.dedup_by(|inner, outer| inner == outer && inner.starts_with('{'));
    parts.join("::")
}

/// The module of a type, if that is in the crate of `module`, which may only have a macro's template; or else `module`.
fn home<'a>(kind: &'a str, module: &'a str) -> &'a str {
    let path = kind.trim_start_matches('&').trim_start_matches("mut ").split('<').next().unwrap_or_default();
    let own = path.rsplit_once("::").map(|(own, _)| own.trim_end_matches("::_"));
    own.filter(|own| module.is_empty() || crate_of(own) == crate_of(module)).unwrap_or(module)
}

/// A type without its paths. One that a derive has declared inside an impl keeps the name of that impl's.
fn short_type(name: &str) -> String {
    let parts = split(name, "::");
    match (parts.iter().find_map(|part| inside_brackets(part)), &parts[..]) {
        (Some(outer), [_, .., own]) if !own.starts_with('<') => {
            format!("{}::{}", without_paths(type_and_trait(outer)[0]), without_paths(own))
        }
        _ => without_paths(name),
    }
}

/// Those of `A as B` or `impl B for A`. An inherent impl has its type twice.
pub(super) fn type_and_trait(header: &str) -> [&str; 2] {
    let header = header.trim_start_matches("impl ");
    let pair = |separator| parts(header, separator).zip(parts(header, separator).skip(1)).next();
    pair(" as ").or(pair(" for ").map(|(of, kind)| (kind, of))).map_or([header; 2], <[_; 2]>::from)
}

/// The bare names of the type and the trait in one part of a path. Any other part has its own name twice.
pub(super) fn owners(part: &str) -> [&str; 2] {
    type_and_trait(inside_brackets(part).unwrap_or(part)).map(last_identifier)
}

/// A symbol by the path that programs use for it, if the standard library has it in a private module.
pub(crate) fn public_path(symbol: &str) -> String {
    const FLAT: [&str; 7] =
        ["std::thread::", "std::sync::", "std::io::", "std::net::", "core::iter::", "core::ops::", "core::str::"];
    const PUBLIC: [&str; 3] = ["mpsc", "mpmc", "pattern"];
    const RENAMED: [(&str, &str); 4] = [
        ("collections::hash::map::", "collections::hash_map::"),
        ("collections::hash::set::", "collections::hash_set::"),
        ("collections::btree::map::", "collections::btree_map::"),
        ("collections::btree::set::", "collections::btree_set::"),
    ];
    let is_private = |module: &str, rest: &str| {
        module.chars().all(|sign| sign.is_ascii_lowercase() || sign == '_')
            && !PUBLIC.contains(&module)
            && rest.starts_with(|sign: char| sign.is_alphabetic() || sign == '_')
    };
    let mut path = RENAMED.iter().fold(symbol.to_owned(), |path, (private, public)| path.replace(private, public));
    for parent in FLAT {
        let mut pieces = path.split(parent);
        let mut public = pieces.next().unwrap_or_default().to_owned();
        for mut piece in pieces {
            let is_std = !public.ends_with(|sign: char| sign.is_alphanumeric() || "_:".contains(sign));
            while let Some((_, rest)) = piece.split_once("::").filter(|own| is_std && is_private(own.0, own.1)) {
                piece = rest;
            }
            public.extend([parent, piece]);
        }
        path = public;
    }
    path
}

/// Whether `name` is of a channel's code.
pub(crate) fn is_of_channel(name: &str) -> bool {
    let modules = ["sync::mpmc::", "sync::mpsc::", "crossbeam_channel::", "flume::", "async_channel::"];
    modules.iter().any(|module| name.contains(module))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_is_spelt_as_its_probe_would_have() {
        for (symbol, own_name, row) in [
            ("<app::grid::Cell as core::cmp::PartialEq>::eq", "eq", "app::grid::<Cell as PartialEq>::eq"),
            ("<u8 as app::Bound>::step", "step", "app::home::<u8 as Bound>::step"),
            ("app::ops::<impl core::ops::Add for app::V>::add", "add", "app::ops::<V as Add>::add"),
            ("app::run::{{closure}}::{{closure}}", "{closure#0}", "app::run::{closure}"),
            ("<app::V<f32>>::dot", "dot<f32>", "app::V<_>::dot"),
        ] {
            assert_eq!(as_row(symbol, own_name, "app::home"), row);
        }
    }

    #[test]
    fn the_standard_library_has_its_public_paths() {
        for (symbol, public) in [
            ("std::thread::functions::sleep", "std::thread::sleep"),
            ("std::thread::functions::spawn::{{closure}}", "std::thread::spawn::{{closure}}"),
            ("<std::sync::poison::mutex::Mutex<u8>>::lock", "<std::sync::Mutex<u8>>::lock"),
            ("<T as core::iter::traits::iterator::Iterator>::sum", "<T as core::iter::Iterator>::sum"),
            ("std::collections::hash::map::HashMap<K,V>::get", "std::collections::hash_map::HashMap<K,V>::get"),
        ] {
            assert_eq!(public_path(symbol), public);
        }
        for same in
            ["std::sync::mpmc::list::Channel<T>::recv", "async_std::io::read::read", "core::str::<impl str>::trim"]
        {
            assert_eq!(public_path(same), same);
        }
    }

    #[test]
    fn a_call_is_named_as_it_is_written_under_both_manglings() {
        for (symbol, expected) in [
            ("regex::regex::string::Regex::new", "Regex::new"),
            ("<regex::regex::string::Regex>::new", "Regex::new"),
            ("std::fs::canonicalize::<&std::path::Path>", "fs::canonicalize"),
            ("<alloc::vec::Vec<T,A> as core::clone::Clone>::clone", "Vec::clone"),
            ("<T as alloc::string::ToString>::to_string", "ToString::to_string"),
            ("<core::iter::Map<a::B, c::d::{closure#0}> as core::iter::Iterator>::collect::<u8>", "Iterator::collect"),
            ("alloc::slice::<impl [T]>::sort", "slice::sort"),
            ("core::ptr::drop_in_place::<alloc::vec::Vec<app::Row>>", "the drop of Vec<Row>"),
            ("memcpy", "memcpy"),
        ] {
            assert_eq!(as_written(symbol), expected);
        }
    }
}
