//! The names of sites, and source text as the user wrote it.

use super::generated;
use super::tokens::{flattened, is_any_punct, is_operator, is_punct, is_word, outside_angles, repetition_end};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::fmt;

/// A piece of text. In a template, some are only known once it is expanded.
#[derive(Clone)]
pub enum Part {
    Text(String),
    Literal(TokenTree),
    Variable(TokenStream),
    Repetition(TokenStream),
}

/// What a name starts with.
#[derive(Clone, Copy, Default, PartialEq)]
enum Base {
    /// The path of the module.
    #[default]
    Module,
    /// The path of the innermost function, as the compiler spells it. This serves where the impl is out of sight.
    Function,
    /// Nothing.
    Text,
}

/// The default is that of the module.
#[derive(Clone, Default)]
pub struct Name {
    base: Base,
    parts: Vec<Part>,
}

impl Name {
    pub fn in_unknown_place() -> Name {
        Name { base: Base::Function, parts: Vec::new() }
    }

    pub fn given(literal: TokenTree) -> Name {
        Name { base: Base::Text, parts: vec![Part::Literal(literal)] }
    }

    /// The name of the function or constant `item` in here.
    pub fn of_item(&self, item: &[TokenTree]) -> Name {
        if self.base == Base::Module { self.joined(type_text(item)) } else { Name::in_unknown_place() }
    }

    /// The name of the trait, or the impl, whose header is `header` without its keyword.
    pub fn of_container(&self, is_impl: bool, header: &[TokenTree]) -> Name {
        let outside: Vec<usize> = outside_angles(header, 0).collect();
        let end = outside.iter().copied().find(|&index| is_word(header.get(index), "where")).unwrap_or(header.len());
        let parts = if is_impl {
            let start =
                if is_punct(header.first(), '<') { outside.first().map_or(end, |&first| first.min(end)) } else { 0 };
            let is_divider = |at: usize| is_word(header.get(at), "for") && !is_word(header.get(at - 1), "dyn");
            match outside.into_iter().find(|&at| at > start && at < end && is_divider(at)) {
                Some(divider) => {
                    let [of_trait, of_type] = [&header[start..divider], &header[divider + 1..end]].map(type_text);
                    [text("<"), of_type, text(" as "), of_trait, text(">")].concat()
                }
                None => type_text(&header[start..end]),
            }
        } else {
            type_text(&header[..end.min(1 + usize::from(is_punct(header.first(), '$')))])
        };
        if self.base == Base::Module { self.joined(parts) } else { Name::default().joined(parts) }
    }

    /// Whether all of it is known, given the path of its module.
    pub fn is_after_module(&self) -> bool {
        self.base == Base::Module
    }

    /// The name of a closure or async block in here.
    pub fn of_unnamed(&self, label: &str) -> Name {
        self.joined(text(label))
    }

    /// For use inside a repetition, where one of the name's own would have to repeat in step with it.
    pub fn without_repetitions(&self) -> Name {
        let plain =
            |part: &Part| if matches!(part, Part::Repetition(_)) { Part::Text("..".into()) } else { part.clone() };
        Name { base: self.base, parts: self.parts.iter().map(plain).collect() }
    }

    fn joined(&self, parts: Vec<Part>) -> Name {
        Name { base: self.base, parts: [self.parts.clone(), text("::"), parts].concat() }
    }

    /// The name as the runtime's macros take it.
    pub fn arguments(&self, runtime: &TokenStream) -> TokenStream {
        let parts = concat_arguments(&self.parts, runtime);
        match self.base {
            Base::Module => generated!(module [#parts]),
            Base::Function => generated!(function [#parts]),
            Base::Text => generated!(text [#parts]),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Text(text) => formatter.write_str(text),
            Part::Literal(literal) => formatter.write_str(literal.to_string().trim_matches('"')),
            Part::Variable(tokens) | Part::Repetition(tokens) => {
                write!(formatter, "{}", tokens.to_string().replace(' ', ""))
            }
        })
    }
}

pub fn text(text: &str) -> Vec<Part> {
    vec![Part::Text(text.into())]
}

/// The arguments of a `concat!` that joins `parts`.
pub fn concat_arguments(parts: &[Part], runtime: &TokenStream) -> TokenStream {
    let mut arguments = TokenStream::new();
    let mut pending = String::new();
    for part in parts {
        let argument = match part {
            Part::Text(text) => {
                pending += text;
                continue;
            }
            Part::Literal(literal) => literal.clone().into(),
            Part::Variable(tokens) | Part::Repetition(tokens) => generated!(#runtime::__private::stringify!(#tokens)),
        };
        let before = std::mem::take(&mut pending);
        arguments.extend(generated!(#before, #argument,));
    }
    generated!(#arguments #pending)
}

/// A type, spaced as rustfmt would. Spans are no guide here, since the type may come from a macro.
fn type_text(tokens: &[TokenTree]) -> Vec<Part> {
    spell(tokens, &|tokens, at| {
        let (previous, next) = (&tokens[at - 1], &tokens[at]);
        let is_wordlike = |token: &TokenTree| matches!(token, TokenTree::Ident(_) | TokenTree::Literal(_));
        let ends_prefix = ["mut", "const", "dyn", "as"].iter().any(|prefix| is_word(Some(previous), prefix))
            || (at >= 2 && is_punct(tokens.get(at - 2), '\''));
        let starts_type = is_wordlike(next) || matches!(next, TokenTree::Group(_)) || is_any_punct(Some(next), "&*$");
        (is_wordlike(previous) && (is_wordlike(next) || is_punct(Some(next), '$')))
            || (ends_prefix && starts_type)
            || is_word(Some(next), "as")
            || is_any_punct(Some(previous), ",;+=")
            || is_any_punct(Some(next), "+=")
            || is_operator(tokens, at, '-', '>')
            || (at >= 2 && is_operator(tokens, at - 2, '-', '>'))
    })
}

/// An expression as it was written, on one line.
pub fn expression_text(tokens: &[TokenTree]) -> Vec<Part> {
    spell(tokens, &|tokens, at| {
        tokens[at - 1].span().end() != tokens[at].span().start() && !is_punct(tokens.get(at), '.')
    })
}

fn spell(tokens: &[TokenTree], has_space_before: &dyn Fn(&[TokenTree], usize) -> bool) -> Vec<Part> {
    let tokens = flattened(tokens.iter().cloned().collect());
    let mut parts = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        if at > 0 && has_space_before(&tokens, at) {
            parts.extend(text(" "));
        }
        let mut end = at + 1;
        match &tokens[at] {
            _ if is_punct(tokens.get(at), '$') => {
                let repetition = repetition_end(&tokens, at);
                end = repetition.unwrap_or(at + 2).min(tokens.len());
                let variable = tokens[at..end].iter().cloned().collect();
                parts.push(if repetition.is_some() { Part::Repetition(variable) } else { Part::Variable(variable) });
            }
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Parenthesis => ("(", ")"),
                    Delimiter::Bracket => ("[", "]"),
                    _ if group.stream().is_empty() => ("{", "}"),
                    _ => ("{ ", " }"),
                };
                let inside = spell(&Vec::from_iter(group.stream()), has_space_before);
                parts.extend([text(open), inside, text(close)].concat());
            }
            other => parts.extend(text(&other.to_string())),
        }
        at = end;
    }
    parts
}
