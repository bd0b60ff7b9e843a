//! Edits that count a program's allocations.

use super::command::Rustc;
use super::splice::Edit;
use crate::sweep::RUNTIME_ALIAS;
use crate::sweep::tokens::{attribute_end, group, is_punct, is_word, levels, outside_angles};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A program's own global allocator does not reach its Rust dylibs. If it is given this one of them, it uses that one's.
pub const SHARED_ALLOCATOR: &str = "profiler_rt_allocator";

/// An item that makes the system's allocator, counted, the global one.
pub fn counted_default(rustc: &Rustc) -> String {
    if let Some(shared) = rustc.extern_name(SHARED_ALLOCATOR) {
        // The linker would drop a library that nothing refers to.
        return format!("extern crate {shared}; #[used] static __PROFILER_ALLOCATOR: fn() = {shared}::keep;\n");
    }
    let runtime = format!("crate::{RUNTIME_ALIAS}::__private");
    format!(
        "#[global_allocator] static __PROFILER_ALLOCATOR: {runtime}::DefaultAllocator = {runtime}::DEFAULT_ALLOCATOR;\n"
    )
}

/// Edits that move each `#[global_allocator]` in `file` to a new static, which counts and then calls the old one.
pub fn count_own(file: TokenStream) -> Vec<Edit> {
    let in_level = |tokens: Vec<TokenTree>| (0..tokens.len()).filter_map(move |at| wrap(&tokens, at)).flatten();
    levels(file).flat_map(in_level).collect()
}

fn wrap(tokens: &[TokenTree], keyword: usize) -> Option<Vec<Edit>> {
    tokens.get(keyword + 2).filter(|colon| is_word(tokens.get(keyword), "static") && is_punct(Some(colon), ':'))?;
    let ends_item =
        |index: &usize| is_punct(tokens.get(*index), ';') || group(tokens.get(*index), Delimiter::Brace).is_some();
    let start = (0..keyword).rfind(ends_item).map_or(0, |end| end + 1);
    let attributes: Vec<&TokenTree> =
        (start..keyword).filter(|&at| attribute_end(tokens, at) == Some(at + 2)).map(|at| &tokens[at + 1]).collect();
    let inside = attributes.iter().flat_map(|&attribute| levels(attribute.clone().into())).flatten();
    let marks = inside.filter(|token| is_word(Some(token), "global_allocator"));
    let mut edits = Vec::from_iter(marks.map(|mark| (mark.span().byte_range(), "allow(unused)".to_owned())));
    let equals = outside_angles(tokens, keyword).find(|&index| is_punct(tokens.get(index), '='))?;
    let kind = TokenStream::from_iter(tokens[keyword + 3..equals].iter().cloned()).to_string();
    let end = tokens[equals..].iter().find(|token| is_punct(Some(token), ';'))?.span().byte_range().end;
    if edits.is_empty() || kind.contains("CountingAllocator") {
        return None;
    }
    let is_kept =
        |text: &String| (text.contains("cfg") || text.contains("global_allocator")) && !text.starts_with("#[doc");
    let conditions = String::from_iter(attributes.iter().map(|attribute| format!("#{attribute} ")).filter(is_kept));
    let (name, wrapper) = (&tokens[keyword + 1], format!("crate::{RUNTIME_ALIAS}::__private::CountingReference"));
    let counting = format!("{conditions}static __PROFILER_ALLOCATOR: {wrapper}<{kind}> = {wrapper}(&{name});");
    edits.push((end..end, format!(" const _: () = {{ {counting} }};")));
    Some(edits)
}
