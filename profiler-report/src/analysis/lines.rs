//! Where in a function its own CPU time is: on which line, in which call, and in which instantiation.

use super::cpu::Spot;
use crate::base::names::{as_written, crate_of};
use crate::base::text::printable;
use crate::base::{Map, OrderBy, ranked, sums, vec_of};
use crate::model::{Code, Frame, Profile, Sample, Side, home_crate};
use std::cmp::Reverse;

/// The self time of a function on one line.
#[derive(Clone, Debug, PartialEq)]
pub struct LineCost {
    /// From 1, or 0 if that is unknown.
    pub line: u32,
    /// Its CPU time.
    pub ns: u64,
    /// The call of code without probes that has most of that, as it is written, with its time.
    pub call: Option<(String, u64)>,
    /// The part of it that was the kernel's, if that is known.
    pub kernel_ns: Option<u64>,
    /// What most of that was for, in printable words.
    pub kernel_cause: Option<String>,
}

impl LineCost {
    /// How much of its time is the kernel's and what for, in words, if that is most by more than a few samples.
    pub fn kernel_words(&self, sample_ns: f64) -> Option<[&str; 2]> {
        let ns = self.kernel_ns.filter(|&ns| ns > self.ns / 2 && ns as f64 >= 2.5 * sample_ns)?;
        let how_much = if ns >= self.ns / 10 * 9 { "nearly all in the kernel" } else { "mostly in the kernel" };
        Some([how_much, self.kernel_cause.as_ref()?])
    }

    /// The part of it that is at `place`, and takes `ns`.
    pub(super) fn hot_spot(&self, place: String, ns: u64, sample_ns: f64) -> HotSpot {
        let kernel = self.kernel_words(sample_ns).map(|[how_much, cause]| format!(", {how_much} ({cause})"));
        HotSpot { words: place + &kernel.unwrap_or_default(), ns }
    }
}

/// The CPU time of a generic function for one set of arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance<'a> {
    /// Such as `<u8>`.
    pub arguments: &'a str,
    /// Without callees that have probes.
    pub self_ns: u64,
    /// With them.
    pub total_ns: u64,
}

/// The line or the call that has most of a function's self time.
pub struct HotSpot {
    /// Where that is, and what the kernel did there. They are printable.
    pub words: String,
    /// Its CPU time.
    pub ns: u64,
}

/// The innermost function or span of a sample, its frame, the symbol that it calls, and the sample.
type Call<'a> = (usize, &'a Frame, &'a str, &'a Sample);

