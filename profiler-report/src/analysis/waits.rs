//! What the waits say of each function.

use crate::base::names::is_of_channel;
use crate::base::text::printable;
use crate::base::{OrderBy, distinct, joined, ranked, vec_of};
use crate::model::{Await, Cause, Code, Function, Kind, Life, MANY_CALLS, Profile, Thread, Wait};
use std::cmp::Reverse;

/// What the waits say of each function, and of the whole.
#[derive(Debug, Default, PartialEq)]
pub struct Waiting {
    /// For each function, the time blocked when it was the innermost with probes.
    pub self_ns: Vec<u64>,
    /// The part of that which was not idle.
    pub stalled_ns: Vec<u64>,
    /// For each function, the time blocked when it was running at all.
    pub total_ns: Vec<u64>,
    /// For each function, the part of its measured self time that was idle.
    pub measured_idle_ns: Vec<u64>,
    /// All the time that was blocked and not idle.
    pub whole_stalled_ns: u64,
    /// All the time that was idle.
    pub whole_idle_ns: u64,
    /// The lives of all threads.
    pub life: Life,
}

impl Waiting {
    /// The states that [`Waiting::states_ns`] divides a life into.
    pub const STATES: [&str; 5] = ["running", "blocked", "idle", "ready but without a core", "in unseen waits"];

    /// The time of the threads in each of those.
    pub fn states_ns(&self) -> [u64; 5] {
        let Waiting { whole_stalled_ns, whole_idle_ns, life: Life { ns, cpu_ns, ready_ns }, .. } = *self;
        let unseen_ns = [cpu_ns, whole_stalled_ns, whole_idle_ns, ready_ns].into_iter().fold(ns, u64::saturating_sub);
        [cpu_ns, whole_stalled_ns, whole_idle_ns, ready_ns, unseen_ns]
    }
}

/// All the waits at one line for one cause.
pub(crate) struct WaitPlace {
    pub function: Option<usize>,
    pub line: u32,
    pub cause: Cause,
    pub ns: u64,
    pub count: u64,
}

impl WaitPlace {
    /// Those of `waits`, the longest first.
    pub fn all<'a>(waits: impl Iterator<Item = &'a PlacedWait<'a>>) -> Vec<WaitPlace> {
        let place = |&PlacedWait { wait, function, line, .. }| {
            let Wait { cause, ns, count, .. } = *wait;
            WaitPlace { function, line, cause, ns, count }
        };
        let add = |sum: &mut WaitPlace, own: WaitPlace| (sum.ns, sum.count) = (sum.ns + own.ns, sum.count + own.count);
        let mut sums = joined(vec_of(waits.map(place)), |own| (own.function, own.line, own.cause), add);
        sums.order_by(|own| Reverse(own.ns));
        sums
    }
}

/// A wait, with the innermost function that it was in.
#[derive(Clone, Copy)]
pub struct PlacedWait<'a> {
    /// The wait.
    pub wait: &'a Wait,
    /// That function.
    pub function: Option<usize>,
    /// The line that it was at, or 0.
    pub line: u32,
    /// Whether its thread had nothing to do.
    pub is_idle: bool,
}

/// A lock that threads were blocked on. Its lists have the longest first.
pub struct Lock {
    /// The static that it is in, or else where it is taken. It is printable.
    pub name: String,
    /// The time that was lost on it.
    pub ns: u64,
    /// In how many waits.
    pub count: u64,
    /// That time by who waited.
    pub waiters: Vec<(Option<usize>, u64)>,
    /// The same by who held it, with what that one was mostly blocked on meanwhile.
    pub holders: Vec<(Option<usize>, u64, Option<Cause>)>,
}

