//! The SVG flame graph.

use crate::base::text::{about, printable};
use crate::model::{Function, Measure, Node, Profile, Thread, Visit, locations};
use inferno::flamegraph::{self, Options};
use std::collections::HashMap;
use std::io;

/// Boxes narrower than one part in this many cannot be seen; their time goes to their callers.
const RESOLUTION: u64 = 10_000;
/// Deeper boxes go to their callers too, since each line of inferno's input spells out its whole stack.
const MAX_DEPTH: usize = 256;
/// A graph of at least this much time is labelled in microseconds.
const NS_FOR_MICROSECONDS: u64 = 10_000_000;
/// inferno multiplies a difference to find its colour, and this keeps that in range.
const MAX_WIDTH: f64 = (1u64 << 54) as f64;

/// Stands between a frame's name and its location. No printable text holds it.
const LOCATION_MARK: char = '\u{1}';

/// The flame graph of all threads together.
pub fn render(profile: &Profile, measure: Measure) -> io::Result<Vec<u8>> {
    profile.lacks(measure).map_or(Ok(()), |cause| Err(io::Error::other(cause)))?;
    let mut options = Options::default();
    let cpu = (measure == Measure::Cpu).then(|| profile.estimates());
    options.subtitle = cpu.and_then(|cpu| cpu.inference_note()).map(Into::into);
    let profile = &*profile.on(measure);
    let tree = profile.combined_tree();
    let widths = tree.inclusive(|node| node.cost);
    let (unit, factor) = unit_for(measure, profile.whole_cost());
    (options.title, options.count_name, options.factor) = (format!("By {}", measure.title()), unit.into(), factor);
    draw(profile, &tree, &widths, None, options, measure)
}

/// The unit for a graph of that width, and what turns its figures into that.
fn unit_for(measure: Measure, width: u64) -> (&'static str, f64) {
    match measure.is_time() {
        false if measure == Measure::Allocations => ("allocations", 1.0),
        false => ("bytes", 1.0),
        true if width < NS_FOR_MICROSECONDS => ("ns", 1.0),
        true => ("µs", 1e-3),
    }
}

/// The flame graph of `new`, red where a path's own time has grown since `old` and blue where it has shrunk. Both must
/// have the same list of functions. The times of `old` are multiplied by `old_factor`.
pub fn render_difference(old: &Profile, old_factor: f64, new: &Profile, measure: Measure) -> io::Result<Vec<u8>> {
    let [mut old, mut new] = [old, new].map(|profile| profile.on(measure).into_owned());
    // Each has symbols of its own after the functions.
    let mut shared = crate::base::Interner::default();
    let mut functions = Vec::new();
    for profile in [&mut new, &mut old] {
        let place = |function: &Function| {
            let index = shared.index((function.name.clone(), function.file.clone(), function.line, function.column));
            functions.extend((index == functions.len()).then(|| function.place()));
            index
        };
        let places = Vec::from_iter(profile.functions.iter().map(place));
        profile.renumber(|function| places[function]);
    }
    (old.functions, new.functions) = (functions.clone(), functions);
    let (old, new) = (&old, &new);
    let [old_tree, tree] = [old, new].map(Profile::combined_tree);
    // inferno's own factor would spoil the percentages.
    let (unit, factor) = unit_for(measure, new.whole_cost());
    let scaled = |node: &Node, factor: f64| (node.cost as f64 * factor).round().min(MAX_WIDTH) as u64;
    let old_widths = old_tree.inclusive(|node| scaled(node, factor * old_factor));
    let old_nodes: HashMap<_, _> =
        old_tree.nodes.iter().enumerate().map(|(index, node)| ((node.parent, node.function), index)).collect();
    let mut twins: Vec<Option<usize>> = Vec::new();
    for node in &tree.nodes {
        let parent = node.parent.map_or(Some(None), |parent| twins[parent].map(Some));
        twins.push(parent.and_then(|parent| old_nodes.get(&(parent, node.function)).copied()));
    }
    let before: Vec<u64> =
        twins.iter().map(|twin| twin.map_or(0, |twin| old_widths[twin].min(MAX_WIDTH as u64))).collect();
    let mut options = Options::default();
    (options.title, options.count_name) =
        (format!("Changes in {}: red is more, blue less", measure.title()), unit.into());
    draw(new, &tree, &tree.inclusive(|node| scaled(node, factor)), Some(&before), options, measure)
}

