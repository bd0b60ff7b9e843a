//! The heap of a dump.

use super::Reading;
use crate::dump::Source;
use crate::model::{Blocks, Heap};

impl Reading {
    #[inline(never)]
    pub(super) fn heap(&mut self, source: &mut Source) {
        if !source.more() {
            return;
        }
        let [live_bytes, peak_bytes, peak_at, has_returned] = source.numbers();
        let mut levels = source.list(|source| (self.moment(source.number()), source.number()));
        levels.dedup_by_key(|level| level.1);
        self.profile.heap = Heap { peak_at_ns: self.moment(peak_at), has_returned: has_returned == 1, levels };
        while source.more() {
            let [id, path, kind, is_exact, allocations, bytes, short_lived, peak_bytes, live_bytes, untouched_bytes] =
                source.numbers();
            let place =
                self.thread_index.get(&id).and_then(|&thread| self.placed[thread].get((path as usize).checked_sub(1)?));
            let (node, stack) = (place.and_then(|place| place.0), self.any_stack(source));
            let (is_growth, is_exact, type_name) = (kind == 1, is_exact == 1, (kind == 2).then(|| Blocks::OF_C.into()));
            let blocks = Blocks {
                node,
                stack,
                type_name,
                is_growth,
                is_exact,
                allocations,
                bytes,
                short_lived,
                peak_bytes,
                live_bytes,
                untouched_bytes: untouched_bytes.min(peak_bytes),
            };
            let Some(thread) = self.thread(id) else { continue };
            thread.blocks.push(blocks);
        }
        self.profile.scale_heap_to(peak_bytes, live_bytes);
    }
}
