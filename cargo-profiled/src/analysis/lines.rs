//! What each line of a function's source costs.

use profiler_report::{Blocks, Function, Kind, Measure, Profile, Sample, ranked};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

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

/// Where an amount of some measure fell.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub thread: usize,
    pub node: Option<usize>,
    pub stack: usize,
    pub is_kernels: bool,
}

/// The amount of `measure` at each stack. Calls and elapsed time have none.
pub fn amounts(profile: &Profile, measure: Measure) -> Vec<(Place, u64)> {
    let mut all = Vec::new();
    for (index, thread) in profile.threads.iter().enumerate() {
        let at = |node, stack, is_kernels| Place { thread: index, node, stack, is_kernels };
        let of_sample = |own: &Sample| (at(own.node, own.stack, own.is_kernels()), own.ns);
        let of_blocks = |own: &Blocks| Some((at(own.node, own.stack?, false), own.figure(measure)));
        let waits = thread.waits.iter().filter(|own| !profile.is_idle(thread, own));
        match measure {
            Measure::Elapsed => {}
            Measure::Cpu => all.extend(profile.usable_samples_of(thread).map(of_sample)),
            Measure::Wait => all.extend(waits.map(|own| (at(own.node, own.stack, false), own.ns))),
            _ => all.extend(thread.all_blocks().iter().filter_map(of_blocks)),
        }
    }
    all.retain(|own| own.1 > 0);
    ranked(all)
}

/// A line that an amount counts for.
pub struct Charge {
    pub function: usize,
    pub listing: usize,
    pub line: u32,
    /// As in [`Lines`].
    pub costs: [u64; 3],
}

/// Those of one amount, innermost first. Under recursion, a line has it once.
pub fn charges(profile: &Profile, listings: &[Option<usize>], (place, amount): (Place, u64)) -> Vec<Charge> {
    let mut frames =
        Vec::from_iter(profile.sampling.frames(place.stack).filter_map(|own| Some((own.function?, own.line))));
    // The body of an async function is a future inside the one that its first line makes.
    frames.dedup_by(|outer, inner| outer.0 == inner.0 && profile.functions[inner.0].kind == Kind::Async);
    let mut seen = HashSet::new();
    let charge = |(depth, (function, line)): (usize, (usize, u32))| {
        let listing = listings[function].filter(|&listing| seen.insert((listing, line)))?;
        let costs = [depth == 0, true, depth == 0 && place.is_kernels].map(|counts| if counts { amount } else { 0 });
        Some(Charge { function, listing, line, costs })
    };
    frames.into_iter().enumerate().filter_map(charge).collect()
}

/// The CPU time on the lines of each listing.
pub fn count(profile: &Profile, listings: &[Option<usize>]) -> HashMap<usize, Lines> {
    let mut counts = HashMap::from_iter(listings.iter().flatten().map(|&function| (function, Lines::new())));
    for own in amounts(profile, Measure::Cpu).into_iter().flat_map(|own| charges(profile, listings, own)) {
        let sums = counts.entry(own.listing).or_default().entry(own.line).or_default();
        sums.iter_mut().zip(own.costs).for_each(|(sum, cost)| *sum += cost);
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

/// Moves the samples on a closing brace to the code before it, such as the end of a loop, unless something is dropped there.
/// `read` gives the text of a file.
pub fn move_off_braces(profile: &mut Profile, read: impl Fn(&str) -> Option<String>) {
    let Profile { threads, sampling, functions, .. } = profile;
    let mut by_file = BTreeMap::<&str, BTreeSet<(usize, usize)>>::new();
    for &address in
        threads.iter().flat_map(|thread| &thread.samples).filter_map(|own| sampling.stacks[own.stack].first())
    {
        let innermost = sampling.addresses[address].frames.first().filter(|frame| frame.symbol.is_empty());
        if let Some(function) = innermost.and_then(|frame| frame.function) {
            by_file.entry(&functions[function].file).or_default().insert((address, function));
        }
    }
    for (text, places) in by_file.into_iter().filter_map(|(file, places)| Some((read(file)?, places))) {
        let source = Source::new(&text);
        let is_brace = |line: &u32| {
            at(&source.text, *line).is_some_and(|code| code.trim().chars().all(|sign| "});,".contains(sign)))
        };
        for (address, _) in places.into_iter().filter(|own| source.is_that_of(&functions[own.1])) {
            let line = &mut sampling.addresses[address].frames[0].line;
            *line = (1..=*line).rev().find(|own| !is_brace(own)).unwrap_or(*line);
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

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples;

    #[test]
    fn a_hot_line_is_no_closing_brace_unless_that_drops_something() {
        let hot_line = |symbol: &str| {
            let mut sample = examples::sampled();
            sample.sampling.addresses[2].frames[0].symbol = symbol.into();
            move_off_braces(&mut sample, |_| Some("loop {\n    step += 1;\n\n}".into()));
            sample.line_costs()[3][0].line
        };
        assert_eq!(["", "core::ptr::drop_in_place<Row>"].map(hot_line), [2, 4]);
    }

    #[test]
    fn each_measure_has_its_own_amounts() {
        let of = |profile, measure| Vec::from_iter(amounts(&profile, measure).iter().map(|own| (own.0.stack, own.1)));
        assert_eq!(of(examples::blocked(), Measure::Wait), [(2, 4_000), (1, 2_000)]);
        assert_eq!(of(examples::allocating(), Measure::Live), [(2, 320)]);
        assert_eq!(of(examples::allocating(), Measure::Elapsed), []);
    }

    #[test]
    fn a_line_has_its_own_time_and_its_callees_and_a_closure_is_in_its_function() {
        let mut sample = examples::sampled();
        sample.threads[0].samples[5].side = Some(profiler_report::Side::SystemCall);
        let lines = |sample: &Profile| Vec::from_iter(count(sample, &listings(sample, &[2])).remove(&2).unwrap());
        assert_eq!(lines(&sample), [(3, [100, 400, 0])]);
        sample.functions[3].name = "outer::{closure}".into();
        assert_eq!(lines(&sample), [(3, [100, 400, 0]), (4, [300, 300, 100])]);
    }

    #[test]
    fn a_function_ends_where_its_indentation_does_and_is_known_by_its_digest_or_name() {
        let source = Source::new("    fn a() {\n        {\n        }\n    // }\n    }\n    fn b() {}\n}");
        let function = |name: &str, line| Function::new(name.into(), String::new(), line, 1, Kind::Function);
        let all = [function("x::a", 1), function("x::b", 6), function("x::a::{closure}", 2), function("x::c", 6)];
        assert_eq!(all.each_ref().map(|own| extent(own, &source.text).last()), [5, 6, 2, 6].map(Some));
        assert_eq!(all.each_ref().map(|own| source.is_that_of(own)), [true, true, true, false]);
        let by_digest = |digest| source.is_that_of(&Function { digest, ..function("x::a", 1) });
        assert_eq!([source.digest, source.digest ^ 2].map(by_digest), [true, false]);
    }
}
