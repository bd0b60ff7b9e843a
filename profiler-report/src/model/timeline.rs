//! Single calls along the time axis.

use crate::base::{Interner, OrderBy, vec_of};

/// A profile that is put together from many keeps at most this many slices.
const MAX_SLICES: usize = 1 << 21;

/// The latest timed calls of one thread, or of several that ran one after the other.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Track {
    /// The process id.
    pub process: u32,
    /// The same as [`Thread::id`](crate::Thread::id).
    pub id: u32,
    /// The thread's name.
    pub name: String,
    /// How many earlier slices there was no room for.
    pub dropped: u64,
    /// Each has its function, or `None` for a pause, and its start and end on the clock of [`Profile::start_ns`](crate::Profile::start_ns).
    /// Of two with the same times, the caller comes first.
    pub slices: Vec<(Option<usize>, (u64, u64))>,
}

/// Joins the tracks of one thread, and drops the oldest slices if there are too many.
pub(crate) fn joined(parts: Vec<Track>) -> Vec<Track> {
    let (mut tracks, mut known) = (Vec::<Track>::new(), Interner::default());
    for mut part in parts {
        match tracks.get_mut(known.index((part.process, part.id, part.name.clone()))) {
            Some(track) => {
                track.dropped = track.dropped.saturating_add(part.dropped);
                track.slices.append(&mut part.slices);
            }
            None => tracks.push(part),
        }
    }
    let mut ends = vec_of(tracks.iter().flat_map(|track| &track.slices).map(|(_, (_, end))| *end));
    if let Some(excess) = ends.len().checked_sub(MAX_SLICES + 1) {
        ends.order_by(|&end| end);
        let last_dropped = ends[excess];
        for track in &mut tracks {
            let before = track.slices.len();
            track.slices.retain(|(_, (_, end))| *end > last_dropped);
            track.dropped = track.dropped.saturating_add((before - track.slices.len()) as u64);
        }
    }
    tracks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowded_timeline_keeps_the_newest_and_counts_the_rest() {
        let track = |id, times: std::ops::Range<u64>| Track {
            id,
            dropped: 1,
            slices: times.map(|at| (None, (at, at))).collect(),
            ..Default::default()
        };
        let tracks = joined(vec![track(0, 0..10), track(1, 10..MAX_SLICES as u64), track(0, 9_000_000..9_000_004)]);
        assert_eq!((tracks[0].dropped, tracks[0].slices.len(), tracks[0].slices[0].1), (6, 10, (4, 4)));
        assert_eq!((tracks.len(), tracks[1].dropped), (2, 1));
    }
}
