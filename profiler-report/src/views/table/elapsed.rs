//! The table on the clock of elapsed time, which comes from probes.

use super::{BRIEF_ROWS, HOT_PERCENT, LEAST_PERCENT, MAIN_COLUMNS, Order, Row, Table};
use crate::analysis::Bounds;
use crate::base::text::{duration, percent, quantity, rough_duration};
use crate::base::vec_of;
use crate::model::{Summary, Timing};

/// The most rows without a time that a first report has.
const BRIEF_COUNTED_ROWS: usize = 4;

impl Row<'_> {
    fn partial_mark(&self) -> String {
        let timed = quantity(self.summary.timed_calls, "call", "calls");
        if self.summary.is_partial() { format!(" [partial: {timed} timed]") } else { String::new() }
    }

    fn is_rough(&self) -> bool {
        self.summary.is_estimated || self.summary.has_estimated_callees
    }
}

/// A time, with what says that it is a bound or an estimate.
fn time(ns: u64, is_bound: bool, is_rough: bool) -> String {
    let figure = if is_rough { rough_duration(ns, (ns as f64 / 100.0).max(1.0)) } else { duration(ns) };
    format!("{}{}{figure}", if is_bound { "≤" } else { "" }, if is_rough { "~" } else { "" })
}

impl Table<'_> {
    /// Returns how many rows are hidden. A first report has that many lines of `room`.
    pub(super) fn on_elapsed(&mut self, room: usize) -> usize {
        let order =
            if matches!(self.style.order, Order::P99 | Order::Suspended) { Order::SelfTime } else { self.style.order };
        let (mut timed, mut counted) = self.sorted_rows(&self.analysis.summaries, order);
        let all = timed.len() + counted.len();
        if self.style.is_brief {
            let room = room.saturating_sub(5).max(6);
            self.keep_largest(&mut timed, BRIEF_ROWS.min(room - counted.len().min(2)));
            counted.truncate(BRIEF_COUNTED_ROWS.min(room.saturating_sub(timed.len())));
        } else {
            // Counted rows get a third of the room, or what the timed ones leave.
            timed.truncate(self.style.rows - counted.len().min(self.style.rows / 3));
            counted.truncate(self.style.rows - timed.len());
        }
        self.threads_note();
        self.timed_section(&timed, true);
        self.counted_section(&counted);
        if timed.iter().any(|row| row.summary.is_partial()) {
            self.grid.note("A partial row's other calls were only counted; their time is in their callers'.");
        }
        if timed.iter().any(Row::is_rough) {
            self.grid.note("~: an estimate, from some calls of each short function that were timed, and its count.");
        }
        all - timed.len() - counted.len()
    }

    /// Keeps the rows that the user has singled out, and of the others that matter as many as make `most`, but at least a few.
    fn keep_largest(&self, rows: &mut Vec<Row>, most: usize) {
        let (whole_ns, mut place) = (self.profile.whole_cost(), 0);
        let mut left = most.saturating_sub(rows.iter().filter(|row| self.is_singled_out(Some(row.function))).count());
        rows.retain(|row| {
            place += 1;
            self.is_singled_out(Some(row.function)) || {
                let is_kept = (left > 0 || place <= 3) && percent(row.summary.total, whole_ns) >= LEAST_PERCENT;
                left = left.saturating_sub(is_kept.into());
                is_kept
            }
        });
    }

    /// Only the main table has more than the main columns.
    pub(super) fn timed_section(&mut self, rows: &[Row], is_main: bool) {
        let headings = ["self%", "self", "total", "calls", "avg self", "wait"];
        let columns = MAIN_COLUMNS.len() + usize::from(is_main && self.waits_matter());
        self.main_columns();
        let label = if self.analysis.has_only_spans() { "phase" } else { "function" };
        self.grid.heading(headings.into_iter().take(columns), label);
        let whole_ns = self.profile.whole_cost();
        for row @ &Row { summary, .. } in rows {
            if !summary.timed {
                self.counted_row(row, if summary.is_uncounted { "" } else { " [only counted]" });
                continue;
            }
            let average = summary.average().map_or("-".into(), |ns| time(ns, self.are_bounds(row)[0], row.is_rough()));
            let wait = self.wait_cell(self.analysis.waiting.stalled_ns[row.function]);
            let more = [summary.calls_text(), average].into_iter().chain(wait);
            self.timed_row(row, whole_ns, vec_of(more.take(columns - 3)));
        }
    }

    /// Samples know better which loops counts have slowed.
    fn bounds(&self) -> Option<&Bounds> {
        if self.is_on_cpu { self.analysis.bounds.as_ref() } else { self.analysis.elapsed_bounds.as_ref() }
    }

    /// Whether its self time is only a bound, and whether its total is.
    fn are_bounds(&self, row: &Row) -> [bool; 2] {
        self.bounds().map_or([false; 2], |own| [&own.self_ns, &own.total_ns].map(|all| all.contains_key(&row.function)))
    }

    pub(super) fn timed_row(&mut self, row: &Row, whole_ns: u64, more: Vec<String>) {
        let (Summary { own, total, is_estimated, .. }, [is_bound, is_total_bound]) =
            (row.summary, self.are_bounds(row));
        let (share, least) = (percent(own, whole_ns), if self.bounds().is_some() { "≥" } else { "" });
        let share_text = match (is_bound, row.is_rough()) {
            (true, _) => "-".into(),
            (_, true) => format!("{least}~{share:.0}%"),
            _ => format!("{least}{share:.1}%"),
        };
        let times = [share_text, time(own, is_bound, row.is_rough()), time(total, is_total_bound, is_estimated)];
        let line = self.grid.row(times.into_iter().chain(more), row.label);
        let is_idle = self.analysis.waiting.measured_idle_ns[row.function] > own / 2;
        let marks = row.partial_mark() + if is_idle { " [mostly idle]" } else { "" };
        line.between("", &marks).hot_if(share >= HOT_PERCENT && !is_idle && !is_bound);
    }

    fn counted_section(&mut self, rows: &[Row]) {
        if rows.is_empty() {
            return;
        }
        let all_short = rows.iter().all(|row| self.profile.functions[row.function].timing == Timing::Short);
        let reason = match all_short {
            true => "Too short to time, so only counted",
            false if rows.iter().any(|row| row.summary.is_uncounted) => "Not timed",
            false => "Only counted",
        };
        self.grid.title(&format!("{reason}; their time is in their callers':"));
        rows.iter().for_each(|row| self.counted_row(row, ""));
    }

    fn counted_row(&mut self, row: &Row, mark: &str) {
        let cells = ["", "", "", &row.summary.calls_text(), ""].map(String::from);
        let cells = cells.into_iter().chain(self.wait_cell(self.analysis.waiting.stalled_ns[row.function]));
        self.grid.row(cells, row.label).between("", mark);
    }
}
