//! `cargo profiled annotate`

use super::input::{self, Input};
use super::window::Window;
use crate::base::console;
use anyhow::{Result, bail};
use profiler_report::grid::Grid;
use profiler_report::text::{duration, grouped, labels, printable, quantity};
use profiler_report::{Function, Kind, Profile};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::{env, fs};

/// Show a function's source with the samples on each line
///
/// `self` is the samples on that line itself or in code without probes that it called, and `total` adds those in
/// functions with probes. The function's closures are included. Run it inside the project, where the source is.
#[derive(clap::Args)]
#[command(after_help = "Example:
  cargo profiled run
  cargo profiled annotate parse")]
pub struct Annotate {
    /// The function's name, with or without its path, or any part of it, where * is any text
    name: String,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    window: Window,
}

/// A function's samples, without and with those of its callees, by line.
type Lines = BTreeMap<u32, [u64; 2]>;

impl Annotate {
    pub fn run(self) -> Result<()> {
        let mut profile = self.input.load()?;
        let mut chosen = input::functions_called(&profile, &self.name)?;
        chosen.retain(|&function| profile.functions[function].kind != Kind::Span);
        if chosen.is_empty() {
            bail!("`{}` is a span, which has no lines of its own: name the function that it is in", self.name);
        }
        self.window.apply(&mut profile)?;
        let (labels, summaries, estimates) = (labels(&profile.functions), profile.summaries(), profile.estimates());
        let mut listings = Vec::from_iter(count(&profile, &chosen));
        listings.sort_by_key(|&(function, _)| (std::cmp::Reverse(estimates.total_ns[function]), function));
        let listing = |(function, lines): (usize, Lines)| {
            let calls = quantity(summaries[function].calls, "call", "calls");
            let times = format!("about {} with its callees", duration(estimates.total_ns[function]));
            let source = source(&profile.functions[function].file);
            format!(
                "{}: {calls}, {times}\n{}",
                labels[function],
                render(&profile.functions[function], &lines, source.as_deref())
            )
        };
        console::print(&listings.into_iter().map(listing).collect::<Vec<_>>().join("\n"))
    }
}

/// The lines of each of the `chosen` functions, whose closures count as part of them.
fn count(profile: &Profile, chosen: &[usize]) -> HashMap<usize, Lines> {
    let place = |function: usize| (&*profile.functions[function].name, &*profile.functions[function].file);
    let (by_place, is_chosen) =
        (HashMap::<_, _>::from_iter(chosen.iter().map(|&own| (place(own), own))), HashSet::<_>::from_iter(chosen));
    let listed_in = |function: usize| {
        let (name, file) = place(function);
        let writer = name.split_once("::{").and_then(|(writer, _)| by_place.get(&(writer, file)));
        writer.copied().or(is_chosen.contains(&function).then_some(function))
    };
    let listed_in: Vec<Option<usize>> = (0..profile.functions.len()).map(listed_in).collect();
    let mut listings: HashMap<usize, Lines> =
        listed_in.iter().flatten().map(|&function| (function, Lines::new())).collect();
    for sample in profile.usable_samples() {
        let mut seen = HashSet::new();
        let frames = profile.sampling.frames(sample.stack).filter_map(|frame| Some((frame.function?, frame.line)));
        for (depth, (function, line)) in frames.enumerate() {
            if let Some(listing) = listed_in[function].filter(|&listing| seen.insert((listing, line))) {
                let [own, total] = listings.entry(listing).or_default().entry(line).or_default();
                (*own, *total) = (*own + u64::from(depth == 0), *total + 1);
            }
        }
    }
    listings
}

/// A relative path starts at the workspace's root, which is here or above.
fn source(file: &str) -> Option<String> {
    let path =
        env::current_dir().ok()?.ancestors().map(|directory| directory.join(file)).find(|path| path.is_file())?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).trim_start_matches('\u{feff}').into())
}

fn render(function: &Function, lines: &Lines, source: Option<&str>) -> String {
    let text: Vec<&str> = source.unwrap_or_default().lines().collect();
    let at = |line: u32| text.get((line as usize).checked_sub(1)?).copied();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let first = at(function.line);
    let closes = |line: &&str| Some(indent(line)) <= first.map(indent) && line.trim_start().starts_with('}');
    let is_one_line = first.is_some_and(|line| line.trim_end().ends_with(['}', ';'])) || function.name.ends_with('}');
    let length =
        text.iter().skip(function.line as usize).position(closes).filter(|_| !is_one_line).map_or(0, |rest| rest + 1);
    let mut shown: Lines =
        (function.line..=function.line.saturating_add(length as u32)).map(|line| (line, [0; 2])).collect();
    shown.extend(lines);

    let mut grid = Grid::default();
    grid.heading(["self", "total", "line"], "samples");
    let elsewhere = shown.remove(&0);
    let cells = |counts: [u64; 2]| counts.map(|count| if count == 0 { String::new() } else { grouped(count) });
    for (line, counts) in shown {
        let code = printable(&at(line).unwrap_or_default().replace('\t', "    "));
        grid.row(cells(counts).into_iter().chain([line.to_string()]), &code);
    }
    if let Some(counts) = elsewhere {
        grid.row(cells(counts).into_iter().chain([String::new()]), "(on no line, or in a macro from another file)");
    }
    let (own_name, is_closure) = profiler_report::symbols::names::short(&function.name);
    let is_in_place =
        |line: &str| line.contains(own_name) || line.contains('$') || is_closure || !function.name.contains("::");
    match source {
        None => grid.text(format!("{} was not found from this directory.", printable(&function.file))),
        Some(_) if !first.is_some_and(is_in_place) => {
            grid.text("The file has changed since the run, so lines may be off.")
        }
        Some(_) => {}
    }
    grid.render()
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::sampled;

    #[test]
    fn a_line_has_its_own_samples_and_its_callees() {
        let (mut profile, source) = (sampled(), "\n\nfn outer() {\r\n\tinner();\r\n}\r\nfn inner() {}");
        let expected = "self  total  line  samples\n   1      4     3  fn outer() {\n                4      inner();\n                5  }\n";
        profile.functions[2].name = "app::outer".into();
        let lines = count(&profile, &[2]).remove(&2).unwrap();
        assert_eq!(render(&profile.functions[2], &lines, Some(source)), expected);
        assert!(render(&profile.functions[2], &lines, Some(&source[1..])).contains("has changed"));
        assert!(render(&profile.functions[2], &lines, None).contains("src/main.rs was not found"));
    }
}
