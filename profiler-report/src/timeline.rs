//! Single calls along the time axis, and the file that Perfetto reads them from.

use crate::text::{distinct_names, printable, quantity};
use crate::{Kind, Profile};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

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
    /// Each has its function, or `None` for a pause, and its start and end on the clock of [`Profile::start_ns`].
    /// Of two with the same times, the caller comes first.
    pub slices: Vec<(Option<usize>, (u64, u64))>,
}

/// Joins the tracks of one thread, and drops the oldest slices if there are too many.
pub(crate) fn joined(parts: Vec<Track>) -> Vec<Track> {
    let (mut tracks, mut known): (Vec<Track>, HashMap<_, usize>) = Default::default();
    for mut part in parts {
        let index = *known.entry((part.process, part.id, part.name.clone())).or_insert(tracks.len());
        match tracks.get_mut(index) {
            Some(track) => {
                track.dropped = track.dropped.saturating_add(part.dropped);
                track.slices.append(&mut part.slices);
            }
            None => tracks.push(part),
        }
    }
    let mut ends: Vec<u64> = tracks.iter().flat_map(|track| &track.slices).map(|(_, (_, end))| *end).collect();
    if let Some(excess) = ends.len().checked_sub(MAX_SLICES + 1) {
        let last_dropped = *ends.select_nth_unstable(excess).1;
        for track in &mut tracks {
            let before = track.slices.len();
            track.slices.retain(|(_, (_, end))| *end > last_dropped);
            track.dropped = track.dropped.saturating_add((before - track.slices.len()) as u64);
        }
    }
    tracks
}

/// What to tell the user if the timeline lacks its start.
pub(crate) fn dropped_note(profile: &Profile) -> Option<String> {
    let dropped = profile.tracks.iter().fold(0u64, |sum, track| sum.saturating_add(track.dropped));
    let calls = quantity(dropped, "earlier call was", "earlier calls were");
    (dropped > 0).then(|| format!("the timeline keeps each thread's newest calls: {calls} dropped"))
}

/// The timeline in Chrome's trace format.
pub fn render(profile: &Profile) -> String {
    let quoted = |text: &str| miniserde::json::to_string(text);
    let names: Vec<String> = distinct_names(&profile.functions).iter().map(|name| quoted(name)).collect();
    // The odd timed call of a function that is otherwise only counted would pass for all of them.
    let is_timed: Vec<bool> = profile.summaries().iter().map(|summary| summary.timed).collect();
    // Microseconds since the start, as a reader loses the decimals of larger numbers.
    let micros = |ns: u64| format!("{}.{:03}", ns / 1_000, ns % 1_000);
    let since_start = |ns: u64| micros(ns.saturating_sub(profile.start_ns));

    let mut text = String::from("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    let mut event = |process: u32, thread: usize, rest: std::fmt::Arguments| {
        let comma = if text.ends_with('[') { "" } else { "," };
        let _ = write!(text, "{comma}\n{{\"pid\":{process},\"tid\":{thread},{rest}}}");
    };
    let naming =
        |what: &str, name: &str| format!(r#""ph":"M","name":"{what}_name","args":{{"name":{}}}"#, quoted(name));
    for process in BTreeSet::from_iter(profile.tracks.iter().map(|track| track.process)) {
        let name = if profile.processes.first() == Some(&process) { "program" } else { "child" };
        event(process, 1, format_args!("{}", naming("process", name)));
    }
    for (track, thread) in profile.tracks.iter().zip(1..) {
        event(track.process, thread, format_args!("{}", naming("thread", &printable(&track.name))));
        let mut slices = track.slices.clone();
        slices.retain(|(function, _)| function.is_none_or(|function| is_timed[function]));
        slices.sort_by_key(|&(_, (start, end))| (start, Reverse(end)));
        for (function, (start, end)) in slices {
            let (name, category) =
                function.map_or(("\"pause\"", "pause"), |function| match profile.functions[function].kind {
                    Kind::Function => (&*names[function], "call"),
                    Kind::Async => (&*names[function], "poll"),
                    Kind::Span => (&*names[function], "span"),
                });
            let (start, length) = (since_start(start), micros(end.saturating_sub(start)));
            event(
                track.process,
                thread,
                format_args!(r#""ph":"X","ts":{start},"dur":{length},"cat":"{category}","name":{name}"#),
            );
        }
        if track.dropped > 0 {
            let at = since_start(track.slices.iter().map(|(_, (_, end))| *end).min().unwrap_or(0));
            let name = quantity(track.dropped, "earlier call", "earlier calls");
            event(
                track.process,
                thread,
                format_args!(r#""ph":"i","s":"t","ts":{at},"cat":"note","name":"{name} dropped""#),
            );
        }
    }
    for (at_ns, bytes) in &profile.heap.levels {
        let (at, process) = (since_start(*at_ns), profile.processes.first().copied().unwrap_or(0));
        event(process, 1, format_args!(r#""ph":"C","ts":{at},"name":"live heap","args":{{"bytes":{bytes}}}"#));
    }
    text + "\n]}\n"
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
