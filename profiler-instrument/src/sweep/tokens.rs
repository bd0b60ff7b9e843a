//! Small questions about token trees.

use proc_macro2::{Delimiter, Group, Spacing, Span, TokenStream, TokenTree};
use std::ops::Range;

pub fn is_punct(token: Option<&TokenTree>, character: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == character)
}

pub fn is_any_punct(token: Option<&TokenTree>, characters: &str) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if characters.contains(punct.as_char()))
}

pub fn is_word(token: Option<&TokenTree>, text: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if ident == text)
}

pub fn word(token: Option<&TokenTree>) -> Option<String> {
    if let TokenTree::Ident(ident) = token? { Some(ident.to_string()) } else { None }
}

pub fn group(token: Option<&TokenTree>, delimiter: Delimiter) -> Option<&Group> {
    if let TokenTree::Group(group) = token? { Some(group).filter(|group| group.delimiter() == delimiter) } else { None }
}

/// The token that is `steps` before position `at`.
pub fn before(tokens: &[TokenTree], at: usize, steps: usize) -> Option<&TokenTree> {
    tokens.get(at.checked_sub(steps)?)
}

/// Whether the two-character operator `first` `second` starts at `at`.
pub fn is_operator(tokens: &[TokenTree], at: usize, first: char, second: char) -> bool {
    matches!(tokens.get(at), Some(TokenTree::Punct(punct)) if punct.as_char() == first && punct.spacing() == Spacing::Joint)
        && is_punct(tokens.get(at + 1), second)
}

/// Whether the token at `at` is a `:` that is no part of a `::`.
pub fn is_lone_colon(tokens: &[TokenTree], at: usize) -> bool {
    is_punct(tokens.get(at), ':') && !(at.saturating_sub(1)..=at).any(|start| is_operator(tokens, start, ':', ':'))
}

/// A `{ ... }`, also when it is a `macro_rules!` fragment.
pub fn block(token: Option<&TokenTree>) -> Option<Group> {
    match group(token, Delimiter::None) {
        Some(fragment) => match &fragment.stream().into_iter().take(2).collect::<Vec<_>>()[..] {
            [only] => block(Some(only)),
            _ => None,
        },
        None => group(token, Delimiter::Brace).cloned(),
    }
}

/// `stream` with the delimiters and span of `original`.
pub fn regrouped(original: &Group, stream: TokenStream) -> TokenTree {
    let mut group = Group::new(original.delimiter(), stream);
    group.set_span(original.span());
    group.into()
}

/// The outermost tokens of `stream`, with `macro_rules!` fragments opened.
pub fn flattened(stream: TokenStream) -> Vec<TokenTree> {
    let open = |token| {
        group(Some(&token), Delimiter::None).map(|fragment| flattened(fragment.stream())).unwrap_or(vec![token])
    };
    stream.into_iter().flat_map(open).collect()
}

/// `stream`, or its contents if it ends in an item that is a `macro_rules!` fragment.
pub fn without_outer_fragment(stream: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = stream.clone().into_iter().collect();
    match group(tokens.last(), Delimiter::None).filter(|_| block(tokens.last()).is_none()).map(Group::stream) {
        Some(item) => {
            tokens.pop();
            tokens.into_iter().chain(without_outer_fragment(item)).collect()
        }
        None => stream,
    }
}

pub fn without_spans(stream: TokenStream) -> TokenStream {
    let strip = |mut token: TokenTree| {
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), without_spans(group.stream())).into();
        }
        token.set_span(Span::call_site());
        token
    };
    stream.into_iter().map(strip).collect()
}

/// The tokens of `stream` and of every group inside it, a level at a time.
pub fn levels(stream: TokenStream) -> impl Iterator<Item = Vec<TokenTree>> {
    let inside = |token: &TokenTree| if let TokenTree::Group(group) = token { Some(group.stream()) } else { None };
    let mut pending = vec![stream];
    std::iter::from_fn(move || {
        let tokens = Vec::from_iter(pending.pop()?);
        pending.extend(tokens.iter().rev().filter_map(inside));
        Some(tokens)
    })
}

/// Whether `test` holds for some position at some level of `code`.
pub fn anywhere(code: &[TokenTree], test: impl Fn(&[TokenTree], usize) -> bool) -> bool {
    levels(code.iter().cloned().collect()).any(|tokens| (0..tokens.len()).any(|at| test(&tokens, at)))
}

/// The identifiers in `stream`, at any level.
pub fn words(stream: TokenStream) -> Vec<String> {
    levels(stream).flatten().filter_map(|token| word(Some(&token))).collect()
}

/// The end of the `#[...]` or `#![...]` that starts at `at`.
pub fn attribute_end(tokens: &[TokenTree], at: usize) -> Option<usize> {
    let brackets = at + 1 + usize::from(is_punct(tokens.get(at + 1), '!'));
    group(tokens.get(brackets), Delimiter::Bracket).filter(|_| is_punct(tokens.get(at), '#')).map(|_| brackets + 1)
}

/// The contents of the `#[...]` that ends just before `at`.
pub fn attribute_before(tokens: &[TokenTree], at: usize) -> Option<&Group> {
    group(before(tokens, at, 1), Delimiter::Bracket).filter(|_| is_punct(before(tokens, at, 2), '#'))
}

/// The end of the `$( ... ) separator *` that starts at `at`.
pub fn repetition_end(tokens: &[TokenTree], at: usize) -> Option<usize> {
    group(tokens.get(at + 1), Delimiter::Parenthesis).filter(|_| is_punct(tokens.get(at), '$'))?;
    let is_operator = |index: usize| is_any_punct(tokens.get(index), "*+?");
    let operator = (at + 2..at + 6).find(|&index| is_operator(index))?;
    // In `$(...)+*` the plus is the separator.
    let is_separator = operator == at + 2 && !is_punct(tokens.get(operator), '?') && is_operator(operator + 1);
    Some(operator + 1 + usize::from(is_separator))
}

/// The positions from `start` on that are outside angle brackets and their own delimiters. This only makes sense in
/// types and signatures, where `<` is never a comparison.
pub fn outside_angles(tokens: &[TokenTree], start: usize) -> impl Iterator<Item = usize> {
    let mut depth = 0usize;
    (start..tokens.len()).filter(move |&index| {
        let opens = is_punct(tokens.get(index), '<');
        let closes = is_punct(tokens.get(index), '>') && !is_operator(tokens, index.saturating_sub(1), '-', '>');
        depth = (depth + usize::from(opens)).saturating_sub(usize::from(closes));
        depth == 0 && !closes
    })
}

/// Where each member of a list of fields or parameters is, without its comma. The last may be empty.
pub fn between_commas(list: &[TokenTree]) -> impl Iterator<Item = Range<usize>> {
    let (commas, mut start) = (outside_angles(list, 0).filter(|&index| is_punct(list.get(index), ',')), 0);
    commas.chain([list.len()]).map(move |end| std::mem::replace(&mut start, end + 1)..end)
}
