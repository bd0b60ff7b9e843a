//! The short sections that follow the main table.

use super::{DEFAULT_ROWS, Order, Row, Table};
use crate::base::shortening::fitted;
use crate::base::text::{duration, grouped};
use crate::base::{OrderBy, vec_of};
use crate::model::{Cause, Function, Futures, MANY_CALLS, Part};
use std::cmp::Reverse;

/// Rows of each short section after the table.
const SECTION_ROWS: usize = 5;
/// A poll this long is noticed by the tasks that wait behind it.
const LONG_POLL_NS: u64 = 10_000_000;
const SHORTEST_TAIL_NS: u64 = 10_000;

impl<'a> Table<'a> {
    pub(super) fn section_rows(&self) -> usize {
        match self.style.rows {
            _ if self.style.is_brief => 3,
            rows @ ..=DEFAULT_ROWS => rows.min(SECTION_ROWS),
            rows => rows / (DEFAULT_ROWS / SECTION_ROWS),
        }
    }

    /// The same for a section of less weight.
    pub(super) fn fewer_rows(&self) -> usize {
        self.section_rows().div_ceil(2)
    }

    /// Summed times hide a serial step among many workers, so the main thread is also shown against the wall clock.
    pub(super) fn main_thread_section(&mut self, _: &[Row]) {
        let Some(main) = self.profile.main_thread().filter(|_| self.analysis.thread_count() > 1) else { return };
        let (mut timed, _) = self.sorted_rows(&self.profile.summaries_of(std::slice::from_ref(main)), Order::SelfTime);
        timed.retain(|row| row.summary.timed);
        let shown = &timed[..timed.len().min(self.section_rows())];
        if !shown.is_empty() {
            let runtime = duration(self.profile.wall_ns);
            self.grid.title(&format!("The main thread alone, as a share of the {runtime} runtime:"));
        }
        shown.iter().for_each(|row| self.timed_row(row, self.profile.wall_ns, Vec::new()));
    }

    /// Beside a table of CPU time: the elapsed time of what the user asked to have measured, and of what samples miss.
    #[cfg(feature = "symbols")]
    pub(super) fn measured_section(&mut self, timed: &[Row]) {
        let most = if self.style.is_brief { 4 } else { 2usize.saturating_mul(self.section_rows()) };
        let timed = vec_of(timed.iter().filter(|row| row.summary.timed));
        let is_singled_out = |row: &Row| self.style.is_brief && self.is_singled_out(Some(row.function));
        // Where they are many, a first report has each only once.
        let is_crowded = timed.iter().filter(|row| is_singled_out(row)).count() > most;
        let (mut rows, mut waited, mut requested) = (Vec::new(), 0, 0);
        for row in timed {
            let has_waited = self.is_notable(self.analysis.off_cpu_ns[row.function]);
            let is_once = is_crowded && is_singled_out(row);
            let is_requested = !is_once && self.profile.functions[row.function].timing == super::Timing::Requested;
            (waited, requested) = (waited + usize::from(has_waited), requested + usize::from(is_requested));
            let is_due = is_singled_out(row) && !(is_once && self.has_cpu_row(row.function));
            if is_due || has_waited && waited <= most || is_requested && requested <= most {
                rows.push(row.clone());
            }
        }
        let title = if waited.min(most) == 0 { "Measured as you asked," } else { "Measured" };
        if !rows.is_empty() {
            self.grid.title(&format!("{title} in elapsed time, which includes waiting:"));
            self.timed_section(&rows, false);
        }
    }

