//! The short sections that follow the main table.

use super::{DEFAULT_ROWS, Order, Row, Table};
use crate::base::OrderBy;
use crate::base::shortening::fitted;
use crate::base::text::{duration, grouped};
use crate::model::{Cause, Function, Futures, MANY_CALLS, Part, Timing};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// Rows of each short section after the table.
const SECTION_ROWS: usize = 5;
/// A poll this long is noticed by the tasks that wait behind it.
const LONG_POLL_NS: u64 = 10_000_000;
const SHORTEST_TAIL_NS: u64 = 10_000;

impl Table<'_> {
    pub(super) fn section_rows(&self) -> usize {
        if self.style.is_brief {
            3
        } else if self.style.rows > DEFAULT_ROWS {
            self.style.rows / (DEFAULT_ROWS / SECTION_ROWS)
        } else {
            self.style.rows.min(SECTION_ROWS)
        }
    }

    /// The same for a section of less weight.
    pub(super) fn fewer_rows(&self) -> usize {
        self.section_rows().div_ceil(2)
    }

    /// Summed times hide a serial step among many workers, so the main thread is also shown against the wall clock.
    pub(super) fn main_thread_section(&mut self) {
        let Some(main) = self.profile.main_thread().filter(|_| self.analysis.thread_count() > 1) else { return };
        let (mut timed, _) = self.sorted_rows(&self.profile.summaries_of([main]), Order::SelfTime);
        timed.retain(|row| row.summary.timed);
        let shown = &timed[..timed.len().min(self.section_rows())];
        if !shown.is_empty() {
            self.grid.title(&format!(
                "The main thread alone, as a share of the {} runtime:",
                duration(self.profile.wall_ns)
            ));
        }
        shown.iter().for_each(|row| self.timed_row(row, self.profile.wall_ns, Vec::new()));
    }

    /// Beside a table of CPU time: the elapsed time of what the user asked to have measured, and of what samples miss.
    pub(super) fn measured_section(&mut self, timed: &[Row]) {
        let most = if self.style.is_brief { 4 } else { 2usize.saturating_mul(self.section_rows()) };
        let is_requested = |row: &&Row| self.profile.functions[row.function].timing == Timing::Requested;
        let has_waited = |row: &&Row| self.is_notable(self.analysis.off_cpu_ns[row.function]);
        let timed = || timed.iter().filter(|row| row.summary.timed);
        let mut chosen = HashSet::<usize>::from_iter(timed().filter(has_waited).take(most).map(|row| row.function));
        let title = if chosen.is_empty() { "Measured as you asked," } else { "Measured" };
        // Where they are many, a first report has each only once.
        let is_crowded =
            self.style.is_brief && timed().filter(|row| self.is_singled_out(Some(row.function))).count() > most;
        let (once, others): (Vec<&Row>, Vec<&Row>) =
            timed().filter(is_requested).partition(|row| is_crowded && self.is_singled_out(Some(row.function)));
        let once = once.into_iter().filter(|row| !self.has_cpu_row(row.function));
        chosen.extend(once.chain(others.into_iter().take(most)).map(|row| row.function));
        if self.style.is_brief {
            let singled_out = timed().filter(|row| !is_crowded && self.is_singled_out(Some(row.function)));
            chosen.extend(singled_out.map(|row| row.function));
        }
        let rows = Vec::from_iter(timed().filter(|row| chosen.contains(&row.function)).cloned());
        if !rows.is_empty() {
            self.grid.title(&format!("{title} in elapsed time, which includes waiting:"));
            self.timed_section(&rows, false);
        }
    }

    pub(super) fn tails_section(&mut self, timed: &[Row]) {
        let functions = timed.iter().map(|row| (&self.profile.functions[row.function], row.label));
        let mut rows = Vec::from_iter(functions.filter(|(function, _)| function.durations.calls() >= MANY_CALLS));
        // A tail changes a decision only if it is long, and far from the usual call. Any call may be descheduled.
        let is_notable = |Function { durations, .. }: &Function| {
            durations.max_ns >= LONG_POLL_NS
                && durations.percentile_ns(50.0) < Some(durations.max_ns / 10)
                && durations.percentile_ns(99.9) >= Some(SHORTEST_TAIL_NS)
                && (self.profile.knows_waits()
                    || durations.max_ns >= 10 * LONG_POLL_NS
                    || self.is_notable(durations.max_ns))
        };
        rows.retain(|(function, _)| !self.style.is_brief || is_notable(function));
        let rank = if self.style.order == Order::P99 { 99.0 } else { 99.9 };
        rows.order_by(|(function, _)| Reverse(function.durations.percentile_ns(rank)));
        for (position, (function, label)) in
            rows.into_iter().take(if self.style.is_brief { 2 } else { self.section_rows() }).enumerate()
        {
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
    pub(super) fn async_section(&mut self, timed: &[Row]) {
        let functions = timed.iter().map(|row| (&self.profile.functions[row.function], row.label));
        let mut rows: Vec<_> = functions.filter(|(function, _)| function.futures.polls > 0).collect();
        let rank = if self.style.order == Order::Suspended {
            |futures: &Futures| futures.suspended_ns
        } else {
            Futures::elapsed_ns
        };
        rows.order_by(|(function, _)| Reverse(rank(&function.futures)));
        // Where waits are seen, a first report has those in its place.
        let is_telling = |own: &Function| !self.profile.knows_waits() && self.is_notable(own.futures.suspended_ns);
        rows.retain(|(function, _)| !self.style.is_brief || is_telling(function));
        rows.truncate(if self.style.is_brief { 3 } else { 2usize.saturating_mul(self.section_rows()) });
        if !rows.is_empty() {
            self.grid.columns(&[8, 8, 9, 9, 9, 9, 8]);
            self.grid.spare(&[5, 4, 6, 0]);
            let headings = ["elapsed", "busy", "suspended", "completed", "cancelled", "polls", "max"];
            self.grid.heading(headings, "async, from first poll to end");
        }
        for (function, label) in rows {
            let futures = function.futures;
            let times = [futures.elapsed_ns(), futures.busy_ns, futures.suspended_ns].map(duration);
            let counts = [futures.completed, futures.cancelled, futures.polls].map(grouped);
            let cells = [&times[..], &counts, &[percentile(function, 100.0)]].concat();
            self.grid.row(cells, label);
        }
        self.long_polls_section(timed);
    }

    /// While a poll lasts, its thread runs no other task.
    fn long_polls_section(&mut self, timed: &[Row]) {
        let labels: HashMap<usize, &str> = timed.iter().map(|row| (row.function, row.label)).collect();
        let polls = self.profile.slow_calls().into_iter().filter(|(_, call)| call.is_poll);
        let mut seen = HashSet::new();
        let rows = polls.filter_map(|(thread, poll)| {
            let (ns, culprit) = Some(self.profile.stall(thread, poll)).filter(|stall| stall.0 >= LONG_POLL_NS)?;
            Some((ns, *labels.get(&poll.function)?, culprit.map(|part| self.blame(part))))
        });
        let rows =
            Vec::from_iter(rows.filter(|row| seen.insert((row.1, row.2.clone()))).take(if self.style.is_brief {
                2
            } else {
                self.section_rows()
            }));
        for (position, (ns, label, culprit)) in rows.into_iter().enumerate() {
            if position == 0 {
                self.grid.columns(&[8]);
                self.grid.heading(["longest"], "polls that blocked their executor");
            }
            self.grid.row([duration(ns)], label).between("", &culprit.unwrap_or_default());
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
