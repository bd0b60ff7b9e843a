//! How the time of the slowest calls divides.

use crate::base::{OrderBy, vec_of};
use crate::model::{Part, PartKind, Profile, Sample, SlowCall, Thread, path};
use std::cmp::Reverse;

impl Profile {
    /// Every call that is kept, with its thread, the slowest first.
    pub fn slow_calls(&self) -> Vec<(&Thread, &SlowCall)> {
        let mut calls =
            vec_of(self.threads.iter().flat_map(|thread| thread.slowest.iter().map(move |call| (thread, call))));
        calls.order_by(|(_, call)| Reverse(call.ns));
        calls
    }

    /// The samples of `thread` during `call`, unless some may be those of other futures.
    fn samples_in<'a>(&self, thread: &'a Thread, call: &SlowCall) -> Option<Vec<&'a Sample>> {
        let is_in_call = |sample: &&Sample| {
            !sample.is_missed
                && sample.at_ns.wrapping_sub(call.start_ns) < call.ns
                && path(thread, sample.node).any(|function| function == call.function)
        };
        (call.suspended_ns <= call.ns / 20 && self.plain_cpu_ns == 0)
            .then(|| vec_of(thread.samples.iter().filter(is_in_call)))
    }

    /// The most that one of those stands for.
    pub fn sample_ns_in(&self, thread: &Thread, call: &SlowCall) -> f64 {
        self.running_parts(thread, call).iter().map(|part| part.ns).max().unwrap_or(1) as f64
    }

    /// How long `call` ran, and how long its thread lacked a core meanwhile, as far as its samples fall short.
    pub fn running_and_ready_ns(&self, thread: &Thread, call: &SlowCall) -> [u64; 2] {
        let unblocked_ns = call.ns.saturating_sub(call.suspended_ns).saturating_sub(call.blocked_ns);
        let samples = self.samples_in(thread, call).filter(|_| !thread.samples.is_empty());
        let whole_ns = |sample: &Sample| sample.ns.saturating_mul(self.mean_of.max(1));
        let lack_ns =
            samples.map_or(0, |samples| samples.into_iter().map(whole_ns).fold(unblocked_ns, u64::saturating_sub));
        let chance_ns =
            thread.samples.iter().filter(|own| !own.is_missed).map(whole_ns).max().unwrap_or(0).saturating_mul(2);
        let ready_ns = if lack_ns > chance_ns { lack_ns.min(thread.life.ready_ns) } else { 0 };
        [unblocked_ns - ready_ns, ready_ns]
    }

    /// What the samples of `thread` found running during `call`.
    fn running_parts(&self, thread: &Thread, call: &SlowCall) -> Vec<Part> {
        let (samples, [running_ns, _]) =
            (self.samples_in(thread, call).unwrap_or_default(), self.running_and_ready_ns(thread, call));
        let factor = (running_ns as f64 / samples.iter().map(|sample| sample.ns as f64).sum::<f64>())
            .min(self.mean_of.max(1) as f64);
        let part = |sample: &Sample| Part {
            kind: PartKind::Running,
            ns: (sample.ns as f64 * factor) as u64,
            function: path(thread, sample.node).next(),
            stack: Some(sample.stack),
            cause: None,
        };
        vec_of(samples.into_iter().map(part))
    }

    /// The parts of a `call` of `thread`, the longest first. Each has its function and no stack, and is there once.
    pub fn parts_of(&self, thread: &Thread, call: &SlowCall) -> Vec<Part> {
        self.joined_parts(&self.placed_parts(thread, call))
    }

    /// The same with their stacks, as they were seen.
    pub(super) fn placed_parts(&self, thread: &Thread, call: &SlowCall) -> Vec<Part> {
        [&call.parts[..], &self.running_parts(thread, call)].concat()
    }

    pub(super) fn joined_parts(&self, placed: &[Part]) -> Vec<Part> {
        let mut parts: Vec<Part> = Vec::new();
        let mut places = crate::base::Interner::default();
        for part in placed {
            let function = part.stack.and_then(|stack| self.sampling.innermost(stack)).map(|frame| frame.function);
            let part = Part { function: function.unwrap_or(part.function), stack: None, ..*part };
            match parts.get_mut(places.index((part.kind, part.function, part.cause))) {
                Some(sum) => sum.ns = sum.ns.saturating_add(part.ns),
                None => parts.push(part),
            }
        }
        parts.order_by(|part| Reverse(part.ns));
        parts
    }

    /// A part from [`Profile::parts_of`], in printable words.
    pub fn describe(&self, part: &Part) -> String {
        let name = self.name_or(part.function, "code without probes");
        match (part.kind, part.cause) {
            (_, Some(cause)) => format!("{} in {name}", cause.label()),
            (PartKind::Callee, _) => name,
            _ => format!("in {name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::blocked;

    #[test]
    fn merging_keeps_the_slowest_with_their_parts() {
        let sum = Profile::merged((0..9).map(|number| {
            let mut part = blocked();
            (part.threads[0].id, part.threads[0].slowest[0].ns) = (number, 7_000 + u64::from(number * 5 % 9));
            part
        }));
        let calls = sum.slow_calls();
        assert_eq!(Vec::from_iter(calls.iter().map(|(_, call)| call.ns)), [7_008, 7_007, 7_006, 7_005]);
        let parts = Vec::from_iter(sum.parts_of(calls[0].0, calls[0].1).iter().map(|part| sum.describe(part)));
        assert_eq!(parts, ["outer", "lock in inner"]);
    }

    #[test]
    fn samples_divide_the_running_time_and_never_add_to_it() {
        let sample = blocked();
        let call = SlowCall { function: 1, start_ns: 2, ns: 3, ..SlowCall::default() };
        let parts = sample.parts_of(&sample.threads[0], &call);
        assert_eq!(Vec::from_iter(parts.iter().map(|part| (part.function, part.ns))), [(Some(3), 2), (Some(2), 1)]);
    }

    #[test]
    fn what_a_calls_samples_fall_short_by_is_time_without_a_core_unless_chance_explains_it() {
        let sample = blocked();
        let divided = |ns, suspended_ns| {
            let call = SlowCall { function: 1, start_ns: 1, ns, suspended_ns, ..SlowCall::default() };
            sample.running_and_ready_ns(&sample.threads[0], &call)
        };
        assert_eq!([1_000, 1_001, 9_000].map(|ns| divided(ns, 0)), [[1_000, 0], [800, 201], [4_400, 4_600]]);
        // The samples of one that was suspended for long may be other futures'.
        assert_eq!([100, 101].map(|suspended_ns| divided(2_000, suspended_ns)), [[800, 1_100], [1_899, 0]]);
    }
}
