//! Turning the addresses of samples into functions, with the binaries that they were taken in.

mod binary;
mod causes;
mod keys;
mod located;
#[cfg(any(windows, feature = "tool"))]
mod pdb;
mod rows;
mod sites;
mod types;

pub use keys::{Key, demangled};

use crate::base::{Map, names, vec_of};
use crate::model::{Address, Cause, Code, Frame, Function, Module, Profile, Sampling};
use binary::{Binary, Sections};
use located::{Located, runtime_package};
use rows::{Candidates, Rows};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use types::Hint;

const STANDARD_CRATES: [&str; 6] = ["std", "core", "alloc", "hashbrown", "test", "__rustc"];
const RUNTIME_CRATE: &str = "profiler_rt";
const HOOKS: [&str; 2] = ["profiler_rt::live::waiting::calls::", "profiler_rt::live::heap::c_library::hooks::"];
const THREAD_HOOK: &str = "profiler_rt::live::process::hooks::threads::";
/// What calls go through on their way to the allocator, to a new thread, to the kernel or to a function's own body.
const PASSING_ON: [&str; 10] = [
    "alloc",
    "alloc_zeroed",
    "realloc",
    "dealloc",
    "uncounted",
    "create",
    "pthread_create",
    "create_with",
    "syscall",
    "around",
];

/// Resolves the addresses that are unresolved, and says why any still are.
pub(crate) fn resolve(profile: &mut Profile, copies: &[PathBuf]) -> Option<String> {
    let candidates = Candidates::of(profile);
    let named = profile.functions.iter().map(|function| &function.name);
    let crates = named.chain(profile.sources.iter().map(|file| &file.module)).map(|name| names::crate_of(name));
    let Sampling { modules, addresses, .. } = &mut profile.sampling;
    let mut pending = vec![Vec::new(); modules.len()];
    for (index, address) in addresses.iter().enumerate().filter(|(_, address)| address.frames.is_empty()) {
        pending[address.module].push(index);
    }
    let mut resolver = Resolver {
        rows: Rows::new(&candidates, &profile.sources),
        crates: crates.map(|name| (name, ())).collect(),
        grouped: HashMap::new(),
        clues: vec![Vec::new(); addresses.len()],
        hints: vec![Vec::new(); addresses.len()],
        addresses,
    };
    let mut failures = Vec::new();
    for (module, pending) in modules.iter().zip(pending).filter(|(_, list)| !list.is_empty()) {
        let own_path = local_path(&module.path);
        // Without a build id, nothing but its name says that a copy is this module.
        let may_be_it = |copy: &&PathBuf| !module.build_id.is_empty() || copy.file_name() == own_path.file_name();
        let mut attempts =
            copies.iter().filter(may_be_it).chain([&own_path]).map(|path| resolver.module(module, path, &pending));
        let first = attempts.next().unwrap_or(Ok(()));
        match first.or_else(|error| attempts.find(Result::is_ok).unwrap_or(Err(error))) {
            Ok(()) => {}
            Err(error) if module.has_probes => failures.push(error),
            // A library that is not at hand is still a place where time went.
            Err(_) => pending.iter().for_each(|&index| resolver.addresses[index].frames = vec![nameless(module)]),
        }
    }
    let Resolver { rows, grouped, clues, hints, .. } = resolver;
    let mut functions = rows.into_functions();
    for (function, first) in grouped {
        let Function { name, line, column, .. } = &functions[first];
        functions[function].sample_group = Some(format!("{name}:{line}:{column}"));
    }
    rows::keep_those_seen(profile, functions);
    types::name_blocks(profile, &hints);
    causes::refine(profile, &clues);
    let others = if failures.len() > 1 { format!(" (and {} more)", failures.len() - 1) } else { String::new() };
    // Without samples of time, the table says what is missing.
    Some(format!("samples are left out: {}{others}", failures.first().filter(|_| profile.sampling.taken > 0)?))
}

/// On another system, the path of a Windows program is read as Wine spells those of its host.
fn local_path(path: &str) -> PathBuf {
    match path.split_at_checked(1).and_then(|(_, rest)| rest.strip_prefix(":\\")) {
        Some(rest) if !cfg!(windows) => Path::new("/").join(rest.replace('\\', "/")),
        _ => path.into(),
    }
}

fn nameless(module: &Module) -> Frame {
    let path = local_path(&module.path);
    let name = path.file_name().map_or("no known library".into(), |name| name.to_string_lossy());
    Frame::unprobed(Code::C, format!("(in {name})"))
}

struct Resolver<'a> {
    rows: Rows<'a>,
    /// Those that have probes.
    crates: Map<&'a str, ()>,
    /// The functions whose samples could not be told from another's, each with the first of its group.
    grouped: HashMap<usize, usize>,
    addresses: &'a mut [Address],
    /// For each of those, what the code there says that is inside its functions with probes.
    clues: Vec<Vec<Cause>>,
    hints: Vec<Vec<Hint>>,
}

