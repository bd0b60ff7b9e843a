//! The lines that are about the whole run.

use super::Table;
use crate::analysis::Estimates;
use crate::base::text::{duration, hidden, percent, quantity};
use crate::model::{Measure, Profile};

/// Probes that take less of the time change no decision.
const NOTABLE_PROBES_PERCENT: f64 = 5.0;

impl Table<'_> {
    pub(super) fn threads_note(&mut self) {
        let threads = self.analysis.threads_phrase();
        threads.inspect(|threads| self.grid.note(format!("Times are summed over {threads}, and include waiting.")));
    }

    pub(super) fn totals(&mut self) {
        self.grid.text(self.analysis.totals(if self.is_on_cpu { Measure::Cpu } else { Measure::Elapsed }));
        self.analysis.cpu.kernel_note(self.profile.page_faults).inspect(|sentence| self.grid.text(sentence));
        if let paused_ns @ 1.. = self.analysis.paused_ns() {
            self.grid.text(format!("{} paused, and charged to no function", duration(paused_ns)));
        }
    }

    pub(super) fn uncounted_clause(&self) -> Option<String> {
        self.analysis.uncounted_note(self.style.has_tool).filter(|_| self.profile.is_whole())
    }

    /// Why samples do not rank the table.
    fn sampling_note(&mut self) {
        let Estimates { used, unresolved, .. } = self.analysis.cpu;
        if !self.profile.is_whole() || self.style.clock.is_some() || self.profile.sandboxed_ns > 0 {
            return;
        }
        if self.profile.lacks_line_tables && self.is_by_attributes {
            self.grid.note(
                "For the CPU time of every function, put `debug = 1` under `[profile.release]` in Cargo.toml, and do not strip.",
            );
        } else if self.profile.sampling.taken == 0 {
            if cfg!(target_vendor = "apple") {
                self.grid.note("macOS has no samples, so this ranks by measured time, which includes waiting.");
            }
        } else if unresolved > used {
            // A build that has tried to resolve them says why it could not.
            let remedy = match cfg!(feature = "symbols") && !self.style.has_tool {
                true => "",
                false => ": `cargo profiled report` resolves them, from the profile that PROFILE_JSON saves",
            };
            self.grid.note(format!("{} unresolved{remedy}.", quantity(unresolved, "sample is", "samples are")));
        } else if self.profile.default_measure() == Measure::Elapsed {
            let remedy = if self.style.has_tool { " `cargo profiled run --runs N` adds several runs up." } else { "" };
            let samples =
                if used == 0 { "no samples".into() } else { format!("only {}", quantity(used, "sample", "samples")) };
            self.grid.note(format!("With {samples}, this ranks by measured time.{remedy}"));
        }
    }

    pub(super) fn elapsed_footer(&mut self, hidden_rows: usize) {
        self.totals();
        self.sampling_note();
        self.lives_note();
        let &Profile { wall_ns, cpu_ns, probe_ns, subtracted_ns, .. } = self.profile;
        let is_parallel = self.analysis.thread_count() > 1 && cpu_ns > 0;
        let (whole_ns, whole) = if is_parallel { (cpu_ns, "the CPU time") } else { (wall_ns, "the runtime") };
        let share = percent(probe_ns, whole_ns).min(99.0);
        let fate = match percent(subtracted_ns, probe_ns) {
            90.0.. => "which has been taken off",
            50.0.. => "most of which has been taken off",
            10.0.. => "most of which is in",
            _ => "which is in",
        };
        if self.profile.is_whole() && share >= NOTABLE_PROBES_PERCENT {
            self.grid.note(format!("Probes took roughly {share:.0}% of {whole}, {fate} the times above."));
        }
        if self.analysis.elapsed_bounds.is_some() {
            self.bounds_note("long loops");
        } else {
            self.profile.distortion(false).inspect(|sentence| self.grid.text(sentence));
        }
        self.uncounted_clause().inspect(|clause| self.grid.note(clause));
        self.warnings();
        hidden(hidden_rows, self.style.all_rows).inspect(|sentence| self.grid.note(sentence));
    }

    /// `words`, and how to see the rest.
    pub(super) fn last_line(&mut self, words: &str, hidden_rows: usize) {
        let rest = match hidden_rows as u64 {
            0 if self.style.is_brief => Some(format!("More: {}", self.style.all_rows)),
            rows if self.style.is_brief => {
                Some(format!("{} and more: {}", quantity(rows, "smaller row", "smaller rows"), self.style.all_rows))
            }
            _ => hidden(hidden_rows, self.style.all_rows),
        };
        self.grid.note(rest.map_or(words.into(), |rest| format!("{words} {rest}")));
    }

    pub(super) fn warnings(&mut self) {
        self.analysis.warnings().into_iter().for_each(|(_, sentence)| self.grid.text(sentence));
    }
}
