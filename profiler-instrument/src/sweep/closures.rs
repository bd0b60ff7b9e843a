//! Closures: telling them from `|` the operator and `|` in patterns, and finding where they end.

use super::fragments::{outline, reassemble};
use super::tokens::{
    attribute_before, before, block, is_any_punct, is_operator, is_punct, is_word, outside_angles, word,
};
use super::{CallGraph, Rewrite, Scope, Sweep, braced, generated};
use proc_macro2::{Group, Ident, TokenTree};
use syn::parse::Parser;
use syn::{Block, Expr, ExprClosure, Stmt};

/// A closure's body may hold this many commas outside groups, as in `|x| f::<A, B>(x)`.
const MAX_BARE_COMMAS: usize = 16;

/// The positions of a closure's parts.
struct Parts {
    closing_bar: usize,
    body: usize,
    end: usize,
}

impl Sweep<'_> {
    /// Whatever starts with the `|` at `at`.
    pub(super) fn closure(
        &mut self,
        tokens: &[TokenTree],
        at: usize,
        scope: &Scope,
        starts_expression: bool,
    ) -> Rewrite {
        let Some(Parts { closing_bar, body, end }) = parts(tokens, at, starts_expression) else {
            return Rewrite::keep(at + 1 + usize::from(is_operator(tokens, at, '|', '|')));
        };
        let place = (tokens[at].span(), tokens[end - 1].span());
        let keyword = before(tokens, at, 1 + usize::from(is_word(before(tokens, at, 1), "move")));
        let keyword = keyword.filter(|_| is_word(keyword, "async"));
        let CallGraph { definitions, shapes, .. } = self.graph;
        let name = scope.name.of_unnamed("{closure}");
        let site = if keyword.is_some() {
            self.site(&name, scope.mode, place, scope)
        } else {
            let shape = shapes.of_closure(&tokens[at + 1..closing_bar], &tokens[body..end], &scope.inputs, definitions);
            self.site_by_shape(&name, (shape, scope.is_in_loop), place, scope)
        };
        let scope = &Scope { starts_thread: false, marks_awaits: false, ..scope.clone() };
        if site.is_none() && self.file.is_some() {
            return Rewrite { end, replacement: self.scan_after(&tokens[at..body], &tokens[body..end], scope) };
        }
        let own_block = block(tokens.get(body)).filter(|_| body + 1 == end);
        let block = own_block.unwrap_or_else(|| as_block(&tokens[body..end]));
        let mut parameters = tokens[at + 1..closing_bar].to_vec();

        let new_body = match (keyword, site) {
            (Some(keyword), Some(site)) if site.has_frame() => {
                let inner = self.inner(&mut parameters, &tokens[closing_bar + 1..body]);
                // The inner block borrows, since moving the closure's captures would stop it from being called again.
                // With the user's span, it captures by the rules of the user's edition.
                let keywords = self.copied(TokenTree::from(Ident::new("async", keyword.span())).into());
                self.polled_body(&block, keywords, inner, site, scope)
            }
            (_, None) => self.block_after(self.listing(&name, scope, place.0), &block, scope),
            (_, site) => self.probed_block(&block, site, scope),
        };
        let replacement = [&tokens[at..=at], &parameters, &tokens[closing_bar..body], &[new_body]].concat();
        Rewrite { end, replacement: Some(replacement) }
    }
}

/// In parentheses, since after a statement `match x {} - 1` would end at its brace.
fn as_block(expression: &[TokenTree]) -> Group {
    let expression = reassemble(expression.to_vec());
    braced(generated!((#expression)))
}

/// Whether an expression, and not an operator or a pattern's alternative, may start at `at`.
pub fn may_start_at(tokens: &[TokenTree], mut at: usize, starts_expression: bool) -> bool {
    while attribute_before(tokens, at).is_some() {
        at -= 2;
    }
    let Some(previous) = before(tokens, at, 1) else { return starts_expression };
    is_any_punct(Some(previous), "=,;:&")
        || (at >= 2 && is_operator(tokens, at - 2, '=', '>'))
        || matches!(word(Some(previous)).as_deref(), Some("move" | "async" | "return" | "break" | "mut"))
}

fn parts(tokens: &[TokenTree], at: usize, starts_expression: bool) -> Option<Parts> {
    let follows_block = block(before(tokens, at, 1)).is_some();
    if !follows_block && !may_start_at(tokens, at, starts_expression) {
        return None;
    }
    let stops = |index: usize| {
        index == tokens.len() || is_punct(tokens.get(index), ';') || is_operator(tokens, index, '=', '>')
    };
    let closing_bar = (at + 1..).take_while(|&index| !stops(index)).find(|&index| is_punct(tokens.get(index), '|'))?;
    let (body, end) = if is_operator(tokens, closing_bar + 1, '-', '>') {
        let body = outside_angles(tokens, closing_bar + 1).find(|&index| block(tokens.get(index)).is_some())?;
        (body, body + 1)
    } else {
        let ends = (closing_bar + 2..=tokens.len()).filter(|&index| stops(index) || is_punct(tokens.get(index), ','));
        let parses = |end: usize| {
            [true, false].into_iter().any(|keep| syn::parse2::<ExprClosure>(outline(&tokens[at..end], keep)).is_ok())
        };
        let end = ends.take(MAX_BARE_COMMAS).find(|&end| stops(end) || parses(end)).filter(|&end| parses(end))?;
        (closing_bar + 1, end)
    };
    let is_match_arm = is_operator(tokens, end, '=', '>');
    let is_closure = !is_match_arm && (!follows_block || is_tail_expression(tokens, at, end));
    is_closure.then_some(Parts { closing_bar, body, end })
}

/// Tells `if done { return; } |x| x` from `unsafe { a } | x | y`.
fn is_tail_expression(tokens: &[TokenTree], at: usize, end: usize) -> bool {
    end == tokens.len() && {
        let start = (0..at).rfind(|&index| is_punct(tokens.get(index), ';')).map_or(0, |semicolon| semicolon + 1);
        let statements = Block::parse_within.parse2(outline(&tokens[start..], true)).unwrap_or_default();
        matches!(statements.last(), Some(Stmt::Expr(Expr::Closure(_), None)))
    }
}
