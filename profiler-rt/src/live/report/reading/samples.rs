//! The samples of a dump.

use super::Reading;
use crate::live::base::wire::Source;
use profiler_report::{Address, Code, Frame, Module, Sample, Sampling, Table};
use std::collections::HashMap;

impl Reading {
    pub(super) fn samples(&mut self, source: &mut Source) {
        let [taken] = source.numbers();
        if taken == 0 {
            return;
        }
        let (mut modules, extents): (Vec<Module>, Vec<[u64; 3]>) = source.list(module).into_iter().unzip();
        let named = source.list(|source| (source.text(), source.numbers()));
        // For code that was made at run time, or has been unloaded.
        modules.push(Module::default());
        let locate = |address: u64| {
            let is_in = |start: u64, end: u64| (start..end).contains(&address);
            let module = extents.iter().position(|&[_, start, end]| is_in(start, end));
            let name = named.iter().find(|&&(_, [start, end])| is_in(start, end));
            let frames = Vec::from_iter(name.map(|(name, _)| Frame::unprobed(Code::C, name)));
            Address {
                module: module.unwrap_or(extents.len()),
                offset: module.map_or(0, |module| address.wrapping_sub(extents[module][0])),
                frames,
            }
        };

        let (mut addresses, mut stacks, mut tags) = <(Table<u64>, Table<Vec<usize>>, Table<String>)>::default();
        let records: HashMap<u32, usize> =
            self.profile.threads.iter().enumerate().map(|(index, thread)| (thread.id, index)).collect();
        source.list(|source| {
            let [id, path, at_ns, ns] = source.numbers();
            let tag = source.list(|source| tags.index(source.text())).pop();
            let stack = stacks.index(source.list(|source| addresses.index(source.numbers::<1>()[0])));
            // The root is path 0. One that is newer than the dump of its tree has no place.
            let place = match (path as usize).checked_sub(1) {
                Some(path) => self.placed.get(&(id as u32)).and_then(|paths| paths.get(path)).copied(),
                None => Some((None, false)),
            };
            if let (Some((node, false)), Some(&record)) = (place, records.get(&(id as u32))) {
                self.profile.threads[record].samples.push(Sample { node, stack, at_ns, ns, tag });
            }
        });
        self.profile.threads.iter_mut().for_each(|thread| thread.samples.sort_by_key(|sample| sample.at_ns));
        let addresses = addresses.list().into_iter().map(locate).collect();
        self.profile.sampling = Sampling { taken, modules, addresses, stacks: stacks.list(), tags: tags.list() };
    }
}

/// A module, with what has been added to its addresses, and where it starts and ends.
fn module(source: &mut Source) -> (Module, [u64; 3]) {
    let path = String::from_utf8_lossy(source.bytes()).into();
    let build_id = Module::spell_build_id(source.bytes());
    let [bias, start, end, has_probes] = source.numbers();
    (Module { path, build_id, has_probes: has_probes == 1 }, [bias, start, end])
}
