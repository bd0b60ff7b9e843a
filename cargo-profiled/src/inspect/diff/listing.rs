//! A comparison as text or Markdown.

use super::comparison::{Comparison, Figure, Limit, NOTABLE_SHARE, Row};
use profiler_report::grid::{Grid, code};
use profiler_report::text::{duration, grouped, quantity, size};

/// The changes, and then each limit with the rows that fail it.
pub fn render(comparison: &Comparison, limits: &[(Limit, Vec<&Row>)], rows: usize, as_markdown: bool) -> String {
    let Comparison { total, per, left_out, work, .. } = comparison;
    let is_shown = |&figure: &Figure| {
        let matters = figure != Figure::Wait || total.pair(figure).iter().any(|&ns| ns > comparison.noise(figure));
        comparison.lacks(figure).is_none() && matters && (figure != Figure::Live || total.growth(figure) != 0.0)
    };
    let figures: Vec<Figure> = Figure::ALL.into_iter().filter(is_shown).collect();
    let quoted = |text: &str| if as_markdown { code(text) } else { text.into() };
    let mut grid = Grid::default();
    if let Some((name, _)) = per {
        let [old, new] = work.map(|calls| grouped(calls as u64));
        grid.text(format!("Per call of {}, of which there were {old} and {new}.", quoted(name)));
    }

    // A row's weight is its greatest change, as a share of the whole.
    let share = |row: &Row, figure| row.growth(figure).abs() / total.pair(figure).into_iter().fold(1e-9, f64::max);
    let weight = |row: &Row| figures.iter().map(|&figure| share(row, figure)).fold(0.0, f64::max);
    let has_changed = |row: &&Row| {
        figures.iter().any(|&figure| share(row, figure) > if figure.is_noisy() { NOTABLE_SHARE } else { 1e-15 })
    };
    for (title, ran) in [("changed", [true, true]), ("new", [false, true]), ("vanished", [true, false])] {
        let mut section: Vec<&Row> = comparison.rows.iter().filter(|row| row.ran == ran).filter(has_changed).collect();
        section.sort_by(|left, right| weight(right).total_cmp(&weight(left)));
        let total = (ran == [true; 2]).then_some(total);
        if total.is_none() && section.is_empty() {
            continue;
        }
        if total.is_none() {
            grid.text("");
        }
        let columns = |figure: &Figure| {
            let name = if *figure == Figure::Time { "self" } else { figure.name() };
            [format!("old {name}"), format!("new {name}"), "change".into()]
        };
        grid.heading(figures.iter().flat_map(columns), title);
        for row in total.into_iter().chain(section.iter().copied().take(rows)) {
            grid.row(figures.iter().flat_map(|&figure| cells(row, figure)), &row.label);
        }
        grid.note_hidden(section.len(), rows);
    }
    if *left_out > 0 {
        let functions = quantity(*left_out as u64, "function is", "functions are");
        grid.text(format!("{functions} left out, as running apart from that work."));
    }

    for (limit, culprits) in limits {
        let rule = quoted(&format!("--fail-on {}={}%", limit.figure.name(), limit.percent));
        grid.text("");
        grid.text(if culprits.is_empty() { format!("Passed {rule}") } else { format!("FAILED {rule}:") });
        for row in culprits.iter().take(rows.max(1)) {
            let [old, new, change] = cells(row, limit.figure);
            grid.text(format!("- {}: {old} to {new} ({change})", quoted(&row.label)));
        }
        grid.note_hidden(culprits.len(), rows.max(1));
    }
    if as_markdown { grid.markdown() } else { grid.render() }
}

/// The old value, the new one and the change.
fn cells(row: &Row, figure: Figure) -> [String; 3] {
    if matches!(figure, Figure::Time | Figure::Allocations) && !row.is_timed {
        return Default::default();
    }
    let value = |side: usize| match row.pair(figure)[side] {
        _ if !row.ran[side] => "-".into(),
        bytes if figure.is_held() => size(bytes as u64),
        ns if figure.is_noisy() => duration(ns.round() as u64),
        count if count.fract() == 0.0 || count >= 1_000.0 => grouped(count.round() as u64),
        count => format!("{count:.*}", if count < 1.0 { 4 } else { 2 }),
    };
    let [old, new] = row.pair(figure);
    let change = match 100.0 * (new - old) / old {
        _ if !row.ran[0] => "new".into(),
        _ if !row.ran[1] => "gone".into(),
        _ if new == old => "=".into(),
        _ if old == 0.0 => "from 0".into(),
        percent => format!("{percent:+.1}%"),
    };
    [value(0), value(1), change]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::saved::runs::share_functions;
    use profiler_report::examples::profile;

    #[test]
    fn changed_new_and_vanished_functions_and_culprits_are_listed() {
        let mut old = profile(&[("same", 5, 500), ("more", 10, 400), ("lost", 1, 100)]);
        let mut new = profile(&[("same", 5, 501), ("more", 20, 600), ("added", 1, 99)]);
        share_functions(&mut old, &mut new);
        let comparison = Comparison::new([&mut old, &mut new], None).unwrap();
        let limit = Limit { figure: Figure::Calls, percent: 70.0 };
        let expected = "old calls  new calls   change  old self  new self  change  changed
       16         26   +62.5%   1.00 µs   1.20 µs  +20.0%  total
       10         20  +100.0%    400 ns    600 ns  +50.0%  more (src/main.rs:2)

old calls  new calls   change  old self  new self  change  new
        -          1      new         -     99 ns     new  added (src/main.rs:3)

old calls  new calls   change  old self  new self  change  vanished
        1          -     gone    100 ns         -    gone  lost (src/main.rs:3)

FAILED --fail-on calls=70%:
- more (src/main.rs:2): 10 to 20 (+100.0%)
";
        assert_eq!(render(&comparison, &[(limit, comparison.culprits(limit))], 30, false), expected);
    }
}
