//! What must be known of all a crate's files before any one of them is instrumented.

use super::splice::Edit;
use crate::sweep::tokens::{each_level, flattened, is_punct, is_word, word};
use crate::sweep::{TailCalls, is_for_tests, takes_only_items};
use proc_macro2::{Group, Literal, TokenStream, TokenTree};
use std::collections::HashSet;
use std::path::Path;

#[derive(Default)]
pub struct Survey {
    /// The crate's macros whose arguments are ordinary items.
    pub item_macros: HashSet<String>,
    /// The crate's macros whose templates define functions, and so get probes themselves.
    pub function_macros: HashSet<String>,
    pub tail_calls: TailCalls,
    pub has_recursion_limit: bool,
    modules: HashSet<String>,
    /// The files of modules that are declared under `#[cfg(test)]`.
    test_modules: HashSet<String>,
    /// The names of the files that `include!` and `#[path]` name.
    code_files: HashSet<String>,
    /// Whether `include_str!` or `include_bytes!` is given a computed path that may end in `.rs`.
    reads_rust_as_data: bool,
}

impl Survey {
    pub fn add(&mut self, file: TokenStream) {
        self.tail_calls.add(file.clone());
        each_level(file, &mut |tokens| (0..tokens.len()).for_each(|at| self.note(&tokens[at..])));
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
                each_level(path.stream(), &mut |tokens| self.code_files.extend(tokens.iter().filter_map(file_name)));
            }
            ("include_str" | "include_bytes", [_, TokenTree::Group(path), ..]) => {
                self.reads_rust_as_data |= only_string(path).is_none() && path.to_string().contains(".rs\"");
            }
            _ => {}
        }
    }

    pub fn is_test_module(&self, path: &Path) -> bool {
        let in_sources = Vec::from_iter(
            path.with_extension("")
                .iter()
                .rev()
                .take_while(|&part| part != "src")
                .map(|part| part.to_string_lossy().into_owned()),
        );
        in_sources.iter().any(|part| self.test_modules.contains(part))
    }

    /// Whether the compiler reads the file at `path` as code. Otherwise it is data, and must stay as it is.
    pub fn is_code(&self, path: &Path) -> bool {
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let module =
            if path.ends_with("mod.rs") { path.parent().map(name) } else { Some(name(&path.with_extension(""))) };
        let is_rust = path.extension().is_some_and(|extension| extension == "rs");
        self.code_files.contains(&name(path))
            || is_rust && (!self.reads_rust_as_data || module.is_some_and(|module| self.modules.contains(&module)))
    }
}

/// Edits that make a file in `directory` read Rust files as data from the originals, and generated code from the copy
/// under `absolute_mirror`.
pub fn redirect_includes(file: TokenStream, directory: &Path, absolute_mirror: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    each_level(file, &mut |tokens| {
        for call in tokens.windows(3).filter(|call| is_punct(call.get(1), '!')) {
            let TokenTree::Group(path) = &call[2] else { continue };
            let inside = path.span_open().byte_range().end..path.span_close().byte_range().start;
            if let Some(relative) = only_string(path).filter(|path| path.ends_with(".rs"))
                && (is_word(call.first(), "include_str") || is_word(call.first(), "include_bytes"))
            {
                edits.push((inside, Literal::string(&directory.join(relative).to_string_lossy()).to_string()));
            } else if is_word(call.first(), "include") && starts_in_cargo_directory(path) && cfg!(unix) {
                // Elsewhere a path starts with a drive, and cannot be put below another.
                edits.push((inside.start..inside.start, format!("concat!({}, ", Literal::string(absolute_mirror))));
                edits.push((inside.end..inside.end, ")".into()));
            }
        }
    });
    edits
}

fn starts_in_cargo_directory(path: &Group) -> bool {
    let text: String = path.stream().to_string().split_whitespace().collect();
    ["OUT_DIR", "CARGO_MANIFEST_DIR"].iter().any(|variable| text.starts_with(&format!("concat!(env!(\"{variable}\"")))
}

fn string(token: &TokenTree) -> Option<String> {
    let TokenTree::Literal(literal) = token else { return None };
    if let syn::Lit::Str(text) = syn::Lit::new(literal.clone()) { Some(text.value()) } else { None }
}

fn only_string(arguments: &Group) -> Option<String> {
    string(&arguments.stream().into_iter().next()?)
}

fn file_name(token: &TokenTree) -> Option<String> {
    string(token)?.rsplit(['/', '\\']).next().map(String::from)
}
