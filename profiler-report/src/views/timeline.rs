//! The file that Perfetto reads the timeline from.

use crate::base::text::{printable, quantity};
use crate::base::to_json::{AddItem, ToJson, write_list, write_object};
use crate::base::{OrderBy, sums, vec_of};
use crate::model::{Kind, Profile, distinct_names};
use std::cmp::Reverse;

/// What to tell the user if the timeline lacks its start.
pub(crate) fn dropped_note(profile: &Profile) -> Option<String> {
    let dropped = profile.tracks.iter().fold(0u64, |sum, track| sum.saturating_add(track.dropped));
    let calls = quantity(dropped, "earlier call was", "earlier calls were");
    (dropped > 0).then(|| format!("the timeline keeps each thread's newest calls: {calls} dropped"))
}

/// The timeline in Chrome's trace format.
pub fn render(profile: &Profile) -> String {
    let mut json = String::new();
    let events = |json: &mut String| write_list(json, &|add| add_events(profile, add));
    write_object(&mut json, &[("displayTimeUnit", &"ns"), ("traceEvents", &events)]);
    json + "\n"
}

#[inline(never)]
fn add_events(profile: &Profile, add: AddItem) {
    let (names, summaries) = (distinct_names(&profile.functions), profile.summaries());
    let micros = |start_ns: u64, end_ns: u64| end_ns.saturating_sub(start_ns) as f64 / 1e3;
    // A reader ignores the keys that a kind has no use for.
    let mut event = |(process, thread): (u32, usize),
                     [kind, category, name]: [&str; 3],
                     (start, end),
                     args: &[(&str, &dyn ToJson)]| {
        let fields: [(_, &dyn ToJson); _] = [
            ("pid", &process),
            ("tid", &thread),
            ("ph", &kind),
            ("ts", &micros(profile.start_ns, start)),
            ("dur", &micros(start, end)),
            ("cat", &category),
            ("name", &name),
            ("args", &|json: &mut String| write_object(json, args)),
        ];
        add(&|json: &mut String| write_object(json, &fields));
    };
    for (process, _) in sums(vec_of(profile.tracks.iter().map(|track| (u64::from(track.process), 0)))) {
        let process = process as u32;
        let name = if profile.processes.first() == Some(&process) { "program" } else { "child" };
        event((process, 1), ["M", "name", "process_name"], (0, 0), &[("name", &name)]);
    }
    for (track, thread) in profile.tracks.iter().zip(1..) {
        let place = (track.process, thread);
        event(place, ["M", "name", "thread_name"], (0, 0), &[("name", &printable(&track.name))]);
        let mut slices = track.slices.clone();
        // The odd timed call of a function that is otherwise only counted would pass for all of them.
        slices.retain(|(function, _)| function.is_none_or(|function| summaries[function].timed));
        slices.order_by(|&(_, (start, end))| (start, Reverse(end)));
        for (function, times) in slices {
            let category = function.map_or("pause", |function| match profile.functions[function].kind {
                Kind::Function => "call",
                Kind::Async => "poll",
                Kind::Span => "span",
            });
            event(place, ["X", category, function.map_or("pause", |function| &names[function])], times, &[]);
        }
        if track.dropped > 0 {
            let at_ns = track.slices.iter().map(|(_, (_, end))| *end).min().unwrap_or(0);
            let name = quantity(track.dropped, "earlier call", "earlier calls") + " dropped";
            event(place, ["i", "note", &name], (at_ns, at_ns), &[]);
        }
    }
    let process = profile.processes.first().copied().unwrap_or(0);
    for (at_ns, bytes) in &profile.heap.levels {
        event((process, 1), ["C", "heap", "live heap"], (*at_ns, *at_ns), &[("bytes", bytes)]);
    }
}
