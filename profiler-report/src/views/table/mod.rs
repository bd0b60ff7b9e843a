//! The table that a profiled program prints.

mod awaits;
#[cfg(feature = "symbols")]
mod cpu;
mod elapsed;
mod memory;
mod sections;
mod totals;
#[cfg(feature = "symbols")]
mod unprobed;
mod waits;

use crate::analysis::{Analysis, OUTSIDE};
use crate::base::grid::{Grid, Screen};
use crate::base::pattern;
use crate::base::{OrderBy, vec_of};
use crate::model::{Function, Kind, Measure, Profile, Summary, Timing};
use std::cmp::Reverse;

/// How many rows are shown unless the user says otherwise.
pub const DEFAULT_ROWS: usize = 30;
/// A first report leaves out the rows under this share.
const LEAST_PERCENT: f64 = 1.0;
/// The lines of the first report, less those on memory, and its most rows of functions.
const BRIEF_LINES: usize = 25;
const BRIEF_ROWS: usize = 12;
/// The least widths of a share, a self time, a total, calls and a time per call.
const MAIN_COLUMNS: [usize; 5] = [6, 7, 7, 9, 8];
/// A row with this share stands out.
const HOT_PERCENT: f64 = 10.0;

/// How a table is laid out.
#[derive(Clone, Copy, Debug)]
pub struct Style<'a> {
    /// The most rows to show, timed and counted together.
    pub rows: usize,
    /// Whether it is the first report, which fits a screen and leaves out what changes no decision.
    pub is_brief: bool,
    /// What it is shown on.
    pub screen: Screen,
    /// What to rank by, or `None` for the profile's default.
    pub clock: Option<Measure>,
    /// What comes first.
    pub order: Order,
    /// [Patterns](crate::pattern) for the names to show, or nothing for all.
    pub filter: &'a str,
    /// What the user is to say to see hidden rows.
    pub all_rows: &'a str,
    /// Whether the user has `cargo profiled`, and so can be told of its commands.
    pub has_tool: bool,
}

impl Default for Style<'_> {
    fn default() -> Self {
        let (order, all_rows) = (Order::SelfTime, "PROFILE_ROWS=all");
        Style {
            rows: DEFAULT_ROWS,
            is_brief: false,
            screen: Screen::default(),
            clock: None,
            order,
            filter: "",
            all_rows,
            has_tool: false,
        }
    }
}

/// What rows are sorted by, greatest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is a column of the table")]
pub enum Order {
    SelfTime,
    TotalTime,
    AverageTime,
    Wait,
    Calls,
    Memory(Measure),
    P99,
    Suspended,
    Name,
}

impl Order {
    /// The figure of a function that this sorts by, if probes know it.
    pub fn figure(self, function: &Function, summary: &Summary) -> u64 {
        match self {
            Order::SelfTime => summary.own,
            Order::TotalTime => summary.total,
            Order::AverageTime => summary.average().unwrap_or(0),
            Order::Calls => summary.calls,
            Order::P99 => function.durations.percentile_ns(99.0).unwrap_or(0),
            Order::Suspended => function.futures.suspended_ns,
            Order::Wait | Order::Memory(_) | Order::Name => 0,
        }
    }
}

/// The table for `profile`.
pub fn render(profile: &Profile, style: Style) -> String {
    grid(&Analysis::of(profile), style).render_on(style.screen)
}

/// The same, to be laid out on any screen.
pub fn grid(analysis: &Analysis, style: Style) -> Grid {
    lay_out(analysis, style, &analysis.profile.selected(style.filter))
}

