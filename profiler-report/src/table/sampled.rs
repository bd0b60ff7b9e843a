//! The parts of the table that come from samples.

use super::{Order, Row, Style, Table};
use crate::text::{duration, grouped, hidden, labels, percent, printable, quantity};
use crate::{Profile, pattern};
use std::cmp::Reverse;

/// Code without probes is listed down to this share of the samples.
const LEAST_PERCENT: f64 = 0.5;

/// The table for a profile that has kept only some of its samples, to which counts and measured times do not apply.
pub fn of_samples_alone(profile: &Profile, style: Style) -> String {
    let (labels, mut table) = (labels(&profile.functions), Table::new(profile, &[], style));
    let times = table.estimates.self_ns.iter().copied().zip(table.estimates.total_ns.iter().copied());
    let is_shown = |&(function, (_, total_ns)): &(usize, _)| {
        total_ns > 0 && pattern::selects(style.filter, &profile.functions[function].name)
    };
    let mut rows: Vec<(usize, (u64, u64))> = times.enumerate().filter(is_shown).collect();
    rows.sort_by_key(|&(function, (self_ns, total_ns))| match style.order {
        Order::Name => (Reverse((0, 0)), &labels[function]),
        Order::TotalTime => (Reverse((total_ns, self_ns)), &labels[function]),
        _ => (Reverse((self_ns, total_ns)), &labels[function]),
    });
    table.heading(" self%     self    total  estimated from samples");
    for &(function, _) in rows.iter().take(style.rows) {
        table.line(&format!("{}  {}", table.estimated_times(function), labels[function]));
    }
    table.unprobed_section(&labels);
    table.line(&format!(
        "{}, for {} of CPU time",
        quantity(table.estimates.used, "sample", "samples"),
        duration(table.estimates.whole_ns)
    ));
    hidden(rows.len().saturating_sub(style.rows), style.all_rows).inspect(|sentence| table.note(sentence));
    table.text
}

fn marked(ns: u64) -> String {
    if ns == 0 { "-".into() } else { format!("~{}", duration(ns)) }
}

impl Table<'_> {
    /// The time columns of a function.
    pub(super) fn estimated_times(&self, function: usize) -> String {
        let (self_ns, total_ns) = (self.estimates.self_ns[function], self.estimates.total_ns[function]);
        format!("{:>6} {:>8} {:>8}", self.share(self_ns), marked(self_ns), marked(total_ns))
    }

    pub(super) fn estimated_average(&self, row: &Row) -> String {
        match self.estimates.self_ns[row.function] as f64 / row.summary.calls.max(1) as f64 {
            ns @ f64::MIN_POSITIVE..9.95 => format!("~{ns:.1} ns"),
            ns => marked(ns.round() as u64),
        }
    }

    fn share(&self, ns: u64) -> String {
        match percent(ns, self.estimates.whole_ns) {
            0.0 => "-".into(),
            share => format!("~{share:.*}%", usize::from(share < 99.95)),
        }
    }

    pub(super) fn unprobed_section(&mut self, labels: &[String]) {
        let name = |caller: Option<usize>| caller.map_or("", |caller| &self.profile.functions[caller].name);
        let is_shown = |row: &&crate::Unprobed| {
            (percent(row.ns, self.estimates.whole_ns) >= LEAST_PERCENT || self.style.rows == usize::MAX)
                && [name(row.caller), &row.frame.symbol].iter().any(|name| pattern::selects(self.style.filter, name))
        };
        let line = |row: &crate::Unprobed| {
            let time = marked(row.ns);
            let (code, symbol) = (row.frame.code.label(), printable(&row.frame.symbol));
            let caller = row.caller.map_or("no function with probes", |caller| &labels[caller]);
            format!("{:>6} {time:>8}  {code:<10}  {symbol}, under {caller}", self.share(row.ns))
        };
        let lines: Vec<String> =
            self.estimates.unprobed.iter().filter(is_shown).take(self.style.rows.div_ceil(3)).map(line).collect();
        if lines.is_empty() {
            return;
        }
        let mut by_code = std::collections::BTreeMap::new();
        self.estimates.unprobed.iter().for_each(|row| *by_code.entry(row.frame.code).or_default() += row.ns);
        let shares: Vec<String> =
            by_code.into_iter().map(|(code, ns)| format!("{} {}", code.label(), self.share(ns))).collect();
        self.heading(&format!(
            "In code without probes ({}), which is part of its callers' self time:",
            shares.join(", ")
        ));
        lines.iter().for_each(|line| self.line(line));
    }

    pub(super) fn sampling_note(&mut self) {
        let (taken, estimates) = (self.profile.sampling.taken, &self.estimates);
        let kept = estimates.used + estimates.in_probes + estimates.unresolved;
        if taken == 0 || !self.style.footer {
            return;
        }
        let rate = grouped((taken as f64 * 1e9 / self.profile.cpu_ns.max(1) as f64) as u64);
        let mut line = format!("{}, {rate} a second of CPU time", quantity(taken, "sample", "samples"));
        if kept < taken {
            line += &format!(", {} kept", grouped(kept));
        }
        line += &match (estimates.used, estimates.unresolved) {
            (0, 1..) => ". `cargo profiled report` resolves them, from the profile that PROFILE_JSON saves.".into(),
            (_, 0) => format!("; {} fell inside probes.", grouped(estimates.in_probes)),
            (_, unresolved) => {
                format!("; {} fell inside probes, {} unresolved.", grouped(estimates.in_probes), grouped(unresolved))
            }
        };
        self.note(&line);
    }
}

#[cfg(test)]
mod tests {
    use crate::examples::sampled;
    use crate::table::{Style, render};

    #[test]
    fn estimates_are_marked_and_stand_beside_exact_counts() {
        let expected = " self%     self    total      calls  avg self  function
 62.5%   250 ns   250 ns          1    250 ns  phase (src/main.rs:2)
 37.5%   150 ns   400 ns          1    150 ns  main (src/main.rs:1)
Only counted; their time is in their callers', and ~ is an estimate of it from samples:
~50.0%  ~300 ns  ~300 ns        200   ~1.5 ns  inner (src/main.rs:4)
~16.7%  ~100 ns  ~400 ns          5    ~20 ns  outer (src/main.rs:3)
In code without probes (C ~16.7%), which is part of its callers' self time:
~16.7%  ~100 ns  C           memcpy, under inner (src/main.rs:4)
4 functions, 207 calls, 400 ns in instrumented code, 400 ns total runtime
9 samples, 22,500,000 a second of CPU time; 2 fell inside probes, 1 unresolved.
Probes took under 1% of the runtime.
";
        assert_eq!(render(&sampled(), Style::default()), expected);
    }
}
