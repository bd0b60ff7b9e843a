//! Samples of the program counter, and the tables that they refer to.

use crate::base::{Interner, vec_of};
use crate::model::Thread;

/// A profile that is put together from many keeps at most this many samples, and about as many intervals.
const MAX_SAMPLES: usize = 1 << 18;

/// What the samples of all threads share.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sampling {
    /// How many were taken, kept or not.
    pub taken: u64,
    /// How many [intervals](Thread::intervals) there was no room for.
    pub lost_intervals: u64,
    /// How many samples, waits and blocks lost some of their stacks, as there were too many distinct ones.
    pub cut_stacks: u64,
    /// Executables and libraries.
    pub modules: Vec<Module>,
    /// Places in those.
    pub addresses: Vec<Address>,
    /// Lists of indices into `addresses`, innermost first.
    pub stacks: Vec<Vec<usize>>,
    /// The names of `tag!`s.
    pub tags: Vec<String>,
}

/// One sample of a thread.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    /// The innermost timed call, as an index into [`Thread::nodes`].
    pub node: Option<usize>,
    /// An index into [`Sampling::stacks`].
    pub stack: usize,
    /// When it was taken, on the clock of [`Profile::start_ns`](crate::Profile::start_ns).
    pub at_ns: u64,
    /// The CPU time that it stands for.
    pub ns: u64,
    /// An index into [`Sampling::tags`].
    pub tag: Option<usize>,
    /// The gauge that was running, as an index into [`Thread::gauges`].
    pub gauge: Option<usize>,
    /// Whose time it was, if that is known.
    pub side: Option<Side>,
    /// Whether it is no sample, but time in a gauge that samples missed, and so has no moment. This is never saved.
    pub is_missed: bool,
    /// The percentage of its time that it has from its gauge, beyond what chance explains. This is never saved.
    pub stretch_percent: u8,
}

impl Sample {
    /// Whether it is known to be the kernel's.
    pub fn is_kernels(&self) -> bool {
        self.side.is_some_and(|side| side != Side::User)
    }
}

/// Whose time a sample was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The program's own.
    User,
    /// The kernel's, in a system call.
    SystemCall,
    /// The kernel's, in no call. As a rule that is a page fault.
    Kernel,
}

/// The CPU time that a thread's clock measured in the calls on one path, less that of the gauges inside them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gauge {
    /// An index into [`Thread::nodes`], or `None` for the time outside all other gauges.
    pub node: Option<usize>,
    /// The time.
    pub ns: u64,
}

/// An executable or a library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Module {
    /// Where it was loaded from.
    pub path: String,
    /// In hexadecimal, or empty if it has none.
    pub build_id: String,
    /// Whether the runtime is in it.
    pub has_probes: bool,
}

impl Module {
    /// A build id as [`Module::build_id`] has it.
    pub(crate) fn spell_build_id(bytes: &[u8]) -> String {
        bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

/// A place in the machine code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// An index into [`Sampling::modules`].
    pub module: usize,
    /// As the module's own symbols count.
    pub offset: u64,
    /// What is running there, innermost first. It is empty until the address has been resolved.
    pub frames: Vec<Frame>,
}

/// A function that is running. Code without probes is a frame only where it is not inlined.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// Whose code it is.
    pub code: Code,
    /// If it has probes, an index into [`Profile::functions`](crate::Profile::functions).
    pub function: Option<usize>,
    /// If it has probes, the line that it is at, or 0.
    pub line: u32,
    /// If it has none, its symbol, or its module's name in parentheses. If it has, that of a callee without probes that
    /// is inlined here, or nothing.
    pub symbol: String,
    /// If it has probes and is generic, its arguments here, such as `<u8>`.
    pub instance: String,
    /// Whether it was on another thread, and is taken to have handed over the work. This is never saved.
    pub is_inferred: bool,
}

/// Whose code a [`Frame`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Code {
    /// A profiled crate's.
    Own,
    /// The standard library's.
    Std,
    /// Another Rust crate's.
    Dependency,
    /// That of C or another language.
    C,
    /// The profiler's.
    Profiler,
}

impl Code {
    /// Its name in a report.
    pub(crate) fn label(self) -> &'static str {
        ["own", "std", "dependency", "C", "profiler"][self as usize]
    }
}

impl Frame {
    /// A frame of code without probes.
    pub(crate) fn unprobed(code: Code, symbol: impl Into<String>) -> Frame {
        Frame { code, function: None, line: 0, symbol: symbol.into(), instance: String::new(), is_inferred: false }
    }

    /// A frame of a function with probes.
    pub(crate) fn probed(function: usize, line: u32) -> Frame {
        Frame { function: Some(function), line, ..Frame::unprobed(Code::Own, "") }
    }
}

impl Sampling {
    /// Takes in the tables of `other`, and points the samples of its `threads` at them.
    pub fn append(&mut self, mut other: Sampling, threads: &mut [Thread]) {
        for thread in threads {
            thread.each_stack(&mut |stack| *stack += self.stacks.len());
            thread.samples.iter_mut().for_each(|sample| sample.tag = sample.tag.map(|tag| tag + self.tags.len()));
        }
        other.stacks.iter_mut().flatten().for_each(|address| *address += self.addresses.len());
        other.addresses.iter_mut().for_each(|address| address.module += self.modules.len());
        self.taken = self.taken.saturating_add(other.taken);
        self.lost_intervals = self.lost_intervals.saturating_add(other.lost_intervals);
        self.cut_stacks = self.cut_stacks.saturating_add(other.cut_stacks);
        self.modules.append(&mut other.modules);
        self.addresses.append(&mut other.addresses);
        self.stacks.append(&mut other.stacks);
        self.tags.append(&mut other.tags);
    }