fn lay_out<'a>(analysis: &'a Analysis, style: Style<'a>, selected: &'a [bool]) -> Grid {
    let profile = analysis.profile;
    let is_on_cpu =
        cfg!(feature = "symbols") && style.clock.unwrap_or_else(|| profile.default_measure()) == Measure::Cpu;
    let is_by_attributes = profile.is_by_attributes();
    let new = || {
        let mut grid = Grid::default();
        grid.shortens = style.rows != usize::MAX;
        Table { grid, analysis, profile, style, selected, is_on_cpu, has_inferred: false, is_by_attributes }
    };
    let part = |fill: &dyn Fn(&mut Table<'a>)| new().filled(fill);
    let title = part(&|table| table.grid.name_selection(&profile.selection));
    if let Order::Memory(measure) = style.order
        && cfg!(feature = "tool")
    {
        return title.followed_by(part(&|table| table.on_memory(measure)));
    }
    let clock = match is_on_cpu {
        #[cfg(feature = "symbols")]
        true => Clock { main: Table::on_cpu, measured: Table::measured_section, footer: Table::cpu_footer },
        _ => Clock { main: Table::on_elapsed, measured: Table::main_thread_section, footer: Table::elapsed_footer },
    };
    // The sections have orders of their own.
    let (timed, _) = new().sorted_rows(&analysis.summaries, Order::SelfTime);
    let waits = part(&|table| table.waits_sections());
    let measured = part(&|table| (clock.measured)(table, &timed));
    let rest = part(&|table| {
        table.tails_section(&timed);
        table.async_section(&timed);
    });
    let footer =
        |hidden_rows, has_inferred| Table { has_inferred, ..new() }.filled(&|table| (clock.footer)(table, hidden_rows));
    let room = BRIEF_LINES.saturating_sub(waits.lines() + measured.lines() + rest.lines() + footer(1, true).lines());
    let mut main = new();
    let hidden_rows = (clock.main)(&mut main, room);
    let leads_with_waits = style.is_brief && profile.cpu_ns < profile.wall_ns / 2;
    let [first, second, third] = match leads_with_waits {
        true if is_on_cpu && analysis.unseen_waits_lead() => [measured, waits, main.grid],
        true => [waits, main.grid, measured],
        false => [main.grid, waits, measured],
    };
    let parts =
        [part(&|table| table.memory_sections()), first, second, third, rest, footer(hidden_rows, main.has_inferred)];
    parts.into_iter().fold(title, Grid::followed_by)
}

/// The parts that differ between a table of CPU time and one of elapsed time.
struct Clock<'a> {
    main: fn(&mut Table<'a>, usize) -> usize,
    measured: fn(&mut Table<'a>, &[Row]),
    footer: fn(&mut Table<'a>, usize),
}

#[derive(Clone)]
struct Row<'a> {
    function: usize,
    label: &'a str,
    summary: Summary,
}

struct Table<'a> {
    grid: Grid,
    analysis: &'a Analysis<'a>,
    profile: &'a Profile,
    style: Style<'a>,
    /// For each function, whether the filter selects it.
    selected: &'a [bool],
    is_by_attributes: bool,
    is_on_cpu: bool,
    /// Whether a row that is shown has the mark of an inferred total.
    has_inferred: bool,
}

impl<'p> Table<'p> {
    #[inline(never)]
    fn filled(mut self, fill: &dyn Fn(&mut Self)) -> Grid {
        fill(&mut self);
        self.grid
    }

    /// A narrow terminal does without the time per call and then the total, unless the rows are sorted by that.
    fn main_columns(&mut self) {
        self.grid.columns(&MAIN_COLUMNS);
        self.grid.spare(match self.style.order {
            Order::AverageTime => &[2],
            Order::TotalTime => &[4],
            _ => &[4, 2],
        });
    }

    fn selects(&self, function: Option<usize>) -> bool {
        function.map_or_else(|| self.names(OUTSIDE), |function| self.selected[function])
    }

    /// Whether the filter selects something that is no function.
    fn names(&self, name: &str) -> bool {
        pattern::selects(self.style.filter, name)
    }

    /// For a name that shares a row with its label.
    fn room_for_second_name(&self) -> usize {
        self.style.screen.columns.map_or(if self.grid.shortens { 54 } else { usize::MAX }, |columns| columns * 9 / 20)
    }

    /// Whether a first report is to have a function however small it is, as the user has marked that very one.
    fn is_singled_out(&self, function: Option<usize>) -> bool {
        let is_requested = |own: &Function| own.timing == Timing::Requested && own.kind != Kind::Span;
        function.is_some_and(|own| is_requested(&self.profile.functions[own])) && self.is_by_attributes
    }

    /// What to do about counts that may have slowed their loops.
    fn bounds_note(&mut self, what: &str) {
        let way_out = match self.style.has_tool && !self.is_by_attributes {
            true => "count fewer, or use --two-runs",
            false => "build with PROFILE_COUNT=none",
        };
        self.grid
            .text(format!("≤: {what}, which counts in tiny functions may have slowed. For true times, {way_out}."));
    }

    /// The rows of the main section, and the counted ones that follow it unless the order applies to them too.
    fn sorted_rows(&self, summaries: &[Summary], order: Order) -> (Vec<Row<'p>>, Vec<Row<'p>>) {
        let Analysis { labels, waiting, .. } = self.analysis;
        let rows =
            (0..labels.len()).map(|function| Row { function, label: &labels[function], summary: summaries[function] });
        let is_listed =
            |own: &Summary| own.ran() || own.is_uncounted && !self.style.is_brief && self.profile.is_whole();
        let mut rows = vec_of(rows.filter(|row| is_listed(&row.summary) && self.selects(Some(row.function))));
        rows.order_by(|&Row { function, label, mut summary }| {
            summary.own = summary.own.saturating_sub(waiting.measured_idle_ns[function]);
            let figure = order.figure(&self.profile.functions[function], &summary);
            let first = if order == Order::Wait { waiting.stalled_ns[function] } else { figure };
            (Reverse((order != Order::Name).then_some((first, summary.own, summary.calls))), label)
        });
        let is_main = |row: &Row| row.summary.timed || matches!(order, Order::Calls | Order::Name | Order::Wait);
        let part = |wanted: bool| vec_of(rows.iter().filter(|row| is_main(row) == wanted).cloned());
        (part(true), part(false))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::profile;
    use crate::model::{Thread, Untimed};

    fn sample() -> Profile {
        let mut sample = profile(&[
            ("app::main", 1, 250_000_000),
            ("app::main;app::parse", 1_000, 749_999_000),
            ("app::main;app::get", 10, 1_000),
        ]);
        sample.functions[2].timing = Timing::Short;
        sample.threads[0].untimed.push(Untimed { function: 2, calls: 4_722_470_000 });
        sample.probe_ns = 200_000_000;
        Profile::merged([sample])
    }

    #[test]
    fn the_table_is_sorted_and_aligned() {
        let expected = " self%     self    total          calls  avg self  function
 75.0%   750 ms   750 ms          1,000    750 µs  app::parse (src/main.rs:2)
 25.0%   250 ms   1.00 s              1    250 ms  app::main (src/main.rs:1)
Too short to time, so only counted; their time is in their callers':
                          4,722,470,010            app::get (src/main.rs:3)
3 functions, 4,722,471,011 calls, 1.00 s in instrumented code, 1.00 s total runtime, 1.00 s CPU time
Probes took roughly 20% of the runtime, which is in the times above.
";
        assert_eq!(render(&sample(), Style::default()), expected);
    }

    #[test]
    fn sorting_by_calls_takes_in_counted_rows_and_a_filter_keeps_the_shares() {
        let expected = "Only under main:
 self%     self    total          calls  avg self  function
                          4,722,470,010            app::get (src/main.rs:3) [only counted]
 25.0%   250 ms   1.00 s              1    250 ms  app::main (src/main.rs:1)
3 functions, 4,722,471,011 calls counted, 1.00 s in instrumented code
";
        let style = Style { order: Order::Calls, filter: "main,get", ..Style::default() };
        assert_eq!(render(&Profile { selection: "under main".into(), ..sample() }, style), expected);
    }

    #[test]
    fn hidden_rows_are_announced() {
        let table = render(&sample(), Style { rows: 1, ..Style::default() });
        assert_eq!(table.matches("src/main.rs").count(), 1);
        assert!(table.contains("2 rows hidden: PROFILE_ROWS=all shows them."), "{table}");
    }

    #[test]
    fn a_serial_step_stays_visible_beside_many_workers() {
        let mut sample = profile(&[("serial", 1, 710), ("work", 1, 290)]);
        let nodes = vec![sample.threads[0].nodes[1]];
        let worker = |id| Thread { process: 1, id, count: 1, nodes: nodes.clone(), ..Thread::default() };
        sample.threads.extend((1..=16).map(worker));
        let table = render(&sample, Style::default());
        let (summed, alone) = table.split_once("The main thread alone").unwrap();
        assert!(summed.contains("summed over 17 threads") && summed.contains(" 12.6%   710 ns"), "{table}");
        assert!(alone.contains("71.0%  710 ns") && alone.contains("CPU time"), "{table}");
    }
}
