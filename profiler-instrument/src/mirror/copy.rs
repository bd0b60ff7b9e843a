//! The instrumented copy of one crate's files.

mod retreat;
mod sources;

use super::command::Rustc;
use super::dependency_file::listed;
use super::expansion::Expansion;
use super::redirect::Redirects;
use super::splice;
use super::survey::{Survey, is_rust};
use super::tree::{Tree, copy_file};
use super::{Choices, allocator};
use crate::sweep::{self, CallGraph, Findings, Found, ProbePolicy, RUNTIME_ALIAS, SourceFile};
use proc_macro2::TokenStream;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

/// Probes nest macros and futures a little deeper than the crate's author had to allow for.
const RECURSION_LIMIT: &str = "#![recursion_limit = \"512\"] ";
/// The functions by which shared libraries must reach the runtime too: always, and to have their memory counted.
const INTERPOSED: [&str; 2] = ["pthread_create", "malloc calloc realloc free memalign aligned_alloc posix_memalign"];

pub struct Mirror<'a> {
    rustc: &'a Rustc,
    choices: &'a Choices<'a>,
    policy: ProbePolicy,
    adds_allocator: bool,
    wraps_c_functions: bool,
    /// Those of [`INTERPOSED`] that the executable is to define.
    interposed: Vec<&'static str>,
    directory: Scratch,
    /// Files that rustc names by a relative path are copied to one tree, and the others to a second, so that each
    /// can be given its own name back.
    relative: Tree,
    absolute: Tree,
    /// Whether `include_str!` is to read the originals, as some code is also text.
    reads_originals: bool,
    /// The lines by which rustc has cargo watch the variables that the original reads.
    variables: Vec<String>,
    survey: Survey,
    graph: CallGraph,
    unseen_words: HashSet<String>,
    files: Vec<File>,
    /// Other paths that lead to those.
    aliases: Vec<PathBuf>,
}

/// A directory that is removed after use.
struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

#[derive(Default)]
struct File {
    /// As rustc names it.
    path: PathBuf,
    /// As `file!()` gives it.
    name: String,
    is_root: bool,
    /// `None` if it is to stay as it is.
    code: Option<Code>,
    /// Whether the program has its text too.
    is_quoted: bool,
    /// Why it has no probes, though it is code.
    omission: Option<&'static str>,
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

impl File {
    /// Reads it as code, and adds that to `survey`.
    fn lex(&mut self, survey: &mut Survey) {
        self.code = fs::read_to_string(&self.path).ok().and_then(|text| {
            let (tokens, start) = splice::lex(&text)?;
            survey.add(tokens.clone());
            Some(Code { text, tokens, start })
        });
        self.omission = self.code.is_none().then_some("this file could not be split into tokens");
    }

