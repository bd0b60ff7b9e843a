//! The instrumented copy of one crate's files.

use super::command::Rustc;
use super::diagnostics::Error;
use super::splice;
use super::survey::{self, Survey};
use super::tuning::Tuning;
use super::{Choices, allocator};
use crate::sweep::{self, Cycles, Findings, Found, Mode, RUNTIME_ALIAS, SourceFile};
use proc_macro2::TokenStream;
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

/// Probes nest macros and futures a little deeper than the crate's author had to allow for.
const RECURSION_LIMIT: &str = "#![recursion_limit = \"512\"] ";

pub struct Mirror<'a> {
    rustc: &'a Rustc,
    choices: &'a Choices<'a>,
    tuning: io::Result<Tuning>,
    adds_allocator: bool,
    directory: PathBuf,
    /// Files that rustc names by a relative path are copied to one tree, and the others to a second, so that each
    /// can be given its own name back. These are the two prefixes.
    relative_root: PathBuf,
    absolute_root: PathBuf,
    survey: Survey,
    cycles: Cycles,
    files: Vec<File>,
}

struct File {
    /// As rustc names it.
    path: PathBuf,
    /// As `file!()` gives it.
    name: String,
    code: Option<Code>,
    findings: Findings,
    /// Sites whose probes the compiler rejected, with its reason.
    left_out: Vec<(Found, String)>,
    /// Sites whose bodies it rejected in a closure.
    unmovable: Vec<Found>,
    is_written: bool,
}

struct Code {
    text: String,
    tokens: TokenStream,
    start: usize,
}

impl Code {
    fn read(path: &Path) -> Option<Code> {
        let text = fs::read_to_string(path).ok()?;
        let (tokens, start) = splice::lex(&text)?;
        Some(Code { text, tokens, start })
    }
}

impl<'a> Mirror<'a> {
    /// Finds and reads the crate's files. `None` means that rustc cannot even expand the crate.
    pub fn create(rustc: &'a Rustc, choices: &'a Choices<'a>) -> io::Result<Option<Mirror<'a>>> {
        let root = rustc.input().ok_or(io::Error::other("its source is not a file"))?;
        let directory = std::path::absolute(rustc.output_stem().with_extension("mirror"))?;
        if directory.exists() {
            fs::remove_dir_all(&directory)?;
        }
        fs::create_dir_all(&directory)?;
        let mut mirror = Mirror {
            rustc,
            choices,
            tuning: choices.tuning.map_or(Ok(Tuning::default()), Tuning::read),
            adds_allocator: choices.counts_allocations && rustc.links_a_program(),
            // As deep as the real directory, so that `..` stays inside the mirror.
            relative_root: under(&directory.join("relative"), &env::current_dir()?),
            absolute_root: directory.join("absolute"),
            directory,
            survey: Survey::default(),
            cycles: Cycles::default(),
            files: Vec::new(),
        };
        if !mirror.run_on_original("dep-info")? {
            return Ok(None);
        }
        let listing = fs::read_to_string(mirror.directory.join("dep-info"))?;
        let paths: BTreeSet<&str> =
            listing.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_suffix(':')).collect();
        for path in paths.into_iter().map(|path| PathBuf::from(path.replace("\\ ", " "))).filter(|path| path.is_file())
        {
            let code = (path == root || mirror.survey.is_code(&path)).then(|| Code::read(&path)).flatten();
            let (name, findings) = (reported_name(rustc, &path), Findings::default());
            mirror.files.push(File {
                path,
                name,
                code,
                findings,
                left_out: Vec::new(),
                unmovable: Vec::new(),
                is_written: false,
            });
        }
        mirror.files.iter().flat_map(|file| &file.code).for_each(|code| mirror.survey.add(code.tokens.clone()));
        mirror.cycles = mirror.survey.tail_calls.cycles();
        // Only now is it known which files are code despite their names, and which are not.
        for file in mirror.files.iter_mut().filter(|file| file.path != root) {
            file.code = mirror
                .survey
                .is_code(&file.path)
                .then(|| file.code.take().or_else(|| Code::read(&file.path)))
                .flatten();
        }
        Ok(Some(mirror))
    }

    /// Runs rustc quietly on the user's own files, for one kind of output, and says whether it succeeded.
    fn run_on_original(&self, output: &str) -> io::Result<bool> {
        let rustc =
            self.rustc.clone().without("-o", |_| true).without("-C", |setting| setting.starts_with("incremental="));
        // The name is given apart from `--emit`, whose value is split at commas.
        let rustc = rustc
            .without("--out-dir", |_| true)
            .replacing("--emit", output)
            .with("-o", text(&self.directory.join(output)));
        Ok(rustc
            .replacing("--cap-lints", "allow")
            .command()
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()?
            .success())
    }

