//! Which functions may recurse by tail calls, which the optimiser turns into a loop unless something follows them.
//!
//! Functions are known only by name here, so this errs on the side of too many. That costs them only a second copy of
//! their code.

use super::tokens::{before, block, each_level, group, is_operator, is_punct, is_word, outside_angles, word};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use std::collections::{HashMap, HashSet};

/// Stands for the callee in `table[index](..)` and the like.
const UNKNOWN: &str = "?";
const BRANCHING_WORDS: [&str; 3] = ["if", "match", "else"];

/// The names that functions of each name call last.
#[derive(Default)]
pub struct TailCalls(HashMap<String, HashSet<String>>);

impl TailCalls {
    /// Adds every function in `code`.
    pub fn add(&mut self, code: TokenStream) {
        each_level(code, &mut |tokens| {
            for at in (0..tokens.len()).filter(|&at| is_word(tokens.get(at), "fn")) {
                let header = outside_angles(tokens, at).take_while(|&index| !is_punct(tokens.get(index), ';'));
                let name = at + 1 + usize::from(is_punct(tokens.get(at + 1), '$'));
                if let Some((name, body)) = word(tokens.get(name))
                    .and_then(|name| Some((name, header.into_iter().find_map(|index| block(tokens.get(index)))?)))
                {
                    let callees = callees(&name, &body);
                    self.0.entry(name).or_default().extend(callees);
                }
            }
        });
    }

    pub fn cycles(&self) -> Cycles {
        // Kosaraju's algorithm, with stacks of its own, since a chain of calls may be as long as the crate.
        let (mut finished, mut seen, mut callers) = (Vec::new(), HashSet::new(), HashMap::<&str, Vec<&str>>::new());
        let mut pending: Vec<(&str, bool)> = self.0.keys().map(|name| (name.as_str(), false)).collect();
        while let Some((name, is_finished)) = pending.pop() {
            if is_finished {
                finished.push(name);
            } else if seen.insert(name) {
                pending.push((name, true));
                for callee in self.0.get(name).into_iter().flatten() {
                    callers.entry(callee).or_default().push(name);
                    pending.push((callee, false));
                }
            }
        }
        let mut cycle_of = HashMap::new();
        for (number, first) in finished.into_iter().rev().enumerate() {
            let mut pending = vec![first];
            while let Some(name) = pending.pop() {
                if seen.remove(name) {
                    cycle_of.insert(name.to_owned(), number);
                    pending.extend(callers.get(name).into_iter().flatten());
                }
            }
        }
        Cycles(cycle_of)
    }
}

/// Names that reach each other by tail calls have the same number.
#[derive(Default)]
pub struct Cycles(HashMap<String, usize>);

impl Cycles {
    /// Whether the function `name` with this body may come back to itself by tail calls alone.
    pub fn holds(&self, name: &str, body: &Group) -> bool {
        let own = self.0.get(name);
        callees(name, body).iter().any(|callee| callee == UNKNOWN || own.is_some() && self.0.get(callee) == own)
    }
}

fn callees(name: &str, body: &Group) -> Vec<String> {
    let mut found = Vec::new();
    collect(body.stream(), true, &mut found);
    // `fn len(&self) { self.0.len() }` would never end if that were the same function.
    if found.iter().any(|callee| callee == name) && !has_branch(body.stream()) {
        found.retain(|callee| callee != name);
    }
    found
}

fn has_branch(code: TokenStream) -> bool {
    let mut found = false;
    each_level(code, &mut |tokens| {
        found |= (0..tokens.len()).any(|at| {
            BRANCHING_WORDS.iter().any(|keyword| is_word(tokens.get(at), keyword))
                || "?!".chars().any(|sign| is_punct(tokens.get(at), sign))
                || "&|".chars().any(|sign| is_operator(tokens, at, sign, sign))
        });
    });
    found
}

