//! Whole call stacks, for the formats that spell one out for every path.

use anyhow::{Result, bail};
use profiler_report::{Node, Thread, Visit};

/// Below this depth, recursion is flattened. Otherwise the output would grow with the square of the depth.
const RECURSION_DEPTH: usize = 128;
/// A thread whose stacks hold more frames than this in all is refused.
const MAX_FRAMES: usize = 100_000_000;

/// Shows `emit` each node with its stack of functions, outermost first. Flattening leaves out only functions that
/// are on the stack already, so every function keeps its self and its total.
pub fn for_each(tree: &Thread, functions: usize, mut emit: impl FnMut(&Node, &[usize])) -> Result<()> {
    let mut frames = 0;
    walk(tree, functions, |_, stack| frames += stack.len());
    if frames > MAX_FRAMES {
        bail!("the call paths hold {frames} frames, and this format is limited to {MAX_FRAMES}: try speedscope");
    }
    walk(tree, functions, &mut emit);
    Ok(())
}

fn walk(tree: &Thread, functions: usize, mut emit: impl FnMut(&Node, &[usize])) {
    let (mut stack, mut open_frames) = (Vec::new(), vec![0usize; functions]);
    let mut is_kept = vec![false; tree.nodes.len()];
    tree.walk(|visit| match visit {
        Visit::Enter(index) => {
            let node = &tree.nodes[index];
            is_kept[index] = stack.len() < RECURSION_DEPTH || open_frames[node.function] == 0;
            open_frames[node.function] += 1;
            stack.push(node.function);
            emit(node, &stack);
            stack.pop_if(|_| !is_kept[index]);
        }
        Visit::Leave(index) => {
            open_frames[tree.nodes[index].function] -= 1;
            stack.pop_if(|_| is_kept[index]);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(length: usize, function: impl Fn(usize) -> usize) -> Thread {
        let node = |index: usize| Node { parent: index.checked_sub(1), function: function(index), ..Node::default() };
        Thread { nodes: (0..length).map(node).collect(), ..Thread::default() }
    }

    #[test]
    fn deep_recursion_is_flattened_and_keeps_its_leaves() {
        let mut deepest = Vec::new();
        let tree = chain(50_000, |index| if index == 40_000 { 2 } else { index % 2 });
        for_each(&tree, 3, |_, stack| deepest = stack.to_vec()).unwrap();
        assert_eq!(deepest[RECURSION_DEPTH - 2..], [0, 1, 2, 1]);
    }

    #[test]
    fn stacks_past_the_limit_are_refused() {
        let refusal = for_each(&chain(20_000, |index| index), 20_000, |_, _| panic!()).unwrap_err();
        assert!(refusal.to_string().contains("limited to"));
    }
}
