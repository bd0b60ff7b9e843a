//! Putting the samples of other threads under the function that handed them their work.
//!
//! Work has an owner: the function that its closure is written in, or else whoever is waiting for rayon. Its callers are taken
//! from the owner's own stack, as another thread had that at the nearest moment.

use crate::base::{Interner, Map, OrderBy, vec_of};
use crate::model::{Address, Frame, Profile, Sample, Sampling};

/// How many threads may be in one function at once, and still each be found.
const MOST_OVERLAPS: usize = 64;
/// How often work may be handed on.
const MOST_HANDOFFS: usize = 4;

/// A thread was in a function for a stretch of waiting, or at the moment of a sample.
#[derive(Clone, Copy)]
struct Sighting {
    start_ns: u64,
    end_ns: u64,
    thread: usize,
    stack: usize,
}

impl Sighting {
    fn distance_ns(&self, at_ns: u64) -> u64 {
        self.start_ns.saturating_sub(at_ns).max(at_ns.saturating_sub(self.end_ns))
    }
}

/// Whose work a stack may be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Writer(usize),
    WaiterForRayon,
}

/// The functions of a stack with their lines, innermost first.
type Calls = Vec<(usize, u32)>;

struct Finder<'a> {
    profile: &'a Profile,
    /// For each closure, the function that it is written in.
    writers: Vec<Option<usize>>,
    /// For each stack, its calls, and whether rayon runs outside and inside those.
    stacks: Vec<(Calls, [bool; 2])>,
    sightings: Map<(u32, Owner), Vec<Sighting>>,
}

impl<'a> Finder<'a> {
    fn new(profile: &'a Profile) -> Self {
        let mut by_name = Map::<_, Vec<usize>>::default();
        for (index, own) in profile.functions.iter().enumerate() {
            by_name.at((&*own.name, &*own.file)).push(index);
        }
        let writers = vec_of(profile.functions.iter().map(|own| {
            let (writer, _) = own.name.split_once("::{").filter(|_| own.name.ends_with("{closure}"))?;
            let line_of = |index: &usize| profile.functions[*index].line;
            by_name
                .get(&(writer, &*own.file))?
                .iter()
                .copied()
                .filter(|index| line_of(index) <= own.line)
                .max_by_key(line_of)
        }));
        let stacks = vec_of((0..profile.sampling.stacks.len()).map(|stack| {
            let frames = vec_of(profile.sampling.frames(stack));
            let parts = || frames.split(|frame| frame.function.is_some());
            let has_rayon = |part: &[&Frame]| part.iter().any(|frame| frame.symbol.contains("rayon_core::"));
            let calls = frames.iter().filter_map(|frame| Some((frame.function?, frame.line)));
            (Calls::from_iter(calls), [parts().next_back(), parts().next()].map(|part| part.is_some_and(has_rayon)))
        }));
        let mut is_writer = vec![false; writers.len()];
        writers.iter().flatten().for_each(|&writer| is_writer[writer] = true);
        let mut sightings = Map::<_, Vec<Sighting>>::default();
        for (index, thread) in profile.threads.iter().enumerate() {
            let samples = thread.samples.iter().filter(|sample| !sample.is_missed);
            let samples = samples.map(|sample| (sample.at_ns, sample.at_ns, sample.stack, false));
            let waits = thread.intervals.iter().map(|wait| (wait.start_ns, wait.end_ns, wait.stack, true));
            for (start_ns, end_ns, stack, is_wait) in samples.chain(waits) {
                let (calls, [_, waits_for_rayon]) = &stacks[stack];
                // A stack that starts in a function's own closure knows nothing of its callers.
                let own_writer = calls.last().and_then(|call| writers[call.0]);
                let writers = calls.iter().map(|call| call.0).filter(|&own| is_writer[own] && Some(own) != own_writer);
                // rayon's own threads wait in it too.
                let is_for_rayon = is_wait && *waits_for_rayon && !stacks[stack].1[0];
                let sighting = Sighting { start_ns, end_ns, thread: index, stack };
                for key in writers.map(Owner::Writer).chain(is_for_rayon.then_some(Owner::WaiterForRayon)) {
                    sightings.at((thread.process, key)).push(sighting);
                }
            }
        }
        sightings.values_mut().iter_mut().for_each(|list| list.order_by(|sighting| sighting.start_ns));
        Finder { profile, writers, stacks, sightings }
    }

    /// The nearest in time, on another thread of the same process.
    fn nearest(&self, key: Owner, thread: usize, at_ns: u64) -> Option<Sighting> {
        let list = self.sightings.get(&(self.profile.threads[thread].process, key))?;
        let middle = list.partition_point(|sighting| sighting.start_ns <= at_ns);
        let around = list[middle.saturating_sub(MOST_OVERLAPS)..].iter().take(2 * MOST_OVERLAPS).rev();
        around.filter(|sighting| sighting.thread != thread).min_by_key(|sighting| sighting.distance_ns(at_ns)).copied()
    }

