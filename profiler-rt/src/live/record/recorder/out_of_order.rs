//! Frames that do not end innermost first: spans and pauses, polls with a span open, and leaked guards.

use super::{Entry, Mode, Node, Recorder, Site, SiteKind};
use std::ptr;

/// The most frames that are carried over when one below them ends.
const MAX_DETACHED: u32 = 16;

/// Frames that were closed because one below them ended, and that are yet to be resumed.
#[derive(Clone, Copy)]
pub struct Detached {
    innermost: &'static Node,
    count: u32,
}

impl Recorder {
    /// The same as [`exit`](Self::exit) in any order, and for pauses too.
    #[cold]
    #[inline(never)]
    pub extern "C" fn exit_out_of_order(&'static self, node: &'static Node, now: u64) {
        if let Some(detached) = self.detach(node.site, now) {
            self.resume(detached, now);
        }
    }

    /// Closes the innermost frame of `site` and those above it, and returns the latter.
    ///
    /// The frame is found by site because a resumed frame has another node than its guard remembers.
    pub fn detach(&self, site: &Site, now: u64) -> Option<Detached> {
        let innermost = self.claim()?;
        let Some(ending) = innermost.path().find(|node| ptr::eq(node.site, site)) else {
            self.release(innermost);
            return None;
        };
        let count = innermost.depth - ending.depth;
        for node in innermost.path().take(count as usize + 1) {
            self.trace(node, now);
            node.mark.set(node.stopwatch.stop(now));
        }
        match site.kind {
            // The calls around a pause do not seem longer for it. An outer pause makes up for both.
            SiteKind::Pause if !ending.path().skip(1).any(|node| ptr::eq(node.site, site)) => {
                ending
                    .path()
                    .take(ending.depth as usize)
                    .skip(1)
                    .for_each(|node| node.shorten_call(ending.mark.get().cast_signed()));
            }
            SiteKind::Function | SiteKind::Span if site.mode == Mode::Timed => ending.durations.add(ending.mark.get()),
            _ => {}
        }
        self.current.set(ending.parent);
        Some(Detached { innermost, count: count.min(MAX_DETACHED) })
    }

    /// Opens `detached` frames again, above the current one.
    pub fn resume(&'static self, detached: Detached, now: u64) {
        for node in (0..detached.count as usize).rev().filter_map(|steps| detached.innermost.path().nth(steps)) {
            let earlier_ticks = if node.site.kind == SiteKind::Pause { 0 } else { node.mark.get().min(now) };
            if let Some(resumed) = self.claim().and_then(|parent| self.enter(parent, node.site, Entry::Resume, &|| now))
            {
                resumed.shorten_call(-earlier_ticks.cast_signed());
            }
        }
    }

    /// Closes the frames, and lets go of the tags, of guards that were leaked.
    pub fn close_all(&self, now: u64) {
        self.tags.clear();
        while let Some(node) = self.current.get().filter(|node| node.parent.is_some()) {
            self.trace(node, now);
            node.stopwatch.stop(now);
            self.current.set(node.parent);
        }
    }
}