impl Resolver<'_> {
    /// Resolves the `pending` addresses, if the file at `path` is that `module`.
    fn module(&mut self, module: &Module, path: &Path, pending: &[usize]) -> Result<(), String> {
        const HINT: &str = "`cargo profiled report --symbols` names the binary that ran";
        let name = path.display();
        if !path.is_file() {
            return Err(format!("{name} is not there; {HINT}"));
        }
        let bytes = fs::read(path).map_err(|error| format!("{name}: {error}"))?;
        let sections = Sections::parse(&bytes).map_err(|error| format!("{name}: {error}"))?;
        if sections.build_id() != module.build_id {
            return Err(format!("{name} is another build than the one that ran; {HINT}"));
        }
        let binary = Binary::new(&sections).map_err(|error| format!("{name}: {error}"))?;
        let offsets = vec_of(pending.iter().map(|&index| self.addresses[index].offset));
        let located = binary.locate_all(path, &offsets).map_err(|error| format!("{name}: {error}"))?;
        let places = || located.iter().flatten();
        let lacks_lines = |place: &Located| place.line == 0 && self.crates.get(&names::crate_of(&place.name)).is_some();
        let is_stripped = places().next().is_none() || places().any(lacks_lines);
        if module.has_probes && is_stripped && places().all(|place| self.rows.functions(place).is_empty()) {
            return Err(format!(
                "{name} has no line tables: add `debug = 1` under `[profile.release]` in Cargo.toml, and do not strip it"
            ));
        }
        for (&index, places) in pending.iter().zip(located) {
            let frames = self.frames(&places);
            self.addresses[index].frames = if frames.is_empty() { vec![nameless(module)] } else { frames };
            for place in places.iter().take_while(|place| self.rows.functions(place).is_empty()) {
                self.hints[index].extend(Hint::at(place));
                self.clues[index].extend(causes::clue(place));
            }
            // Functions without probes may have the same machine code, and be folded into one.
            if let Some(outermost) = places.last() {
                let mut folded = self.rows.functions(outermost);
                let names = binary.names_at(self.addresses[index].offset);
                folded.extend(names.filter_map(|name| self.rows.only_one_called(&name)));
                self.group(&folded);
            }
        }
        Ok(())
    }

    /// The frames that matter among the functions at one address, of which all but the last are inlined.
    fn frames(&mut self, places: &[Located]) -> Vec<Frame> {
        // The runtime stands in for these functions of the C library, and has the same names for them.
        if let Some(wrapper) = places.last().filter(|place| HOOKS.iter().any(|module| place.name.starts_with(module))) {
            return vec![Frame::unprobed(Code::C, names::short(&wrapper.name).0)];
        }
        let frame = |(position, place): (usize, &Located)| match self.function(place) {
            Some(function) => {
                // A line of a macro from another file would be taken for one of this file.
                let line = if place.line_file == place.file { place.line } else { 0 };
                let callee =
                    places[..position].last().filter(|inner| self.function(inner).is_none() && !is_runtime(inner));
                let instance = place.own_name.find('<').map(|start| names::without_paths(&place.own_name[start..]));
                let symbol = callee.map(|callee| names::public_path(&callee.name)).unwrap_or_default();
                Some(Frame { symbol, instance: instance.unwrap_or_default(), ..Frame::probed(function, line) })
            }
            None if is_runtime(place) => Some(Frame::unprobed(Code::Profiler, "")),
            None if place.name.starts_with(THREAD_HOOK) => Some(Frame::unprobed(Code::C, "pthread_create")),
            None => (position + 1 == places.len())
                .then(|| Frame::unprobed(self.code(place), names::public_path(&place.name))),
        };
        // The entry of a probe is a macro of the runtime, and so a line of its function.
        let is_entry = places.first().is_some_and(|place| {
            runtime_package(&place.line_file).is_some_and(|package| !place.file.starts_with(package))
        });
        let entry = is_entry.then(|| Frame::unprobed(Code::Profiler, ""));
        let mut frames = vec_of(entry.into_iter().chain(places.iter().enumerate().filter_map(frame)));
        frames.dedup();
        frames
    }

    fn function(&mut self, place: &Located) -> Option<usize> {
        let candidates = self.rows.functions(place);
        self.group(&candidates);
        candidates.first().copied()
    }

    fn group(&mut self, functions: &[usize]) {
        if functions.iter().any(|&function| function != functions[0]) {
            let first = *functions.iter().find_map(|function| self.grouped.get(function)).unwrap_or(&functions[0]);
            functions.iter().for_each(|&function| _ = self.grouped.insert(function, first));
        }
    }

    fn code(&self, place: &Located) -> Code {
        let krate = crate::model::home_crate(&place.name);
        match place.name.contains("::") {
            _ if place.file.starts_with("/rustc/") => Code::Std,
            false => Code::C,
            true if STANDARD_CRATES.contains(&krate) => Code::Std,
            true if self.crates.get(&krate).is_some() => Code::Own,
            true => Code::Dependency,
        }
    }
}

/// Whether this is the runtime's code. What it only passes a call on to keeps its samples.
fn is_runtime(place: &Located) -> bool {
    // With bare line tables, only its file tells whose an inlined function is.
    let is_ours = if names::has_path(&place.name) {
        names::crate_of(&place.name) == RUNTIME_CRATE
    } else {
        runtime_package(&place.file).is_some()
    };
    is_ours && !PASSING_ON.contains(&names::short(&place.name).0) || drops_guard(&place.name)
}

/// Whether `symbol` drops a value of the runtime. One with a type argument holds a value of the program, such as its future.
fn drops_guard(symbol: &str) -> bool {
    names::dropped_type(symbol).is_some_and(|dropped| {
        let arguments = dropped.split_once('<').map_or("", |own| own.1);
        dropped.split("::").next() == Some(RUNTIME_CRATE) && ["", "_>", "true>", "false>"].contains(&arguments)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_drop_of_a_guard_is_the_runtimes_and_that_of_a_future_is_not() {
        let drops = |kind: &str| drops_guard(&format!("core::ptr::drop_in_place<{kind}>"));
        let guards = ["live::probe::Frame<_>", "live::probe::Frame<true>", "span::Span"];
        assert!(guards.iter().all(|guard| drops(&format!("profiler_rt::{guard}"))));
        let others = [
            "profiler_rt::live::probe::future::Polled<app::serve::{{closure}}>",
            "(profiler_rt::span::Span,app::Row)",
            "app::Frame<_>",
        ];
        assert_eq!(others.map(drops), [false; 3]);
    }
}
