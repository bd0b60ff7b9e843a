//! What a profile from outside must satisfy before the rest of this crate may rely on it.

use crate::Profile;
use std::io;

/// No sum may pass this, which leaves room for what the reading process has recorded itself.
const LIMIT: u128 = 1 << 63;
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
    for thread in &profile.threads {
        for (index, node) in thread.nodes.iter().enumerate() {
            require(node.parent < Some(index), "a node does not come after its parent, as in a cycle")?;
            require(node.recursive_calls <= node.calls, "a node has more recursive calls than calls")?;
            function(node.function)?;
        }
        thread.untimed.iter().try_for_each(|entry| function(entry.function))?;
    }
    Ok(())
}
