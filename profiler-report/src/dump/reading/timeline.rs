//! The timelines of a dump.

use super::{NodeRecord, Reading};
use crate::base::vec_of;
use crate::dump::Source;
use crate::model::{Thread, Track};

impl Reading {
    /// Slices are cut to the time that the profile covers, as the thread may have run on, or have been reset.
    #[inline(never)]
    pub(super) fn track(&mut self, source: &mut Source, paths: &[NodeRecord], thread: &Thread) {
        let (left, open) = (source.list(Source::numbers::<3>), source.list(Source::numbers::<3>));
        let dropped = source.number();
        let (depths, mut nesting) = (depths(paths), Nesting::default());
        let slice = |&[node, start, end]: &[u64; 3]| {
            let index = (node as usize).checked_sub(1).filter(|_| start < self.process.now_ticks)?;
            let site = paths.get(index)?.site;
            let times = nesting.place(depths[index], self.moment(start), self.moment(end));
            let function = self.function_index.get(&site).copied();
            (function.is_some() || self.pause_site == Some(site)).then_some((function, times))
        };
        let mut slices = vec_of(open.iter().chain(&left).rev().filter_map(slice));
        slices.reverse();
        if !slices.is_empty() {
            let (process, id, name) = (thread.process, thread.id, thread.name.clone());
            self.profile.tracks.push(Track { process, id, name, dropped, slices });
        }
    }
}

/// For each path, how many of its frames have slices.
fn depths(paths: &[NodeRecord]) -> Vec<u32> {
    let mut depths = Vec::with_capacity(paths.len());
    for path in paths {
        depths.push(path.parent_index().map_or(0, |parent| depths[parent]) + u32::from(path.is_clocked));
    }
    depths
}

/// Viewers tell a slice's caller by the times alone, and a counter may give many probes one reading: some move in
/// steps of 10 or 40 ns. So a slice lasts at least 1 ns, and those around and after it make room.
#[derive(Default)]
struct Nesting {
    /// The depth and the end of each slice whose caller is yet to come.
    ended: Vec<(u32, u64)>,
}

impl Nesting {
    /// The times of a slice. Slices must come in the order of their ends.
    fn place(&mut self, depth: u32, start: u64, mut end: u64) -> (u64, u64) {
        while let Some((_, callee_end)) = self.ended.pop_if(|(other, _)| *other > depth) {
            end = end.max(callee_end);
        }
        let start = self.ended.last().map_or(start, |&(_, earlier_end)| start.max(earlier_end));
        end = end.max(start.saturating_add(1));
        self.ended.push((depth, end));
        (start, end)
    }
}
