//! The time in code without probes, by symbol and by crate.

use super::Unprobed;
use crate::base::{OrderBy, joined, ranked, vec_of};
use crate::model::{Code, Frame, home_crate};
use std::cmp::Reverse;

/// The time in one symbol.
pub struct Symbol<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its time under all its callers.
    pub ns: u64,
    /// The function that has most of that, and its part.
    pub main_caller: (Option<usize>, u64),
}

/// The crate of a symbol. That of C is not known.
fn origin(frame: &Frame) -> &str {
    let krate = home_crate(&frame.symbol);
    match frame.code {
        Code::Std if krate == "hashbrown" || frame.symbol.contains("Hasher") => "hashing",
        Code::Own | Code::Dependency => krate,
        code => code.label(),
    }
}

impl Unprobed {
    /// The sums of `rows` for each symbol. Like those, they come greatest first.
    pub(crate) fn by_symbol<'a>(rows: &[&'a Unprobed]) -> Vec<Symbol<'a>> {
        let all =
            rows.iter().map(|row| Symbol { name: &row.frame.symbol, ns: row.ns, main_caller: (row.caller, row.ns) });
        let mut symbols = joined(vec_of(all), |own| own.name, |sum, own| sum.ns += own.ns);
        symbols.order_by(|own| Reverse(own.ns));
        symbols
    }

    /// The same for each crate.
    pub(crate) fn by_crate<'a>(rows: &[&'a Unprobed]) -> Vec<(&'a str, u64)> {
        ranked(vec_of(rows.iter().map(|row| (origin(&row.frame), row.ns))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_are_summed_by_crate() {
        let frames = [
            (Code::Dependency, "<&T as serde::Serialize>::serialize"),
            (Code::Dependency, "itoa::Buffer::format"),
            (Code::Dependency, "<[u8] as memchr::Find>::find"),
            (Code::Std, "hashbrown::raw::RawTable<T>::insert"),
            (Code::Std, "core::fmt::write"),
            (Code::C, "malloc"),
        ]
        .map(|(code, symbol)| Frame::unprobed(code, symbol));
        assert_eq!(frames.each_ref().map(origin), ["serde", "itoa", "memchr", "hashing", "std", "C"]);
    }

    #[test]
    fn a_primitive_type_is_no_crate() {
        let symbols = ["<[u8]>::copy_from_slice", "<str>::parse::<app::Id>", "<f64 as core::str::FromStr>::from_str"];
        assert_eq!(symbols.map(home_crate), ["core"; 3]);
    }
}
