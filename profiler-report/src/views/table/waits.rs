//! What threads were blocked on, and how their time divides.

use super::Table;
use crate::analysis::{Lock, PlacedWait, WaitPlace, Waiting};
use crate::base::text::{duration, grouped, percent};
use crate::base::vec_of;
use crate::model::Cause;

/// Waits are shown once they are this share of the runtime, and each row if it is this share of that or of the waits.
const LEAST_PERCENT: f64 = 5.0;
const LEAST_ROW_PERCENT: f64 = 0.5;
/// A shorter wait is not worth a word.
const NOTABLE_NS: u64 = 20_000_000;
const IDLE_TITLE: &str = "idle or held up, until a message, an event or a thread's end";

impl Table<'_> {
    pub(super) fn is_notable(&self, ns: u64) -> bool {
        ns > 0 && percent(ns, self.profile.wall_ns) >= LEAST_PERCENT
    }

    pub(super) fn waits_matter(&self) -> bool {
        self.is_notable(self.analysis.waiting.whole_stalled_ns) || self.style.order == super::Order::Wait
    }

    pub(super) fn mostly_waited(&self) -> bool {
        self.profile.cpu_ns < self.profile.wall_ns / 4 * 3 && self.profile.wall_ns >= NOTABLE_NS
    }

    pub(super) fn wait_cell(&self, ns: u64) -> Option<String> {
        self.waits_matter().then(|| if ns == 0 { "-".into() } else { duration(ns) })
    }

    /// The label of a function, with that line in place of its first, unless that is 0.
    pub(super) fn label_at(&self, function: Option<usize>, line: u32) -> String {
        let label = self.analysis.label(function);
        let Some(own) = function.filter(|_| line > 0).map(|function| &self.profile.functions[function]) else {
            return label.into();
        };
        label.rsplit_once(&format!(":{}", own.line)).map_or(label.into(), |(start, _)| format!("{start}:{line})"))
    }

    #[inline(never)]
    pub(super) fn waits_sections(&mut self) {
        let mut placed = self.profile.placed_waits();
        placed.retain(|own| {
            self.selects(own.function) || self.profile.lock_of(own).is_some_and(|name| self.names(&name))
        });
        let is_wanted =
            self.waits_matter() || self.mostly_waited() && self.is_notable(self.analysis.waiting.whole_idle_ns);
        if is_wanted && (self.waits_matter() || !self.style.is_brief) {
            self.places_section(&placed, false);
            self.locks_section(&self.profile.locks(&placed));
        }
        let has_awaits = self.awaits_section();
        // Any of these may be for the reply to a request, but a join is for what the other rows explain.
        placed.retain(|own| !(self.style.is_brief && self.waits_matter() && own.wait.cause == Cause::Join));
        if is_wanted && !(self.style.is_brief && (has_awaits || !self.mostly_waited())) {
            self.places_section(&placed, true);
        }
    }

    fn places_section(&mut self, placed: &[PlacedWait], is_idle: bool) {
        let waiting = &self.analysis.waiting;
        let (rows, whole_ns, title) = match is_idle {
            false => (self.section_rows(), waiting.whole_stalled_ns, "blocked in"),
            true => (self.fewer_rows(), waiting.whole_idle_ns, IDLE_TITLE),
        };
        let mut sums = WaitPlace::all(placed.iter().filter(|own| own.is_idle == is_idle));
        let least = if self.style.is_brief { 2.0 * LEAST_ROW_PERCENT } else { LEAST_ROW_PERCENT };
        sums.retain(|own| percent(own.ns, whole_ns.min(self.profile.wall_ns)) >= least);
        for (position, WaitPlace { function, line, cause, ns, count }) in sums.into_iter().take(rows).enumerate() {
            if position == 0 {
                self.grid.columns(&[8, 9, 13]);
                self.grid.heading(["wait", "times", "cause"], title);
            }
            let label = self.label_at(function, line);
            self.grid.row([duration(ns), grouped(count), cause.label().into()], &label);
        }
    }

    #[inline(never)]
    fn locks_section(&mut self, locks: &[Lock]) {
        let is_shown = |lock: &&Lock| match self.style.is_brief {
            true => self.is_notable(lock.ns),
            false => percent(lock.ns, self.analysis.waiting.whole_stalled_ns) >= LEAST_ROW_PERCENT,
        };
        let (most_locks, most_waiters) = if self.style.is_brief { (1, 0) } else { (self.fewer_rows(), 2) };
        for (position, lock) in vec_of(locks.iter().filter(is_shown).take(most_locks)).iter().enumerate() {
            if position == 0 {
                self.grid.columns(&[8, 9]);
                self.grid.heading(["lost", "times"], "contended locks");
            }
            self.grid.row([duration(lock.ns), grouped(lock.count)], "").between(&lock.name, "");
            let waiters =
                lock.waiters.iter().take(most_waiters).map(|&(function, ns)| ("waited for by", function, ns, None));
            let holders = lock.holders.iter().take(2).map(|&(function, ns, cause)| ("held by", function, ns, cause));
            for (role, function, ns, cause) in waiters.chain(holders).filter(|own| own.2 >= lock.ns / 10) {
                let name = self.profile.name_or(function, "unknown code");
                let meanwhile =
                    cause.map(|cause| format!(", while blocked itself ({})", cause.label())).unwrap_or_default();
                let line = self.grid.row([String::new(), format!("{:.0}%", percent(ns, lock.ns))], &name);
                line.between(&format!("  {role} "), &meanwhile);
            }
        }
    }

    /// Where the time of threads went, if running does not explain it.
    pub(super) fn lives_note(&mut self) {
        let (ns, states_ns @ [cpu_ns, .., unseen_ns]) =
            (self.analysis.waiting.life.ns, self.analysis.waiting.states_ns());
        // A first report has shown the waits that were seen.
        let is_telling = !self.style.is_brief || percent(unseen_ns, ns) >= 10.0 && unseen_ns >= NOTABLE_NS;
        let is_unexplained =
            self.waits_matter() || self.mostly_waited() || self.analysis.is_crowded() || !self.profile.is_whole();
        if is_telling && is_unexplained && ns > 0 && cpu_ns > 0 {
            let parts = states_ns.map(|part_ns| percent(part_ns, ns).round()).into_iter().zip(Waiting::STATES);
            let parts = vec_of(parts.filter(|part| part.0 > 0.0).map(|(share, state)| format!("{share}% {state}")));
            self.grid.note(format!("Of {} in threads: {}.", duration(ns), parts.join(", ")));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::examples::blocked;
    use crate::views::table::{Style, render};

    #[test]
    fn the_lock_and_its_holder_are_named_and_the_idle_come_last() {
        let expected = "    wait      times          cause  blocked in
 4.00 µs          2           lock  inner (src/main.rs:4)
 2.00 µs          2          sleep  outer (src/main.rs:3)
    lost      times  contended locks
 4.00 µs          2  app::TABLE
               100%    waited for by inner
               100%    held by outer, while blocked itself (sleep)
    wait      times          cause  idle or held up, until a message, an event or a thread's end
 9.00 µs          2           join  main (src/main.rs:2)
";
        let table = render(&blocked(), Style::default());
        assert!(table.contains(expected), "{table}");
        assert!(
            table.contains("Of 20.0 µs in threads: 2% running, 30% blocked, 45% idle, 23% ready but without a core.")
        );
    }

    #[test]
    fn idle_time_does_not_lift_a_row_of_elapsed_time() {
        let mut sample = blocked();
        sample.threads[0].nodes[0].cost += 9_000;
        let table = render(&sample, Style { clock: Some(crate::model::Measure::Elapsed), ..Style::default() });
        assert!(table.lines().nth(2).unwrap().ends_with("main (src/main.rs:1) [mostly idle]"), "{table}");
    }

    #[test]
    fn a_busy_machine_is_named() {
        let mut sample = blocked();
        assert!(!render(&sample, Style::default()).contains("too busy"));
        sample.threads[0].life.ready_ns = 30_000_000;
        assert!(
            render(&sample, Style::default())
                .contains("too busy to trust elapsed times: threads lacked a core for 30.0 ms")
        );
    }
}
