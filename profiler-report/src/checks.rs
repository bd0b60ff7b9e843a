//! What a profile from outside must satisfy before the rest of this crate may rely on it.

use crate::{Profile, Sampling};
use std::io;

/// No sum may pass this, which leaves room for what the reading process has recorded itself.
const LIMIT: u128 = 1 << 63;
/// The runtime records 27, each with what has been inlined into it.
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
            thread.nodes.iter().for_each(|node| add([node.calls, node.self_ns, node.allocations, node.bytes]));
            thread.untimed.iter().for_each(|entry| add([entry.calls, 0, 0, 0]));
            thread.samples.iter().for_each(|sample| add([0, sample.ns, 0, 0]));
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

/// Makes sure that indices are in range, and that there is no cycle.
pub(crate) fn structure(profile: &Profile) -> io::Result<()> {
    let require = |holds: bool, cause: &str| if holds { Ok(()) } else { Err(damaged(cause)) };
    let function = |index: usize| require(index < profile.functions.len(), "a function index is out of range");
    let Sampling { modules, addresses, stacks, tags, .. } = &profile.sampling;
    for thread in &profile.threads {
        for (index, node) in thread.nodes.iter().enumerate() {
            require(node.parent < Some(index), "a node does not come after its parent, as in a cycle")?;
            require(node.recursive_calls <= node.calls, "a node has more recursive calls than calls")?;
            function(node.function)?;
        }
        thread.untimed.iter().try_for_each(|entry| function(entry.function))?;
        for sample in &thread.samples {
            let is_in_range =
                sample.node < Some(thread.nodes.len()) && sample.stack < stacks.len() && sample.tag < Some(tags.len());
            require(is_in_range, "a sample has an index that is out of range")?;
        }
    }
    for address in addresses {
        require(address.module < modules.len(), "a module index is out of range")?;
        address.frames.iter().filter_map(|frame| frame.function).try_for_each(function)?;
    }
    for stack in stacks {
        require(stack.iter().all(|&address| address < addresses.len()), "an address index is out of range")?;
        let frames: usize = stack.iter().map(|&address| addresses[address].frames.len().max(1)).sum();
        require(frames <= MAX_FRAMES, "a sample has more than 4,096 frames")?;
    }
    profile.tracks.iter().flat_map(|track| &track.slices).filter_map(|slice| slice.0).try_for_each(function)?;
    Ok(())
}
