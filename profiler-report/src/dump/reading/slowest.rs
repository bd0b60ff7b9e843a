//! The slowest calls of a dump.

use super::Reading;
use crate::dump::{CallRecord, PartRecord, Source};
use crate::model::{Part, SlowCall};

impl Reading {
    /// Its parts have the ids of sites for functions, until [`name_parts`](Self::name_parts) is called.
    pub(super) fn slow_call(&mut self, source: &mut Source) -> SlowCall {
        let CallRecord { is_poll, start, ticks, suspended, blocked, executor_busy } = CallRecord::read(source);
        let parts = source.list(|source| {
            let PartRecord { kind, site, cause, ticks } = PartRecord::read(source);
            let function = cause.is_none().then_some(site as usize);
            Part { kind, ns: self.ns(ticks as f64), function, stack: self.any_stack(source), cause }
        });
        let to_ns = |ticks: u64| self.ns(ticks as f64);
        let [ns, suspended_ns, blocked_ns, ready_ns] =
            [to_ns(ticks), to_ns(suspended), to_ns(blocked), to_ns(executor_busy)];
        SlowCall { function: 0, is_poll, start_ns: self.moment(start), ns, blocked_ns, suspended_ns, ready_ns, parts }
    }

    /// To be called once all threads have been read.
    pub(super) fn name_parts(&mut self) {
        let calls = self.profile.threads.iter_mut().flat_map(|thread| &mut thread.slowest);
        for part in calls.flat_map(|call| &mut call.parts) {
            part.function = part.function.and_then(|id| self.function_of_id.get(&(id as u64)).copied());
        }
    }
}