    pub fn original_compiles(&self) -> io::Result<bool> {
        self.run_on_original("metadata")
    }

    fn copy_of(&self, path: &Path) -> PathBuf {
        under(if path.is_relative() { &self.relative_root } else { &self.absolute_root }, path)
    }

    /// Writes the files that are not up to date.
    pub fn write(&mut self) -> io::Result<()> {
        for index in 0..self.files.len() {
            let (file, copy) = (&self.files[index], self.copy_of(&self.files[index].path));
            if file.is_written {
                continue;
            }
            fs::create_dir_all(copy.parent().unwrap_or(&self.directory))?;
            match &file.code {
                Some(code) => {
                    let (text, findings) = self.instrumented(file, code)?;
                    fs::write(copy, text)?;
                    self.files[index].findings = findings;
                }
                // Not `fs::copy`, which would make the copy of a read-only file read-only.
                None => drop(io::copy(&mut fs::File::open(&file.path)?, &mut fs::File::create(copy)?)?),
            }
            self.files[index].is_written = true;
        }
        Ok(())
    }

    fn instrumented(&self, file: &File, code: &Code) -> io::Result<(String, Findings)> {
        let mode_of = |site: &Found, mode| match &self.tuning {
            _ if file.left_out.iter().any(|(left_out, _)| left_out == site) => None,
            Ok(tuning) if mode == Mode::Adaptive && tuning.is_short(&file.name, site) => Some(Mode::Short),
            _ => Some(mode),
        };
        // Without optimisation no call becomes a loop, and the closure would only take stack.
        let may_move = |site: &Found| self.rustc.optimises() && !file.unmovable.contains(site);
        let source = SourceFile {
            name: &file.name,
            skips_tests: self.choices.skips_tests,
            cycles: &self.cycles,
            may_move: &may_move,
            item_macros: &self.survey.item_macros,
            mode_of: &mode_of,
        };
        let real_path = file.path.canonicalize()?;
        let is_skipped = !self.choices.has_probes
            || self.choices.skips_tests && self.survey.is_test_module(&file.path)
            || self.choices.skipped_paths.iter().any(|skipped| real_path.starts_with(skipped));
        let (rewritten, findings) =
            if is_skipped { Default::default() } else { sweep::file(code.tokens.clone(), &source) };
        let mut edits = rewritten.map_or(Vec::new(), |tokens| splice::edits(&code.text, tokens, &findings.removed));
        let directory = std::path::absolute(&file.path)?.with_file_name("");
        edits.extend(survey::redirect_includes(code.tokens.clone(), &directory, &text(&self.absolute_root)));
        if self.choices.counts_allocations {
            edits.extend(allocator::count_own(code.tokens.clone()));
        }
        let is_root = Some(file.path.as_path()) == self.rustc.input();
        if is_root && !self.survey.has_recursion_limit {
            edits.push((code.start..code.start, RECURSION_LIMIT.into()));
        }
        let mut text = splice::apply(&code.text, edits);
        if is_root {
            // Public, because the probes in exported macros run in other crates.
            text += &format!("\n#[doc(hidden)] pub extern crate {} as {RUNTIME_ALIAS};\n", self.choices.runtime);
            text += &format!(
                "crate::{RUNTIME_ALIAS}::__profiler_at_load_time! {{ crate::{RUNTIME_ALIAS}::__private::sample_by_default(); }}\n"
            );
            text.extend(self.adds_allocator.then(allocator::counted_default));
        }
        Ok((text, findings))
    }

    /// What the files' paths start with: nothing, `/`, or a drive.
    fn roots(&self) -> BTreeSet<String> {
        self.files.iter().filter_map(|file| file.path.ancestors().last()).map(text).collect()
    }

    /// The user's command, on the copy.
    pub fn command(&self) -> Command {
        let input = text(&self.copy_of(self.rustc.input().unwrap_or(Path::new(""))));
        let mut rustc = self.rustc.clone().replacing("", input).replacing("--cap-lints", "allow");
        rustc = if rustc.is_for_linux() { rustc.with_line_tables() } else { rustc };
        rustc = rustc.without("--color", |_| true).replacing("--error-format", "json");
        // The last mapping that fits is used, so the user's own are repeated for the copies.
        let own_mappings = self.rustc.values("--remap-path-prefix").filter_map(|mapping| mapping.rsplit_once('='));
        let roots = self.roots();
        for (from, to) in roots.iter().map(|root| (root.as_str(), root.as_str())).chain(own_mappings) {
            rustc = rustc.with("--remap-path-prefix", format!("{}={to}", text(&self.copy_of(Path::new(from)))));
        }
        rustc.command()
    }

