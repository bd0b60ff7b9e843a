//! The time in code without probes: the standard library, dependencies and C.

use super::{MAIN_COLUMNS, Table};
use crate::analysis::Unprobed;
use crate::base::OrderBy;
use crate::base::names::fitted;
use crate::base::pattern;
use crate::base::text::{percent, printable};
use crate::base::{joined, ranked};
use crate::model::home_crate;
use crate::model::{Code, Frame};
use std::cmp::Reverse;

/// Symbols and crates are listed down to this share of the samples.
const LEAST_PERCENT: f64 = 0.5;
const MOST_CRATES: usize = 6;
/// The room for a symbol, which leaves some for its caller.
const SYMBOL_COLUMNS: usize = 54;

/// The crate of a symbol. That of C is not known.
fn origin(frame: &Frame) -> &str {
    let krate = home_crate(&frame.symbol);
    match frame.code {
        Code::Std if krate == "hashbrown" || frame.symbol.contains("Hasher") => "hashing",
        Code::Own | Code::Dependency => krate,
        code => code.label(),
    }
}

impl Table<'_> {
    pub(super) fn unprobed_section(&mut self) {
        let (whole_ns, shows_all) = (self.analysis.cpu.whole_ns, self.style.rows == usize::MAX);
        let is_selected =
            |row: &&Unprobed| self.selects(row.caller) || pattern::selects(self.style.filter, &row.frame.symbol);
        let rows = || self.analysis.cpu.unprobed.iter().filter(is_selected);
        let is_shown = |ns: u64| shows_all || !self.style.filter.is_empty() || percent(ns, whole_ns) >= LEAST_PERCENT;
        // Each symbol's time, and its main caller with that one's part. The rows come greatest first.
        let symbols = rows().map(|row| (row.frame.symbol.as_str(), (row.ns, row.caller, row.ns)));
        let mut symbols = joined(symbols.collect(), |own| own.0, |sum, own| sum.1.0 += own.1.0);
        symbols.retain(|(_, row)| is_shown(row.0));
        symbols.order_by(|(_, row)| Reverse(row.0));
        let mut origins = ranked(rows().map(|row| (origin(&row.frame), row.ns)).collect());
        origins.retain(|row| is_shown(row.1));

        symbols.truncate(self.style.rows.div_ceil(5));
        let shares = Vec::from_iter(
            origins.iter().take(MOST_CRATES).map(|&(name, ns)| format!("{} {}", printable(name), self.share(ns))),
        );
        if !symbols.is_empty() {
            self.grid.columns(&MAIN_COLUMNS);
            self.grid.title(&format!("Of that, in code without probes ({}):", shares.join(", ")));
        }
        for (symbol, (ns, caller, callers_ns)) in symbols {
            let symbol = fitted(&printable(symbol), if shows_all { usize::MAX } else { SYMBOL_COLUMNS });
            let part = if callers_ns < ns / 20 * 19 {
                format!("{} ", self.analysis.cpu.integer_share(callers_ns, ns))
            } else {
                String::new()
            };
            let name = |caller: usize| self.analysis.labels[caller].rsplit_once(" (").map_or("", |label| label.0);
            let (cells, caller) = ([self.share(ns), self.time(ns)], caller.map_or("no function with probes", name));
            self.grid.row(cells, caller).between(&format!("{symbol}, {part}from "), "");
        }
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
