//! The samples of a dump, and the stacks that they and other records have.

use super::Reading;
use crate::base::{Interner, Map, OrderBy, vec_of};
use crate::dump::Source;
use crate::model::{Address, Code, Frame, Gauge, Module, Sample, Side, Thread};
use std::mem::take;

impl Reading {
    pub(super) fn stack(&mut self, source: &mut Source) -> usize {
        self.stacks.index(source.list(|source| self.addresses.index(source.number())))
    }

    /// The same, unless it is empty.
    pub(super) fn any_stack(&mut self, source: &mut Source) -> Option<usize> {
        let is_empty = !Source(source.0).more();
        Some(self.stack(source)).filter(|_| !is_empty)
    }

    /// The node for a thread's path, unless that is paused or is newer than the dump of its tree. The root is path 0.
    pub(super) fn node(&self, thread: u64, path: u64) -> Option<Option<usize>> {
        let Some(path) = (path as usize).checked_sub(1) else { return Some(None) };
        let &(node, is_paused) = self.placed[*self.thread_index.get(&thread)?].get(path)?;
        (!is_paused).then_some(node)
    }

    pub(super) fn thread(&mut self, id: u64) -> Option<&mut Thread> {
        Some(&mut self.profile.threads[*self.thread_index.get(&id)?])
    }

    #[inline(never)]
    pub(super) fn samples(&mut self, source: &mut Source) {
        // Where each is in its thread, by the thread's id and the path.
        let mut gauges = Map::default();
        while source.more() {
            let [id, path, ns] = source.numbers();
            if let (Some(node), Some(thread)) = (self.node(id, path), self.thread(id)) {
                gauges.insert((id, path), thread.gauges.len());
                thread.gauges.push(Gauge { node, ns });
            }
        }
        let ([taken], mut tags) = (source.numbers(), Interner::default());
        while source.more() {
            let [id, path, gauge, side, at_ns, ns] = source.numbers();
            let (tag, stack) = (source.list(|source| tags.index(source.text())).pop(), self.stack(source));
            let gauge = gauge.checked_sub(1).and_then(|path| gauges.get(&(id, path)).copied());
            let side = [Side::User, Side::SystemCall, Side::Kernel].into_iter().find(|&own| own as u64 + 1 == side);
            let node = self.node(id, path);
            let Some(thread) = self.thread(id) else { continue };
            match (node, gauge) {
                (Some(node), _) => {
                    thread.samples.push(Sample { node, stack, at_ns, ns, tag, gauge, side, ..Sample::default() })
                }
                // A short pause has no gauge of its own, and its time is in no function.
                (None, Some(gauge)) => thread.gauges[gauge].ns = thread.gauges[gauge].ns.saturating_sub(ns),
                (None, None) => {}
            }
        }
        self.profile.threads.iter_mut().for_each(|thread| thread.samples.order_by(|sample| sample.at_ns));
        (self.profile.sampling.taken, self.profile.sampling.tags) = (taken, tags.list());
    }

    /// To be called once all stacks have been read.
    #[inline(never)]
    pub(super) fn modules(&mut self, source: &mut Source) {
        // Each with what has been added to its addresses, and where it starts and ends.
        let mut extents = Vec::new();
        let mut modules = source.list(|source| {
            let (path, build_id) = (source.text(), Module::spell_build_id(source.bytes()));
            let [bias, start, end, has_probes] = source.numbers();
            extents.push([bias, start, end]);
            Module { path, build_id, has_probes: has_probes == 1 }
        });
        let named = source.list(|source| (source.text(), source.numbers()));
        // For code that was made at run time, or has been unloaded.
        modules.push(Module::default());
        let locate = |address: u64| {
            let is_in = |start: u64, end: u64| (start..end).contains(&address);
            let module = extents.iter().position(|&[_, start, end]| is_in(start, end));
            let name = named.iter().find(|&&(_, [start, end])| is_in(start, end));
            let frames = vec_of(name.map(|(name, _)| Frame::unprobed(Code::C, name)));
            Address {
                module: module.unwrap_or(extents.len()),
                offset: module.map_or(0, |module| address.wrapping_sub(extents[module][0])),
                frames,
            }
        };
        let sampling = &mut self.profile.sampling;
        sampling.addresses = vec_of(take(&mut self.addresses).list().into_iter().map(locate));
        (sampling.modules, sampling.stacks) = (modules, take(&mut self.stacks).list());
    }
}
