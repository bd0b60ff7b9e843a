//! The table that a profiled program prints.

mod sections;

use crate::text::{duration, grouped, labels, quantity, size};
use crate::{Kind, Profile, Summary, Verdict};
use std::cmp::Reverse;

/// How many rows are shown unless the user says otherwise.
pub const DEFAULT_ROWS: usize = 30;

/// How a table is laid out.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// The most rows to show, timed and counted together.
    pub rows: usize,
    /// Whether to use terminal colours.
    pub colour: bool,
}

impl Default for Style {
    fn default() -> Self {
        Style { rows: DEFAULT_ROWS, colour: false }
    }
}

/// The table for `profile`.
pub fn render(profile: &Profile, style: Style) -> String {
    let labels = labels(&profile.functions);
    let (timed, counted) = sorted_rows(profile, &labels, profile.summaries());
    let all = || timed.iter().chain(&counted);
    let mut table = Table {
        text: String::new(),
        profile,
        style,
        calls_width: all().map(|row| grouped(row.summary.calls).len()).fold(9, usize::max),
        allocations_width: all()
            .map(|row| row.summary.total_allocations)
            .max()
            .filter(|&most| most > 0)
            .map(|most| grouped(most).len().max(12)),
        instrumented_ns: sum(timed.iter().map(|row| row.summary.self_ns)),
        thread_count: sum(profile.threads.iter().map(|thread| thread.count)),
        only_spans: all().next().is_some() && all().all(|row| profile.functions[row.function].kind == Kind::Span),
    };

    // Counted rows get a third of the room, or what the timed ones leave.
    let timed_shown = timed.len().min(style.rows - counted.len().min(style.rows / 3));
    let counted_shown = counted.len().min(style.rows - timed_shown);
    table.timed_section(&timed[..timed_shown]);
    table.counted_section(&counted[..counted_shown]);
    table.main_thread_section(&labels);
    table.tails_section(&timed);
    table.async_section(&timed);
    let functions = timed.len() + counted.len();
    table.totals(functions, sum(all().map(|row| row.summary.calls)));
    table.notes(
        functions - timed_shown - counted_shown,
        timed[..timed_shown].iter().any(|row| row.summary.is_partial()),
    );
    table.text
}

struct Row<'a> {
    function: usize,
    label: &'a str,
    summary: Summary,
}

/// The timed rows by self time, and the counted ones by calls.
fn sorted_rows<'a>(profile: &Profile, labels: &'a [String], summaries: Vec<Summary>) -> (Vec<Row<'a>>, Vec<Row<'a>>) {
    let mut rows: Vec<Row> = (0..profile.functions.len())
        .map(|function| Row { function, label: &labels[function], summary: summaries[function] })
        .filter(|row| row.summary.timed || row.summary.calls > 0)
        .collect();
    rows.sort_by_key(|row| (Reverse(row.summary.self_ns), Reverse(row.summary.calls), row.label));
    rows.into_iter().partition(|row| row.summary.timed)
}

fn sum(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(0, u64::saturating_add)
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

const BOLD: &str = "1";
const DIM: &str = "2";
const HOT: &str = "1;31";

struct Table<'a> {
    text: String,
    profile: &'a Profile,
    style: Style,
    calls_width: usize,
    /// `None` if no allocations were counted.
    allocations_width: Option<usize>,
    instrumented_ns: u64,
    thread_count: u64,
    only_spans: bool,
}

