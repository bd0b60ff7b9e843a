//! What a profile from outside must satisfy before the rest of this crate may rely on it.

use crate::model::{Profile, Sampling};
use std::io;

/// No sum may pass this, which leaves room for what the reading process has recorded itself.
const LIMIT: u128 = 1 << 63;
/// The runtime records 150, each with what has been inlined into it.
const MAX_FRAMES: usize = 4_096;
const FIGURES: [&str; 4] = ["counts", "times", "allocations", "bytes"];

/// The sums of the profiles that are to be added together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals([u128; FIGURES.len()]);

impl Totals {
    /// These with those of `profiles`, unless any would overflow.
    pub fn with<'a>(mut self, profiles: impl IntoIterator<Item = &'a Profile>) -> io::Result<Totals> {
        let mut add =
            |amounts: [u64; 4]| self.0.iter_mut().zip(amounts).for_each(|(sum, more)| *sum += u128::from(more));
        for thread in profiles.into_iter().flat_map(|profile| &profile.threads) {
            add([0, thread.paused_ns, thread.allocations, thread.bytes]);
            thread.nodes.iter().for_each(|node| add([node.calls, node.cost, node.allocations, node.bytes]));
            thread.untimed.iter().for_each(|entry| add([entry.calls, 0, 0, 0]));
            thread.samples.iter().for_each(|sample| add([0, sample.ns, 0, 0]));
            thread.gauges.iter().for_each(|gauge| add([0, gauge.ns, 0, 0]));
            thread.waits.iter().for_each(|wait| add([wait.count, wait.ns, 0, 0]));
            for own in &thread.blocks {
                add([0, 0, own.allocations, own.bytes.max(own.peak_bytes).max(own.live_bytes)]);
            }
            add([0, thread.life.ns.max(thread.life.cpu_ns).max(thread.life.ready_ns), 0, 0]);
        }
        match self.0.iter().position(|&sum| sum >= LIMIT) {
            Some(figure) => Err(damaged(&format!("its {} overflow", FIGURES[figure]))),
            None => Ok(self),
        }
    }
}

pub(crate) fn damaged(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the profile is damaged: {cause}"))
}

/// Fails with the path of the first of `items` for which `fault` names a field.
fn each<T>(path: &str, items: &[T], fault: impl Fn(usize, &T) -> Option<&'static str>) -> io::Result<()> {
    each_index(path, items.len(), &|index| fault(index, &items[index]))
}

#[inline(never)]
fn each_index(path: &str, length: usize, fault: &dyn Fn(usize) -> Option<&'static str>) -> io::Result<()> {
    match (0..length).find_map(|index| Some((index, fault(index)?))) {
        Some((index, field)) => Err(damaged(&format!("{path}[{index}]{field} is out of range"))),
        None => Ok(()),
    }
}

/// The first field of which what must hold does not.
fn first(checks: &[(bool, &'static str)]) -> Option<&'static str> {
    checks.iter().find(|check| !check.0).map(|check| check.1)
}

/// Makes sure that indices are in range, and that there is no cycle.
pub(crate) fn structure(profile: &Profile) -> io::Result<()> {
    let is_function = |index: usize| index < profile.functions.len();
    let Sampling { modules, addresses, stacks, tags, .. } = &profile.sampling;
    for (number, thread) in profile.threads.iter().enumerate() {
        let path = |list: &str| format!("threads[{number}].{list}");
        each(&path("nodes"), &thread.nodes, |index, node| {
            first(&[
                (node.parent < Some(index), ".parent"),
                (node.recursive_calls <= node.calls, ".recursive_calls"),
                (is_function(node.function), ".function"),
            ])
        })?;
        each(&path("untimed"), &thread.untimed, |_, entry| first(&[(is_function(entry.function), ".function")]))?;
        each(&path("samples"), &thread.samples, |_, sample| {
            first(&[
                (sample.node < Some(thread.nodes.len()), ".node"),
                (sample.stack < stacks.len(), ".stack"),
                (sample.tag < Some(tags.len()), ".tag"),
                (sample.gauge < Some(thread.gauges.len()), ".gauge"),
            ])
        })?;
        each(&path("gauges"), &thread.gauges, |_, gauge| first(&[(gauge.node < Some(thread.nodes.len()), ".node")]))?;
        each(&path("waits"), &thread.waits, |_, wait| {
            first(&[
                (wait.node < Some(thread.nodes.len()), ".node"),
                (wait.stack < stacks.len(), ".stack"),
                (wait.lock < Some(stacks.len()), ".lock"),
                (wait.holder < Some(stacks.len()), ".holder"),
                (wait.holder_stack < Some(stacks.len()), ".holder_stack"),
            ])
        })?;
        each(&path("intervals"), &thread.intervals, |_, interval| first(&[(interval.stack < stacks.len(), ".stack")]))?;
        each(&path("blocks"), &thread.blocks, |_, blocks| {
            first(&[(blocks.node < Some(thread.nodes.len()), ".node"), (blocks.stack < Some(stacks.len()), ".stack")])
        })?;
        each(&path("slowest"), &thread.slowest, |_, call| {
            first(&[
                (is_function(call.function), ".function"),
                (call.parts.iter().filter_map(|part| part.function).all(is_function), ".parts[].function"),
                (call.parts.iter().all(|part| part.stack < Some(stacks.len())), ".parts[].stack"),
            ])
        })?;
    }
    each("awaits", &profile.awaits, |_, own| {
        first(&[(is_function(own.function), ".function"), (own.holder.is_none_or(is_function), ".holder")])
    })?;
    each("sampling.addresses", addresses, |_, address| {
        let functions_are_known = address.frames.iter().filter_map(|frame| frame.function).all(is_function);
        first(&[(address.module < modules.len(), ".module"), (functions_are_known, ".frames[].function")])
    })?;
    each("sampling.stacks", stacks, |_, stack| {
        let frames = || stack.iter().map(|&address| addresses[address].frames.len().max(1)).sum::<usize>();
        first(&[(stack.iter().all(|&address| address < addresses.len()), "[]")])
            .or_else(|| first(&[(frames() <= MAX_FRAMES, ", with more than 4,096 frames,")]))
    })?;
    each("tracks", &profile.tracks, |_, track| {
        first(&[(track.slices.iter().filter_map(|slice| slice.0).all(is_function), ".slices[][0]")])
    })
}