    /// The owner of `calls` with its own callers, and where those were seen.
    fn owner(
        &self,
        calls: &[(usize, u32)],
        is_in_rayon: bool,
        thread: usize,
        at_ns: Option<u64>,
    ) -> Option<(Calls, Option<Sighting>)> {
        let seen = |owner| self.nearest(owner, thread, at_ns?);
        let Some((closure, writer)) = calls.last().and_then(|call| Some((call.0, self.writers[call.0]?))) else {
            let sighting = seen(Owner::WaiterForRayon)
                .filter(|own| is_in_rayon && at_ns.map(|ns| own.distance_ns(ns)) == Some(0))?;
            return Some((self.stacks[sighting.stack].0.clone(), Some(sighting)));
        };
        let sighting = seen(Owner::Writer(writer));
        let outside = sighting.iter().flat_map(|own| &self.stacks[own.stack].0).skip_while(|call| call.0 != writer);
        let own = (writer, self.profile.functions[closure].line);
        Some((vec_of([own].into_iter().chain(outside.skip(1).copied())), sighting))
    }

    /// The calls that a sample of `thread` is to be under.
    /// If it has no function of its own, they come with the call that the first of them has made.
    fn callers(&self, mut thread: usize, sample: &Sample) -> (Calls, &'a str) {
        let (mut all, mut callee, at_ns) = (Calls::new(), "", (!sample.is_missed).then_some(sample.at_ns));
        let (mut calls, [mut is_in_rayon, _]) = self.stacks[sample.stack].clone();
        for _ in 0..MOST_HANDOFFS {
            let is_worker = !self.profile.threads[thread].main;
            let Some((callers, sighting)) = is_worker.then(|| self.owner(&calls, is_in_rayon, thread, at_ns)).flatten()
            else {
                break;
            };
            all.extend(&callers);
            let Some(sighting) = sighting else { break };
            if calls.is_empty() {
                callee = self.profile.sampling.calls(sighting.stack).next().map_or("", |call| call.1);
            }
            (calls, thread, is_in_rayon) = (callers, sighting.thread, self.stacks[sighting.stack].1[0]);
        }
        (all, callee)
    }
}

/// Version 1 saved such callers as the last address of a stack, at no offset.
fn mark_saved_callers(sampling: &mut Sampling) {
    for stack in sampling.stacks.iter().filter(|stack| stack.len() > 1) {
        let address = &mut sampling.addresses[stack[stack.len() - 1]];
        if address.offset == 0 && address.frames.iter().all(|frame| frame.function.is_some()) {
            address.frames.iter_mut().for_each(|frame| frame.is_inferred = true);
        }
    }
}