    /// Ends the copy of a quoted file, and shows whether the program has that in place of the original.
    fn stamp(&self) -> String {
        format!("\n// The copy of {} with probes.", self.name.replace(|sign: char| !sign.is_ascii_alphanumeric(), "_"))
    }
}

impl<'a> Mirror<'a> {
    /// Finds, reads and copies the crate's files. `None` means that rustc cannot even expand the crate.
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
            policy: ProbePolicy::of_this_build(rustc.build(), rustc.is_sampled()),
            adds_allocator: choices.counts_allocations && rustc.links_a_program(),
            wraps_c_functions: true,
            interposed: INTERPOSED[..1 + usize::from(choices.counts_allocations)].into(),
            relative: Tree::new(directory.join("relative"))?,
            absolute: Tree::new(directory.join("absolute"))?,
            directory: Scratch(directory),
            reads_originals: false,
            variables: Vec::new(),
            survey: Survey::default(),
            graph: CallGraph::default(),
            unseen_words: HashSet::new(),
            files: Vec::new(),
            aliases: Vec::new(),
        };
        let Some(expansion) = Expansion::of(rustc, &mirror.directory.0)? else { return Ok(None) };
        mirror.read(root, &expansion);
        mirror.variables = expansion.variables;
        let files = mirror.files.iter().map(|file| (&file.path, file.code.is_some()));
        for (path, is_code) in files.chain(mirror.aliases.iter().map(|path| (path, false))) {
            let tree = if path.is_relative() { &mut mirror.relative } else { &mut mirror.absolute };
            tree.make_way_to(path, is_code)?;
            copy_file(path, &tree.copy_of(path))?;
        }
        mirror.write()?;
        [&mirror.relative, &mirror.absolute].into_iter().for_each(Tree::fill);
        mirror.keep_quoted_text()?;
        Ok(Some(mirror))
    }

    /// Tells code from data.
    fn read(&mut self, root: &Path, expansion: &Expansion) {
        let (mut paths, mut seen) =
            (Vec::from_iter(expansion.files.iter().filter(|path| path.is_file())), BTreeSet::new());
        paths.sort_by_key(|path| (*path != root, path.as_os_str().len()));
        for path in paths {
            // A file with two spellings has one copy, which goes by the shorter.
            if !seen.insert(identity(path)) {
                self.aliases.push(path.clone());
                continue;
            }
            let (name, is_root) = (reported_name(self.rustc, path), path == root);
            let mut file = File { path: path.clone(), name, is_root, ..File::default() };
            if is_root || is_rust(path) {
                file.is_quoted = fs::read_to_string(path).is_ok_and(|text| !text.is_empty() && expansion.quotes(&text));
                (is_root || !file.is_quoted).then(|| file.lex(&mut self.survey));
            }
            self.files.push(file);
        }
        let is_unread = |file: &File| file.code.is_none() && file.omission.is_none();
        while let Some(file) = self.files.iter_mut().find(|file| is_unread(file) && self.survey.names(&file.path)) {
            file.lex(&mut self.survey);
            file.is_quoted = file.code.as_ref().is_some_and(|code| expansion.quotes(&code.text));
        }
        self.graph = CallGraph::of(std::mem::take(&mut self.survey.definitions), self.rustc.links_an_executable());
        self.unseen_words = self.survey.unseen_words(self.rustc.crate_name().unwrap_or_default());
        self.reads_originals = self.files.iter().any(|file| file.is_quoted && file.code.is_some() && !file.is_root);
    }

    /// Makes sure that a file which is both code and text is still the same text, at worst by leaving it without probes.
    fn keep_quoted_text(&mut self) -> io::Result<()> {
        let is_both = |file: &File| file.is_quoted && file.code.is_some();
        while self.files.iter().any(is_both) {
            let expansion = Expansion::of(&self.rustc(), &self.directory.0)?;
            let is_changed = |file: &File| match &expansion {
                Some(expansion) => is_both(file) && expansion.quotes(&file.stamp()),
                None => is_both(file) && self.reads_originals && !file.is_root,
            };
            let changed = Vec::from_iter((0..self.files.len()).filter(|&index| is_changed(&self.files[index])));
            if changed.is_empty() {
                break;
            }
            for index in changed {
                let File { path, is_root, .. } = &self.files[index];
                if *is_root {
                    return Err(io::Error::other("a macro reads its root file as text"));
                }
                copy_file(path, &self.copy_of(path))?;
                self.files[index].code = None;
                self.files[index].omission = Some("a macro also reads this file as text");
            }
            self.reads_originals &= expansion.is_some();
            self.files.iter_mut().for_each(|file| file.is_written = false);
            self.write()?;
        }
        Ok(())
    }

    /// Whether rustc can make that kind of output from the user's own files.
    pub fn original_gives(&self, output: &str) -> io::Result<bool> {
        let rustc = self.rustc.only_for(output, &self.directory.0);
        Ok(rustc.run(|command| command.stdout(Stdio::null()).stderr(Stdio::null()).status())?.success())
    }

    fn copy_of(&self, path: &Path) -> PathBuf {
        if path.is_relative() { &self.relative } else { &self.absolute }.copy_of(path)
    }

    /// Where the compiler is to read `file` as code. A root can go by another name, and leave its own to its text.
    fn probed_copy_of(&self, file: &File) -> PathBuf {
        let copy = self.copy_of(&file.path);
        if file.is_quoted && file.is_root { copy.with_extension("with-probes.rs") } else { copy }
    }

    /// Writes the code that is not up to date. The root comes last, as it lists what was found in the others.
    pub fn write(&mut self) -> io::Result<()> {
        for index in (0..self.files.len()).rev() {
            let file = &self.files[index];
            if let Some(code) = file.code.as_ref().filter(|_| !file.is_written) {
                let (text, findings) = self.instrumented(file, code)?;
                fs::write(self.probed_copy_of(file), text)?;
                (self.files[index].findings, self.files[index].is_written) = (findings, true);
            }
        }
        Ok(())
    }

    fn instrumented(&self, file: &File, code: &Code) -> io::Result<(String, Findings)> {
        let source = SourceFile {
            name: &file.name,
            digest: sweep::digest(&code.text),
            skips_tests: self.choices.skips_tests,
            graph: &self.graph,
            policy: &self.policy,
            module: &self.module_of(file),
            unseen_words: &self.unseen_words,
            unmovable: &file.unmovable,
            item_macros: &self.survey.item_macros,
            left_out: &file.left_out,
        };
        let (rewritten, findings) =
            if self.is_skipped(file) { Default::default() } else { sweep::file(code.tokens.clone(), &source) };
        let mut edits = rewritten.map_or(Vec::new(), |tokens| splice::edits(&code.text, tokens, &findings.removed));
        let directory = std::path::absolute(&file.path)?.with_file_name("");
        let copy_of = |path: &Path| text(&self.copy_of(path));
        let redirects = Redirects { copy_of: &copy_of, originals: self.reads_originals.then_some(&*directory) };
        edits.extend(redirects.edits(code.tokens.clone()));
        if self.choices.counts_allocations {
            edits.extend(allocator::count_own(code.tokens.clone()));
        }
        if file.is_root && !self.survey.has_recursion_limit {
            edits.push((code.start..code.start, RECURSION_LIMIT.into()));
        }
        let mut text = splice::apply(&code.text, edits);
        if file.is_root {
            // Public, because the probes in exported macros run in other crates.
            text += &format!("\n#[doc(hidden)] pub extern crate {} as {RUNTIME_ALIAS};\n", self.choices.runtime);
            text += &self.sources(&findings);
            if self.wraps_c_functions && self.rustc.links_an_executable() {
                let names = self.interposed.join(" ");
                text += &format!("crate::{RUNTIME_ALIAS}::__profiler_interpose!({names});\n");
            }
            text.extend(self.adds_allocator.then(|| allocator::counted_default(self.rustc)));
        }
        text.extend(file.is_quoted.then(|| file.stamp()));
        Ok((text, findings))
    }

    /// Whether the user has left the whole of it out.
    fn is_skipped(&self, file: &File) -> bool {
        let is_under = |skipped: &PathBuf| file.path.canonicalize().is_ok_and(|path| path.starts_with(skipped));
        !self.choices.has_probes
            || self.choices.skips_tests && self.survey.is_test_module(&file.path)
            || self.choices.skipped_paths.iter().any(is_under)
    }

    /// What the files' paths start with: nothing, `/`, or a drive.
    fn roots(&self) -> BTreeSet<String> {
        self.files.iter().filter_map(|file| file.path.ancestors().last()).map(text).collect()
    }

    /// Each root that has another name in the mirror: its copy, and the file.
    fn renamed(&self) -> impl Iterator<Item = (PathBuf, &File)> {
        let copies = self.files.iter().map(|file| (self.probed_copy_of(file), file));
        copies.filter(|(copy, file)| *copy != self.copy_of(&file.path))
    }

    /// The user's call, on the copy.
    pub fn rustc(&self) -> Rustc {
        let root = || self.copy_of(self.rustc.input().unwrap_or(Path::new("")));
        let input = self.renamed().next().map_or_else(root, |(copy, _)| copy);
        let mut rustc =
            self.rustc.clone().replacing("", text(&input)).replacing("--cap-lints", "allow").with_line_tables();
        if self.wraps_c_functions {
            rustc = rustc.wrapping();
        }
        rustc = rustc.without("--color", |_| true).replacing("--error-format", "json");
        // The last mapping that fits is used, so the user's own are repeated for the copies.
        let own_mappings = self.rustc.values("--remap-path-prefix").filter_map(|mapping| mapping.rsplit_once('='));
        let roots = self.roots();
        let prefixes = roots.iter().map(|root| (root.as_str(), root.as_str())).chain(own_mappings);
        let mappings = prefixes.map(|(from, to)| (self.copy_of(Path::new(from)), to));
        mappings
            .chain(self.renamed().map(|(copy, file)| (copy, file.name.as_str())))
            .fold(rustc, |rustc, (from, to)| rustc.with("--remap-path-prefix", format!("{}={to}", text(&from))))
    }

    /// Makes the list of files that cargo watches name the originals, or it would ignore later edits, and notes the code
    /// that was read from them.
    pub fn finish(&mut self) -> io::Result<()> {
        let Some(path) = self.rustc.dependency_file().filter(|path| path.exists()) else { return Ok(()) };
        let mut listing = fs::read_to_string(&path)?;
        let read = BTreeSet::from_iter(listed(&listing).iter().map(|path| identity(path)));
        for index in 0..self.files.len() {
            let file = &self.files[index];
            if !file.findings.sites.is_empty() && !read.contains(&identity(&self.probed_copy_of(file))) {
                self.files[index].omission =
                    Some("a macro includes this file by a path that does not lead to its copy");
            }
        }
        let escaped = |path: &Path| text(path).replace(' ', "\\ ");
        for (copy, file) in self.renamed() {
            listing = listing.replace(&escaped(&copy), &escaped(&file.path));
        }
        for root in self.roots() {
            listing = listing.replace(&escaped(&self.copy_of(Path::new(&root)).join("")), &root);
        }
        // A redirected `include!` no longer reads its variable.
        listing.extend(self.variables.iter().map(String::as_str));
        fs::write(path, listing)?;
        self.rustc.watch_variables(&[&sweep::VARIABLES[..], &sweep::COUNTING_VARIABLES].concat())
    }
}

/// What all the paths that share a copy have in common.
fn identity(path: &Path) -> (bool, PathBuf) {
    let directory = Path::new(".").join(path).with_file_name("");
    (path.is_relative(), directory.canonicalize().unwrap_or(directory).join(path.file_name().unwrap_or_default()))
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
