//! Reading, changing and running rustc's command line.

use super::INNER_COMPILER_VARIABLE;
use crate::sweep::{Build, has};
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::UNIX_EPOCH;
use std::{env, fs, io, process};

/// The options of rustc that take a value.
const TAKE_A_VALUE: &str = "--allow --cap-lints --cfg --check-cfg --codegen --color --crate-name --crate-type --deny \
    --diagnostic-width --edition --emit --error-format --explain --extern --forbid --force-warn --json --out-dir --print \
    --remap-path-prefix --remap-path-scope --sysroot --target --warn -A -C -D -F -L -W -Z -l -o";

/// A call of rustc.
#[derive(Clone)]
pub struct Rustc {
    /// The compiler, after any wrappers.
    program: Vec<OsString>,
    /// Whether the arguments came in a file, and so may be too many for a command line.
    has_file: bool,
    /// Each option with its value. A flag has none, and an input is a value with an empty option.
    arguments: Vec<(String, Option<String>)>,
}

impl Rustc {
    /// Reads a command line, and the `@files` that it names.
    pub fn parse(program: Vec<OsString>, raw_arguments: impl IntoIterator<Item = OsString>) -> io::Result<Rustc> {
        let (mut words, mut has_file) = (Vec::new(), false);
        for argument in raw_arguments {
            let word =
                argument.into_string().map_err(|_| io::Error::other("an argument of rustc is not valid Unicode"))?;
            has_file |= word.starts_with('@');
            match word.strip_prefix('@') {
                Some(file) => words.extend(fs::read_to_string(file)?.lines().map(String::from)),
                None => words.push(word),
            }
        }
        let mut words = words.into_iter();
        let mut arguments = Vec::new();
        while let Some(word) = words.next() {
            let joined = if word.starts_with("--") { word.split_once('=') } else { word.split_at_checked(2) };
            arguments.push(match joined {
                _ if has(TAKE_A_VALUE, &word) => (word, words.next()),
                Some((option, value)) if has(TAKE_A_VALUE, option) => (option.into(), Some(value.into())),
                _ if word.starts_with('-') && word != "-" => (word, None),
                _ => (String::new(), Some(word)),
            });
        }
        Ok(Rustc { program, has_file, arguments })
    }