    /// Tables with only what `threads` need, and each entry once. Their samples are pointed at those, and thinned if
    /// there are too many.
    pub fn only_for(&self, threads: &mut [Thread]) -> Sampling {
        let one_in =
            |length: fn(&Thread) -> usize| threads.iter().map(length).sum::<usize>().div_ceil(MAX_SAMPLES).max(1);
        let (sample_stride, interval_stride) = (one_in(|own| own.samples.len()), one_in(|own| own.intervals.len()));
        let mut lost_intervals = self.lost_intervals;
        let (mut modules, mut addresses, mut stacks, mut tags) =
            <(Interner<_>, Interner<_>, Interner<_>, Interner<_>)>::default();
        let (mut moved_addresses, mut moved_stacks) = (vec![None; self.addresses.len()], vec![None; self.stacks.len()]);
        for thread in threads {
            // One that is kept stands for its neighbours too.
            let thin = |run: &[Sample]| Sample { ns: run.iter().map(|sample| sample.ns).sum(), ..run[0] };
            thread.samples = vec_of(thread.samples.chunks(sample_stride).map(thin));
            let all = std::mem::take(&mut thread.intervals);
            thread.intervals = vec_of(all.iter().copied().step_by(interval_stride));
            lost_intervals = lost_intervals.saturating_add((all.len() - thread.intervals.len()) as u64);
            for sample in &mut thread.samples {
                sample.tag = sample.tag.map(|tag| tags.index(self.tags[tag].clone()));
            }
            thread.each_stack(&mut |place| {
                let mut address = |&old: &usize| {
                    *moved_addresses[old].get_or_insert_with(|| {
                        let module = modules.index(self.modules[self.addresses[old].module].clone());
                        addresses.index(Address { module, ..self.addresses[old].clone() })
                    })
                };
                let stack = || stacks.index(vec_of(self.stacks[*place].iter().map(&mut address)));
                *place = *moved_stacks[*place].get_or_insert_with(stack);
            });
            super::waits::join(&mut thread.waits);
            super::heap::join(&mut thread.blocks);
        }
        let (modules, addresses, stacks, tags) = (modules.list(), addresses.list(), stacks.list(), tags.list());
        Sampling { lost_intervals, modules, addresses, stacks, tags, ..*self }
    }

    /// The frames of a stack, innermost first.
    pub fn frames(&self, stack: usize) -> impl Iterator<Item = &Frame> + Clone {
        self.stacks[stack].iter().flat_map(|&address| &self.addresses[address].frames)
    }

    /// The addresses of a stack, up to the first that has a function with probes.
    pub(crate) fn inside_probes(&self, stack: usize) -> &[usize] {
        let has_probes = |&address: &usize| self.addresses[address].frames.iter().any(|frame| frame.function.is_some());
        self.stacks[stack].split_inclusive(has_probes).next().unwrap_or_default()
    }

    /// The frames of a stack that have probes, each with the symbol that it is calling if that has none.
    pub fn calls(&self, stack: usize) -> impl Iterator<Item = (&Frame, &str)> {
        let mut inner = "";
        self.frames(stack).filter_map(move |frame| {
            let callee = std::mem::replace(&mut inner, if frame.function.is_none() { &frame.symbol } else { "" });
            frame.function.map(|_| (frame, if frame.symbol.is_empty() { callee } else { &frame.symbol }))
        })
    }

    /// The first frame of a stack that has probes.
    pub fn innermost(&self, stack: usize) -> Option<&Frame> {
        self.frames(stack).find(|frame| frame.function.is_some())
    }
}

/// The crate of a demangled symbol: the first word that starts a path, so `a` in `<&T as a::Trait>::f`. There is none in
/// `<str>::len`, as only the standard library gives methods to primitive types.
pub(crate) fn home_crate(symbol: &str) -> &str {
    let start = symbol.split("::").next().unwrap_or_default();
    let word = start.rsplit(|sign: char| !sign.is_alphanumeric() && sign != '_').next();
    word.filter(|word| !word.is_empty()).unwrap_or("core")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::sampled;
    use crate::model::Profile;

    #[test]
    fn merged_samples_share_their_tables_and_keep_their_time_when_thinned() {
        let mut part = sampled();
        part.threads[0].samples = part.threads[0].samples.repeat(10_000);
        let all_ns = |profile: &Profile| profile.threads[0].samples.iter().map(|sample| sample.ns).sum::<u64>();
        let sum = Profile::merged(vec![part.clone(); 4]);
        assert!((MAX_SAMPLES / 2..=MAX_SAMPLES).contains(&sum.threads[0].samples.len()));
        assert_eq!((all_ns(&sum), sum.sampling.taken), (4 * all_ns(&part), 4 * part.sampling.taken));
        assert!(sum.sampling.stacks.len() <= part.sampling.stacks.len() && sum.sampling.modules.len() == 1);
    }
}
