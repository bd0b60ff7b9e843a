//! What is missing from a profile or in doubt, in the words that every view has for that.

use super::Analysis;
use crate::base::text::{duration, percent, printable, quantity};
use crate::base::vec_of;
use crate::model::Profile;

/// Elapsed times are in doubt once threads have lacked a core for this share of the runtime, and for this long.
const CROWDED_PERCENT: f64 = 20.0;
const CROWDED_NS: u64 = 20_000_000;

/// The figures that a warning is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each names its figures")]
pub enum Concern {
    All,
    CpuTime,
    ElapsedTime,
}

impl Analysis<'_> {
    /// Whether any count may be short.
    pub fn may_lack_calls(&self) -> bool {
        self.summaries.iter().any(|own| own.may_lack_calls)
    }

    pub(crate) fn lacks_processes(&self) -> bool {
        self.profile.lost_processes > 0 || self.profile.silent_children > 0
    }

    pub(crate) fn is_crowded(&self) -> bool {
        let ready_ns = self.waiting.life.ready_ns;
        ready_ns >= CROWDED_NS && percent(ready_ns, self.profile.wall_ns) >= CROWDED_PERCENT
    }

    /// How many functions have no count for being tiny, if any, and how to get them.
    pub fn uncounted_note(&self, has_tool: bool) -> Option<String> {
        let tiny = Some(self.profile.tiny_functions()).filter(|&tiny| tiny > 0)?;
        let functions = quantity(tiny, "tiny function", "tiny functions");
        let remedy = if has_tool { "use `--count all`" } else { "build with PROFILE_COUNT=all" };
        Some(format!("{functions} went uncounted: for the calls, {remedy}."))
    }

    fn abandoned_warning(&self) -> Option<String> {
        const MOST_NAMES: usize = 5;
        let left = vec_of(self.profile.functions.iter().filter(|function| function.abandoned_calls > 0));
        let calls = left.iter().map(|function| function.abandoned_calls).reduce(u64::saturating_add)?;
        let mut names = vec_of(left.iter().take(MOST_NAMES).map(|function| printable(&function.name)));
        names.extend((left.len() > MOST_NAMES).then(|| format!("{} more", left.len() - MOST_NAMES)));
        let (calls, names) = (quantity(calls, "call was", "calls were"), names.join(", "));
        Some(format!(
            "{calls} left by longjmp or a switch of stacks, so the elapsed times of these may be wrong: {names}"
        ))
    }

    /// Each is a printable sentence.
    pub fn warnings(&self) -> Vec<(Concern, String)> {
        use Concern::*;
        let &Profile { cpu_ns, children_cpu_ns, silent_children, lost_processes, cut_processes, sandboxed_ns, .. } =
            self.profile;
        let (mut all, sampling) = (Vec::new(), &self.profile.sampling);
        let mut warn = |concern, sentence| all.push((concern, sentence));
        if self.profile.is_whole() && children_cpu_ns > cpu_ns / 10 {
            let lacks_some = self.lacks_processes() || cut_processes > 0 || sandboxed_ns > 0;
            let (which, than) = if lacks_some { ("", " than this profile has") } else { (" without probes", "") };
            warn(CpuTime, format!("Child processes{which} took {} more of CPU time{than}.", duration(children_cpu_ns)));
        }
        if self.profile.is_whole() && self.is_crowded() {
            let lack = format!("threads lacked a core for {}", duration(self.waiting.life.ready_ns));
            warn(ElapsedTime, format!("The machine was too busy to trust elapsed times: {lack}."));
        }
        if let past @ 1.. = self.profile.calls_past_limits {
            let calls = quantity(past, "call was", "calls were");
            warn(ElapsedTime, format!("The call tree reached its depth or size limit: {calls} counted but not timed."));
        }
        if let lost @ 1.. = sampling.lost_intervals {
            let waits = quantity(lost, "wait for other threads was", "waits for other threads were");
            warn(CpuTime, format!("{waits} past the limit, so work on those may lack its callers or have wrong ones."));
        }
        if let cut @ 1.. = sampling.cut_stacks {
            let records = quantity(cut, "sample, wait or block lacks", "samples, waits or blocks lack");
            warn(All, format!("There were too many distinct stacks: {records} callers or a lock's holder."));
        }
        if let Some(sentence) = self.abandoned_warning() {
            warn(ElapsedTime, sentence);
        }
        if sandboxed_ns > 0 {
            let what = "with calls and elapsed times, but no samples, waits or CPU time";
            warn(All, format!("{} ran in the program's sandbox, {what}.", duration(sandboxed_ns)));
        }
        if cut_processes > 0 {
            let killed = quantity(cut_processes, "process was", "processes were") + " killed or ended abruptly";
            let time = duration(self.profile.cut_ns);
            warn(All, format!("{killed}, so this is cut short by up to {time}. No count is exact."));
        } else if self.may_lack_calls() {
            let others = if self.lacks_processes() { "" } else { " The others are exact." };
            warn(All, format!("Calls with ≥ may be short: a thread was still at work.{others}"));
        }
        if lost_processes > 0 {
            let processes = quantity(lost_processes, "process was", "processes were");
            warn(All, format!("{processes} lost before handing anything over, so those calls are missing."));
        }
        if silent_children > 0 {
            let children = quantity(silent_children, "forked child", "forked children");
            warn(All, format!("{children} sent nothing (ended by _exit, exec or a crash, or still running)."));
        }
        all
    }
}

