//! The SVG flame graph.

use crate::profile::Visit;
use crate::text::{locations, printable};
use crate::{Node, Profile, Thread, Width};
use inferno::flamegraph::{self, Options};
use std::io;

/// Boxes narrower than one part in this many cannot be seen; their time goes to their callers.
const RESOLUTION: u64 = 10_000;
/// Deeper boxes go to their callers too, since each line of inferno's input spells out its whole stack.
const MAX_DEPTH: usize = 256;

/// Stands between a frame's name and its location. No printable text holds it.
const LOCATION_MARK: char = '\u{1}';

/// The flame graph of all threads together.
pub fn render(profile: &Profile, width: Width) -> io::Result<Vec<u8>> {
    let tree = profile.combined_tree();
    let own = |node: &Node| if width == Width::Time { node.self_ns } else { node.bytes };
    let total = tree.nodes.iter().map(own).fold(0, u64::saturating_add);
    let (title, unit, factor, if_empty) = match width {
        Width::Time if total < 10_000_000 => ("Where the time went", "ns", 1.0, "no call was timed"),
        Width::Time => ("Where the time went", "µs", 1e-3, "no call was timed"),
        Width::Bytes => ("Where the bytes were allocated", "bytes", 1.0, "no allocation was counted"),
    };
    if total == 0 {
        return Err(io::Error::other(format!("{if_empty}, so there is nothing to draw")));
    }
    let frames: Vec<String> = profile
        .functions
        .iter()
        .zip(locations(&profile.functions))
        .map(|(function, location)| frame(&function.name, &location))
        .collect();
    let lines = folded_lines(&tree, &tree.inclusive(own), &frames, total / RESOLUTION);

    let mut options = Options::default();
    options.title = title.into();
    options.deterministic = true;

    (options.count_name, options.factor) = (unit.into(), factor);
    // inferno's own sort can cut a function in two. A flame chart keeps the order of its lines, reversed.
    options.flame_chart = true;
    let mut svg = Vec::new();
    flamegraph::from_lines(&mut options, lines.iter().rev().map(String::as_str), &mut svg)?;
    Ok(with_locations_in_tooltips(&String::from_utf8_lossy(&svg)).into())
}

/// A frame as inferno is given it. Ending in a location, it cannot be mistaken for a count or an annotation.
fn frame(name: &str, location: &str) -> String {
    // inferno splits frames at `;` and drops lines that start with `# `, and has no escape for either. The script in
    // the SVG takes a tooltip's last parenthesis for the end of the label.
    let location = location.replace('(', "\u{ff08}").replace(')', "\u{ff09}");
    format!("{}{LOCATION_MARK}{location}", printable(name.trim_start()))
        .replace(';', "\u{ff1b}")
        .replace("# ", "#\u{a0}")
}

/// Turns each tooltip `NAME mark LOCATION (TIME)` into `NAME (TIME, LOCATION)`, and cuts each label at its mark.
/// inferno's own tooltips are per function, and could not show a box's time.
fn with_locations_in_tooltips(svg: &str) -> String {
    let mut pieces = svg.split(LOCATION_MARK);
    let mut finished = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (text, rest) = piece.split_at(piece.find('<').unwrap_or(0));
        if let Some((location, time)) = text.strip_suffix(')').and_then(|text| text.rsplit_once(" (")) {
            finished += &format!(" ({time}, {location})");
        }
        finished += rest;
    }
    finished
}

fn folded_lines(tree: &Thread, inclusive: &[u64], frames: &[String], narrowest: u64) -> Vec<String> {
    let mut lines = Vec::new();
    let mut stack: Vec<&str> = Vec::new();
    // For each drawn frame on the stack: its node, and its time outside drawn children.
    let mut open: Vec<(usize, u64)> = Vec::new();
    tree.walk(|visit| match visit {
        Visit::Enter(index) => {
            let node = tree.nodes[index];
            let caller_is_drawn = node.parent == open.last().map(|frame| frame.0);
            if caller_is_drawn && open.len() < MAX_DEPTH && (open.is_empty() || inclusive[index] > narrowest) {
                if let Some((_, callers_own)) = open.last_mut() {
                    *callers_own = callers_own.saturating_sub(inclusive[index]);
                }
                open.push((index, inclusive[index]));
                stack.push(&frames[node.function]);
            }
        }
        Visit::Leave(index) => {
            if let Some((_, own)) = open.pop_if(|frame| frame.0 == index) {
                if own > 0 {
                    lines.push(format!("{} {own}", stack.join(";")));
                }
                stack.pop();
            }
        }
    });
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::profile;

    fn titles(profile: &Profile) -> Vec<String> {
        let svg = String::from_utf8(render(profile, Width::Time).unwrap()).unwrap();
        let mut titles: Vec<String> =
            svg.split("<title>").skip(1).map(|rest| rest.split_once("</title>").unwrap().0.into()).collect();
        titles.sort();
        titles
    }

    #[test]
    fn each_call_path_is_one_box_with_its_time_and_location() {
        let expected = [
            "all (25 ns, 100%)",
            "f (20 ns, 80.00%, src/main.rs:2)",
            "f2 (5 ns, 20.00%, src/main.rs:3)",
            "m (25 ns, 100.00%, src/main.rs:1)",
            "x (10 ns, 40.00%, src/main.rs:4)",
        ];
        assert_eq!(titles(&profile(&[("m", 1, 0), ("m;f", 1, 10), ("m;f2", 1, 5), ("m;f;x", 1, 10)])), expected);
    }

    #[test]
    fn awkward_names_stay_text() {
        let mut sample = profile(&[("a", 1, 25), ("b", 1, 25), ("c", 1, 25), ("d", 1, 25)]);
        for (function, name) in sample.functions.iter_mut().zip(["<[u8; 4] as T>::f", "phase 2", "# 1", "</svg>\0"]) {
            function.name = name.into();
        }
        let expected = [
            "#\u{a0}1 (25 ns, 25.00%, src/main.rs:3)",
            r"&lt;/svg&gt;\u{0} (25 ns, 25.00%, src/main.rs:4)",
            "&lt;[u8\u{ff1b} 4] as T&gt;::f (25 ns, 25.00%, src/main.rs:1)",
            "all (100 ns, 100%)",
            "phase 2 (25 ns, 25.00%, src/main.rs:2)",
        ];
        assert_eq!(titles(&sample), expected);
    }

    #[test]
    fn a_profile_without_times_is_refused() {
        assert!(render(&profile(&[("a", 1, 0)]), Width::Time).unwrap_err().to_string().contains("no call was timed"));
    }
}