fn draw(
    profile: &Profile,
    tree: &Thread,
    widths: &[u64],
    before: Option<&[u64]>,
    mut options: Options,
    measure: Measure,
) -> io::Result<Vec<u8>> {
    let roots = tree.nodes.iter().zip(widths).filter(|(node, _)| node.parent.is_none());
    let total = roots.fold(0, |sum: u64, (_, width)| sum.saturating_add(*width));
    if total == 0 {
        let lack = format!("it has no {}", measure.title());
        let cause = if measure == Measure::Elapsed { "no call was timed" } else { &lack };
        return Err(io::Error::other(format!("{cause}, so there is nothing to draw")));
    }
    let functions = profile.functions.iter().zip(locations(&profile.functions));
    let frames: Vec<String> = functions.map(|(function, location)| frame(&function.name, &location)).collect();
    let lines = folded_lines(tree, widths, before, &frames, total / RESOLUTION);
    options.deterministic = true;
    // inferno's own sort can cut a function in two. A flame chart keeps the order of its lines, reversed.
    options.flame_chart = true;
    let mut svg = Vec::new();
    flamegraph::from_lines(&mut options, lines.iter().rev().map(String::as_str), &mut svg)?;
    let svg = String::from_utf8_lossy(&svg);
    let svg = if profile.sample_ns > 0 { with_rough_figures(&svg, profile).into() } else { svg };
    Ok(with_locations_in_tooltips(&svg).into())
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

/// Rounds the figures of each tooltip, which end it as `(1,234 µs, 56.78%; +1.23%)`, to what samples can tell.
fn with_rough_figures(svg: &str, profile: &Profile) -> String {
    let whole_ns = profile.whole_cost();
    let rounded = |piece: &str| {
        let (start, figures) = piece.strip_suffix(")</title>")?.rsplit_once(" (")?;
        let ((number, unit), rest) = figures.split_once(", ").and_then(|own| Some((own.0.split_once(' ')?, own.1)))?;
        let ns = number.replace(',', "").parse::<u64>().ok()?.saturating_mul(if unit == "ns" { 1 } else { 1_000 });
        let change = rest.split_once("; ").and_then(|own| own.1.trim_end_matches('%').parse::<f64>().ok());
        let change = change.map(|points| {
            let share = profile.share((points.abs() / 100.0 * whole_ns as f64) as u64, whole_ns);
            format!("; {}{share}", if points < 0.0 { '-' } else { '+' })
        });
        let (time, share) = (about(&profile.show(Measure::Cpu, ns)), profile.share(ns, whole_ns));
        let figures = format!("{time}, {share}{}", change.unwrap_or_default());
        Some(format!("{start} ({})</title>", figures.replace('<', "&lt;")))
    };
    svg.split_inclusive("</title>").map(|piece| rounded(piece).unwrap_or_else(|| piece.into())).collect()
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

/// A line for each box that is drawn. A caller's comes before its callees', or inferno would drop its difference.
fn folded_lines(
    tree: &Thread,
    widths: &[u64],
    before: Option<&[u64]>,
    frames: &[String],
    narrowest: u64,
) -> Vec<String> {
    // Each box's stack, and its width outside drawn children, now and before.
    let mut boxes: Vec<(String, u64, u64)> = Vec::new();
    // The node and box of each drawn frame on the stack.
    let mut open: Vec<(usize, usize)> = Vec::new();
    tree.walk(|visit| match visit {
        Visit::Enter(index) => {
            let (node, width, earlier) = (tree.nodes[index], widths[index], before.map_or(0, |before| before[index]));
            let caller_is_drawn = node.parent == open.last().map(|frame| frame.0);
            if caller_is_drawn && open.len() < MAX_DEPTH && (open.is_empty() || width > narrowest) {
                let mut stack = frames[node.function].clone();
                if let Some(caller) = open.last().map(|frame| &mut boxes[frame.1]) {
                    (caller.1, caller.2) = (caller.1.saturating_sub(width), caller.2.saturating_sub(earlier));
                    stack = format!("{};{stack}", caller.0);
                }
                open.push((index, boxes.len()));
                boxes.push((stack, width, earlier));
            }
        }
        Visit::Leave(index) => drop(open.pop_if(|frame| frame.0 == index)),
    });
    let line = |(stack, own, earlier)| match before {
        Some(_) => Some(format!("{stack} {earlier} {own}")),
        None => (own > 0).then(|| format!("{stack} {own}")),
    };
    boxes.into_iter().filter_map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::profile;

    fn titles(profile: &Profile) -> Vec<String> {
        titles_of(render(profile, Measure::Elapsed).unwrap())
    }

    fn titles_of(svg: Vec<u8>) -> Vec<String> {
        let svg = String::from_utf8(svg).unwrap();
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
    fn a_graph_of_samples_has_no_finer_digit_than_those() {
        let titles = titles_of(render(&crate::examples::sampled(), Measure::Cpu).unwrap());
        assert_eq!(titles[..2], ["all (~600 ns, 100%)", "inner (~300 ns, 50%, src/main.rs:4)"]);
        assert_eq!(titles[4], "outer (~400 ns, 70%, src/main.rs:3)");
    }

    #[test]
    fn a_difference_shows_each_paths_own_change() {
        let old = profile(&[("m", 1, 20), ("m;f", 1, 25), ("m;g", 1, 10)]);
        let new = profile(&[("m", 1, 30), ("m;f", 1, 50), ("m;g", 1, 0), ("m;f;g", 1, 20)]);
        let expected = [
            "f (70 ns, 70.00%; 0.00%, src/main.rs:2)",
            "g (20 ns, 20.00%; +20.00%, src/main.rs:3)",
            "m (100 ns, 100.00%; -30.00%, src/main.rs:1)",
        ];
        assert_eq!(titles_of(render_difference(&old, 2.0, &new, Measure::Elapsed).unwrap())[1..], expected);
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
        assert!(
            render(&profile(&[("a", 1, 0)]), Measure::Elapsed).unwrap_err().to_string().contains("no call was timed")
        );
    }
}
