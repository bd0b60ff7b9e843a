//! Macro calls and `macro_rules!` definitions.
//!
//! A macro may quote or match its input, so arguments are touched only where the macro is known to treat them as code.

use super::calls::KEYWORDS;
use super::fragments::{outline, reassemble};
use super::names::{Name, concat_arguments, expression_text, text};
use super::tokens::{attribute_before, before, group, is_operator, is_punct, is_word, levels, regrouped, word, words};
use super::vocabulary::has;
use super::{RUNTIME_ALIAS, Rewrite, Scope, Sweep, generated};
use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, Span, TokenStream, TokenTree};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// Macros whose arguments are compiled as they stand.
const TAKE_CODE: &str = "assert_eq assert_ne cfg_if cfg_select debug_assert_eq debug_assert_ne eprint eprintln format \
    format_args lazy_static panic pin print println r#try thread_local todo try unimplemented unreachable vec write writeln";
/// Macros whose arguments are never compiled as they stand.
const QUOTE_CODE: &str = "parse_quote parse_quote_spanned quote quote_spanned stringify";

/// One rule of a `macro_rules!` definition.
pub(super) struct Template {
    /// The kind of each of its variables, such as `block`.
    kinds: HashMap<String, String>,
    /// Whether other crates may use it. A probe that they reject cannot be taken out any more.
    pub is_exported: bool,
}

impl Template {
    pub fn is_of_kind(&self, variable: &str, kinds: &[&str]) -> bool {
        self.kinds.get(variable).is_some_and(|kind| kinds.contains(&kind.as_str()))
    }

    /// Whether what its caller puts into `header` could make a function `const`, `async` or naked.
    pub fn leaves_open(&self, header: &[TokenTree]) -> bool {
        let is_extern = header.iter().any(|token| is_word(Some(token), "extern"));
        self.has_open_part(header, is_extern)
    }

    fn has_open_part(&self, tokens: &[TokenTree], with_attributes: bool) -> bool {
        tokens.iter().enumerate().any(|(at, token)| match token {
            TokenTree::Ident(name) if is_punct(before(tokens, at, 1), '$') => {
                !self.is_of_kind(&name.to_string(), &["vis", "literal", "item", "stmt", "expr"])
            }
            TokenTree::Ident(word) => word == "const" || word == "async",
            TokenTree::Group(inside) if is_punct(before(tokens, at, 1), '$') || with_attributes => {
                self.has_open_part(&Vec::from_iter(inside.stream()), with_attributes)
            }
            _ => false,
        })
    }
}

