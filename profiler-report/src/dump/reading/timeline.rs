//! The timelines of a dump.

use super::Reading;
use crate::dump::Source;
use crate::model::{Thread, Track};

impl Reading {
    /// Slices are cut to the time that the profile covers, as the thread may have run on, or have been reset.
    pub(super) fn track(&mut self, source: &mut Source, thread: &Thread) {
        let [left, open] = [(); 2].map(|()| source.list(Source::numbers::<3>));
        let [dropped] = source.numbers();
        let (now, at) = (self.now.0, |ticks: u64| self.moment(ticks));
        let slice = |[site, start, end]: [u64; 3]| {
            let function = self.function_index.get(&site).copied();
            (start < now && (function.is_some() || self.pause_site == Some(site)))
                .then(|| (function, (at(start), at(end.max(start)))))
        };
        let slices: Vec<_> = open.into_iter().chain(left).filter_map(slice).collect();
        if !slices.is_empty() {
            self.profile.tracks.push(Track {
                process: thread.process,
                id: thread.id,
                name: thread.name.clone(),
                dropped,
                slices,
            });
        }
    }
}
