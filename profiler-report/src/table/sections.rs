//! The short sections that follow the main table.

use super::{ALLOCATION_COLUMNS, ALLOCATION_HEADINGS, DEFAULT_ROWS, Order, Row, Table};
use crate::text::{duration, grouped};
use crate::{Function, Kind};
use std::cmp::Reverse;

/// Rows of each short section after the table.
const SECTION_ROWS: usize = 5;
/// Percentiles of fewer calls than this say little.
const CALLS_FOR_PERCENTILES: u64 = 20;

impl Table<'_> {
    pub(super) fn section_rows(&self) -> usize {
        if self.style.rows > DEFAULT_ROWS {
            self.style.rows / (DEFAULT_ROWS / SECTION_ROWS)
        } else {
            self.style.rows.min(SECTION_ROWS)
        }
    }

    /// Summed times hide a serial step among many workers, so the main thread is also shown against the wall clock.
    pub(super) fn main_thread_section(&mut self, labels: &[String]) {
        let Some(main) = self.profile.main_thread().filter(|_| self.thread_count > 1) else { return };
        let (mut timed, _) = self.sorted_rows(labels, &self.profile.summaries_of([main]));
        timed.retain(|row| row.summary.timed);
        let shown = &timed[..timed.len().min(self.section_rows())];
        if !shown.is_empty() {
            self.grid.title(&format!(
                "The main thread alone, as a share of the {} runtime:",
                duration(self.profile.wall_ns)
            ));
        }
        shown.iter().for_each(|row| self.timed_row(row, self.profile.wall_ns, self.blanks_after(3)));
    }

    /// What the user asked to have measured keeps its elapsed time beside a table of CPU time.
    pub(super) fn requested_section(&mut self, timed: &[Row]) {
        let is_requested = |row: &&Row| row.summary.timed && self.profile.functions[row.function].is_requested;
        let rows =
            Vec::from_iter(timed.iter().filter(is_requested).take(2usize.saturating_mul(self.section_rows())).cloned());
        if !rows.is_empty() {
            self.grid.title("Measured as you asked, in elapsed time, which includes waiting:");
            self.timed_section(&rows, false);
        }
    }

    /// Beside a table of CPU time, allocations have a section of their own.
    pub(super) fn allocations_section(&mut self, timed: &[Row]) {
        let mut rows = Vec::from_iter(timed.iter().filter(|row| row.summary.allocations > 0));
        rows.sort_by_key(|row| Reverse(row.summary.allocations));
        self.grid.columns(&ALLOCATION_COLUMNS);
        for (position, row) in rows.into_iter().take(2usize.saturating_mul(self.section_rows())).enumerate() {
            if position == 0 {
                self.grid.heading(ALLOCATION_HEADINGS, "by the innermost timed function");
            }
            self.grid.row(row.allocations(), row.label).between("", &row.partial_mark());
        }
    }

    pub(super) fn tails_section(&mut self, timed: &[Row]) {
        let functions = timed.iter().map(|row| (&self.profile.functions[row.function], row.label));
        let mut rows: Vec<_> = functions
            .filter(|(function, _)| function.kind != Kind::Async && function.durations.calls() >= CALLS_FOR_PERCENTILES)
            .collect();
        rows.sort_by_key(|(function, _)| Reverse(function.durations.percentile_ns(99.0)));
        for (position, (function, label)) in rows.into_iter().take(self.section_rows()).enumerate() {
            if position == 0 {
                self.grid.columns(&[8; 4]);
                self.grid.heading(["p50", "p95", "p99", "max"], "single calls, slowest first");
            }
            self.grid.row([50.0, 95.0, 99.0, 100.0].map(|percent| percentile(function, percent)), label);
        }
    }

    /// A future that waits has hardly any self time, and may still be what the user is looking for.
    pub(super) fn async_section(&mut self, timed: &[Row]) {
        let functions = timed.iter().map(|row| (&self.profile.functions[row.function], row.label));
        let mut rows: Vec<_> = functions.filter(|(function, _)| function.futures.polls > 0).collect();
        if self.style.order != Order::Suspended {
            rows.sort_by_key(|(function, _)| Reverse(function.futures.elapsed_ns()));
        }
        rows.truncate(2usize.saturating_mul(self.section_rows()));
        if !rows.is_empty() {
            self.grid.columns(&[8, 8, 9, 9, 9, 9, 8, 8]);
            let headings = ["elapsed", "busy", "suspended", "completed", "cancelled", "polls", "p50", "p99"];
            self.grid.heading(headings, "async, from first poll to end");
        }
        for (function, label) in rows {
            let futures = function.futures;
            let times = [futures.elapsed_ns(), futures.busy_ns, futures.suspended_ns].map(duration);
            let counts = [futures.completed, futures.cancelled, futures.polls].map(grouped);
            let cells = [&times[..], &counts, &[50.0, 99.0].map(|percent| percentile(function, percent))].concat();
            self.grid.row(cells, label);
        }
    }
}

fn percentile(function: &Function, percent: f64) -> String {
    function.durations.percentile_ns(percent).map_or("-".into(), duration)
}
