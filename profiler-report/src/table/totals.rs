//! The lines that are about the whole run.

use super::{Table, sum};
use crate::text::{duration, grouped, hidden, percent, printable, quantity, size};
use crate::{Profile, Summary};

impl Table<'_> {
    pub(super) fn threads_note(&mut self) {
        if self.thread_count > 1 {
            let processes = match self.profile.processes.len() as u64 {
                0 | 1 => String::new(),
                several => format!(" in {} processes", grouped(several)),
            };
            let threads = grouped(self.thread_count);
            self.note(&format!("Times are summed over {threads} threads{processes}, and include waiting."));
        }
    }

    pub(super) fn totals(&mut self, summaries: &[Summary]) {
        let functions = summaries.iter().filter(|summary| summary.ran()).count();
        let calls = sum(summaries.iter().map(|summary| summary.calls));
        let (one, many) = if self.only_spans { ("phase", "phases") } else { ("function", "functions") };
        let mut line = format!(
            "{}, {}, {} in instrumented code",
            quantity(functions as u64, one, many),
            quantity(calls, "call", "calls"),
            duration(self.instrumented_ns),
        );
        if self.style.footer {
            line += &format!(", {} total runtime", duration(self.profile.wall_ns));
        }
        if self.style.footer && self.thread_count > 1 {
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

    fn abandoned_note(&mut self) {
        const MOST_NAMES: usize = 5;
        let left = Vec::from_iter(self.profile.functions.iter().filter(|function| function.abandoned_calls > 0));
        if !left.is_empty() {
            let calls = quantity(sum(left.iter().map(|function| function.abandoned_calls)), "call was", "calls were");
            let mut names = Vec::from_iter(left.iter().take(MOST_NAMES).map(|function| printable(&function.name)));
            names.extend((left.len() > MOST_NAMES).then(|| format!("{} more", left.len() - MOST_NAMES)));
            self.line(&format!("{calls} left by longjmp or a switch of stacks, so these times may be wrong:"));
            self.line(&format!("  {}", names.join(", ")));
        }
    }

    pub(super) fn notes(&mut self, hidden_rows: usize, any_partial: bool) {
        self.sampling_note();
        let &Profile { wall_ns, cpu_ns, probe_ns, calls_past_limits, silent_children, .. } = self.profile;
        let (whole_ns, whole) = if self.thread_count > 1 { (cpu_ns, "the CPU time") } else { (wall_ns, "the runtime") };
        let probes = self.style.footer.then(|| match percent(probe_ns, whole_ns).min(99.0) {
            ..1.0 => format!("Probes took under 1% of {whole}."),
            share => format!("Probes took roughly {share:.0}% of {whole}."),
        });
        let sentences: Vec<String> = probes.into_iter().chain(hidden(hidden_rows, self.style.all_rows)).collect();
        if !sentences.is_empty() {
            self.note(&sentences.join(" "));
        }
        if any_partial {
            self.note("A partial row's other calls were only counted; their time is in their callers'.");
        }
        if calls_past_limits > 0 {
            let calls = quantity(calls_past_limits, "call was", "calls were");
            self.line(&format!("The call tree reached its depth or size limit: {calls} counted but not timed."));
        }
        self.abandoned_note();
        if silent_children > 0 {
            let children = quantity(silent_children, "forked child", "forked children");
            self.line(&format!("{children} sent nothing (ended by _exit, exec or a crash, or still running)."));
        }
    }
}
