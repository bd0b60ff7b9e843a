//! Only what happened under one function.

use profiler_report::{Address, Frame, Interner, Node, Profile, Thread};
use std::collections::HashMap;

/// Leaves `profile` with what ran under any of the `chosen` functions, which become the roots of its trees and stacks.
/// A function keeps its calls only if the paths of all of them are known.
pub fn apply(profile: &mut Profile, chosen: &[usize]) {
    let mut is_chosen = vec![false; profile.functions.len()];
    chosen.iter().for_each(|&function| is_chosen[function] = true);
    let whole = profile.summaries();
    let is_placed = |function: usize| whole[function].placed_calls == whole[function].calls;
    // What a call without a frame has called stands under that one's caller.
    let has_frames = chosen.iter().all(|&own| is_placed(own) && !whole[own].is_uncounted);
    let has_calls = Vec::from_iter((0..whole.len()).map(|own| is_chosen[own] || has_frames && is_placed(own)));
    let mut cuts = Interner::default();
    let mut threads = Vec::from_iter(profile.threads.iter().map(|thread| {
        let (nodes, places) = subtrees(thread, &is_chosen, &has_calls);
        let mut known = HashMap::new();
        let mut cut = |node: Option<usize>, stack: usize| {
            let kept =
                *known.entry((node, stack)).or_insert_with(|| frames_under(profile, thread, node, stack, &is_chosen));
            Some((node.and_then(|node| places[node]), cuts.index((stack, kept?))))
        };
        let mut part = Thread { nodes, allocations: 0, bytes: 0, paused_ns: 0, ..thread.clone() };
        (part.life.cpu_ns, part.life.ready_ns) = (0, 0);
        part.gauges.clear();
        part.samples.iter_mut().for_each(|own| own.gauge = None);
        part.untimed.retain(|entry| is_chosen[entry.function]);
        let is_resolved = |address: &usize| !profile.sampling.addresses[*address].frames.is_empty();
        part.samples.retain(|own| profile.sampling.stacks[own.stack].iter().all(is_resolved));
        part.samples.retain_mut(|own| cut(own.node, own.stack).map(|place| (own.node, own.stack) = place).is_some());
        part.waits.iter_mut().for_each(|own| own.was_idle = Some(profile.is_idle(thread, own)));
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
        part
    }));

    let (first, sampling) = (profile.sampling.stacks.len(), &mut profile.sampling);
    for (stack, (length, span)) in cuts.list() {
        let mut frames = Vec::<Frame>::from_iter(sampling.frames(stack).take(length).cloned());
        if let Some((frame, span)) = frames.last_mut().zip(span) {
            let is_in_its_file =
                frame.function.is_some_and(|own| profile.functions[own].file == profile.functions[span].file);
            (frame.function, frame.line) = (Some(span), if is_in_its_file { frame.line } else { 0 });
        }
        let address = (!frames.is_empty()).then_some(sampling.addresses.len());
        sampling.stacks.push(Vec::from_iter(address));
        sampling.addresses.extend((!frames.is_empty()).then_some(Address { module: 0, offset: 0, frames }));
    }
    for thread in &mut threads {
        thread.samples.iter_mut().for_each(|own| own.stack += first);
        thread.waits.iter_mut().for_each(|own| own.stack += first);
        thread.blocks.iter_mut().flat_map(|own| &mut own.stack).for_each(|stack| *stack += first);
    }
    profile.threads = threads;
    // Single calls and futures have no paths, so they are known to be under the focus only if all are.
    let summaries = profile.summaries();
    let is_inside = |own: usize| is_chosen[own] || summaries[own].calls > 0 && summaries[own].calls == whole[own].calls;
    profile.awaits.retain(|own| is_inside(own.function));
    profile.threads.iter_mut().for_each(|thread| thread.slowest.retain(|call| is_inside(call.function)));
    for (_, function) in profile.functions.iter_mut().enumerate().filter(|own| !is_inside(own.0)) {
        (function.durations, function.futures) = Default::default();
    }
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

/// How many frames of `stack` are inside the outermost chosen function, if that was running. A span is in no stack, and so
/// comes with them, to take the last: that of the function around it.
fn frames_under(
    profile: &Profile,
    thread: &Thread,
    node: Option<usize>,
    stack: usize,
    is_chosen: &[bool],
) -> Option<(usize, Option<usize>)> {
    let running = profile.running_at(thread, node, stack);
    let outermost = running.iter().rposition(|&function| is_chosen[function])?;
    let frames = Vec::from_iter(profile.sampling.frames(stack));
    if let Some(own) = frames.iter().rposition(|frame| frame.function == Some(running[outermost])) {
        return Some((own + 1, None));
    }
    let is_around = |frame: &&Frame| frame.function.is_some() && frame.function.as_ref() == running.get(outermost + 1);
    Some(frames.iter().position(is_around).map_or((frames.len(), None), |own| (own + 1, Some(running[outermost]))))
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
        assert_eq!(focused(1), (vec![0, 500, 400, 300], vec![0, 1, 0, 0]));
    }

    #[test]
    fn the_slow_calls_of_a_callee_stay_unless_it_ran_elsewhere_too() {
        let paths = ["main", "main;serve", "main;serve;query", "main;serve;log", "main;log"];
        let mut sample = profiler_report::examples::profile(&paths.map(|path| (path, 1, 5)));
        sample.threads[0].slowest =
            Vec::from_iter((0..4).map(|function| profiler_report::SlowCall { function, ..Default::default() }));
        super::apply(&mut sample, &[1]);
        assert_eq!(Vec::from_iter(sample.slow_calls().iter().map(|own| own.1.function)), [1, 2]);
    }

    #[test]
    fn a_wait_within_a_request_still_counts_when_that_is_cut_off() {
        let mut sample = profiler_report::examples::blocked();
        sample.threads[0].waits[0].holder_cause = Some(profiler_report::Cause::Channel);
        sample.functions[1].durations.histogram = vec![(10, profiler_report::MANY_CALLS)];
        super::apply(&mut sample, &[3]);
        assert_eq!(sample.waiting().stalled_ns[3], 4_000);
    }

    #[test]
    fn calls_are_kept_only_where_all_their_paths_are_known() {
        let paths = [("main", 1, 5), ("main;serve", 2, 5), ("main;serve;query", 3, 5), ("main;serve;log", 4, 5)];
        let focused = |untimed| {
            let mut sample = profiler_report::examples::profile(&paths);
            sample.threads[0].nodes[3].recursive_calls = 1;
            sample.threads[0].untimed.push(profiler_report::Untimed { function: untimed, calls: 10 });
            super::apply(&mut sample, &[1]);
            Vec::from_iter(sample.threads[0].nodes.iter().map(|own| (own.parent, own.calls, own.recursive_calls)))
        };
        assert_eq!(focused(0), [(None, 2, 0), (Some(0), 3, 0), (Some(0), 4, 1)]);
        assert_eq!(focused(3), [(None, 2, 0), (Some(0), 3, 0), (Some(0), 0, 0)]);
        assert_eq!(focused(1), [(None, 2, 0), (Some(0), 0, 0), (Some(0), 0, 0)]);
    }

    #[test]
    fn only_the_memory_and_the_percentiles_under_it_are_left() {
        let mut sample = profiler_report::examples::allocating();
        sample.threads[0].add_allocations(None, 7, 70);
        sample.threads[0].paused_ns = 9;
        sample.functions.iter_mut().for_each(|own| own.durations.max_ns = 1);
        super::apply(&mut sample, &[3]);
        let (thread, memory) = (&sample.threads[0], sample.memory());
        assert_eq!([thread.allocations, thread.bytes, thread.paused_ns], [1_000, 16_000, 0]);
        assert_eq!([memory.own[3].peak_bytes, memory.whole.peak_bytes], [1_000; 2]);
        assert_eq!(Vec::from_iter(sample.functions.iter().map(|own| own.durations.max_ns)), [0, 0, 0, 1]);
    }
}
