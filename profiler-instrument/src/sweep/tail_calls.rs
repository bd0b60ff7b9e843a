//! Which functions may recurse by tail calls, which the optimiser turns into a loop unless something follows them.
//!
//! Functions are known only by name here, so this errs on the side of too many. That costs them only a second copy of
//! their code.

use super::calls::{Call, Definition, Definitions, Key, Route};
use super::tokens::{anywhere, group, is_any_punct, is_operator, is_punct, is_word, word};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{HashMap, HashSet};

/// Keys that reach each other by tail calls have the same number.
#[derive(Default)]
pub struct Cycles(HashMap<Key, usize>);

impl Cycles {
    pub fn among(definitions: &Definitions) -> Cycles {
        let mut callees = HashMap::<Key, HashSet<Key>>::new();
        for function in &definitions.all {
            let calls = last_calls(function);
            let targets = || calls.iter().flat_map(|call| targets(call, function, definitions));
            function.keys().into_iter().for_each(|key| callees.entry(key).or_default().extend(targets()));
        }
        // Kosaraju's algorithm, with stacks of its own, since a chain of calls may be as long as the crate.
        let (mut finished, mut seen, mut callers) = (Vec::new(), HashSet::new(), HashMap::<&str, Vec<&str>>::new());
        let mut pending: Vec<(&str, bool)> = callees.keys().map(|name| (name.as_str(), false)).collect();
        while let Some((name, is_finished)) = pending.pop() {
            if is_finished {
                finished.push(name);
            } else if seen.insert(name) {
                pending.push((name, true));
                for callee in callees.get(name).into_iter().flatten() {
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

    /// Whether `function` may come back to itself by tail calls alone.
    pub fn hold(&self, function: &Definition, definitions: &Definitions) -> bool {
        let own = Vec::from_iter(function.keys().iter().filter_map(|key| self.0.get(key)));
        let returns = |key: Key| self.0.get(&key).is_some_and(|cycle| own.contains(&cycle));
        let calls = last_calls(function);
        calls.iter().any(|call| call.route == Route::Value || targets(call, function, definitions).any(returns))
    }
}

/// A method that has the attribute alone seems to be a free function, whatever its calls of itself look like.
fn targets(call: &Call, caller: &Definition, definitions: &Definitions) -> impl Iterator<Item = Key> {
    let may_be_itself = call.name == caller.name && caller.owner.is_none() && caller.settings.is_marked;
    definitions.resolve(call, &caller.owner).into_iter().chain(may_be_itself.then(|| call.name.clone()))
}

fn last_calls(function: &Definition) -> Vec<Call> {
    let mut found = Vec::new();
    collect(function.body.stream(), true, &mut found);
    // `fn len(&self) { self.0.len() }` would never end if that were the same function.
    if found.iter().any(|call| call.name == function.name) && !anywhere(&[function.body.clone().into()], is_branch) {
        found.retain(|call| call.name != function.name);
    }
    found
}

fn is_branch(tokens: &[TokenTree], at: usize) -> bool {
    ["if", "match", "else"].iter().any(|keyword| is_word(tokens.get(at), keyword))
        || is_any_punct(tokens.get(at), "?!")
        || "&|".chars().any(|sign| is_operator(tokens, at, sign, sign))
}

/// Finds the calls in a block after which its function may do nothing more, or only arithmetic, which the optimiser can
/// also take out of the way. `is_last` says whether the function ends with the block.
fn collect(block: TokenStream, is_last: bool, found: &mut Vec<Call>) {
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
            let is_last = is_last && !is_used_further;
            match callee(statement, at) {
                Some(_) if is_arithmetic(statement, at - 1) => collect(inner.stream(), is_last, found),
                Some(call) => found.extend(is_last.then_some(call)),
                None => collect(inner.stream(), is_last && !is_loop_body(&statement[..at]), found),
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

/// A macro's arguments are taken for code in its place.
fn callee(tokens: &[TokenTree], at: usize) -> Option<Call> {
    Call::at(tokens, at).filter(|call| !call.name.ends_with('!'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_recursive(body: &str) -> bool {
        let mut definitions = Definitions::default();
        let others = "fn g() { f() } fn h() { f(); work(); } struct Tree; impl Tree { fn new() {} }";
        let own = if body.contains("elf") || body.contains("::") { "impl Tree" } else { "mod free" };
        definitions.add(format!("{own} {{ fn f() {{ {body} }} }} {others}").parse().unwrap());
        Cycles::among(&definitions).hold(&definitions.all[0], &definitions)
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
            "if a { 0 } else { Tree::<u8>::f(n) }",
            "if a { 0 } else { <T as Walk>::f(n) }",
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
            "if a { Vec::f(n) } else { Vec::<u8>::f(n) }",
            "if a { Tree::new() } else { other::f(n) }",
        ] {
            assert!(!is_recursive(body), "{body}");
        }
    }
}
