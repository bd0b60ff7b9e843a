//! Telling that a demangled symbol and a row of the profile are the same function.
//!
//! Rows spell types and traits as the source does, and the two manglings each in a way of its own. What all have in
//! common is the last identifier of each.

use crate::base::names::{crate_of, inside_brackets, last_identifier, split};
use crate::base::vec_of;

/// What the spellings of one function have in common.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// The trait, or for anything else than a trait's impl, the crate.
    scope: String,
    /// The type, trait, module or function that it is in.
    owner: String,
    function: String,
    is_closure: bool,
}

impl Key {
    /// The key of `name`, and then, for a trait's impl, that of the default method that it may be an instance of.
    pub fn all_of(name: &str) -> impl Iterator<Item = Key> {
        let segments = split(name, "::");
        let is_closure = segments.iter().any(|segment| segment.starts_with('{'));
        // What else is in angle brackets is generic arguments.
        let is_named = |&(position, segment): &(usize, &&str)| match inside_brackets(segment) {
            Some(inside) => position == 0 || inside.starts_with("impl ") || split(inside, " as ").len() > 1,
            None => !segment.starts_with('{'),
        };
        let named = vec_of(segments.iter().enumerate().filter(is_named).map(|(_, segment)| *segment));
        let key = |scope: &str, owner: &str, function: &str| Key {
            scope: scope.into(),
            owner: last_identifier(owner).into(),
            function: last_identifier(function).into(),
            is_closure,
        };
        let keys = match named[..] {
            [.., owner, function] => {
                let owner = inside_brackets(owner).map_or(owner, |inside| inside.trim_start_matches("impl "));
                match (&split(owner, " as ")[..], &split(owner, " for ")[..]) {
                    (&[r#type, r#trait], _) | (_, &[r#trait, r#type]) => {
                        vec![key(last_identifier(r#trait), r#type, function), key(crate_of(r#trait), r#trait, function)]
                    }
                    _ => vec![key(crate_of(name), owner, function)],
                }
            }
            _ => Vec::new(),
        };
        keys.into_iter()
    }
}

/// `symbol` as a path, without its hash.
pub fn demangled(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::names::has_path;

    #[test]
    fn generic_arguments_are_no_path() {
        assert_eq!(["grow<a::Global>", "<a::B as C>::grow"].map(has_path), [false, true]);
    }

    #[test]
    fn both_manglings_match_a_row_and_no_other() {
        let spellings = [
            ["app::parse", "app::parse", "app::parse::<alloc::vec::Vec<u8>>"],
            ["app::parse::{closure}", "app::parse::{{closure}}", "app::parse::<u8>::{closure#1}"],
            ["lib::parse", "lib::parse", "lib::parse"],
            ["app::a::Tree<T>::get", "app::b::<impl app::a::Tree<T>>::get", "<app::a::Tree<u8>>::get"],
            [
                "app::<M as From<f64>>::from",
                "<app::M as core::convert::From<f64>>::from",
                "<app::M as a::From<f64>>::from",
            ],
            [
                "app::<&'a M as Into<u8>>::into",
                "app::<impl a::Into<u8> for &app::M>::into",
                "<&app::M as a::Into<u8>>::into",
            ],
            ["app::Shape::describe", "app::Shape::describe", "<app::Circle as app::Shape>::describe"],
        ];
        for (row, [name, ..]) in spellings.iter().enumerate() {
            let key = Key::all_of(name).next().unwrap();
            for (other, symbols) in spellings.iter().enumerate() {
                for symbol in symbols {
                    assert_eq!(Key::all_of(symbol).any(|own| own == key), row == other, "{name} and {symbol}");
                }
            }
        }
    }
}