    /// The values of `option`.
    pub fn values<'a>(&'a self, option: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.arguments.iter().filter(move |(own, _)| own == option).filter_map(|(_, value)| value.as_deref())
    }

    /// The value of the last `-C name=value`.
    pub fn codegen(&self, name: &str) -> Option<&str> {
        self.values("-C").rev().find_map(|setting| setting.strip_prefix(name)?.strip_prefix('='))
    }

    /// The crate's root file.
    pub fn input(&self) -> Option<&Path> {
        self.values("").next().filter(|&input| input != "-").map(Path::new)
    }

    /// The crate's name.
    pub fn crate_name(&self) -> Option<&str> {
        self.values("--crate-name").next().or_else(|| self.input()?.file_stem()?.to_str())
    }

    pub(super) fn emitted(&self) -> impl Iterator<Item = &str> {
        self.values("--emit").flat_map(|kinds| kinds.split(','))
    }

    /// Whether machine code is being made, as it is not by `cargo check`.
    pub fn generates_code(&self) -> bool {
        let is_code = |kind: &str| !kind.starts_with("dep-info") && !kind.starts_with("metadata");
        self.emitted().next().is_none() || self.emitted().any(is_code)
    }

    /// What of it decides which probes the code gets.
    pub fn build(&self) -> Build {
        let is_off = |level| ["0", "none", "line-directives-only"].contains(&level);
        let has_lines = self.codegen("debuginfo").map_or(self.has_flag("-g"), |level| !is_off(level));
        Build {
            optimises: self.codegen("opt-level").map_or(self.has_flag("-O"), |level| level != "0"),
            has_line_tables: has_lines && self.codegen("strip").is_none_or(|what| what == "none"),
        }
    }

    /// The name under which the crate knows the library `library`, which may have been renamed.
    pub fn extern_name(&self, library: &str) -> Option<&str> {
        self.values("--extern").find_map(|dependency| {
            let (name, path) = dependency.split_once('=')?;
            let stem = Path::new(path).file_stem()?.to_str()?.strip_prefix("lib")?;
            (stem.split('-').next() == Some(library)).then(|| name.rsplit(':').next())?
        })
    }

    /// The path of the outputs, less their extension.
    pub fn output_stem(&self) -> PathBuf {
        let name =
            format!("{}{}", self.crate_name().unwrap_or_default(), self.codegen("extra-filename").unwrap_or_default());
        match self.values("-o").next() {
            Some(output) => Path::new(output).with_extension(""),
            None => Path::new(self.values("--out-dir").next().unwrap_or(".")).join(name),
        }
    }

    /// This call with no lints, and with one kind of output, in `directory`.
    pub(super) fn only_for(&self, output: &str, directory: &Path) -> Rustc {
        let rustc = self.clone().without("-o", |_| true).without("-C", |setting| setting.starts_with("incremental="));
        let rustc = rustc.replacing("--out-dir", directory.to_string_lossy());
        rustc.replacing("--emit", output).replacing("--cap-lints", "allow")
    }

    /// This call without the values of `option` that `is_dropped` picks.
    pub fn without(mut self, option: &str, is_dropped: impl Fn(&str) -> bool) -> Rustc {
        self.arguments.retain(|(own, value)| own != option || !value.as_deref().is_some_and(&is_dropped));
        self
    }

    /// This call with the debug information that samples are resolved with, if there will be any. `limited` adds to
    /// the line tables where functions start.
    pub fn with_line_tables(self) -> Rustc {
        if !self.is_sampled() {
            return self;
        }
        let has_enough = self.codegen("debuginfo").is_some_and(|level| ["1", "2", "limited", "full"].contains(&level));
        let rustc =
            self.without("-C", |value| ["strip=", "split-debuginfo="].iter().any(|option| value.starts_with(option)));
        if has_enough { rustc } else { rustc.with("-C", "debuginfo=limited") }
    }

    /// Whether it has this option without a value.
    fn has_flag(&self, flag: &str) -> bool {
        self.arguments.iter().any(|(own, _)| own == flag)
    }

    pub(super) fn is_for(&self, system: &str) -> bool {
        self.values("--target").next().unwrap_or(env::consts::OS).contains(system)
    }

    /// Whether programs are sampled on its target.
    pub(super) fn is_sampled(&self) -> bool {
        self.is_for("linux") || self.is_for("windows")
    }

    /// This call with one more option.
    pub fn with(mut self, option: &str, value: impl Into<String>) -> Rustc {
        self.arguments.push((option.into(), Some(value.into())));
        self
    }

    /// This call with `value` as the only one of `option`.
    pub(super) fn replacing(self, option: &str, value: impl Into<String>) -> Rustc {
        self.without(option, |_| true).with(option, value)
    }

    /// Lets `finish` run the command to its end. `whole_crate!` does nothing in it.
    pub fn run<T>(&self, finish: impl FnOnce(&mut Command) -> io::Result<T>) -> io::Result<T> {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).env(INNER_COMPILER_VARIABLE, "1");
        let pairs =
            self.arguments.iter().map(|(option, value)| [(!option.is_empty()).then_some(option), value.as_ref()]);
        let words = Vec::from_iter(pairs.flatten().flatten().map(String::as_str));
        if !self.has_file {
            return finish(command.args(words));
        }
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let file = env::temp_dir().join(format!("profiler-rt-{}-{now}.arguments", process::id()));
        fs::File::create_new(&file)?.write_all(words.join("\n").as_bytes())?;
        let outcome = finish(command.arg(format!("@{}", file.display())));
        fs::remove_file(file).and(outcome)
    }

    /// Runs it, and gives `take` each line of its stderr, with the newline.
    pub fn run_with_messages(&self, mut take: impl FnMut(String) -> io::Result<()>) -> io::Result<ExitStatus> {
        self.run(|command| {
            let mut compiler = command.stderr(Stdio::piped()).spawn()?;
            for line in compiler.stderr.take().into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\n')) {
                take(String::from_utf8_lossy(&line?).into_owned() + "\n")?;
            }
            compiler.wait()
        })
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn rustc(line: &str) -> Rustc {
        Rustc::parse(vec!["rustc".into()], line.split(' ').map(OsString::from)).unwrap()
    }

    #[test]
    fn options_are_read_in_every_spelling() {
        let call =
            rustc("--crate-name app --cfg x.rs -O src/main.rs --emit=dep-info,link -Cextra-filename=-1f --out-dir out");
        assert_eq!(call.input(), Some(Path::new("src/main.rs")));
        assert_eq!(call.dependency_file(), Some("out/app-1f.d".into()));
        assert!(call.generates_code() && !rustc("a.rs --emit dep-info,metadata").generates_code());
    }

    #[test]
    fn a_renamed_library_is_found_by_its_file() {
        let call = rustc("--extern other=d/libprofiler_rt_macros-1.so --extern priv:prof=d/libprofiler_rt-2.rmeta");
        assert_eq!(call.extern_name("profiler_rt"), Some("prof"));
    }
}
