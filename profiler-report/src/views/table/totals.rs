//! The lines that are about the whole run.

use super::{Table, sum};
use crate::analysis::Estimates;
use crate::base::text::{duration, grouped, hidden, percent, printable, quantity, size};
use crate::model::{Measure, Profile};

impl Table<'_> {
    /// How many threads and processes there were, if several.
    pub(super) fn threads(&self) -> Option<String> {
        let processes = match self.profile.processes.len() as u64 {
            0 | 1 => String::new(),
            several => format!(" in {} processes", grouped(several)),
        };
        (self.thread_count > 1).then(|| format!("{} threads{processes}", grouped(self.thread_count)))
    }

    pub(super) fn threads_note(&mut self) {
        self.threads()
            .inspect(|threads| self.grid.note(format!("Times are summed over {threads}, and include waiting.")));
    }

    /// `more` follows the calls.
    pub(super) fn totals(&mut self, more: String) {
        let (summaries, &Profile { wall_ns, cpu_ns, children_cpu_ns, page_faults, resident_bytes, mean_of, .. }) =
            (&self.analysis.summaries, self.profile);
        let functions = summaries.iter().filter(|summary| summary.was_seen()).count() as u64;
        let (one, many) = if self.only_spans { ("phase", "phases") } else { ("function", "functions") };
        let calls = quantity(sum(summaries.iter().map(|summary| summary.calls)), "call", "calls");
        let counted = if self.profile.has_uncounted() || self.may_lack_calls() { " counted" } else { "" };
        let mut line = format!("{}, {calls}{counted}{more}", quantity(functions, one, many));
        // A selection of samples has no counts.
        if functions == 0 && !more.is_empty() {
            line = more.trim_start_matches(", ").into();
        }
        if self.style.footer {
            line += &format!(", {} total runtime, {} CPU time", duration(wall_ns), duration(cpu_ns));
            line.extend(self.threads().filter(|_| more.is_empty()).map(|threads| format!(" on {threads}")));
            line.extend((resident_bytes > 0).then(|| format!(", {} peak resident", size(resident_bytes))));
        }
        line.extend((mean_of > 1).then(|| format!("; the mean of {} runs", grouped(mean_of))));
        self.grid.text(line);
        let page_faults = if self.style.footer { page_faults } else { 0 };
        self.analysis.cpu.kernel_note(page_faults).inspect(|sentence| self.grid.text(sentence));
        if self.style.footer && children_cpu_ns > cpu_ns / 10 {
            let time = duration(children_cpu_ns);
            self.grid.text(if self.lacks_processes() || self.profile.cut_processes + self.profile.sandboxed_ns > 0 {
                format!("Child processes took {time} more of CPU time than this profile has.")
            } else {
                format!("Child processes without probes took {time} more of CPU time.")
            });
        }
        if let paused_ns @ 1.. = sum(self.profile.threads.iter().map(|thread| thread.paused_ns)) {
            self.grid.text(format!("{} paused, and charged to no function", duration(paused_ns)));
        }
    }

    /// How many functions have no count for being tiny, if any, and how to get them.
    pub(super) fn uncounted_clause(&self) -> Option<String> {
        let tiny = Some(self.profile.tiny_functions()).filter(|&tiny| tiny > 0 && self.style.footer)?;
        let functions = quantity(tiny, "tiny function", "tiny functions");
        let remedy = if self.style.has_tool { "use `--count all`" } else { "build with PROFILE_COUNT=all" };
        Some(format!("{functions} went uncounted: for the calls, {remedy}."))
    }

    pub(super) fn may_lack_calls(&self) -> bool {
        self.analysis.summaries.iter().any(|own| own.may_lack_calls)
    }

    pub(super) fn lacks_processes(&self) -> bool {
        self.profile.lost_processes > 0 || self.profile.silent_children > 0
    }

    fn abandoned_note(&mut self) {
        const MOST_NAMES: usize = 5;
        let left = Vec::from_iter(self.profile.functions.iter().filter(|function| function.abandoned_calls > 0));
        if !left.is_empty() {
            let calls = quantity(sum(left.iter().map(|function| function.abandoned_calls)), "call was", "calls were");
            let mut names = Vec::from_iter(left.iter().take(MOST_NAMES).map(|function| printable(&function.name)));
            names.extend((left.len() > MOST_NAMES).then(|| format!("{} more", left.len() - MOST_NAMES)));
            self.grid.text(format!(
                "{calls} left by longjmp or a switch of stacks, so the elapsed times of these may be wrong:"
            ));
            self.grid.text(format!("  {}", names.join(", ")));
        }
    }

    /// Why samples do not rank the table.
    fn sampling_note(&mut self) {
        let Estimates { used, unresolved, .. } = self.analysis.cpu;
        if !self.style.footer || self.style.clock.is_some() || self.profile.sandboxed_ns > 0 {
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
        self.totals(format!(", {} in instrumented code", duration(self.profile.whole_cost())));
        self.sampling_note();
        self.lives_note();
        let &Profile { wall_ns, cpu_ns, probe_ns, subtracted_ns, .. } = self.profile;
        let (whole_ns, whole) =
            if self.thread_count > 1 && cpu_ns > 0 { (cpu_ns, "the CPU time") } else { (wall_ns, "the runtime") };
        let share = percent(probe_ns, whole_ns).min(99.0);
        let kept = share - percent(subtracted_ns, whole_ns).min(share);
        let is_telling = !self.style.is_brief || share >= 5.0;
        let probes = (self.style.footer && is_telling).then(|| match (share, kept) {
            (..1.0, _) => format!("Probes took under 1% of {whole}."),
            (_, ..1.0) => {
                format!("Probes took roughly {share:.0}% of {whole}, which has been taken off the times above.")
            }
            _ if share - kept < 1.0 => {
                format!("Probes took roughly {share:.0}% of {whole}, which is in the times above.")
            }
            _ => {
                format!("Probes took roughly {share:.0}% of {whole}; {kept:.0} points of that are in the times above.")
            }
        });
        probes.inspect(|sentence| self.grid.note(sentence));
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

    /// What is missing or wrong.
    pub(super) fn warnings(&mut self) {
        let &Profile {
            calls_past_limits, silent_children, lost_processes, cut_processes, cut_ns, sandboxed_ns, ..
        } = self.profile;
        if calls_past_limits > 0 {
            let calls = quantity(calls_past_limits, "call was", "calls were");
            self.grid.text(format!("The call tree reached its depth or size limit: {calls} counted but not timed."));
        }
        if let lost @ 1.. = self.profile.sampling.lost_intervals {
            let waits = quantity(lost, "wait for other threads was", "waits for other threads were");
            self.grid
                .text(format!("{waits} past the limit, so work on those may lack its callers or have wrong ones."));
        }
        if let cut @ 1.. = self.profile.sampling.cut_stacks {
            let records = quantity(cut, "sample, wait or block lacks", "samples, waits or blocks lack");
            self.grid.text(format!("There were too many distinct stacks: {records} callers or a lock's holder."));
        }
        self.abandoned_note();
        if sandboxed_ns > 0 {
            let time = duration(sandboxed_ns);
            self.grid.text(format!(
                "{time} ran in the program's sandbox, with calls and elapsed times, but no samples, waits or CPU time."
            ));
        }
        if cut_processes > 0 {
            let (processes, time) = (quantity(cut_processes, "process was", "processes were"), duration(cut_ns));
            self.grid.text(format!(
                "{processes} killed or ended abruptly, so this is cut short by up to {time}. No count is exact."
            ));
        } else if self.may_lack_calls() {
            let others = if self.lacks_processes() { "" } else { " The others are exact." };
            self.grid.text(format!("Calls with ≥ may be short: a thread was still at work.{others}"));
        }
        if lost_processes > 0 {
            let processes = quantity(lost_processes, "process was", "processes were");
            self.grid.text(format!("{processes} lost before handing anything over, so those calls are missing."));
        }
        if silent_children > 0 {
            let children = quantity(silent_children, "forked child", "forked children");
            self.grid.text(format!("{children} sent nothing (ended by _exit, exec or a crash, or still running)."));
        }
    }
}