pub(crate) fn attach_work(profile: &mut Profile) {
    if profile.threads.iter().all(|thread| thread.main || thread.samples.is_empty()) {
        return;
    }
    mark_saved_callers(&mut profile.sampling);
    let finder = Finder::new(profile);
    let (mut paths, mut stacks, mut changes) = (Interner::default(), Interner::default(), Vec::new());
    for (index, thread) in profile.threads.iter().enumerate().filter(|(_, thread)| !thread.main) {
        let lacks_callers = |sample: &Sample| !profile.sampling.frames(sample.stack).any(|frame| frame.is_inferred);
        for (position, sample) in thread.samples.iter().enumerate().filter(|own| lacks_callers(own.1)) {
            let (callers, callee) = finder.callers(index, sample);
            if !callers.is_empty() {
                let path = paths.index((callers, callee.to_owned()));
                changes.push((index, position, stacks.index((sample.stack, path))));
            }
        }
    }
    let sampling = &mut profile.sampling;
    let (first_address, first_stack) = (sampling.addresses.len(), sampling.stacks.len());
    let address = |(calls, callee): (Calls, String)| {
        let frame = |(function, line)| Frame { is_inferred: true, ..Frame::probed(function, line) };
        let mut frames = vec_of(calls.into_iter().take(1_024).map(frame));
        frames[0].symbol = callee;
        Address { module: 0, offset: 0, frames }
    };
    sampling.addresses.extend(paths.list().into_iter().map(address));
    for (own, path) in stacks.list() {
        sampling.stacks.push([&sampling.stacks[own][..], &[first_address + path]].concat());
    }
    for (thread, sample, stack) in changes {
        profile.threads[thread].samples[sample].stack = first_stack + stack;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Code;
    use crate::model::{Interval, Thread};

    #[test]
    fn recursive_work_is_traced_to_the_thread_that_began_it() {
        let mut sample = crate::examples::profile(&["main", "main;walk", "walk::{closure}"].map(|path| (path, 1, 0)));
        let stacks =
            [vec![1, 0], vec![2, 1, 2]].map(|own| Vec::from_iter(own.into_iter().map(|own| Frame::probed(own, 9))));
        sample.sampling.addresses = stacks.map(|frames| Address { module: 0, offset: 1, frames }).into();
        sample.sampling.stacks = vec![vec![0], vec![1]];
        let at = |stack, at_ns| vec![Sample { stack, at_ns, ns: 1, ..Sample::default() }];
        sample.threads[0].samples = at(0, 0);
        sample.threads.extend([1, 2].map(|id| Thread { process: 1, id, samples: at(1, 500), ..Thread::default() }));
        assert_eq!(sample.inferred().estimates().total_ns, [3, 3, 2]);
    }

    #[test]
    fn saved_callers_and_stand_ins_keep_their_figures() {
        let mut sample = crate::examples::profile(&["main", "main;run", "run::{closure}"].map(|path| (path, 1, 0)));
        let address = |offset, function| Address { module: 0, offset, frames: vec![Frame::probed(function, 0)] };
        sample.sampling.addresses = vec![address(7, 2), address(0, 2), address(0, 1), address(0, 0)];
        sample.sampling.stacks = vec![vec![0, 2], vec![1, 2], vec![3]];
        let of = |stack, ns| Sample { stack, ns, ..Sample::default() };
        sample.threads[0].samples = vec![of(2, 100)];
        sample.threads.push(Thread { process: 1, id: 1, samples: vec![of(0, 1), of(1, 10)], ..Thread::default() });
        let (saved, shown) = (sample.estimates(), sample.inferred().estimates());
        assert_eq!((&shown.self_ns, &shown.total_ns, shown.used), (&saved.self_ns, &saved.total_ns, 3));
        assert_eq!(shown.inferred_ns, [0, 11, 0]);
    }

    #[test]
    fn work_goes_to_the_caller_that_waited_for_it() {
        let paths = ["main", "main;render", "main;preview", "main;render;shade", "shade::{closure}"];
        let mut sample = crate::examples::profile(&paths.map(|path| (path, 1, 0)));
        let own = |function| Frame::probed(function, 9);
        let rayon = || Frame::unprobed(Code::Dependency, "rayon_core::registry::run");
        let stacks = [
            vec![own(3), own(1), own(0)],
            vec![own(3), own(2), own(0)],
            vec![rayon(), own(2), own(0)],
            vec![own(4)],
            vec![rayon()],
        ];
        sample.sampling.stacks = Vec::from_iter((0..stacks.len()).map(|index| vec![index]));
        sample.sampling.addresses = stacks.map(|frames| Address { module: 0, offset: 0, frames }).into();
        sample.threads[0].intervals = [0, 1, 2]
            .map(|stack| Interval { stack, start_ns: 100 * stack as u64, end_ns: 100 * stack as u64 + 99 })
            .into();
        let samples = [(3, 50, 1), (3, 150, 10), (4, 250, 100), (4, 350, 1_000)];
        let samples = samples.map(|(stack, at_ns, ns)| Sample { stack, at_ns, ns, ..Sample::default() }).into();
        sample.threads.push(Thread { process: 1, id: 1, samples, ..Thread::default() });
        let estimates = sample.inferred().estimates();
        assert_eq!(estimates.inferred_ns, [111, 1, 110, 11, 0]);
        assert_eq!((estimates.total_ns, estimates.self_ns), (vec![111, 1, 110, 11, 11], vec![0, 0, 100, 0, 11]));
    }

    #[test]
    fn work_between_two_sightings_goes_to_the_nearer_in_its_own_process() {
        let paths = ["early", "late", "early;shade", "shade::{closure}"];
        let mut sample = crate::examples::profile(&paths.map(|path| (path, 1, 0)));
        let own = |function| Frame::probed(function, 9);
        let stacks = [vec![own(2), own(0)], vec![own(2), own(1)], vec![own(3)]];
        sample.sampling.addresses = stacks.map(|frames| Address { module: 0, offset: 1, frames }).into();
        sample.sampling.stacks = vec![vec![0], vec![1], vec![2]];
        sample.threads[0].intervals =
            vec![Interval { stack: 0, start_ns: 0, end_ns: 100 }, Interval { stack: 1, start_ns: 200, end_ns: 900 }];
        let work = |(at_ns, ns)| Sample { stack: 2, at_ns, ns, ..Sample::default() };
        let samples = [(149, 1), (151, 10)].map(work).into();
        sample.threads.push(Thread { process: 1, id: 1, samples, ..Thread::default() });
        sample.threads.push(Thread { process: 2, id: 1, samples: vec![work((50, 100))], ..Thread::default() });
        assert_eq!(sample.inferred().estimates().inferred_ns, [1, 10, 111, 0]);
    }
}