impl Table<'_> {
    fn painted(&self, colour: &str, text: &str) -> String {
        if self.style.colour { format!("\x1b[{colour}m{text}\x1b[0m") } else { text.into() }
    }

    fn line(&mut self, text: &str) {
        self.text.push_str(text);
        self.text.push('\n');
    }

    fn heading(&mut self, text: &str) {
        self.line(&self.painted(BOLD, text));
    }

    fn note(&mut self, text: &str) {
        self.line(&self.painted(DIM, text));
    }

    fn times(&self, summary: Summary, whole_ns: u64) -> String {
        let share = percent(summary.self_ns, whole_ns);
        let text = format!("{share:5.1}% {:>8} {:>8}", duration(summary.self_ns), duration(summary.total_ns));
        if share >= 10.0 { self.painted(HOT, &text) } else { text }
    }

    /// Names come last, so that no name can push a column out of line.
    fn row(&self, times: &str, calls: &str, average: &str, allocations: [&str; 4], label: &str) -> String {
        let [own, own_bytes, total, total_bytes] = allocations;
        let allocations = self
            .allocations_width
            .map(|width| format!("{own:>width$}  {own_bytes:>7}  {total:>width$}  {total_bytes:>11}  "));
        format!(
            "{times:24}  {calls:>width$}  {average:>8}  {}{label}",
            allocations.unwrap_or_default(),
            width = self.calls_width
        )
    }

    fn timed_section(&mut self, rows: &[Row]) {
        if self.thread_count > 1 {
            let processes = match self.profile.processes.len() as u64 {
                0 | 1 => String::new(),
                several => format!(" in {} processes", grouped(several)),
            };
            let threads = grouped(self.thread_count);
            self.note(&format!("Times are summed over {threads} threads{processes}, and include waiting."));
        }
        let noun = if self.only_spans { "phase" } else { "function" };
        self.heading(&self.row(
            " self%     self    total",
            "calls",
            "avg self",
            ["allocs", "bytes", "total allocs", "total bytes"],
            noun,
        ));
        for &Row { label, summary, .. } in rows {
            let average = summary.self_ns.checked_div(summary.timed_calls).map_or("-".into(), duration);
            let times = self.times(summary, self.instrumented_ns);
            let allocations = [
                grouped(summary.allocations),
                size(summary.bytes),
                grouped(summary.total_allocations),
                size(summary.total_bytes),
            ];
            let mut line =
                self.row(&times, &grouped(summary.calls), &average, allocations.each_ref().map(String::as_str), label);
            if summary.is_partial() {
                line += &format!(" [partial: {} timed]", quantity(summary.timed_calls, "call", "calls"));
            }
            self.line(&line);
        }
    }

    fn counted_section(&mut self, rows: &[Row]) {
        if rows.is_empty() {
            return;
        }
        let all_short = rows.iter().all(|row| self.profile.functions[row.function].verdict == Verdict::Short);
        let reason = if all_short { "Too short to time, so only counted" } else { "Only counted" };
        self.heading(&format!("{reason}; their time is in their callers':"));
        for row in rows {
            self.line(&self.row("", &grouped(row.summary.calls), "", [""; 4], row.label));
        }
    }

    fn totals(&mut self, functions: usize, calls: u64) {
        let (one, many) = if self.only_spans { ("phase", "phases") } else { ("function", "functions") };
        let mut line = format!(
            "{}, {}, {} in instrumented code, {} total runtime",
            quantity(functions as u64, one, many),
            quantity(calls, "call", "calls"),
            duration(self.instrumented_ns),
            duration(self.profile.wall_ns),
        );
        if self.thread_count > 1 {
            line += &format!(", {} CPU time", duration(self.profile.cpu_ns));
        }
        self.line(&line);

        let threads = || self.profile.threads.iter();
        let nodes = || threads().flat_map(|thread| &thread.nodes);
        let (paused_ns, outside) =
            (sum(threads().map(|thread| thread.paused_ns)), sum(threads().map(|thread| thread.allocations)));
        let allocations = sum(nodes().map(|node| node.allocations).chain([outside]));
        let bytes = sum(nodes().map(|node| node.bytes).chain(threads().map(|thread| thread.bytes)));
        if paused_ns > 0 {
            self.line(&format!("{} paused, and charged to no function", duration(paused_ns)));
        }
        if allocations > 0 {
            let all = quantity(allocations, "allocation", "allocations");
            self.line(&format!("{all} of {}, {} of them outside timed code", size(bytes), grouped(outside)));
        }
    }

    fn notes(&mut self, hidden_rows: usize, any_partial: bool) {
        let &Profile { wall_ns, cpu_ns, probe_ns, calls_past_limits, silent_children, .. } = self.profile;
        let (whole_ns, whole) = if self.thread_count > 1 { (cpu_ns, "the CPU time") } else { (wall_ns, "the runtime") };
        let mut line = match percent(probe_ns, whole_ns).min(99.0) {
            ..1.0 => format!("Probes took under 1% of {whole}."),
            share => format!("Probes took roughly {share:.0}% of {whole}."),
        };
        if hidden_rows > 0 {
            let them = if hidden_rows == 1 { "it" } else { "them" };
            line += &format!(" {} hidden: PROFILE_ROWS=all shows {them}.", quantity(hidden_rows as u64, "row", "rows"));
        }
        self.note(&line);
        if any_partial {
            self.note("A partial row's other calls were only counted; their time is in their callers'.");
        }
        if calls_past_limits > 0 {
            let calls = quantity(calls_past_limits, "call was", "calls were");
            self.line(&format!("The call tree reached its depth or size limit: {calls} counted but not timed."));
        }
        if silent_children > 0 {
            let children = quantity(silent_children, "forked child", "forked children");
            self.line(&format!("{children} sent nothing (ended by _exit, exec or a crash, or still running)."));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::profile;
    use crate::{Thread, Untimed};

    fn sample() -> Profile {
        let mut sample = profile(&[
            ("app::main", 1, 250_000_000),
            ("app::main;app::parse", 1_000, 749_999_000),
            ("app::main;app::get", 10, 1_000),
        ]);
        sample.functions[2].verdict = Verdict::Short;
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
3 functions, 4,722,471,011 calls, 1.00 s in instrumented code, 1.00 s total runtime
Probes took roughly 20% of the runtime.
";
        assert_eq!(render(&sample(), Style::default()), expected);
    }

    #[test]
    fn hidden_rows_are_announced() {
        let table = render(&sample(), Style { rows: 1, colour: false });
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
        assert!(alone.contains(" 71.0%   710 ns") && alone.contains("CPU time"), "{table}");
    }
}
