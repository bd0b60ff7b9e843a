//! What must be known of all a crate's files before any one of them is instrumented.

use super::redirect::{start_of, string};
use crate::sweep::tokens::{flattened, is_punct, is_word, levels, word, words};
use crate::sweep::{Definitions, is_for_tests, takes_only_items};
use proc_macro2::{TokenStream, TokenTree};
use std::collections::{HashMap, HashSet};
use std::path::Path;

#[derive(Default)]
pub struct Survey {
    /// The crate's macros whose arguments are ordinary items.
    pub item_macros: HashSet<String>,
    /// The crate's macros whose templates define functions, and so get probes themselves.
    pub function_macros: HashSet<String>,
    pub definitions: Definitions,
    pub has_recursion_limit: bool,
    modules: HashSet<String>,
    /// The words in the calls of each macro, and whether the crate defines it.
    macros: HashMap<String, (HashSet<String>, bool)>,
    /// The files of modules that are declared under `#[cfg(test)]`.
    test_modules: HashSet<String>,
    /// The names of the files that `include!` and `#[path]` name.
    code_files: HashSet<String>,
}

impl Survey {
    pub fn add(&mut self, file: TokenStream) {
        self.definitions.add(file.clone());
        levels(file).for_each(|tokens| (0..tokens.len()).for_each(|at| self.note(&tokens[at..])));
    }

    fn note(&mut self, tokens: &[TokenTree]) {
        if let [TokenTree::Group(attribute), rest @ ..] = tokens
            && is_for_tests(&flattened(attribute.stream()))
            && let Some(end) = rest.iter().take(8).position(|token| is_punct(Some(token), ';'))
            && let [.., keyword, name] = &rest[..end]
            && is_word(Some(keyword), "mod")
        {
            self.test_modules.insert(name.to_string());
        }
        let Some(first) = word(tokens.first()) else { return };
        match (first.as_str(), &tokens[1..]) {
            ("mod", [name, ..]) => self.modules.extend(word(Some(name)).map(|name| name.replace("r#", ""))),
            ("recursion_limit", _) => self.has_recursion_limit = true,
            ("macro_rules", [_, TokenTree::Ident(name), TokenTree::Group(definition), ..]) => {
                self.macros.entry(name.to_string()).or_default().1 = true;
                if takes_only_items(definition) {
                    self.item_macros.insert(name.to_string());
                }
                if definition.to_string().contains("fn $") {
                    self.function_macros.insert(name.to_string());
                }
            }
            // In `#[path = "..."]`, but not in a statement, nothing follows the string.
            ("path", [equals, path]) if is_punct(Some(equals), '=') => self.code_files.extend(file_name(path)),
            ("include", [_, TokenTree::Group(path), ..]) => {
                self.code_files.extend(start_of(path).map(|(start, _)| last_part(&start)));
                self.code_files.extend(levels(path.stream()).flatten().filter_map(|token| file_name(&token)));
            }
            (_, [bang, arguments @ TokenTree::Group(_), ..]) if is_punct(Some(bang), '!') => {
                self.macros.entry(first).or_default().0.extend(words(arguments.clone().into()));
            }
            _ => {}
        }
    }

    /// The words that a function's name may get from its module, or from the caller of its template.
    pub fn unseen_words(&self, crate_name: &str) -> HashSet<String> {
        let arguments = self.macros.values().filter(|own| own.1).flat_map(|own| &own.0);
        arguments.chain(&self.modules).cloned().chain([crate_name.into()]).collect()
    }

    /// The path of the module that the file at `path` is, if it lies where its name says.
    pub fn module_of(&self, path: &Path, root: &Path, crate_name: &str) -> Option<String> {
        if path == root {
            return Some(crate_name.into());
        }
        let relative = path.strip_prefix(root.parent()?).ok()?.with_extension("");
        let parts = Vec::from_iter(relative.iter().map(|part| part.to_string_lossy()).filter(|part| part != "mod"));
        let is_usual = parts.iter().all(|part| self.modules.contains(&**part))
            && !self.code_files.contains(&*path.file_name()?.to_string_lossy());
        is_usual.then(|| format!("{crate_name}::{}", parts.join("::")))
    }

    pub fn is_test_module(&self, path: &Path) -> bool {
        let path = path.with_extension("");
        let mut in_sources = path.iter().rev().take_while(|&part| part != "src");
        in_sources.any(|part| self.test_modules.contains(&*part.to_string_lossy()))
    }

    /// Whether a `mod`, a `#[path]` or an `include!` seems to name the file at `path`.
    pub fn names(&self, path: &Path) -> bool {
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let module =
            if path.ends_with("mod.rs") { path.parent().map(name) } else { Some(name(&path.with_extension(""))) };
        self.code_files.contains(&name(path))
            || is_rust(path) && module.is_some_and(|module| self.modules.contains(&module))
    }
}

pub fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

fn file_name(token: &TokenTree) -> Option<String> {
    Some(last_part(&string(token)?))
}

fn last_part(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or_default().into()
}
