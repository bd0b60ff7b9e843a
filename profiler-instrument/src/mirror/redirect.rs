//! Edits to the paths by which a file of the mirror names others.

use super::splice::Edit;
use crate::sweep::is_exported;
use crate::sweep::tokens::{attribute_before, before, is_punct, is_word, levels, word};
use proc_macro2::{Group, Literal, TokenStream, TokenTree};
use std::env;
use std::ops::Range;
use std::path::Path;

pub struct Redirects<'a> {
    /// The copy of an absolute path. Code is to be read from there.
    pub copy_of: &'a dyn Fn(&Path) -> String,
    /// The file's own directory, if the text that it includes is to be read from there.
    pub originals: Option<&'a Path>,
}

impl Redirects<'_> {
    pub fn edits(&self, file: TokenStream) -> Vec<Edit> {
        let mut edits = Vec::new();
        self.scan(file, false, &mut edits);
        edits
    }

    /// In a template, a relative path starts from the file of the macro's caller.
    fn scan(&self, stream: TokenStream, is_template: bool, edits: &mut Vec<Edit>) {
        let tokens = Vec::from_iter(stream);
        for (at, token) in tokens.iter().enumerate() {
            let TokenTree::Group(inside) = token else { continue };
            let callee = word(before(&tokens, at, 2)).filter(|_| is_punct(before(&tokens, at, 1), '!'));
            match callee.as_deref() {
                Some("include") => edits.extend(self.of_code(inside)),
                Some("include_str" | "include_bytes") if !is_template => {
                    edits.extend(self.of_text(inside).into_iter().flatten());
                }
                // Other crates have no use for this one's mirror.
                _ if is_word(before(&tokens, at, 3), "macro_rules") && is_exported(&tokens, at - 3) => {}
                _ if is_word(before(&tokens, at, 3), "macro_rules") => self.scan(inside.stream(), true, edits),
                _ => {
                    edits.extend(attribute_before(&tokens, at + 1).into_iter().flat_map(|own| self.of_modules(own)));
                    self.scan(inside.stream(), is_template, edits);
                }
            }
        }
    }

    /// For `include!` of an absolute path.
    fn of_code(&self, path: &Group) -> Option<Edit> {
        let (start, place) = start_of(path).filter(|(start, _)| Path::new(start).is_absolute())?;
        let mut copy = (self.copy_of)(Path::new(&start));
        copy.extend(start.matches(std::path::is_separator).next_back().filter(|last| start.ends_with(last)));
        Some((place, Literal::string(&copy).to_string()))
    }

    /// For `include_str!` of a relative path.
    fn of_text(&self, path: &Group) -> Option<[Edit; 2]> {
        let directory =
            self.originals.filter(|_| start_of(path).is_none_or(|(start, _)| Path::new(&start).is_relative()))?;
        let (open, close) = (path.span_open().byte_range().end, path.span_close().byte_range().start);
        let directory = Literal::string(&directory.join("").to_string_lossy());
        Some([(open..open, format!("concat!({directory}, ")), (close..close, ")".into())])
    }

    /// For `#[path = "/..."]`, also under `cfg_attr`.
    fn of_modules(&self, attribute: &Group) -> Vec<Edit> {
        let mut edits = Vec::new();
        let name = word(attribute.stream().into_iter().next().as_ref()).unwrap_or_default();
        for tokens in levels(attribute.stream()).take_while(|_| name == "path" || name == "cfg_attr") {
            for setting in tokens.windows(3).filter(|three| is_word(three.first(), "path")) {
                if let Some(path) = string(&setting[2]).filter(|path| Path::new(path).is_absolute()) {
                    let copy = Literal::string(&(self.copy_of)(Path::new(&path)));
                    edits.push((setting[2].span().byte_range(), copy.to_string()));
                }
            }
        }
        edits
    }
}

/// The start of the text that a macro's `arguments` make, if it is a literal or a variable, and where that stands.
pub fn start_of(arguments: &Group) -> Option<(String, Range<usize>)> {
    let tokens = Vec::from_iter(arguments.stream().into_iter().take_while(|token| !is_punct(Some(token), ',')));
    let place = tokens.first()?.span().byte_range().start..tokens.last()?.span().byte_range().end;
    match &tokens[..] {
        [literal] => Some((string(literal)?, place)),
        [.., name, _, TokenTree::Group(inner)] if is_word(Some(name), "concat") => start_of(inner),
        [.., name, _, TokenTree::Group(inner)] if is_word(Some(name), "env") => {
            Some((env::var(start_of(inner)?.0).ok()?, place))
        }
        _ => None,
    }
}

pub fn string(token: &TokenTree) -> Option<String> {
    let TokenTree::Literal(literal) = token else { return None };
    if let syn::Lit::Str(text) = syn::Lit::new(literal.clone()) { Some(text.value()) } else { None }
}
