//! What holds for all of a profile, in the words that every view leads with.

use super::Analysis;
use crate::base::text::{about, duration, grouped, percent, quantity, rough_duration, size};
use crate::model::{Kind, Measure, Profile};

fn sum(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(0, u64::saturating_add)
}

impl Analysis<'_> {
    pub(crate) fn thread_count(&self) -> u64 {
        sum(self.profile.threads.iter().map(|thread| thread.count))
    }

    pub(crate) fn paused_ns(&self) -> u64 {
        sum(self.profile.threads.iter().map(|thread| thread.paused_ns))
    }

    /// Whether nothing but spans ran.
    pub(crate) fn has_only_spans(&self) -> bool {
        let ran = || self.profile.functions.iter().zip(&self.summaries).filter(|(_, summary)| summary.ran());
        ran().next().is_some() && ran().all(|(function, _)| function.kind == Kind::Span)
    }

    /// How many threads and processes there were, if several.
    pub(crate) fn threads_phrase(&self) -> Option<String> {
        let processes = match self.profile.processes.len() as u64 {
            0 | 1 => String::new(),
            several => format!(" in {} processes", grouped(several)),
        };
        (self.thread_count() > 1).then(|| format!("{} threads{processes}", grouped(self.thread_count())))
    }

    /// The percentages of the CPU time that were in probes and that were not sampled. Shares are of the rest.
    pub(crate) fn left_out_percents(&self) -> [f64; 2] {
        let sampled_ns = self.cpu.whole_ns.saturating_add(self.cpu.probe_ns);
        let whole_ns = self.profile.cpu_ns.max(sampled_ns);
        [self.cpu.probe_ns, whole_ns - sampled_ns].map(|ns| percent(ns, whole_ns).round())
    }

    /// Whether most of the run went to functions that hardly ran. Lack of a core would slow all alike, and by less.
    pub(crate) fn unseen_waits_lead(&self) -> bool {
        let all = self.off_cpu_ns.iter().zip(&self.summaries);
        sum(all.filter(|(ns, summary)| **ns >= summary.own / 8 * 7).map(|own| *own.0)) >= self.profile.wall_ns / 2
    }

    /// One line on the run, or on the selection, for a view on that `clock`.
    pub fn totals(&self, clock: Measure) -> String {
        let &Profile { wall_ns, cpu_ns, resident_bytes, mean_of, .. } = self.profile;
        let (is_whole, is_on_cpu, mut parts) = (self.profile.is_whole(), clock == Measure::Cpu, Vec::new());
        let calls = sum(self.summaries.iter().map(|summary| summary.calls));
        // A selection of samples has no counts.
        if is_whole || calls > 0 {
            let (one, many) = if self.has_only_spans() { ("phase", "phases") } else { ("function", "functions") };
            parts.push(quantity((0..self.labels.len()).filter(|&own| self.is_seen(own)).count() as u64, one, many));
            let is_all = is_whole && !self.profile.has_uncounted() && !self.may_lack_calls();
            parts.push(quantity(calls, "call", "calls") + if is_all { "" } else { " counted" });
        }
        parts.extend((!is_on_cpu).then(|| format!("{} in instrumented code", duration(self.profile.whole_cost()))));
        if is_whole {
            let threads = self.threads_phrase().filter(|_| is_on_cpu).map(|threads| format!(" on {threads}"));
            parts.push(format!("{} total runtime", duration(wall_ns)));
            parts.push(format!("{} CPU time{}", duration(cpu_ns), threads.unwrap_or_default()));
            parts.extend((resident_bytes > 0).then(|| format!("{} peak resident", size(resident_bytes))));
        } else if is_on_cpu {
            parts.push(format!("{} of CPU time", about(&rough_duration(self.cpu.whole_ns, self.cpu.sample_ns()))));
        }
        let runs = if mean_of > 1 { format!("; the mean of {} runs", grouped(mean_of)) } else { String::new() };
        format!("{}{runs}", parts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples;

    #[test]
    fn the_totals_say_what_they_are_of() {
        let whole = Profile { mean_of: 2, ..examples::with_everything() };
        let totals = |profile: &Profile, clock| Analysis::of(profile).totals(clock);
        assert_eq!(
            totals(&whole, Measure::Cpu),
            "5 functions, 28 calls, 7.30 µs total runtime, 7.30 µs CPU time on 2 threads in 2 processes, 50.0 kB peak resident; the mean of 2 runs"
        );
        assert_eq!(
            totals(&examples::profile(&[("a", 1, 9)]), Measure::Elapsed),
            "1 function, 1 call, 9 ns in instrumented code, 9 ns total runtime, 9 ns CPU time"
        );
        let part = Profile { selection: "a part".into(), ..examples::sampled() };
        assert_eq!(totals(&part, Measure::Cpu), "4 functions, 207 calls counted, ~600 ns of CPU time");
    }

    #[test]
    fn time_in_probes_and_without_samples_is_a_share_of_all() {
        let percents = |cpu_ns| Analysis::of(&Profile { cpu_ns, ..examples::sampled() }).left_out_percents();
        assert_eq!([400, 2_000].map(percents), [[25.0, 0.0], [10.0, 60.0]]);
    }

    #[test]
    fn unseen_waits_lead_if_they_are_most_of_their_functions_and_of_the_run() {
        let leads = |off_cpu_ns, wall_ns| {
            let sample = Profile { wall_ns, ..examples::profile(&[("a", 1, 800)]) };
            Analysis { off_cpu_ns: vec![off_cpu_ns], ..Analysis::of(&sample) }.unseen_waits_lead()
        };
        assert_eq!([leads(700, 1_400), leads(699, 800), leads(700, 1_402)], [true, false, false]);
    }
}
