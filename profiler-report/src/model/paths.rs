//! What was running at a sample, a wait or an allocation.

use super::{Profile, Thread};
use crate::base::vec_of;

/// A sample counts for no more timed callers than this, which is several times what the runtime records.
const MAX_PATH: usize = 4_096;

/// The functions of `node` and its callers, innermost first.
pub fn path(thread: &Thread, node: Option<usize>) -> impl Iterator<Item = usize> {
    std::iter::successors(node, |&index| thread.nodes[index].parent)
        .map(|index| thread.nodes[index].function)
        .take(MAX_PATH)
}

impl Profile {
    /// The functions and spans that were running, innermost first. The stack has the functions that were
    /// only counted, and the node has the spans and whatever is too far out for the stack.
    pub fn running_at(&self, thread: &Thread, node: Option<usize>, stack: usize) -> Vec<usize> {
        let frames = vec_of(path(thread, node));
        let (mut running, mut frames) = (Vec::new(), &frames[..]);
        for function in self.sampling.frames(stack).filter_map(|frame| frame.function) {
            let group = |function: usize| self.functions[function].sample_group.as_ref();
            // The stack names only the first of those whose samples cannot be told apart.
            let is_it = |&own: &usize| own == function || group(function).is_some() && group(own) == group(function);
            match frames.iter().position(is_it) {
                _ if running.last().is_some_and(is_it) => {}
                Some(position) => running.extend(frames.split_off(..=position).unwrap_or_default()),
                None => running.push(function),
            }
        }
        running.extend(frames);
        running
    }
}
