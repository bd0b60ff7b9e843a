//! Whether the elapsed time has changed, and what the main thread did with it.
//!
//! Waits in other threads overlap, so their sum says nothing of the elapsed time. The main thread's life is the program's.

use super::verdict::{self, Side, Verdict};
use profiler_report::grid::Grid;
use profiler_report::text::rough_time;
use profiler_report::{Cause, Profile, Thread, labels};
use std::collections::BTreeMap;

/// A row must have changed by this share of the whole change.
const LEAST_SHARE: f64 = 0.02;

/// Something that the main thread did.
pub struct Part {
    /// What it was blocked on, or `None` for its CPU time.
    pub cause: Option<Cause>,
    pub label: String,
    /// The old and the new, for one run or one unit of work.
    pub ns: [f64; 2],
}

pub struct Elapsed {
    pub verdict: Verdict,
    /// Those that changed, the greatest change first.
    pub parts: Vec<Part>,
    /// Of the 95% interval for a time in the profiles: the half-width that their runs show, and the factor that is assumed.
    pub spread_ns: f64,
    pub drift: f64,
}

impl Elapsed {
    /// The arguments are as for [`Explanation`](super::explanation::Explanation), whose figure `probes_ns` is.
    pub fn new(profiles: [&Profile; 2], work: [f64; 2], plain: Option<Verdict>, probes_ns: f64) -> Elapsed {
        let sides = [0, 1].map(|side| {
            let Profile { runs, wall_ns, .. } = profiles[side];
            let listed = runs.iter().map(|run| run.wall_ns as f64);
            let times = if profiles[side].run_count() > 1 { listed.collect() } else { vec![*wall_ns as f64] };
            let mut own = Side::new(&times, None);
            own.ns *= times.len() as f64 / work[side];
            own
        });
        let [measured, assumed] = verdict::margins(&sides);
        let spread_ns = measured * sides[0].ns.max(sides[1].ns);
        let verdict = plain.unwrap_or_else(|| {
            let [old_ns, new_ns] = [0, 1].map(|side| of_circumstances(profiles[side]) / work[side]);
            Verdict::new(sides, probes_ns + new_ns - old_ns)
        });
        let mut parts = if profiles.iter().all(|own| own.knows_waits()) { parts(profiles, work) } else { Vec::new() };
        let size = |part: &Part| (part.ns[1] - part.ns[0]).abs();
        let least_ns = LEAST_SHARE * verdict.growth().abs();
        parts.retain(|part| size(part) > least_ns + verdict.margin() * part.ns[0].min(part.ns[1]));
        parts.sort_by(|left, right| size(right).total_cmp(&size(left)));
        Elapsed { verdict, parts, spread_ns, drift: assumed.exp() }
    }

    /// The part of the change that is in none of the first `rows` parts.
    pub fn unexplained_ns(&self, rows: usize) -> f64 {
        self.verdict.growth() - self.parts.iter().take(rows).map(|own| own.ns[1] - own.ns[0]).sum::<f64>()
    }

    pub fn write(&self, grid: &mut Grid, rows: usize) {
        let step_ns = self.verdict.growth().abs() / 100.0;
        if !self.parts.is_empty() {
            grid.heading(["change", "old", "new", "the main thread's"], "where");
        }
        for Part { cause, label, ns } in self.parts.iter().take(rows) {
            let [old, new] = ns.map(|ns| if ns > 0.0 { rough_time(ns, step_ns.min(ns)) } else { "-".into() });
            let what = cause.map_or("CPU time".into(), |cause| format!("wait: {}", cause.label()));
            grid.row([verdict::signed(ns[1] - ns[0], step_ns), old, new, what], label);
        }
        grid.note_hidden(self.parts.len(), rows);
        grid.note(verdict::unexplained("elapsed", self.unexplained_ns(rows), &self.verdict));
    }
}

/// Child processes have main threads too.
fn main_thread(profile: &Profile) -> Option<&Thread> {
    profile.threads.iter().filter(|own| own.main).max_by_key(|own| own.life.ns)
}

/// The time that may be due to when a profile was made: waiting for a core, or for work as a server does.
fn of_circumstances(profile: &Profile) -> f64 {
    let waits = main_thread(profile).into_iter().flat_map(|main| profile.placed_waits_of(main));
    let idle = waits.filter(|own| own.is_idle && own.wait.cause != Cause::Join).map(|own| own.wait.ns);
    profile.threads.iter().map(|own| own.life.ready_ns).chain(idle).map(|ns| ns as f64).sum()
}

fn parts(profiles: [&Profile; 2], work: [f64; 2]) -> Vec<Part> {
    let mut sums = BTreeMap::<(Option<Cause>, Option<usize>), [f64; 2]>::new();
    for (side, profile) in profiles.into_iter().enumerate() {
        let Some(main) = main_thread(profile) else { continue };
        let waits = profile.placed_waits_of(main).map(|own| ((Some(own.wait.cause), own.function), own.wait.ns));
        for (key, ns) in waits.chain([((None, None), main.life.cpu_ns)]) {
            sums.entry(key).or_default()[side] += ns as f64 / work[side];
        }
    }
    let labels = labels(&profiles[1].functions);
    let part = |((cause, function), ns): ((Option<Cause>, Option<usize>), _)| {
        let elsewhere = if cause.is_some() { "code without probes" } else { "all functions" };
        Part { cause, label: function.map_or(elsewhere.into(), |index| labels[index].clone()), ns }
    };
    sums.into_iter().map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::blocked;

    #[test]
    fn the_main_threads_waits_explain_a_change_and_the_rest_is_named() {
        let (old, mut new) = (blocked(), blocked());
        new.threads[0].waits[1].ns += 80_000;
        new.threads.push(Thread { main: false, ..new.threads[0].clone() });
        let plain = Verdict { amounts: [20e3, 120e3], runs: [9; 2], ratio: [6.0, 5.9, 6.1] };
        let mut grid = Grid::default();
        Elapsed::new([&old, &new], [1.0; 2], Some(plain), 0.0).write(&mut grid, 9);
        let expected = "change   old    new  the main thread's  where
+80 µs  2 µs  82 µs        wait: sleep  outer (src/main.rs:3)
Unexplained: +20 µs of the +100 µs of elapsed time.
";
        assert_eq!(grid.render(), expected);
    }

    #[test]
    fn waiting_for_a_core_or_for_work_is_no_change_of_a_saved_profile() {
        let run = |wall_ns, ready_ns, cause, ns| {
            let mut own = Profile { wall_ns, ..blocked() };
            let main = &mut own.threads[0];
            (main.life.ready_ns, main.waits[1].cause, main.waits[1].ns) = (ready_ns, cause, ns);
            own
        };
        let (old, more) = (run(100_000_000, 0, Cause::Sleep, 0), 200_000_000);
        let is_clear = |(ready_ns, cause, ns)| {
            Elapsed::new([&old, &run(old.wall_ns + more, ready_ns, cause, ns)], [1.0; 2], None, 0.0).verdict.is_clear()
        };
        let all = [(0, Cause::Sleep, more), (more, Cause::Sleep, 0), (0, Cause::Event, more)];
        assert_eq!(all.map(is_clear), [true, false, false]);
    }
}