impl Profile {
    /// What to say beside elapsed times that are not divided into running and waiting.
    pub fn unwatched_note(&self) -> Option<&'static str> {
        (!self.knows_waits()).then_some("Waits were not watched in this run, so time blocked counts as running.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warnings(change: impl FnOnce(&mut Profile)) -> String {
        let mut sample = Profile { cpu_ns: 1_000, wall_ns: 200_000_000, ..crate::examples::blocked() };
        change(&mut sample);
        Vec::from_iter(Analysis::of(&sample).warnings().into_iter().map(|own| own.1)).join("\n")
    }

    #[test]
    fn children_and_a_busy_machine_are_named_once_they_matter() {
        assert_eq!(warnings(|own| (own.children_cpu_ns, own.threads[0].life.ready_ns) = (100, 39_999_999)), "");
        assert_eq!(warnings(|own| (own.wall_ns, own.threads[0].life.ready_ns) = (1, 19_999_999)), "");
        assert_eq!(
            warnings(|own| (own.children_cpu_ns, own.threads[0].life.ready_ns) = (101, 40_000_000)),
            "Child processes without probes took 101 ns more of CPU time.
The machine was too busy to trust elapsed times: threads lacked a core for 40.0 ms."
        );
    }

    #[test]
    fn each_loss_is_named_and_may_explain_the_childrens_time() {
        type Loss = fn(&mut Profile);
        let losses: [(Loss, &str); 4] = [
            (|own| own.lost_processes = 1, "1 process was lost before"),
            (|own| own.silent_children = 2, "2 forked children sent nothing"),
            (|own| (own.cut_processes, own.cut_ns) = (1, 5), "cut short by up to 5 ns. No count is exact."),
            (|own| own.sandboxed_ns = 7, "7 ns ran in the program's sandbox"),
        ];
        for (loss, words) in losses {
            let text = warnings(|own| (own.children_cpu_ns, _) = (500, loss(own)));
            assert!(
                text.starts_with("Child processes took 500 ns more of CPU time than this profile has.\n"),
                "{text}"
            );
            assert!(text.lines().count() == 2 && text.contains(words), "{text}");
        }
    }

    #[test]
    fn calls_that_were_left_or_may_be_short_are_named() {
        let text = warnings(|own| (own.functions[2].abandoned_calls, own.functions[3].may_lack_calls) = (3, true));
        assert_eq!(
            text,
            "3 calls were left by longjmp or a switch of stacks, so the elapsed times of these may be wrong: outer
Calls with ≥ may be short: a thread was still at work. The others are exact."
        );
    }
}