impl Profile {
    /// The waits of all threads.
    pub fn placed_waits(&self) -> Vec<PlacedWait<'_>> {
        vec_of(self.threads.iter().flat_map(|thread| self.placed_waits_of(thread)))
    }

    /// Those of one.
    pub fn placed_waits_of<'a>(&'a self, thread: &'a Thread) -> impl Iterator<Item = PlacedWait<'a>> {
        thread.waits.iter().map(move |wait| {
            let function = self.running_at(thread, wait.node, wait.stack).first().copied();
            let frame = self.sampling.innermost(wait.stack).filter(|frame| frame.function == function);
            let line = frame.map_or(0, |frame| frame.line);
            PlacedWait { wait, function, line, is_idle: self.is_idle(thread, wait) }
        })
    }

    /// Where futures were suspended, once for each `.await`, the longest first. The longest wait there gives it its holder.
    pub(crate) fn await_places(&self) -> Vec<Await> {
        let mut all = self.awaits.clone();
        all.order_by(|own| Reverse(own.ns));
        let mut sums = joined(all, |own| (own.function, own.line), Await::add);
        sums.order_by(|own| Reverse(own.ns));
        sums
    }

    /// The printable name of the lock that an `.await` is for, if it is for one.
    pub fn awaited_lock(&self, own: &Await) -> Option<String> {
        own.is_lock
            .then(|| format!("the lock awaited at {}:{}", printable(&self.functions[own.function].file), own.line))
    }

    /// The same for a wait that held its thread up.
    pub fn lock_of(&self, placed: &PlacedWait) -> Option<String> {
        (placed.wait.cause == Cause::Lock && !placed.is_idle).then(|| self.lock_name(placed.wait))
    }

    /// The function that had the lock of `wait`, if that is known.
    pub fn holder_of(&self, wait: &Wait) -> Option<usize> {
        self.sampling.innermost(wait.holder?)?.function
    }

    fn lock_name(&self, wait: &Wait) -> String {
        let mut in_static = wait.lock.into_iter().flat_map(|stack| self.sampling.frames(stack));
        let place =
            self.sampling.innermost(wait.stack).and_then(|frame| Some((&self.functions[frame.function?], frame.line)));
        match (in_static.find(|frame| frame.code != Code::C), place) {
            (Some(data), _) => printable(&data.symbol),
            (None, Some((own, line))) => {
                format!("the lock taken at {}:{}", printable(&own.file), if line > 0 { line } else { own.line })
            }
            (None, None) => "a lock in code without probes".into(),
        }
    }

    /// The locks of those waits, the costliest first.
    pub fn locks(&self, placed: &[PlacedWait]) -> Vec<Lock> {
        let mut named = vec_of(placed.iter().filter_map(|own| Some((self.lock_of(own)?, own))));
        named.order_by(|own| own.0.clone());
        let mut locks = Vec::new();
        for group in named.chunk_by(|left, right| left.0 == right.0) {
            let mut lock = Lock { name: group[0].0.clone(), ns: 0, count: 0, waiters: Vec::new(), holders: Vec::new() };
            let (mut waiters, mut holders) = (Vec::new(), Vec::new());
            for &(_, &PlacedWait { wait, function, .. }) in group {
                (lock.ns, lock.count) = (lock.ns + wait.ns, lock.count + wait.count);
                waiters.push((function, wait.ns));
                holders.push((self.holder_of(wait), wait.ns));
            }
            for (function, ns) in ranked(holders) {
                let held = group.iter().filter(|own| self.holder_of(own.1.wait) == function);
                let causes = ranked(vec_of(held.map(|own| (own.1.wait.holder_cause, own.1.wait.ns))));
                lock.holders.push((function, ns, causes[0].0));
            }
            locks.push(Lock { waiters: ranked(waiters), ..lock });
        }
        locks.order_by(|lock| Reverse(lock.ns));
        locks
    }

    /// Whether waits were watched for.
    pub fn knows_waits(&self) -> bool {
        self.threads.iter().any(|thread| thread.life.ns > 0)
    }

    /// Whether the wait is in a channel's own code, and not for a condition, a pool or an executor.
    fn is_for_message(&self, wait: &Wait) -> bool {
        let mut inside = self.sampling.frames(wait.stack).take_while(|frame| frame.function.is_none());
        let callee = self.sampling.calls(wait.stack).next().map_or("", |call| call.1);
        wait.cause == Cause::Channel && (is_of_channel(callee) || inside.any(|frame| is_of_channel(&frame.symbol)))
    }

    /// Whether a thread may have had nothing to do. Otherwise it was held up in its work.
    pub fn is_idle(&self, thread: &Thread, wait: &Wait) -> bool {
        if let Some(is_idle) = wait.was_idle {
            return is_idle;
        }
        let is_request = |function: &Function| {
            function.kind == Kind::Async || function.kind == Kind::Span && function.durations.calls() >= MANY_CALLS
        };
        let calls = || self.sampling.frames(wait.stack).filter_map(|frame| Some((frame.function?, frame.line)));
        let is_for_reply = calls().take(2).any(|(function, line)| self.functions[function].reply_lines.contains(&line));
        let is_in_request = || crate::model::path(thread, wait.node).any(|own| is_request(&self.functions[own]));
        let holds_up_program = || thread.main && self.is_for_message(wait);
        // The workers of a pool may queue for a lock on their channel.
        let cause = if wait.cause == Cause::Lock { wait.holder_cause } else { Some(wait.cause) };
        let is_a_librarys = !thread.main && wait.node.is_none() && calls().next().is_none();
        wait.cause == Cause::Join
            || is_a_librarys
            || cause.is_some_and(Cause::is_for_work) && !is_for_reply && !is_in_request() && !holds_up_program()
    }

    /// What the waits say.
    pub fn waiting(&self) -> Waiting {
        self.waiting_of(&self.threads)
    }

    /// The same of some threads.
    pub fn waiting_of<'a>(&self, threads: impl IntoIterator<Item = &'a Thread>) -> Waiting {
        let [self_ns, stalled_ns, total_ns, measured_idle_ns] = self.zeroes();
        let mut sums = Waiting { self_ns, stalled_ns, total_ns, measured_idle_ns, ..Waiting::default() };
        for thread in threads {
            sums.life.add(&thread.life);
            for wait in &thread.waits {
                let running = self.running_at(thread, wait.node, wait.stack);
                let stalled_ns = if self.is_idle(thread, wait) { 0 } else { wait.ns };
                sums.whole_stalled_ns += stalled_ns;
                sums.whole_idle_ns += wait.ns - stalled_ns;
                wait.node.inspect(|&node| sums.measured_idle_ns[thread.nodes[node].function] += wait.ns - stalled_ns);
                if let Some(&innermost) = running.first() {
                    sums.self_ns[innermost] += wait.ns;
                    sums.stalled_ns[innermost] += stalled_ns;
                }
                distinct(running).into_iter().for_each(|function| sums.total_ns[function] += wait.ns);
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::blocked;
    use crate::model::Measure;

    #[test]
    fn a_wait_goes_to_the_innermost_function_however_short() {
        let waiting = blocked().waiting();
        assert_eq!((waiting.self_ns, waiting.stalled_ns), (vec![9_000, 0, 2_000, 4_000], vec![0, 0, 2_000, 4_000]));
        assert_eq!(waiting.total_ns, [15_000, 6_000, 6_000, 4_000]);
        assert_eq!(blocked().on(Measure::Wait).whole_cost(), 6_000);
    }

    #[test]
    fn a_queue_for_work_is_idle_and_a_reply_within_a_request_is_not() {
        let mut sample = blocked();
        sample.threads[0].waits[0].holder_cause = Some(Cause::Channel);
        assert_eq!(sample.waiting().stalled_ns[3], 0);
        let mut asking = sample.clone();
        asking.functions[3].reply_lines = vec![4];
        assert_eq!(asking.waiting().stalled_ns[3], 4_000);
        sample.functions[1].durations.histogram = vec![(10, MANY_CALLS)];
        assert_eq!(sample.waiting().stalled_ns[3], 4_000);
    }

    #[test]
    fn a_message_holds_up_the_main_thread_and_a_pool_does_not() {
        let stalled_ns = |main, symbol: &str| {
            let mut sample = blocked();
            sample.sampling.addresses[2].frames[0].symbol = symbol.into();
            (sample.threads[0].main, sample.threads[0].waits[0].cause) = (main, Cause::Channel);
            sample.waiting().stalled_ns[3]
        };
        let (message, pool) = ("std::sync::mpsc::Receiver<T>::recv", "rayon_core::latch::LockLatch::wait");
        assert_eq!([stalled_ns(true, message), stalled_ns(false, message), stalled_ns(true, pool)], [4_000, 0, 0]);
    }

    #[test]
    fn merging_adds_up_and_does_not_grow() {
        let sum = Profile::merged(vec![blocked(); 3]);
        assert_eq!((sum.threads[0].waits.len(), sum.waiting().whole_stalled_ns), (3, 18_000));
        assert_eq!(sum.threads[0].life.ns, 3 * blocked().threads[0].life.ns);
    }

    #[test]
    fn waits_add_up_by_place_by_lock_and_by_state() {
        let mut sample = blocked();
        let thread = &mut sample.threads[0];
        let first = thread.waits[0];
        thread.waits.extend([Wait { ns: 500, count: 3, holder: Some(0), holder_cause: None, ..first }]);
        thread.waits.extend([Wait { ns: 70, lock: None, ..first }]);
        thread.life.ns = 21_000;
        let placed = sample.placed_waits();
        let places = Vec::from_iter(WaitPlace::all(placed.iter()).iter().map(|own| (own.line, own.ns, own.count)));
        assert_eq!(places, [(2, 9_000, 2), (4, 4_570, 7), (3, 2_000, 2)]);
        let [table, nameless] = &sample.locks(&placed)[..] else { panic!() };
        assert_eq!((&*table.name, table.ns, table.count), ("app::TABLE", 4_500, 5));
        assert_eq!(table.holders, [(Some(2), 4_000, Some(Cause::Sleep)), (Some(0), 500, None)]);
        assert_eq!(nameless.name, "the lock taken at src/main.rs:4");
        assert_eq!(sample.waiting().states_ns(), [400, 6_570, 9_000, 4_600, 430]);
        assert_eq!(sample.waiting().measured_idle_ns, [9_000, 0, 0, 0]);
    }

    #[test]
    fn only_a_librarys_own_thread_is_idle_whatever_it_waits_for() {
        let mut sample = blocked();
        let mut is_idle = |main, node, stack| {
            sample.threads[0].main = main;
            sample.is_idle(&sample.threads[0], &Wait::new(node, stack, Cause::File, 1, 1))
        };
        let all =
            [is_idle(false, None, 5), is_idle(true, None, 5), is_idle(false, Some(0), 5), is_idle(false, None, 1)];
        assert_eq!(all, [true, false, false, false]);
    }

    #[test]
    fn an_await_is_listed_once_with_the_holder_of_its_longest_wait() {
        let own = |line, holder, ns| Await { function: 1, line, is_lock: true, holder: Some(holder), count: 1, ns };
        let sample = Profile { awaits: vec![own(7, 0, 10), own(8, 0, 25), own(7, 2, 20)], ..blocked() };
        let places = sample.await_places();
        assert_eq!(
            Vec::from_iter(places.iter().map(|own| (own.line, own.holder, own.ns))),
            [(7, Some(2), 30), (8, Some(0), 25)]
        );
        assert_eq!(sample.awaited_lock(&places[0]).unwrap(), "the lock awaited at src/main.rs:7");
    }
}
