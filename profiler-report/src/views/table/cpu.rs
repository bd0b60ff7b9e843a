//! The table on the clock of CPU time, which comes from samples.

use super::{BRIEF_ROWS, HOT_PERCENT, LEAST_PERCENT, Order, Table};
use crate::analysis::{Instance, Row};
use crate::base::text::{duration, grouped, percent, printable, rough_duration};
use crate::base::{OrderBy, vec_of};
use crate::model::{Profile, calls_text};
use std::cmp::Reverse;

/// This many rows say where their time is, if they have this share.
const HOT_SPOTS: (usize, f64) = (5, 4.0);
const MOST_INSTANCES: usize = 4;
/// The percentage of the CPU time that shares must leave out for a full report to say so, and for a first one.
const NOTABLY_LEFT_OUT: [f64; 2] = [5.0, 15.0];

impl Table<'_> {
    /// Returns how many rows are hidden. A first report has that many lines of `room`.
    pub(super) fn on_cpu(&mut self, room: usize) -> usize {
        let (analysis, is_brief) = (self.analysis, self.style.is_brief);
        let (mut rows, whole_ns) = (analysis.rows(&|function| self.selects(function)), analysis.cpu.whole_ns);
        rows.order_by(|&Row { function, self_ns, total_ns, calls, blocked_ns, .. }| match self.style.order {
            Order::Name => (Reverse(0), analysis.label(function)),
            Order::TotalTime => (Reverse(total_ns), ""),
            Order::Wait => (Reverse(blocked_ns), ""),
            Order::Calls => (Reverse(calls), ""),
            Order::AverageTime => (Reverse((1e3 * self_ns as f64 / calls.max(1) as f64) as u64), ""),
            _ => (Reverse(0), ""),
        });
        let all = rows.len();
        rows.retain(|row| !is_brief || percent(row.total_bound.unwrap_or(row.total_ns), whole_ns) >= LEAST_PERCENT);
        rows.truncate(if is_brief { usize::MAX } else { self.style.rows });
        let is_due = |table: &Self, row: &Row| {
            row.function.is_some_and(|own| is_brief && table.is_singled_out(Some(own)) && table.has_cpu_row(own))
        };
        let mut due = rows.iter().filter(|row| is_due(self, row)).count();
        let instances = if is_brief { Vec::new() } else { self.profile.instances() };
        let has_wait = self.waits_matter() && !is_brief;
        self.main_columns();
        self.grid.heading(
            ["CPU%", "self", "total", "calls", "per call"].into_iter().chain(has_wait.then_some("wait")),
            "function",
        );
        let (mut shown, mut is_full) = (0, false);
        for row in &rows {
            let share = if row.self_bound.is_some() { 0.0 } else { percent(row.self_ns, whole_ns) };
            let is_hot = shown < HOT_SPOTS.0 && share >= HOT_SPOTS.1;
            let mut spot = analysis.hot_spot(row.function).filter(|_| is_hot);
            is_full |= is_brief
                && shown >= 2
                && (shown >= BRIEF_ROWS || self.grid.lines() + usize::from(spot.is_some()) + due >= room);
            if is_due(self, row) {
                due -= 1;
                spot = spot.filter(|_| !is_full);
            } else if is_full {
                continue;
            }
            let cells = vec_of(self.cells(row).into_iter().chain(self.wait_cell(row.blocked_ns).filter(|_| has_wait)));
            let others =
                if row.others > 0 { format!(" and {} more like it", grouped(row.others)) } else { String::new() };
            let line = self.grid.row(cells.clone(), analysis.label(row.function)).between("", &others);
            line.hot_if(share >= HOT_PERCENT);
            if let Some(spot) = spot {
                let least = if analysis.bounds.is_some() { "≥" } else { "" };
                let share = analysis.cpu.integer_share(spot.ns, analysis.shared_ns());
                self.grid.row(cells.iter().map(|_| ""), "").between(&format!("  {least}{share} {}", spot.words), "");
            }
            let is_large = percent(row.total_ns, whole_ns) >= HOT_SPOTS.1 && row.total_bound.is_none();
            let own = row.function.and_then(|function| instances.get(function)).filter(|_| is_large);
            for &Instance { arguments, self_ns, total_ns } in own.into_iter().flatten().take(MOST_INSTANCES) {
                let mut times = vec![String::new(); cells.len()];
                [times[1], times[2]] = [self_ns, total_ns].map(|ns| self.time(ns));
                self.grid.row(times, &printable(arguments)).between("  as ", "");
            }
            self.has_inferred |= row.function.is_some_and(|own| analysis.cpu.has_inferred_total(own));
            shown += 1;
        }
        if !is_brief {
            self.unprobed_section();
        }
        all - shown
    }

    /// Whether a function has enough samples for a row of its own in a first report.
    pub(super) fn has_cpu_row(&self, function: usize) -> bool {
        let cpu = &self.analysis.cpu;
        percent(cpu.total_ns[function], cpu.whole_ns) >= LEAST_PERCENT
            && self.profile.functions[function].sample_group.is_none()
    }

    fn cells(&self, row: &Row) -> [String; 5] {
        let &Row { self_ns, total_ns, calls, is_uncounted, self_bound, total_bound, .. } = row;
        let (self_ns, total_ns) = (self_bound.unwrap_or(self_ns), total_bound.unwrap_or(total_ns));
        let average = self.analysis.cpu.per_call(self_ns, calls).filter(|_| !is_uncounted).unwrap_or("-".into());
        let inferred = if row.function.is_some_and(|own| self.analysis.cpu.has_inferred_total(own)) { "*" } else { "" };
        let is_missed = row.function.is_some_and(|own| self.analysis.cpu.is_bound(own));
        let at_most = |text: String, is_so: bool| {
            if is_so && !text.starts_with(['-', '<']) { format!("≤{text}") } else { text }
        };
        let share = self.marked_share(self_ns, if is_missed { '≤' } else { '~' });
        [
            if self_bound.is_some() { "-".into() } else { share },
            at_most(self.time(self_ns), self_bound.is_some() || is_missed),
            format!("{inferred}{}", at_most(self.time(total_ns), total_bound.is_some())),
            if calls > 0 || is_uncounted { calls_text(calls, is_uncounted || row.may_lack_calls) } else { "-".into() },
            at_most(average, self_bound.is_some() || is_missed),
        ]
    }

    pub(super) fn time(&self, ns: u64) -> String {
        if ns == 0 { "-".into() } else { rough_duration(ns, self.analysis.cpu.sample_ns()) }
    }

    pub(super) fn share(&self, ns: u64) -> String {
        self.marked_share(ns, '~')
    }

    fn marked_share(&self, ns: u64, mark: char) -> String {
        match (self.analysis.cpu.share(ns, self.analysis.shared_ns()), self.analysis.bounds.is_some()) {
            (share, is_bound) if ns == 0 || is_bound && share.starts_with('<') => "-".into(),
            (share, _) if share.starts_with('<') => share,
            (share, is_bound) => format!("{}{share}", if is_bound { '≥' } else { mark }),
        }
    }

    pub(super) fn cpu_footer(&mut self, hidden_rows: usize) {
        let (&Profile { cpu_ns, plain_cpu_ns, .. }, cpu) = (self.profile, &self.analysis.cpu);
        self.totals();
        if self.profile.is_whole() && plain_cpu_ns > 0 {
            let slowdown = cpu_ns as f64 / plain_cpu_ns as f64;
            self.grid.note(format!("The times are from a second run without probes, in {} of CPU time. With probes it takes {slowdown:.2} times as long.", duration(plain_cpu_ns)));
        } else if self.profile.is_whole() && (cpu_ns >= 50_000_000 || !self.style.is_brief) {
            self.left_out_note();
        }
        self.lives_note();
        let shared_ns = self.analysis.shared_ns();
        let is_most = |own: &(&str, u64)| own.1 >= 50_000_000 && percent(own.1, shared_ns) >= 60.0;
        if let Some((name, ns)) = self.analysis.dependency.filter(is_most) {
            let (name, share) = (printable(name), cpu.integer_share(ns, shared_ns));
            let option = if self.style.has_tool { ", or --with-crate," } else { "" };
            self.grid.note(format!(
                "{share} is in the crate `{name}`, which has no probes: `whole_crate!` in it{option} adds them."
            ));
        }
        if self.analysis.bounds.is_some() {
            self.bounds_note("whole loops");
        }
        cpu.missed_note().inspect(|sentence| self.grid.note(sentence));
        cpu.inference_note().filter(|_| self.has_inferred).inspect(|sentence| self.grid.note(format!("* {sentence}")));
        self.warnings();
        let basis = cpu.margin_note(cpu.used.min(self.profile.sampling.taken));
        let is_exact = self.analysis.summaries.iter().any(|own| own.calls > 0)
            && !self.analysis.may_lack_calls()
            && !self.analysis.lacks_processes();
        let exact = if is_exact { "Calls are exact. " } else { "" };
        let uncounted = self.uncounted_clause().inspect(|clause| self.grid.note(format!("{exact}{clause}")));
        self.last_line(&format!("{}{basis}", if uncounted.is_some() { "" } else { exact }), hidden_rows);
    }

    fn left_out_note(&mut self) {
        let parts = self.analysis.left_out_percents();
        // Bounds have the probes in them.
        if self.analysis.bounds.is_none() && parts[0] + parts[1] >= NOTABLY_LEFT_OUT[usize::from(self.style.is_brief)] {
            let parts = parts.into_iter().zip(["in probes", "not sampled"]).filter(|part| part.0 > 0.0);
            let parts = vec_of(parts.map(|(share, place)| format!("{share}% {place}")));
            self.grid.note(format!("Some CPU time is in no function's figures: {}.", parts.join(", ")));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::examples::sampled;
    use crate::model::{Measure, Profile, Side};
    use crate::views::table::{Style, render};

    fn enough() -> Profile {
        let mut sample = sampled();
        sample.threads[0].samples.pop();
        sample.threads[0].samples = sample.threads[0].samples.repeat(50);
        (sample.functions[1].timing, sample.sampling.taken) = (crate::model::Timing::Requested, 400);
        Profile { wall_ns: 50_000, cpu_ns: 50_000, ..sample }
    }

    #[test]
    fn every_function_is_ranked_on_one_clock_and_the_footer_adds_up() {
        let expected = "  CPU%     self    total      calls  per call  function
  ~50%  15.0 µs  15.0 µs        200     75 ns  inner (src/main.rs:4)
                                                 50% at line 4
  ~17%   5.0 µs  30.0 µs          1    5.0 µs  main (src/main.rs:1)
                                                 17% at line 2
  ~17%   5.0 µs  25.0 µs          1    5.0 µs  phase (src/main.rs:2)
                                                 17% at line 2
  ~17%   5.0 µs  20.0 µs          5    1.0 µs  outer (src/main.rs:3)
                                                 17% at line 3
Of that, in code without probes (C ~17%):
  ~17%   5.0 µs  memcpy, from inner
Measured as you asked, in elapsed time, which includes waiting:
 self%     self    total      calls  avg self  function
 62.5%   250 ns   250 ns          1    250 ns  phase (src/main.rs:2)
4 functions, 207 calls, 50.0 µs total runtime, 50.0 µs CPU time
Some CPU time is in no function's figures: 20% in probes, 20% not sampled.
Calls are exact. By 300 samples, a share may be off by 7 points.
";
        assert_eq!(render(&enough(), Style::default()), expected);
        assert!(render(&enough(), Style { clock: Some(Measure::Elapsed), ..Style::default() }).starts_with(" self%"));
    }

    #[test]
    fn a_first_report_fits_a_screen_and_ends_with_how_to_see_more() {
        let mut sample = crate::examples::blocked();
        for function in 4..60 {
            sample.functions.push(sample.functions[3].place());
            sample.functions[function].name = format!("more{function}");
            let frames = vec![crate::model::Frame::probed(function, 9)];
            sample.sampling.stacks.push(vec![sample.sampling.addresses.len()]);
            sample.sampling.addresses.push(crate::model::Address { module: 0, offset: 0, frames });
            let one = crate::model::Sample { stack: sample.sampling.stacks.len() - 1, ..sample.threads[0].samples[0] };
            sample.threads[0].samples.push(one);
        }
        sample.sampling.taken = sample.threads[0].samples.len() as u64;
        let table = render(&sample, Style { is_brief: true, ..Style::default() });
        assert!(table.starts_with("    wait") && table.lines().count() <= 25, "{table}");
        assert!(table.ends_with(" smaller rows and more: PROFILE_ROWS=all\n"), "{table}");
    }

    #[test]
    fn a_wait_that_only_probes_have_seen_leads_but_the_lack_of_a_core_does_not() {
        let first_lines = |elapsed_ns: [u64; 2]| {
            let mut sample = Profile { wall_ns: elapsed_ns.iter().sum(), ..enough() };
            sample.functions[1].timing = crate::model::Timing::Timed;
            sample.threads[0].nodes.iter_mut().zip(elapsed_ns).for_each(|(node, ns)| node.cost = ns);
            let table = render(&sample, Style { is_brief: true, ..Style::default() });
            (table.starts_with("  CPU%"), table.contains("Measured in elapsed time"))
        };
        let quiet_busy_and_blocked = [[5_000, 35_000], [15_000, 105_000], [900_000, 35_000]];
        assert_eq!(quiet_busy_and_blocked.map(first_lines), [(true, false), (true, true), (false, true)]);
    }

    #[test]
    fn a_first_report_has_no_percentiles_of_quick_calls_of_which_one_was_descheduled() {
        let has_tails = |slow_calls| {
            let mut sample = enough();
            let histogram = vec![(20, 100_000), (50_000_000, slow_calls)];
            sample.functions[1].durations = crate::model::Durations { max_ns: 50_000_000, histogram };
            render(&sample, Style { is_brief: true, ..Style::default() }).contains("p50")
        };
        assert_eq!([1, 1_000].map(has_tails), [false, true]);
    }

    #[test]
    fn functions_whose_samples_cannot_be_told_apart_share_a_row() {
        let mut sample = enough();
        sample.functions[2..].iter_mut().for_each(|function| function.sample_group = Some("outer".into()));
        let table = render(&sample, Style::default());
        assert!(
            table.contains("~67%  20.0 µs  20.0 µs        205     98 ns  outer (src/main.rs:3) and 1 more like it"),
            "{table}"
        );
    }

    #[test]
    fn an_uncounted_function_keeps_its_time_and_one_that_is_counted_on_request_gets_a_bound() {
        let mut sample = crate::examples::of_whole_crate(enough());
        sample.functions[3].is_tiny = true;
        let table = render(&sample, Style::default());
        assert!(table.contains("     -  ≤25.0 µs  ≤25.0 µs        200   ≤125 ns  inner"), "{table}");
        assert!(table.contains("  ≥14%    5.0 µs  ≤35.0 µs          1    5.0 µs  main"), "{table}");
        (sample.functions[3].is_tiny, sample.functions[3].timing) = (false, crate::model::Timing::Uncounted);
        let table = render(&Profile::merged([sample]), Style::default());
        assert!(table.contains("  ~50%  15.0 µs  15.0 µs  uncounted         -  inner"), "{table}");
        assert!(table.contains("4 functions, 7 calls counted,"), "{table}");
    }

    #[test]
    fn long_names_fit_the_screen_in_colour_too() {
        let mut sample = enough();
        sample.functions.iter_mut().for_each(|function| function.name = function.name.repeat(50));
        let table = render(
            &sample,
            Style { screen: crate::base::grid::Screen { colour: true, columns: None }, ..Style::default() },
        );
        let widest = table
            .lines()
            .map(|line| {
                line.split('\x1b')
                    .enumerate()
                    .map(|(part, text)| if part == 0 { text } else { text.split_once('m').unwrap().1 })
                    .flat_map(str::chars)
                    .count()
            })
            .max();
        assert_eq!(widest, Some(120), "{table}");
    }

    #[test]
    fn few_samples_give_shares_of_one_digit_and_a_wide_margin() {
        let table = render(&crate::examples::blocked(), Style { clock: Some(Measure::Cpu), ..Style::default() });
        assert!(table.contains("By 6 samples, a share may be off by 49 points."), "{table}");
        assert!(table.contains("~20%") && table.contains(" 20% at line 2") && !table.contains("17%"), "{table}");
    }

    #[test]
    fn the_footer_has_the_kernels_share_and_what_was_lost() {
        let mut sample = Profile { page_faults: 1_200, ..enough() };
        let side = |stack| Some(if stack == 2 { Side::Kernel } else { Side::User });
        sample.threads[0].samples.iter_mut().for_each(|own| own.side = side(own.stack));
        (sample.sampling.lost_intervals, sample.sampling.cut_stacks) = (7, 9);
        let table = render(&sample, Style::default());
        for words in [
            "50% at line 4, mostly in the kernel (likely page faults)",
            "~33% of the CPU time was in the kernel, with 1,200 page faults.",
            "7 waits for other threads were past the limit",
            "9 samples, waits or blocks lack",
        ] {
            assert!(table.contains(words), "{words}: {table}");
        }
    }

    #[test]
    fn time_that_samples_missed_makes_a_self_time_a_bound() {
        let mut sample = enough();
        let missed = crate::model::Sample { ns: 30_000, is_missed: true, ..sample.threads[0].samples[0] };
        sample.threads[0].samples.push(missed);
        let table = render(&sample, Style::default());
        for words in
            ["≤58%  ≤35.0 µs  60.0 µs", "50% missed by samples", "By 300 samples", "54 points, with what they missed"]
        {
            assert!(table.contains(words), "{words}: {table}");
        }
    }

    #[test]
    fn too_few_samples_leave_the_ranking_to_measured_time() {
        let expected = " self%     self    total      calls  avg self  function
 62.5%   250 ns   250 ns          1    250 ns  phase (src/main.rs:2)
 37.5%   150 ns   400 ns          1    150 ns  main (src/main.rs:1)
Only counted; their time is in their callers':
                                200            inner (src/main.rs:4)
                                  5            outer (src/main.rs:3)
4 functions, 207 calls, 400 ns in instrumented code, 400 ns total runtime, 400 ns CPU time
With only 6 samples, this ranks by measured time. `cargo profiled run --runs N` adds several runs up.
";
        assert_eq!(render(&sampled(), Style { has_tool: true, ..Style::default() }), expected);
        assert!(!render(&sampled(), Style::default()).contains("cargo profiled"));
    }
}
