//! Only what happened under one function.

use profiler_report::{Address, Frame, Interner, Node, Profile, Thread};
use std::collections::HashMap;

/// Leaves `profile` with what ran under any of the `chosen` functions, which become the roots of its trees and stacks.
/// A function keeps its calls only if the paths of all of them are known.
pub fn apply(profile: &mut Profile, chosen: &[usize]) {
    let mut is_chosen = vec![false; profile.functions.len()];
    chosen.iter().for_each(|&function| is_chosen[function] = true);
    let has_calls = profile
        .summaries()
        .into_iter()
        .zip(&is_chosen)
        .map(|(own, &is_chosen)| is_chosen || own.placed_calls == own.calls);
    let has_calls = Vec::from_iter(has_calls);
    // Each is a stack and how many of its frames are kept.
    let mut cuts = Interner::default();
    let mut threads = Vec::from_iter(profile.threads.iter().map(|thread| {
        let (nodes, places) = subtrees(thread, &is_chosen, &has_calls);
        let mut known = HashMap::new();
        let mut cut = |node: Option<usize>, stack: usize| {
            let length =
                *known.entry((node, stack)).or_insert_with(|| frames_under(profile, thread, node, stack, &is_chosen));
            Some((node.and_then(|node| places[node]), cuts.index((stack, length?))))
        };
        let mut part = Thread { nodes, allocations: 0, bytes: 0, paused_ns: 0, ..thread.clone() };
        (part.life.cpu_ns, part.life.ready_ns) = (0, 0);
        part.gauges.clear();
        part.samples.iter_mut().for_each(|own| own.gauge = None);
        part.untimed.retain(|entry| is_chosen[entry.function]);
        part.samples.retain_mut(|own| cut(own.node, own.stack).map(|place| (own.node, own.stack) = place).is_some());
        part.waits.retain_mut(|own| cut(own.node, own.stack).map(|place| (own.node, own.stack) = place).is_some());
        part.nodes.iter_mut().for_each(|node| (node.allocations, node.bytes) = (0, 0));
        part.blocks.clear();
        for mut own in thread.all_blocks() {
            let place = match own.stack {
                Some(stack) => cut(own.node, stack).map(|(node, stack)| (node, Some(stack))),
                None => own.node.and_then(|node| places[node]).map(|node| (Some(node), None)),
            };
            if let Some(place) = place {
                (own.node, own.stack) = place;
                part.add_allocations(own.node, own.allocations, own.bytes);
                part.blocks.push(own);
            }
        }
        part.slowest.retain(|call| is_chosen[call.function]);
        part
    }));

    let (first, sampling) = (profile.sampling.stacks.len(), &mut profile.sampling);
    for (stack, length) in cuts.list() {
        let frames = Vec::<Frame>::from_iter(sampling.frames(stack).take(length).cloned());
        let address = (!frames.is_empty()).then_some(sampling.addresses.len());
        sampling.stacks.push(Vec::from_iter(address));
        sampling.addresses.extend((!frames.is_empty()).then_some(Address { module: 0, offset: 0, frames }));
    }
    for thread in &mut threads {
        let stacks = thread
            .samples
            .iter_mut()
            .map(|own| &mut own.stack)
            .chain(thread.waits.iter_mut().map(|own| &mut own.stack));
        stacks.chain(thread.blocks.iter_mut().flat_map(|own| &mut own.stack)).for_each(|stack| *stack += first);
    }
    profile.threads = threads;
    let summaries = profile.summaries();
    profile.awaits.retain(|own| summaries[own.function].timed);
    (profile.resident_bytes, profile.page_faults) = (0, 0);
}

/// The nodes under chosen functions, and where each node has gone.
fn subtrees(thread: &Thread, is_chosen: &[bool], has_calls: &[bool]) -> (Vec<Node>, Vec<Option<usize>>) {
    let (mut nodes, mut places) = (Vec::new(), Vec::<Option<usize>>::new());
    for node in &thread.nodes {
        let parent = node.parent.and_then(|parent| places[parent]);
        let is_kept = parent.is_some() || is_chosen[node.function];
        places.push(is_kept.then_some(nodes.len()));
        let [calls, recursive_calls] =
            [node.calls, node.recursive_calls].map(|calls| if has_calls[node.function] { calls } else { 0 });
        nodes.extend(is_kept.then_some(Node { parent, calls, recursive_calls, ..*node }));
    }
    (nodes, places)
}

/// How many frames of `stack` are inside the outermost chosen function, if that was running.
fn frames_under(
    profile: &Profile,
    thread: &Thread,
    node: Option<usize>,
    stack: usize,
    is_chosen: &[bool],
) -> Option<usize> {
    let running = profile.running_at(thread, node, stack);
    let outermost = running.iter().rposition(|&function| is_chosen[function])?;
    let frames = Vec::from_iter(profile.sampling.frames(stack));
    // A span is in no stack, and ends where the function around it is.
    let around = || {
        frames
            .iter()
            .position(|frame| frame.function.is_some() && frame.function.as_ref() == running.get(outermost + 1))
    };
    let own = frames.iter().rposition(|frame| frame.function == Some(running[outermost]));
    Some(own.map(|position| position + 1).or_else(around).unwrap_or(frames.len()))
}

#[cfg(test)]
mod tests {
    use profiler_report::examples::sampled;

    #[test]
    fn a_function_or_a_span_becomes_the_whole() {
        let focused = |function| {
            let mut sample = sampled();
            super::apply(&mut sample, &[function]);
            (sample.estimates().total_ns, Vec::from_iter(sample.summaries().iter().map(|own| own.calls)))
        };
        assert_eq!(focused(2), (vec![0, 0, 400, 300], vec![0, 0, 5, 0]));
        assert_eq!(focused(1), (vec![0, 400, 400, 300], vec![0, 1, 0, 0]));
    }
}
