//! What each line of a function's source costs.

use profiler_report::{Function, Kind, LineCost, Profile};
use std::collections::{BTreeMap, HashMap, HashSet};

/// A function that is longer than this is shown only where it has costs.
const MOST_LINES: usize = 2_000;

/// A function's costs by line: without and with those of its callees, and the kernel's part of the first. Line 0 is for what
/// is on none.
pub type Lines = BTreeMap<u32, [u64; 3]>;

/// For each function, the one of the `chosen` that its lines are listed in. Closures count as part of their functions.
pub fn listings(profile: &Profile, chosen: &[usize]) -> Vec<Option<usize>> {
    let place = |function: usize| (&*profile.functions[function].name, &*profile.functions[function].file);
    let (by_place, is_chosen) =
        (HashMap::<_, _>::from_iter(chosen.iter().map(|&own| (place(own), own))), HashSet::<_>::from_iter(chosen));
    let listed_in = |function: usize| {
        let (name, file) = place(function);
        let writer = name.split_once("::{").and_then(|(writer, _)| by_place.get(&(writer, file)));
        writer.copied().or(is_chosen.contains(&function).then_some(function))
    };
    (0..profile.functions.len()).map(listed_in).collect()
}

/// The lines of each listing, from stacks with their amounts and whether those are the kernel's.
pub fn count(
    profile: &Profile,
    listings: &[Option<usize>],
    stacks: impl Iterator<Item = (usize, u64, bool)>,
) -> HashMap<usize, Lines> {
    let mut counts: HashMap<usize, Lines> =
        listings.iter().flatten().map(|&function| (function, Lines::new())).collect();
    for (stack, amount, is_kernels) in stacks.filter(|stack| stack.1 > 0) {
        let mut seen = HashSet::new();
        let mut frames =
            Vec::from_iter(profile.sampling.frames(stack).filter_map(|frame| Some((frame.function?, frame.line))));
        // The body of an async function is a future inside the one that its first line makes.
        frames.dedup_by(|outer, inner| outer.0 == inner.0 && profile.functions[inner.0].kind == Kind::Async);
        for (depth, (function, line)) in frames.into_iter().enumerate() {
            if let Some(listing) = listings[function].filter(|&listing| seen.insert((listing, line))) {
                let sums = counts.entry(listing).or_default().entry(line).or_default().iter_mut();
                sums.zip([depth == 0, true, depth == 0 && is_kernels])
                    .filter(|own| own.1)
                    .for_each(|own| *own.0 += amount);
            }
        }
    }
    counts
}

/// The line with that number, which starts from 1.
pub fn at<'a>(text: &[&'a str], line: u32) -> Option<&'a str> {
    text.get((line as usize).checked_sub(1)?).copied()
}

/// The lines of `function` in the `text` of its file, going by their indentation.
pub fn extent(function: &Function, text: &[&str]) -> impl Iterator<Item = u32> + use<> {
    let (indent, first) = (|line: &str| line.len() - line.trim_start().len(), at(text, function.line));
    let closes = |line: &&str| Some(indent(line)) <= first.map(indent) && line.trim_start().starts_with('}');
    let is_one_line = first.is_some_and(|line| line.trim_end().ends_with(['}', ';'])) || function.name.ends_with('}');
    let rest = text.iter().skip(function.line as usize).take(MOST_LINES).position(closes).filter(|_| !is_one_line);
    function.line..=function.line.saturating_add(rest.map_or(0, |rest| rest as u32 + 1))
}

/// Moves what is on a closing brace to the code before it, such as the end of a loop, unless something is dropped there.
pub fn move_off_braces(lines: &mut Lines, text: &[&str], calls: &[LineCost]) {
    let is_brace = |line: u32| at(text, line).is_some_and(|code| code.trim().chars().all(|sign| "});,".contains(sign)));
    let has_call = |line: u32| calls.iter().any(|own| own.line == line && own.call.is_some());
    for line in Vec::from_iter(
        lines
            .iter()
            .filter(|(line, [own, total, _])| own == total && is_brace(**line) && !has_call(**line))
            .map(|own| *own.0),
    ) {
        if let Some((earlier, costs)) = (1..line).rev().find(|&earlier| !is_brace(earlier)).zip(lines.remove(&line)) {
            lines.entry(earlier).or_default().iter_mut().zip(costs).for_each(|(sum, cost)| *sum += cost);
        }
    }
}

/// A file of source as it is now.
pub struct Source<'a> {
    pub text: Vec<&'a str>,
    digest: u32,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        Source { text: text.lines().collect(), digest: profiler_instrument::sweep::digest(text) }
    }

    /// Whether `function` was compiled from this. With an attribute alone, only its first line tells.
    pub fn is_that_of(&self, function: &Function) -> bool {
        let (own_name, is_closure) = profiler_report::names::short(&function.name);
        let has_name =
            |line: &str| line.contains(own_name) || line.contains('$') || is_closure || !function.name.contains("::");
        if function.digest != 0 {
            function.digest == self.digest
        } else {
            at(&self.text, function.line).is_some_and(has_name)
        }
    }

    /// A line as it can be shown.
    pub fn code(&self, line: u32) -> String {
        let code = if line == 0 { Some("(on no line, or in a macro from another file)") } else { at(&self.text, line) };
        profiler_report::text::printable(&code.unwrap_or_default().replace('\t', "    "))
    }
}
