//! The time in code without probes: the standard library, dependencies and C.

use super::{MAIN_COLUMNS, Table};
use crate::analysis::{Symbol, Unprobed};
use crate::base::shortening::fitted;
use crate::base::text::{percent, printable};
use crate::base::vec_of;

/// Symbols and crates are listed down to this share of the samples.
const LEAST_PERCENT: f64 = 0.5;
const MOST_CRATES: usize = 6;

impl Table<'_> {
    pub(super) fn unprobed_section(&mut self) {
        let (cpu, shows_all) = (&self.analysis.cpu, self.style.rows == usize::MAX);
        let rows = cpu.unprobed.iter().filter(|row| self.selects(row.caller) || self.names(&row.frame.symbol));
        let rows = vec_of(rows);
        let is_shown =
            |ns: u64| shows_all || !self.style.filter.is_empty() || percent(ns, cpu.whole_ns) >= LEAST_PERCENT;
        let mut symbols = Unprobed::by_symbol(&rows);
        symbols.retain(|own| is_shown(own.ns));
        symbols.truncate(self.style.rows.div_ceil(5));
        let crates = Unprobed::by_crate(&rows).into_iter().filter(|own| is_shown(own.1)).take(MOST_CRATES);
        let shares = vec_of(crates.map(|(name, ns)| format!("{} {}", printable(name), self.share(ns))));
        if !symbols.is_empty() {
            self.grid.columns(&MAIN_COLUMNS);
            self.grid.title(&format!("Of that, in code without probes ({}):", shares.join(", ")));
        }
        for Symbol { name, ns, main_caller: (caller, callers_ns) } in symbols {
            let part = if callers_ns < ns / 20 * 19 { cpu.integer_share(callers_ns, ns) + " " } else { String::new() };
            let symbol = fitted(&printable(name), self.room_for_second_name());
            let cells = [self.share(ns), self.time(ns)];
            self.grid.row(cells, &self.analysis.name(caller)).between(&format!("{symbol}, {part}from "), "");
        }
    }
}