impl Profile {
    /// One for each usable sample.
    pub(super) fn innermost_calls(&self) -> Vec<Call<'_>> {
        let mut calls = Vec::new();
        for (thread, sample) in self.samples() {
            let function = self.spot(thread, sample).ok().and_then(|spot| spot.innermost());
            if let (Some(function), Some((frame, callee))) = (function, self.sampling.calls(sample.stack).next())
                && frame.function.is_some_and(|own| self.functions[own].file == self.functions[function].file)
            {
                calls.push((function, frame, callee, sample));
            }
        }
        calls
    }

    /// For each function, its lines, the costliest first.
    pub fn line_costs(&self) -> Vec<Vec<LineCost>> {
        self.lines_of(&self.innermost_calls())
    }

    pub(super) fn lines_of(&self, calls: &[Call]) -> Vec<Vec<LineCost>> {
        let (mut calls, mut all) = (calls.to_vec(), vec![Vec::new(); self.functions.len()]);
        calls.order_by(|call| (call.0, call.1.line));
        for on_line in calls.chunk_by(|left, right| (left.0, left.1.line) == (right.0, right.1.line)) {
            let ((function, frame, ..), ns) = (on_line[0], on_line.iter().map(|call| call.3.ns).sum::<u64>());
            let named = on_line.iter().filter(|call| !call.2.is_empty() && !call.2.starts_with('('));
            let named = sums(vec_of(named.map(|call| (call.2, call.3.ns))));
            let written = vec_of(named.into_iter().map(|(callee, ns)| (as_written(callee), ns)));
            let call = ranked(vec_of(written.iter().map(|(name, ns)| (name.as_str(), *ns)))).into_iter().next();
            let call = call.filter(|call| call.1 >= ns / 2).map(|(name, ns)| (name.into(), ns));
            all[function].push(self.cost(frame.line, call, &vec_of(on_line.iter().map(|call| call.3))));
        }
        all.iter_mut().for_each(|lines| lines.order_by(|line| Reverse(line.ns)));
        all
    }

    /// The cost of `frame` where it runs outside all functions with probes.
    pub(super) fn cost_outside(&self, frame: &Frame) -> LineCost {
        let is_there = |spot: Spot| spot.innermost().is_none() && spot.unprobed.first() == Some(&frame);
        let samples = self.samples().filter(|(thread, sample)| self.spot(thread, sample).is_ok_and(is_there));
        self.cost(0, None, &vec_of(samples.map(|own| own.1)))
    }

    fn cost(&self, line: u32, call: Option<(String, u64)>, samples: &[&Sample]) -> LineCost {
        let causes = samples.iter().filter(|own| own.is_kernels()).map(|own| (self.system_call(own), own.ns));
        let causes = ranked(vec_of(causes));
        let kernel_ns = samples.iter().any(|own| own.side.is_some()).then(|| causes.iter().map(|own| own.1).sum());
        let kernel_cause = causes.first().map(|cause| match cause.0 {
            None => "likely page faults".into(),
            Some("") => "system calls".into(),
            Some(name) => format!("system call {}", printable(name)),
        });
        LineCost { line, ns: samples.iter().map(|own| own.ns).sum(), call, kernel_ns, kernel_cause }
    }

    /// If `sample` was in a system call, the function of the C library that made that, or else no text.
    fn system_call(&self, sample: &Sample) -> Option<&str> {
        let of_c = self.sampling.frames(sample.stack).take_while(|frame| frame.code == Code::C);
        // The library's inner functions have no names, or such as a program would not know.
        let name = of_c.map(|frame| &*frame.symbol).find(|name| !name.starts_with('(') && !name.contains("syscall"));
        let name = name.unwrap_or_default().trim_start_matches('_').trim_start_matches("GI_").trim_start_matches('_');
        (sample.side == Some(Side::SystemCall)).then(|| name.trim_start_matches("libc_").trim_end_matches("_nocancel"))
    }

    /// For each function, its instantiations if it has several, the one with the greatest total first.
    pub fn instances(&self) -> Vec<Vec<Instance<'_>>> {
        let mut all = vec![Vec::<Instance>::new(); self.functions.len()];
        for (thread, sample) in self.samples() {
            let Ok(spot) = self.spot(thread, sample) else { continue };
            let frames = self.sampling.frames(sample.stack).filter_map(|own| Some((own.function?, &*own.instance)));
            let mut seen = Map::default();
            for (depth, (function, arguments)) in
                frames.enumerate().filter(|own| !own.1.1.is_empty() && seen.insert(own.1, ()))
            {
                let self_ns = if depth == 0 && spot.innermost() == Some(function) { sample.ns } else { 0 };
                match all[function].iter_mut().find(|own| own.arguments == arguments) {
                    Some(sum) => (sum.self_ns, sum.total_ns) = (sum.self_ns + self_ns, sum.total_ns + sample.ns),
                    None => all[function].push(Instance { arguments, self_ns, total_ns: sample.ns }),
                }
            }
        }
        all.iter_mut().for_each(|own| own.order_by(|own| (Reverse(own.total_ns), own.arguments)));
        vec_of(all.into_iter().map(|own| if own.len() > 1 { own } else { Vec::new() }))
    }

    /// The crate without probes, other than the standard library, whose calls take the most time.
    pub(super) fn costliest_dependency<'a>(&self, calls: &[Call<'a>]) -> Option<(&'a str, u64)> {
        let calls = calls.iter().filter(|call| call.2.contains("::"));
        let is_known = |name: &str| {
            ["std", "core", "alloc", "hashbrown", "__rustc"].contains(&name)
                || self.functions.iter().any(|own| crate_of(&own.name) == name)
        };
        ranked(vec_of(calls.map(|call| (home_crate(call.2), call.3.ns)))).into_iter().find(|own| !is_known(own.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hot_spot_outside_all_functions_has_the_kernels_part_too() {
        let mut sample = crate::examples::profile(&[("main", 1, 0)]);
        let address =
            |name| crate::model::Address { module: 0, offset: 1, frames: vec![Frame::unprobed(Code::C, name)] };
        (sample.sampling.addresses, sample.sampling.stacks) =
            (["memset", "qsort"].map(address).into(), vec![vec![0], vec![1]]);
        let four = |(stack, node, side)| [Sample { stack, node, ns: 100, side: Some(side), ..Sample::default() }; 4];
        let all = [(0, None, Side::Kernel), (0, None, Side::Kernel), (1, None, Side::User), (0, Some(0), Side::User)];
        sample.threads[0].samples = all.map(four).concat();
        let spot = crate::analysis::Analysis::of(&sample).hot_spot(None).unwrap();
        assert_eq!((spot.ns, &*spot.words), (800, "in memset, nearly all in the kernel (likely page faults)"));
    }

    #[test]
    fn a_line_has_the_call_that_takes_most_of_it() {
        let mut sample = crate::examples::sampled();
        let line = |call: Option<&str>| {
            let call = call.map(|name| (name.into(), 300));
            vec![LineCost { line: 4, ns: 300, call, kernel_ns: None, kernel_cause: None }]
        };
        assert_eq!((&sample.line_costs()[3], crate::analysis::Analysis::of(&sample).dependency), (&line(None), None));
        sample.sampling.addresses[2].frames[0].symbol = "regex::string::Regex::new".into();
        assert_eq!(
            (&sample.line_costs()[3], crate::analysis::Analysis::of(&sample).dependency),
            (&line(Some("Regex::new")), Some(("regex", 300)))
        );
    }

    #[test]
    fn a_line_that_is_mostly_the_kernels_has_the_cause() {
        let words = |sides: [Side; 3]| {
            let mut sample = crate::examples::sampled();
            sample.sampling.addresses[3].frames[0].symbol = "__libc_write".into();
            for (own, side) in sample.threads[0].samples[3..].iter_mut().zip(sides) {
                (own.side, own.stack) = (Some(side), if side == Side::SystemCall { 3 } else { 2 });
            }
            let line = sample.line_costs().remove(3).remove(0);
            (line.kernel_ns.unwrap(), line.kernel_words(10.0).map(|words| words.join(": ")).unwrap_or_default())
        };
        use Side::*;
        assert_eq!(words([Kernel; 3]), (300, "nearly all in the kernel: likely page faults".into()));
        assert_eq!(words([User, SystemCall, SystemCall]), (200, "mostly in the kernel: system call write".into()));
        assert_eq!(words([User, User, Kernel]), (100, String::new()));
    }

    #[test]
    fn instantiations_are_given_only_where_there_are_several_and_ranked_with_their_callees() {
        let mut sample = crate::examples::sampled();
        sample.sampling.addresses[1].frames[0].instance = "<u8>".into();
        assert_eq!(sample.instances()[2], []);
        sample.sampling.addresses[2].frames[1].instance = "<f64>".into();
        let figures =
            Vec::from_iter(sample.instances()[2].iter().map(|own| (own.arguments, own.self_ns, own.total_ns)));
        assert_eq!(figures, [("<f64>", 0, 300), ("<u8>", 100, 100)]);
    }

    #[test]
    fn the_name_of_a_call_selects_the_function_that_makes_it() {
        let mut sample = crate::examples::sampled();
        sample.sampling.addresses[2].frames[0].symbol = "regex::string::Regex::new".into();
        assert_eq!(
            ["Regex::new", "main,Regex::new"].map(|own| sample.selected(own)),
            [[false, false, false, true], [true, false, false, false]]
        );
    }
}
