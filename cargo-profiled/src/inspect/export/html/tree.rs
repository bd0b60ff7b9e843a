//! One call tree for all the measures, threads and profiles of a page.

use profiler_report::locations;
use profiler_report::text::printable;
use profiler_report::{Interner, Profile, Thread};

/// The root has row 0, each function the row after its index, and leaves follow.
pub struct Tree {
    functions: usize,
    /// The name and the kind of each leaf.
    leaves: Interner<(String, String)>,
    /// The parent and the row of each node.
    nodes: Interner<(usize, usize)>,
}

impl Tree {
    pub fn new(functions: usize) -> Tree {
        let mut nodes = Interner::default();
        nodes.index((0, 0));
        Tree { functions, leaves: Interner::default(), nodes }
    }

    fn leaf(&mut self, name: &str, kind: String) -> usize {
        1 + self.functions + self.leaves.index((printable(name), kind))
    }

    /// Adds the paths of `thread` that lead to any `figure`, and returns where each has gone.
    fn graft(&mut self, thread: &Thread, rows: &[usize], figure: fn(&profiler_report::Node) -> u64) -> Vec<usize> {
        let mut places = Vec::with_capacity(thread.nodes.len());
        for (node, total) in thread.nodes.iter().zip(thread.inclusive(figure)) {
            let parent = node.parent.map_or(0, |parent| places[parent]);
            places.push(if total > 0 { self.nodes.index((parent, rows[node.function])) } else { 0 });
        }
        places
    }

    /// The node of each of the functions that were `running`, innermost first.
    pub fn nodes_of(&mut self, running: &[usize]) -> Vec<usize> {
        let (mut nodes, mut last) = (vec![0; running.len()], (0, None));
        for (node, &function) in nodes.iter_mut().zip(running).rev() {
            *node = if last.1 == Some(function) { last.0 } else { self.nodes.index((last.0, function + 1)) };
            last = (*node, Some(function));
        }
        nodes
    }

    /// The row of each function and leaf of a profile that is on some measure.
    pub fn rows(&mut self, layer: &Profile) -> Vec<usize> {
        let leaves = &layer.functions[self.functions..];
        let leaves = leaves.iter().zip(locations(leaves)).map(|(leaf, kind)| (&leaf.name, kind));
        let mut rows = Vec::from_iter(1..=self.functions);
        rows.extend(leaves.map(|(name, kind)| self.leaf(name, kind)));
        rows
    }

    /// Each node of such a profile, with its thread and its amount.
    pub fn amounts(&mut self, layer: &Profile, rows: &[usize]) -> Vec<[u64; 3]> {
        let mut entries = Vec::new();
        for (thread, index) in layer.threads.iter().zip(0..) {
            let places = self.graft(thread, rows, |node| node.cost);
            entries.extend(thread.nodes.iter().zip(places).map(|(node, place)| [place as u64, index, node.cost]));
        }
        entries
    }

    /// The same for calls. Direct recursion has a node of its own, and so have the calls whose callers are unknown.
    pub fn calls(&mut self, profile: &Profile) -> Vec<[u64; 3]> {
        let (rows, mut entries) = (Vec::from_iter(1..=self.functions), Vec::new());
        for (thread, index) in profile.threads.iter().zip(0..) {
            for (node, place) in thread.nodes.iter().zip(self.graft(thread, &rows, |node| node.calls)) {
                entries.push([place as u64, index, node.calls - node.recursive_calls]);
                if node.recursive_calls > 0 {
                    entries.push([self.nodes.index((place, rows[node.function])) as u64, index, node.recursive_calls]);
                }
            }
            for entry in &thread.untimed {
                let unknown = self.leaf("(unknown: only counted)", "--paths shows these".into());
                let parent = self.nodes.index((0, unknown));
                entries.push([self.nodes.index((parent, rows[entry.function])) as u64, index, entry.calls]);
            }
        }
        entries
    }

    /// The leaves, the parent of each node, and its row.
    pub fn finish(self) -> (Vec<(String, String)>, Vec<usize>, Vec<usize>) {
        let (parents, rows) = self.nodes.list().into_iter().unzip();
        (self.leaves.list(), parents, rows)
    }
}