    /// Makes the list of files that cargo watches name the originals, or it would ignore later edits.
    pub fn restore_dependency_paths(&self) -> io::Result<()> {
        let Some(path) = self.rustc.dependency_file().filter(|path| path.exists()) else { return Ok(()) };
        let escaped = |root: &Path| text(root).replace(' ', "\\ ");
        let mut listing = fs::read_to_string(&path)?;
        for root in self.roots() {
            listing = listing.replace(&escaped(&self.copy_of(Path::new(&root)).join("")), &root);
        }
        if let Some(tuning) = self.choices.tuning {
            listing = listing.replacen('\n', &format!(" {}\n", escaped(tuning)), 1);
        }
        fs::write(path, listing)
    }

    /// Takes out the allocator that was added if `errors` show that the program has one, and says whether it did.
    /// Only the compiler can tell: the other may be in a dependency, or behind a `cfg`.
    pub fn yield_to_other_allocator(&mut self, errors: &[Error]) -> bool {
        let clashes = self.adds_allocator && errors.iter().any(|error| error.message.contains("global allocator"));
        if clashes {
            self.adds_allocator = false;
            self.files.iter_mut().for_each(|file| file.is_written = false);
        }
        clashes
    }

    /// Takes out the probe that each of `errors` points to, and says whether there was any.
    pub fn leave_out(&mut self, errors: &[Error]) -> bool {
        let mut any = false;
        for error in errors {
            let culprit = error.places.iter().find_map(|(name, line)| {
                let index = self
                    .files
                    .iter()
                    .position(|file| file.name == *name || self.copy_of(&file.path) == Path::new(name))?;
                let around =
                    self.files[index].findings.sites.iter().filter(|site| (site.line..=site.last_line).contains(line));
                Some((index, around.min_by_key(|site| site.last_line - site.line)?.clone()))
            });
            if let Some((index, site)) = culprit {
                let file = &mut self.files[index];
                if file.findings.moved.contains(&site) {
                    file.unmovable.push(site);
                } else if !file.left_out.iter().any(|(left_out, _)| *left_out == site) {
                    file.left_out.push((site, error.message.clone()));
                }
                (file.is_written, any) = (false, true);
            }
        }
        any
    }

    /// What the user should know of this build, a line each.
    pub fn warnings(&self) -> Vec<String> {
        let bad_tuning = self.tuning.as_ref().err().zip(self.choices.tuning);
        let bad_tuning =
            bad_tuning.map(|(error, path)| format!("PROFILE_TUNE is ignored: {}: {error}", path.display()));
        bad_tuning
            .into_iter()
            .chain(self.omissions().iter().map(|omission| format!("not profiled: {omission}")))
            .collect()
    }

    /// What has no probes though the user might expect some.
    fn omissions(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for file @ File { name, .. } in &self.files {
            if file.code.is_none() && self.survey.is_code(&file.path) {
                lines.push(format!("{name}: this file could not be split into tokens"));
            }
            for (site, reason) in &file.left_out {
                let site_name = site.name.trim_start_matches("::");
                let what = if site_name.is_empty() { "this function".into() } else { format!("`{site_name}`") };
                lines.push(format!("{name}:{}: {what} does not compile with a probe ({reason})", site.line));
            }
            for (callee, line) in
                file.findings.hidden.iter().filter(|(callee, _)| !self.survey.function_macros.contains(callee))
            {
                lines.push(format!("{name}:{line}: functions inside `{callee}!` are left as they are"));
            }
        }
        lines
    }
}

/// `path` below `root`, even if it is absolute.
fn under(root: &Path, path: &Path) -> PathBuf {
    let mut joined = root.to_owned();
    for component in path.components() {
        match component {
            Component::RootDir => {}
            Component::Prefix(drive) => joined.push(drive.as_os_str().to_string_lossy().replace(['\\', '?', ':'], "")),
            other => joined.push(other),
        }
    }
    joined
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn reported_name(rustc: &Rustc, path: &Path) -> String {
    let remapped = rustc.values("--remap-path-prefix").rev().find_map(|mapping| {
        let (from, to) = mapping.rsplit_once('=')?;
        Some(Path::new(to).join(path.strip_prefix(from).ok()?))
    });
    text(remapped.as_deref().unwrap_or(path))
}