impl Sweep<'_> {
    /// `name!(...)`, if that is what starts at `at`.
    pub(super) fn macro_call(&mut self, name: &str, tokens: &[TokenTree], at: usize, scope: &Scope) -> Option<Rewrite> {
        let TokenTree::Group(arguments) = tokens.get(at + 2)? else { return None };
        if !is_punct(tokens.get(at + 1), '!') || KEYWORDS.contains(&name) {
            return None;
        }
        let new_arguments = match name {
            "assert" | "debug_assert" => self.assertion(arguments, scope),
            "matches" => self.scrutinee(arguments, scope),
            _ if self.takes_code(name, arguments) => self.scan_group(arguments, scope),
            _ => {
                if self.file.is_some() && !has(QUOTE_CODE, name) && defines_functions(arguments.stream()) {
                    self.findings.hidden.push((name.into(), tokens[at].span().start().line));
                }
                None
            }
        };
        Some(Rewrite::replacing_last(tokens, at, at + 3, new_arguments))
    }

    fn takes_code(&self, name: &str, arguments: &Group) -> bool {
        if name == "span" {
            // Not tracing's `span!`, which quotes its fields and starts with neither a string nor `name =`.
            let first = arguments.stream().into_iter().next();
            return matches!(first, Some(TokenTree::Literal(_))) || is_word(first.as_ref(), "name");
        }
        has(TAKE_CODE, name) || self.file.is_some_and(|file| file.item_macros.contains(name))
    }

    /// An `assert!` with no message quotes its condition, so it is given the message that it would have had.
    fn assertion(&mut self, arguments: &Group, scope: &Scope) -> Option<TokenTree> {
        let probed = reassemble(self.scan(arguments.stream(), scope, true)?);
        let tokens: Vec<TokenTree> = arguments.stream().into_iter().collect();
        let end = first_expression_end(&tokens);
        if end + 1 < tokens.len() {
            return Some(regrouped(arguments, probed));
        }
        let runtime = &scope.runtime;
        let message = self
            .copied(concat_arguments(&[text("assertion failed: "), expression_text(&tokens[..end])].concat(), runtime));
        let comma = (end == tokens.len()).then(|| generated!(,));
        Some(regrouped(arguments, generated!(#probed #comma "{}", #runtime::__private::concat!(#message))))
    }

    /// The second argument of `matches!` is a pattern, and `| 1 | 2` would pass for a closure.
    fn scrutinee(&mut self, arguments: &Group, scope: &Scope) -> Option<TokenTree> {
        let mut tokens: Vec<TokenTree> = arguments.stream().into_iter().collect();
        let guard = (first_expression_end(&tokens)..tokens.len()).find(|&index| is_word(tokens.get(index), "if"));
        let guard = tokens.split_off(guard.unwrap_or(tokens.len()));
        let pattern = tokens.split_off(first_expression_end(&tokens));
        let [new_value, new_guard] =
            [&tokens, &guard].map(|part| self.scan(part.iter().cloned().collect(), scope, true));
        new_value.as_ref().or(new_guard.as_ref())?;
        let whole = [new_value.unwrap_or(tokens), pattern, new_guard.unwrap_or(guard)].concat();
        Some(regrouped(arguments, reassemble(whole)))
    }

    /// `macro_rules! name { (matcher) => { template }; ... }`
    pub(super) fn macro_definition(&mut self, tokens: &[TokenTree], at: usize, scope: &Scope) -> Option<Rewrite> {
        let end = at + 4 + usize::from(is_punct(tokens.get(at + 2), '$'));
        let TokenTree::Group(definition) = tokens.get(end - 1).filter(|_| is_punct(tokens.get(at + 1), '!'))? else {
            return None;
        };
        // What a template makes is a guess, and only the mirror can take back a wrong one.
        if self.file.is_none() {
            return Some(Rewrite::keep(end));
        }
        let (dollar, alias) = (Punct::new('$', Spacing::Alone), Ident::new(RUNTIME_ALIAS, Span::call_site()));
        let mut rules: Vec<TokenTree> = definition.stream().into_iter().collect();
        for index in 3..rules.len() {
            if let (TokenTree::Group(matcher), TokenTree::Group(template)) = (&rules[index - 3], &rules[index])
                && is_operator(&rules, index - 2, '=', '>')
            {
                let kinds = fragment_variables(matcher.stream()).into_iter().collect();
                let is_exported =
                    is_exported(tokens, at) || scope.template.as_ref().is_some_and(|outer| outer.is_exported);
                let scope = Scope {
                    mode: scope.mode,
                    is_in_loop: scope.is_in_loop,
                    is_marked: scope.is_marked,
                    template: Some(Rc::new(Template { kinds, is_exported })),
                    name: Name::in_unknown_place(),
                    runtime: generated!(#dollar crate::#alias),
                    ..Scope::default()
                };
                rules[index] = self.scan_group(template, &scope).unwrap_or_else(|| rules[index].clone());
            }
        }
        Some(Rewrite::replacing_last(tokens, at, end, Some(regrouped(definition, rules.into_iter().collect()))))
    }
}

/// Whether the `macro_rules` at `at` has `#[macro_export]`.
pub fn is_exported(tokens: &[TokenTree], at: usize) -> bool {
    let mut attributes = (0..=at).rev().step_by(2).map_while(|end| attribute_before(tokens, end));
    attributes.any(|attribute| words(attribute.stream()).iter().any(|word| word == "macro_export"))
}

fn first_expression_end(tokens: &[TokenTree]) -> usize {
    let mut commas = (0..tokens.len()).filter(|&index| is_punct(tokens.get(index), ','));
    commas.find(|&comma| syn::parse2::<syn::Expr>(outline(&tokens[..comma], true)).is_ok()).unwrap_or(tokens.len())
}

/// Each `$name:kind` of a matcher.
fn fragment_variables(matcher: TokenStream) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for tokens in levels(matcher) {
        let declarations = tokens.windows(4).filter(|four| is_punct(four.first(), '$') && is_punct(four.get(2), ':'));
        variables.extend(declarations.filter_map(|four| word(four.get(1)).zip(word(four.get(3)))));
    }
    variables
}

/// Whether every rule of a `macro_rules!` definition takes whole items, and no code in any other form.
pub fn takes_only_items(definition: &Group) -> bool {
    let rules: Vec<TokenTree> = definition.stream().into_iter().collect();
    let matchers = (0..rules.len()).filter(|&index| is_operator(&rules, index + 1, '=', '>'));
    let kinds: HashSet<String> =
        matchers.flat_map(|index| fragment_variables(rules[index].clone().into())).map(|(_, kind)| kind).collect();
    kinds.contains("item")
        && kinds.iter().all(|kind| ["item", "meta", "ident", "ty", "vis", "literal"].contains(&kind.as_str()))
}

/// Whether `stream` holds a `fn name ... { ... }`.
fn defines_functions(stream: TokenStream) -> bool {
    let is_start = |pair: &[TokenTree]| is_word(pair.first(), "fn") && !matches!(pair[1], TokenTree::Group(_));
    let has_body = |rest: &[TokenTree]| rest.iter().any(|token| group(Some(token), Delimiter::Brace).is_some());
    let is_function = |item: &[TokenTree]| item.windows(2).position(is_start).is_some_and(|at| has_body(&item[at..]));
    levels(stream).any(|tokens| tokens.split(|token| is_punct(Some(token), ';')).any(is_function))
}
