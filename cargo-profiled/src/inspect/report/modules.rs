//! The table of modules.

use profiler_report::grid::Grid;
use profiler_report::table::{Order, Style};
use profiler_report::text::{grouped, printable, quantity, size};
use profiler_report::{Measure, Profile, Summary, pattern};
use std::cmp::Reverse;

/// `profile` is summed [by module](crate::analysis::modules::by_module).
pub fn render(profile: &Profile, measure: Measure, style: Style) -> Grid {
    let mut rows: Vec<_> = profile.functions.iter().zip(profile.summaries()).filter(|(_, row)| row.ran()).collect();
    let all = quantity(rows.len() as u64, "module", "modules");
    rows.retain(|(module, _)| pattern::selects(style.filter, &module.name));
    let by_self = |row: &Summary| if style.order == Order::Name { 0 } else { row.own };
    rows.sort_by_key(|(module, row)| (Reverse((style.order.figure(module, row), by_self(row))), &module.name));
    let columns = if profile.has_allocations() { 6 } else { 4 };
    let whole = profile.whole_cost();
    let mut grid = Grid::default();
    grid.name_selection(&profile.selection);
    let share = format!(" {}%", if measure == Measure::Elapsed { "self" } else { measure.word() });
    grid.heading([&share, "self", "total", "calls", "allocs", "bytes"].into_iter().take(columns), "module");
    for (module, row) in rows.iter().take(style.rows) {
        let [[share, own], [_, total]] = [row.own, row.total].map(|cost| profile.cells(measure, cost, whole));
        let calls = if row.calls > 0 || row.is_uncounted { row.calls_text() } else { "-".into() };
        let counts = [calls, grouped(row.allocations), size(row.bytes)];
        let times = [share, own, total].map(|time| if row.timed { time } else { "-".into() });
        grid.row(times.into_iter().chain(counts).take(columns), &printable(&module.name));
    }
    let what = match measure {
        Measure::Cpu => "of CPU time, estimated from samples".into(),
        Measure::Elapsed => "in instrumented code".into(),
        other => format!("of {}", other.title()),
    };
    grid.text(format!("{all}, {} {what}", profile.show(measure, whole)));
    if measure == Measure::Elapsed && rows.iter().any(|(_, row)| row.timed_calls < row.calls) {
        grid.text("The time of calls that were only counted is estimated, or else is in their callers' modules.");
    }
    if profile.has_uncounted() {
        grid.text("Calls leave out the functions that went uncounted.");
    }
    grid.note_hidden(rows.len(), style.rows);
    grid
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::modules::by_module;
    use profiler_report::examples::profile;

    #[test]
    fn types_closures_nested_functions_and_spans_belong_to_their_module() {
        let sample = profile(&[
            ("app::main", 1, 100),
            ("app::main;app::tree::Tree<a::B>::get", 2, 200),
            ("app::main;app::tree::Tree<a::B>::get;app::main::nested", 4, 50),
            ("app::tree::<u8 as a::T>::f", 8, 400),
            ("app::tree::walk::{closure}", 16, 200),
            ("phase 2", 32, 50),
        ]);
        let expected = " self%    self   total  calls  module
 80.0%  800 ns  850 ns     26  app::tree
 20.0%  200 ns  400 ns     37  app
2 modules, 1.00 µs in instrumented code
";
        assert_eq!(render(&by_module(sample), Measure::Elapsed, Style::default()).render(), expected);
    }

    #[test]
    fn a_module_without_samples_has_no_self_time() {
        let sample = by_module(profile(&[("app::main", 1, 0), ("app::main;app::tree::walk", 2, 200)]));
        let text = render(&Profile { sample_ns: 10, ..sample }, Measure::Cpu, Style::default()).render();
        assert_eq!(
            Vec::from_iter(text.lines().nth(2).unwrap().split_whitespace()),
            ["-", "-", "200", "ns", "1", "app"]
        );
    }
}