/// Finds the calls in a block after which its function may do nothing more, or only arithmetic, which the optimiser can
/// also take out of the way. `is_last` says whether the function ends with the block.
fn collect(block: TokenStream, is_last: bool, found: &mut Vec<String>) {
    let tokens: Vec<TokenTree> = block.into_iter().collect();
    let statements: Vec<&[TokenTree]> =
        tokens.split(|token| is_punct(Some(token), ';')).filter(|part| !part.is_empty()).collect();
    for (index, statement) in statements.iter().enumerate() {
        // As in `let rest = count(tail); rest + 1` and `next(); return;`.
        let ends_in_no_call = || {
            let rest = &statements[index + 1..];
            let returns = rest.first().is_some_and(|next| is_word(next.first(), "return"));
            (is_last && rest.len() <= 1 || returns)
                && rest.first().is_none_or(|next| !(0..next.len()).any(|at| callee(next, at).is_some()))
        };
        let mut is_last = ends_in_no_call();
        for (at, token) in statement.iter().enumerate() {
            is_last |= is_word(Some(token), "return");
            let TokenTree::Group(inner) = token else { continue };
            let next = statement.get(at + 1);
            let is_used_further = is_punct(next, '?') || is_punct(next, '.') && !is_arithmetic(statement, at + 2);
            match callee(statement, at) {
                Some(_) if is_arithmetic(statement, at - 1) => {
                    collect(inner.stream(), is_last && !is_used_further, found)
                }
                Some(name) => found.extend((is_last && !is_used_further).then_some(name)),
                None => collect(inner.stream(), is_last && !is_used_further && !is_loop_body(&statement[..at]), found),
            }
        }
    }
}

fn is_arithmetic(tokens: &[TokenTree], at: usize) -> bool {
    word(tokens.get(at)).is_some_and(|method| method.starts_with("wrapping_") || method == "max" || method == "min")
}

/// Whether the block after `header` is that of a loop.
fn is_loop_body(header: &[TokenTree]) -> bool {
    let mut since_last_block = header.iter().rev().take_while(|token| group(Some(token), Delimiter::Brace).is_none());
    since_last_block.any(|token| is_word(Some(token), "for") || is_word(Some(token), "while"))
}

/// The name of what is called, if the token at `at` is the arguments of a call.
fn callee(tokens: &[TokenTree], at: usize) -> Option<String> {
    group(tokens.get(at), Delimiter::Parenthesis)?;
    let mut end = at;
    if is_punct(before(tokens, at, 1), '>') {
        end = (0..at).rfind(|&index| is_operator(tokens, index, ':', ':') && is_punct(tokens.get(index + 2), '<'))?;
    }
    match before(tokens, end, 1)? {
        TokenTree::Group(value) => (value.delimiter() != Delimiter::Brace).then(|| UNKNOWN.into()),
        name => word(Some(name)).filter(|name| !["return", "if", "else", "match", "in"].contains(&name.as_str())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_recursive(body: &str) -> bool {
        let mut calls = TailCalls::default();
        calls.add(format!("fn f() {{ {body} }} fn g() {{ f() }} fn h() {{ f(); work(); }}").parse().unwrap());
        calls.cycles().holds("f", &Group::new(Delimiter::Brace, body.parse().unwrap()))
    }

    #[test]
    fn calls_that_may_become_a_loop_are_found() {
        for body in [
            "match x { [] => 0, [_, rest @ ..] => f(rest) }",
            "if done { return 0; } 1 + Self::f::<T>(n)",
            "if a { return f(n); } work(); more()",
            "if a { self.next.f(); }",
            "if a { f(n); return; } work(); more();",
            "if a { 0 } else { let rest = f(n); rest + 1 }",
            "if a { 0 } else { x.wrapping_add(f(n)) }",
            "n == 0 || g()",
            "TABLE[code](machine)",
        ] {
            assert!(is_recursive(body), "{body}");
        }
    }

    #[test]
    fn other_calls_are_not() {
        for body in [
            "self.0.f()",
            "if a { Some(f(n)) } else { None }",
            "if a { f(n)? } else { f(n).len() }",
            "if a { f(n); work(); }",
            "for n in all { if a { f(n); } }",
            "h()",
        ] {
            assert!(!is_recursive(body), "{body}");
        }
    }
}
