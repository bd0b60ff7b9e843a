//! The waits of a dump.

use super::Reading;
use crate::base::{OrderBy, vec_of};
use crate::dump::Source;
use crate::model::{Await, Cause, Interval, Life, Wait};

struct Read {
    wait: Wait,
    /// The part of it after the thread was due to run again, where that is known.
    late_ns: u64,
    has_place: bool,
}

impl Reading {
    #[inline(never)]
    pub(super) fn waits(&mut self, source: &mut Source) {
        while source.more() {
            let [id, is_alive, ns, cpu_ns, ready_ns] = source.numbers();
            let ns = ns + is_alive * self.idle_ns;
            let mut waits = source.list(|source| self.wait(source, id));
            take_off_excess(&mut waits, ns.saturating_sub(cpu_ns).saturating_sub(ready_ns));
            if let Some(thread) = self.thread(id) {
                thread.life = Life { ns, cpu_ns, ready_ns };
                thread.waits = vec_of(waits.into_iter().filter(|read| read.has_place).map(|read| read.wait));
            }
        }
        [self.profile.sampling.lost_intervals] = source.numbers();
        while source.more() {
            let [id, start, end] = source.numbers();
            let interval =
                Interval { stack: self.stack(source), start_ns: self.moment(start), end_ns: self.moment(end) };
            let Some(thread) = self.thread(id) else { continue };
            thread.intervals.push(interval);
        }
    }

    pub(super) fn awaits(&mut self, source: &mut Source) {
        while source.more() {
            let [site, line, is_lock, holder, count, ticks] = source.numbers();
            let [function, holder] = [site, holder].map(|key| self.function_index.get(&key).copied());
            let (line, is_lock, ns) = (line as u32, is_lock == 1, self.ns(ticks as f64));
            self.profile.awaits.extend(function.map(|function| Await { function, line, is_lock, holder, count, ns }));
        }
    }

    fn wait(&mut self, source: &mut Source, thread: u64) -> Read {
        let [path, cause, holder_cause, count, ticks, late_ticks, is_under_way] = source.numbers();
        let (cause, holder_cause) = (Cause::numbered(cause), Cause::numbered(holder_cause));
        let (stack, lock) = (self.stack(source), self.any_stack(source));
        let (holder, holder_stack) = (self.any_stack(source), self.any_stack(source));
        let (node, cause, ns) = (self.node(thread, path), cause.unwrap_or(Cause::Channel), self.ns(ticks as f64));
        let ns = ns + is_under_way * self.idle_ns;
        let wait =
            Wait { lock, holder, holder_stack, holder_cause, ..Wait::new(node.flatten(), stack, cause, count, ns) };
        Read { wait, late_ns: self.ns(late_ticks as f64).min(ns), has_place: node.is_some() }
    }
}

/// A call that blocks also runs, and waits for a core when it is woken. The kernel knows the sum of those, and so how long
/// the thread was `blocked_ns` in all. What the calls took beyond that comes off those that are known to have ended late,
/// and the rest off all, equally for each.
fn take_off_excess(waits: &mut [Read], blocked_ns: u64) {
    let share = |whole: u64, part: u64, of: u64| (u128::from(whole) * u128::from(part) / u128::from(of.max(1))) as u64;
    let sum = |waits: &[Read], figure: fn(&Read) -> u64| waits.iter().map(figure).sum::<u64>();
    let excess_ns = |waits: &[Read]| sum(waits, |read| read.wait.ns).saturating_sub(blocked_ns);
    let late_ns = sum(waits, |read| read.late_ns);
    let explained_ns = excess_ns(waits).min(late_ns);
    waits.iter_mut().for_each(|read| read.wait.ns -= share(explained_ns, read.late_ns, late_ns));

    let (mut rest_ns, mut left) = (excess_ns(waits), sum(waits, |read| read.wait.count));
    let mut shortest_first = vec_of(waits.iter_mut().map(|read| &mut read.wait));
    shortest_first.order_by(|wait| wait.ns / wait.count.max(1));
    for wait in shortest_first {
        let share_ns = share(rest_ns, wait.count, left).min(wait.ns);
        (wait.ns, rest_ns, left) = (wait.ns - share_ns, rest_ns - share_ns, left - wait.count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_of_waking_comes_off_the_late_first_and_leaves_none_negative() {
        let read =
            |(count, ns, late_ns)| Read { wait: Wait::new(None, 0, Cause::Sleep, count, ns), late_ns, has_place: true };
        let after = |blocked_ns| {
            let mut waits = [(1, 1_500, 500), (10, 20, 0), (9, 900, 0)].map(read);
            take_off_excess(&mut waits, blocked_ns);
            waits.map(|read| read.wait.ns)
        };
        assert_eq!([5_000, 2_320, 1_800].map(after), [[1_500, 20, 900], [1_400, 20, 900], [990, 0, 810]]);
    }
}
