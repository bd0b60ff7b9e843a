//! `macro_rules!` fragments in the attribute's input, and what syn is shown of any code.
//!
//! A fragment arrives as a group with no delimiters. Once a procedural macro has taken the tokens around it apart, the
//! compiler ignores that group, and `n * $sum` silently changes its meaning. So such fragments get real delimiters.

use super::calls::KEYWORDS;
use super::generated;
use super::tokens::{
    attribute_end, before, block, group, is_any_punct, is_operator, is_punct, is_word, repetition_end, word,
};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::parse::Parser;
use syn::{Expr, Pat, Type};

/// Puts a level of tokens together again, with every fragment in it still a unit.
pub fn reassemble(tokens: Vec<TokenTree>) -> TokenStream {
    let mut stream = TokenStream::new();
    for (index, token) in tokens.iter().enumerate() {
        let Some(fragment) = group(Some(token), Delimiter::None) else {
            stream.extend([token.clone()]);
            continue;
        };
        let contents = fragment.stream();
        let inside: Vec<TokenTree> = contents.clone().into_iter().collect();
        let is_receiver = is_punct(tokens.get(index + 1), '.') && !is_operator(&tokens, index + 1, '.', '.');
        if is_operator(&tokens, index + 1, ':', ':') && is_compound_type(&inside) {
            stream.extend(generated!(<#contents>));
        } else if needs_parentheses(&inside, is_receiver) {
            stream.extend(generated!((#contents)));
        } else {
            stream.extend([token.clone()]);
        }
    }
    stream
}

fn is_compound_type(inside: &[TokenTree]) -> bool {
    let is_plain_path = inside.iter().all(|token| matches!(token, TokenTree::Ident(_)) || is_punct(Some(token), ':'));
    !is_plain_path && syn::parse2::<Type>(outline(inside, true)).is_ok()
}

fn needs_parentheses(inside: &[TokenTree], is_receiver: bool) -> bool {
    match inside {
        [only] if only.to_string().starts_with('-') => return is_receiver,
        [only] => {
            return group(Some(only), Delimiter::None)
                .is_some_and(|nested| needs_parentheses(&Vec::from_iter(nested.stream()), is_receiver));
        }
        // As a pattern or a const argument, a negative number may not be in parentheses.
        [sign, TokenTree::Literal(_)] if is_punct(Some(sign), '-') => return is_receiver,
        _ => {}
    }
    let outline = outline(inside, true);
    match syn::parse2::<Expr>(outline.clone()) {
        Ok(Expr::Path(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Index(_) | Expr::Macro(_)) => false,
        Ok(_) => true,
        Err(_) => match syn::parse2::<Type>(outline.clone()) {
            Ok(kind) => matches!(kind, Type::TraitObject(_) | Type::ImplTrait(_)),
            Err(_) => matches!(Pat::parse_multi_with_leading_vert.parse2(outline), Ok(Pat::Or(_))),
        },
    }
}

/// `tokens` with every group emptied and every template variable replaced by a name. That has the same outermost
/// structure, and parses quickly even if something deep inside would not parse at all. A repetition becomes a name
/// if `keep_repetitions` is set, and is otherwise left out.
pub fn outline(tokens: &[TokenTree], keep_repetitions: bool) -> TokenStream {
    let mut outline = TokenStream::new();
    let mut at = 0;
    while at < tokens.len() {
        let (end, shown) = match &tokens[at] {
            _ if is_punct(tokens.get(at), '$') => match repetition_end(tokens, at) {
                Some(end) => (end, if keep_repetitions { generated!(x) } else { TokenStream::new() }),
                None if is_between_operands(tokens, at) => (at + 2, generated!(+)),
                None => (at + 2, generated!(x)),
            },
            TokenTree::Group(inner) => match inner.delimiter() {
                _ if block(tokens.get(at)).is_some() => (at + 1, generated!({})),
                Delimiter::Bracket => (at + 1, generated!([x])),
                Delimiter::None => (at + 1, generated!(x)),
                delimiter => (at + 1, TokenTree::from(Group::new(delimiter, TokenStream::new())).into()),
            },
            _ if is_2015_name(tokens, at) => (at + 1, generated!(x)),
            other => (at + 1, other.clone().into()),
        };
        outline.extend(shown);
        at = end;
    }
    outline
}

/// Whether the template variable at `at` can only be an operator, as in `a $sign b`.
fn is_between_operands(tokens: &[TokenTree], at: usize) -> bool {
    let is_operand = |token: Option<&TokenTree>| match word(token) {
        Some(word) => !KEYWORDS.contains(&word.as_str()) && word != "as",
        None => group(token, Delimiter::Parenthesis).is_some() || matches!(token, Some(TokenTree::Literal(_))),
    };
    let next = tokens.get(at + 2);
    is_operand(before(tokens, at, 1)) && (is_operand(next) || is_any_punct(next, "$*"))
}

/// Whether the token at `at` is a name in edition 2015 that syn takes for a keyword.
fn is_2015_name(tokens: &[TokenTree], at: usize) -> bool {
    let next = tokens.get(at + 1);
    let starts_async_code = is_word(next, "move") || is_punct(next, '|') || block(next).is_some();
    is_word(tokens.get(at), "try") || (is_word(tokens.get(at), "async") && !starts_async_code)
}

/// The inner attributes of a block, and its statements.
pub fn split_inner_attributes(contents: TokenStream) -> (TokenStream, TokenStream) {
    let mut tokens: Vec<TokenTree> = contents.clone().into_iter().collect();
    let mut end = 0;
    while attribute_end(&tokens, end) == Some(end + 3) {
        end += 3;
    }
    if end == 0 {
        return (TokenStream::new(), contents);
    }
    let statements = reassemble(tokens.split_off(end));
    (tokens.into_iter().collect(), statements)
}
