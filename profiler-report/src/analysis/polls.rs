//! Which long polls kept other tasks waiting.

use crate::base::{OrderBy, vec_of};
use crate::model::{Kind, Node, Part, PartKind, Profile, SlowCall, Thread};

impl Profile {
    /// tokio gives a worker's other tasks to another thread before it runs what is in `block_in_place`.
    fn is_handed_off(&self, part: &Part) -> bool {
        let mut frames = part.stack.into_iter().flat_map(|stack| self.sampling.frames(stack));
        frames.any(|frame| frame.symbol.contains("block_in_place"))
    }

    /// For how long `poll` kept the other tasks of its thread waiting, and the part that took most of that, if one did.
    pub fn stall(&self, thread: &Thread, poll: &SlowCall) -> (u64, Option<Part>) {
        let (mut handed_off_ns, mut rest_ns, mut rest) = (0f64, 0.0, Vec::new());
        for part in self.placed_parts(thread, poll) {
            // Callees overlap with the other parts, and samples fall short of a time by chance.
            let ns = if part.kind == PartKind::Callee { 0.0 } else { part.ns as f64 };
            if self.is_handed_off(&part) {
                handed_off_ns += ns;
            } else {
                rest_ns += ns;
                rest.push(part);
            }
        }
        let ns = (poll.ns as f64 * (1.0 - handed_off_ns / (handed_off_ns + rest_ns).max(1.0))) as u64;
        let parts = vec_of(self.joined_parts(&rest).into_iter().filter(|part| part.ns >= ns / 3));
        // What ran innermost says more than the callee that led there.
        (ns, parts.iter().find(|part| part.kind != PartKind::Callee).or(parts.first()).copied())
    }

    /// Whether the program itself had `thread` poll futures, one after the other, as `block_on` beside a pool does.
    fn polls_alone(&self, thread: &Thread) -> bool {
        let (mut is_in_poll, mut outermost) = (Vec::with_capacity(thread.nodes.len()), Vec::<&Node>::new());
        for node in &thread.nodes {
            let is_inside = node.parent.is_some_and(|parent| is_in_poll[parent]);
            let is_async = self.functions[node.function].kind == Kind::Async;
            is_in_poll.push(is_inside || is_async);
            outermost.extend((is_async && !is_inside).then_some(node));
        }
        let futures = outermost.iter().fold(0, |sum: u64, node| sum.saturating_add(node.calls));
        let is_a_life = |call: &&SlowCall| !call.is_poll && outermost.iter().any(|node| node.function == call.function);
        let mut lives = vec_of(thread.slowest.iter().filter(is_a_life));
        lives.order_by(|life| life.start_ns);
        let are_apart = lives.windows(2).all(|pair| pair[0].start_ns.saturating_add(pair[0].ns) <= pair[1].start_ns);
        (thread.main || outermost.iter().all(|node| node.parent.is_some()))
            && (futures == 1 || futures == lives.len() as u64 && are_apart)
    }
}

pub(super) fn drop_harmless(profile: &mut Profile) {
    for index in 0..profile.threads.len() {
        let (thread, is_alone) = (&profile.threads[index], profile.polls_alone(&profile.threads[index]));
        let is_kept = |call: &&SlowCall| !call.is_poll || !is_alone && profile.stall(thread, call).0 >= call.ns / 20;
        profile.threads[index].slowest = vec_of(thread.slowest.iter().filter(is_kept).cloned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept_polls(profile: &Profile) -> usize {
        profile.inferred().slow_calls().iter().filter(|own| own.1.is_poll).count()
    }

    /// `main` has a future with a long poll, and maybe another that lives at that time.
    fn polling(other_life: Option<u64>) -> Profile {
        let calls = u64::from(other_life.is_some());
        let mut sample = crate::examples::profile(&[("main", 1, 1), ("main;first", 1, 1), ("main;other", calls, 1)]);
        sample.functions[1..].iter_mut().for_each(|own| own.kind = Kind::Async);
        let call =
            |function, is_poll, start_ns| SlowCall { function, is_poll, start_ns, ns: 100, ..SlowCall::default() };
        sample.threads[0].slowest = vec![call(1, true, 0), call(1, false, 0)];
        sample.threads[0].slowest.extend(other_life.map(|start_ns| call(2, false, start_ns)));
        sample
    }

    #[test]
    fn a_future_that_has_its_thread_to_itself_holds_up_no_other() {
        assert_eq!([None, Some(100), Some(99)].map(|other| kept_polls(&polling(other))), [0, 0, 1]);
        let mut in_pool = polling(None);
        (in_pool.threads[0].main, in_pool.threads[0].nodes[1].parent) = (false, None);
        assert_eq!(kept_polls(&in_pool), 1);
    }

    #[test]
    fn only_what_is_outside_block_in_place_is_blamed() {
        let mut sample = crate::examples::blocked();
        sample.sampling.addresses[2].frames[1].symbol = "tokio::task::blocking::block_in_place".into();
        let blocked = |stack, ns| Part { stack: Some(stack), ns, ..sample.threads[0].slowest[0].parts[0] };
        let poll = |parts| SlowCall { start_ns: 50, ns: 4_000, blocked_ns: 4_000, parts, ..SlowCall::default() };
        let stall = |parts| sample.stall(&sample.threads[0], &poll(parts));
        assert_eq!(stall(vec![blocked(2, 4_000)]), (0, None));
        let (ns, culprit) = stall(vec![blocked(2, 3_000), blocked(1, 1_000)]);
        assert_eq!((ns, culprit.unwrap().function), (1_000, Some(2)));
    }

    #[test]
    fn a_poll_is_kept_if_a_twentieth_of_it_is_outside_block_in_place() {
        let kept = |outside_ns: u64| {
            let mut sample = crate::examples::blocked();
            sample.sampling.addresses[2].frames[1].symbol = "tokio::task::blocking::block_in_place".into();
            sample.functions[1].kind = Kind::Async;
            let thread = &mut sample.threads[0];
            thread.nodes[1].calls = 2;
            let blocked = |stack, ns| Part { stack: Some(stack), ns, ..thread.slowest[0].parts[0] };
            let parts = vec![blocked(2, 4_096 - outside_ns), blocked(1, outside_ns)];
            thread.slowest[0] = SlowCall { is_poll: true, ns: 4_096, blocked_ns: 4_096, parts, ..thread.slowest[0] };
            kept_polls(&sample)
        };
        assert_eq!([203, 204].map(kept), [0, 1]);
    }
}