    /// The functions of `rows` that have a `rank`, the greatest first, each with that and its label.
    fn ranked(&self, rows: &[Row<'a>], rank: &dyn Fn(&Function) -> Option<u64>) -> Vec<(u64, &'a Function, &'a str)> {
        let functions = &self.profile.functions;
        let ranked = |row: &Row<'a>| Some((rank(&functions[row.function])?, &functions[row.function], row.label));
        let mut rows = vec_of(rows.iter().filter_map(ranked));
        rows.order_by(|row| Reverse(row.0));
        rows
    }

    #[inline(never)]
    pub(super) fn tails_section(&mut self, timed: &[Row<'a>]) {
        // A tail changes a decision only if it is long, and far from the usual call. Any call may be descheduled.
        let is_notable = |Function { durations, .. }: &Function| {
            durations.max_ns >= LONG_POLL_NS
                && durations.percentile_ns(50.0) < Some(durations.max_ns / 10)
                && durations.percentile_ns(99.9) >= Some(SHORTEST_TAIL_NS)
                && (self.profile.knows_waits()
                    || durations.max_ns >= 10 * LONG_POLL_NS
                    || self.is_notable(durations.max_ns))
        };
        let is_shown =
            |own: &Function| own.durations.calls() >= MANY_CALLS && (!self.style.is_brief || is_notable(own));
        let rank = if self.style.order == Order::P99 { 99.0 } else { 99.9 };
        let rows = self.ranked(timed, &|own| own.durations.percentile_ns(rank).filter(|_| is_shown(own)));
        let most = if self.style.is_brief { 2 } else { self.section_rows() };
        for (position, &(_, function, label)) in rows.iter().take(most).enumerate() {
            if position == 0 {
                self.grid.columns(&[8; 5]);
                self.grid.spare(&[1]);
                let more = if self.style.has_tool { "; `cargo profiled slowest` divides the slowest" } else { "" };
                self.grid.heading(["p50", "p95", "p99", "p99.9", "max"], &format!("single calls{more}"));
            }
            self.grid.row([50.0, 95.0, 99.0, 99.9, 100.0].map(|percent| percentile(function, percent)), label);
        }
    }

    /// A future that waits has hardly any self time, and may still be what the user is looking for.
    #[inline(never)]
    pub(super) fn async_section(&mut self, timed: &[Row<'a>]) {
        let rank =
            |own: &Futures| if self.style.order == Order::Suspended { own.suspended_ns } else { own.elapsed_ns() };
        // Where waits are seen, a first report has those in its place.
        let is_telling = |own: &Function| !self.profile.knows_waits() && self.is_notable(own.futures.suspended_ns);
        let is_shown = |own: &Function| own.futures.polls > 0 && (!self.style.is_brief || is_telling(own));
        let mut rows = self.ranked(timed, &|own| is_shown(own).then_some(rank(&own.futures)));
        rows.truncate(if self.style.is_brief { 3 } else { 2usize.saturating_mul(self.section_rows()) });
        if !rows.is_empty() {
            self.grid.columns(&[8, 8, 9, 9, 9, 9, 8]);
            self.grid.spare(&[5, 4, 6, 0]);
            let headings = ["elapsed", "busy", "suspended", "completed", "cancelled", "polls", "max"];
            self.grid.heading(headings, "async, from first poll to end");
        }
        for &(_, function, label) in &rows {
            let futures = function.futures;
            let [elapsed, busy, suspended] =
                [futures.elapsed_ns(), futures.busy_ns, futures.suspended_ns].map(duration);
            let [completed, cancelled, polls] = [futures.completed, futures.cancelled, futures.polls].map(grouped);
            self.grid.row([elapsed, busy, suspended, completed, cancelled, polls, percentile(function, 100.0)], label);
        }
        self.long_polls_section(timed);
    }

    /// While a poll lasts, its thread runs no other task.
    #[inline(never)]
    fn long_polls_section(&mut self, timed: &[Row]) {
        let (most, mut rows) = (if self.style.is_brief { 2 } else { self.section_rows() }, Vec::new());
        for (thread, poll) in self.profile.slow_calls().into_iter().filter(|(_, call)| call.is_poll) {
            let (ns @ LONG_POLL_NS.., culprit) = self.profile.stall(thread, poll) else { continue };
            let Some(own) = timed.iter().find(|row| row.function == poll.function) else { continue };
            let row = (own.label, culprit.map_or(String::new(), |part| self.blame(part)));
            if rows.len() < most && !rows.contains(&row) {
                if rows.is_empty() {
                    self.grid.columns(&[8]);
                    self.grid.heading(["longest"], "polls that blocked their executor");
                }
                self.grid.row([duration(ns)], row.0).between("", &row.1);
                rows.push(row);
            }
        }
    }

    fn blame(&self, part: Part) -> String {
        let name = fitted(&self.analysis.name(part.function), self.room_for_second_name());
        format!(": {} in {name}", part.cause.map_or("running", Cause::label))
    }
}

fn percentile(function: &Function, percent: f64) -> String {
    function.durations.percentile_ns(percent).map_or("-".into(), duration)
}
