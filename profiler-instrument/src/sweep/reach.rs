//! Which functions may run inside a loop over memory, where a probe would keep that from being vectorised, and which
//! inside a signal handler.

use super::calls::{Call, Definition, Definitions, Key, Route};
use super::inputs::Inputs;
use super::shape::Reading;
use super::tokens::{anywhere, before, group, is_punct, is_word, word, words};
use super::types::Content;
use super::vocabulary::{ITERATING, QUICK, has};
use super::work::{dots, is_index};
use proc_macro2::{Delimiter, TokenTree};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

#[derive(Default)]
pub struct Reach {
    /// The names that such loops may reach, or `None` in a library, which any loop may call.
    from_loops: Option<HashSet<String>>,
    /// The names of the functions that are given memory, and of all others.
    are_given_memory: HashMap<String, bool>,
}

impl Reach {
    pub fn in_program(all: &[Reading], definitions: &Definitions) -> Reach {
        let mut reach = Reach::default();
        for (function, inputs, _) in all {
            *reach.are_given_memory.entry(function.name.clone()).or_default() |= inputs.content >= Content::Unknown;
        }
        let (mut roots, mut mentions) = (Vec::new(), HashMap::<String, Vec<String>>::new());
        for (function, inputs, _) in all {
            mentions.entry(function.name.replace('!', "")).or_default().extend(words(function.body.stream()));
            roots.extend(reach.loops(function, inputs).into_iter().flat_map(|own| words(own.into_iter().collect())));
        }
        if !roots.is_empty() {
            let unnamed = all.iter().filter(|own| definitions.may_be_called_unnamed(own.0));
            roots.extend(unnamed.map(|own| own.0.name.clone()).chain(definitions.loose_words.iter().cloned()));
        }
        Reach { from_loops: Some(reached(roots, mentions)), ..reach }
    }

    /// Whether a loop over memory may reach `function`, and whether one may reach its closures.
    pub fn of(&self, function: &Definition, inputs: &Inputs) -> [bool; 2] {
        let is_reached = self.from_loops.as_ref().is_none_or(|names| names.contains(&function.name));
        [is_reached, is_reached || !self.loops(function, inputs).is_empty()]
    }

    /// Whether there is any such loop.
    pub fn is_anywhere(&self) -> bool {
        self.from_loops.as_ref().is_none_or(|names| !names.is_empty())
    }

    /// The statements of `function` that loop over memory, and then those with a closure that these may be given.
    fn loops(&self, function: &Definition, inputs: &Inputs) -> Vec<Vec<TokenTree>> {
        let tokens = Vec::from_iter(function.body.stream());
        let statements = tokens.chunk_by(|last, next| {
            let ends_block = group(Some(last), Delimiter::Brace).is_some() && word(Some(next)).is_some();
            !(is_punct(Some(last), ';') || ends_block && !is_word(Some(next), "else"))
        });
        let looping = Vec::from_iter(statements.filter(|own| anywhere(own, |tokens, at| self.starts_loop(tokens, at))));
        let is_over_memory = |own: &[TokenTree]| {
            inputs.content >= Content::Unknown || anywhere(own, |tokens, at| self.touches_memory(tokens, at))
        };
        let names_closure =
            |own: &[TokenTree]| is_word(own.first(), "let") && own.iter().any(|bar| is_punct(Some(bar), '|'));
        let has_any = looping.iter().any(|own| is_over_memory(own));
        let is_kept = |own: &&[TokenTree]| has_any && (is_over_memory(own) || names_closure(own));
        looping.into_iter().filter(is_kept).map(Vec::from).collect()
    }

    /// Whatever is given a closure or a function may call that in a loop.
    fn starts_loop(&self, tokens: &[TokenTree], at: usize) -> bool {
        let name = word(tokens.get(at)).unwrap_or_default();
        let is_argument = at + 1 == tokens.len() || is_punct(tokens.get(at + 1), ',');
        ["for", "while", "loop"].contains(&name.as_str())
            || has(ITERATING, &name)
            || name.starts_with("sort")
            || is_argument && self.are_given_memory.contains_key(&name)
            || is_punct(tokens.get(at), '|') && super::closures::may_start_at(tokens, at, true)
    }

    fn touches_memory(&self, tokens: &[TokenTree], at: usize) -> bool {
        // A method that starts from a call, as on a range, is part of the same chain.
        let is_on_variable = || {
            let receiver = before(tokens, at, 3);
            word(receiver).is_some_and(|name| name.starts_with(char::is_lowercase))
                || is_punct(before(tokens, at, 4), '.') && matches!(receiver, Some(TokenTree::Literal(_)))
        };
        let is_range = |tokens: &[TokenTree]| {
            let inside = group(tokens.first(), Delimiter::Parenthesis).map(|own| Vec::from_iter(own.stream()));
            dots(tokens).or_else(|| dots(&inside?)).is_some()
        };
        match Call::at(tokens, at) {
            Some(Call { name, route }) => self.are_given_memory.get(&name).copied().unwrap_or_else(|| {
                let is_of_collection = name == "collect" || has(ITERATING, &name) && name.contains("iter");
                is_of_collection || route == Route::Method && !has(QUICK, &name) && is_on_variable()
            }),
            None => is_index(tokens, at) || is_word(tokens.get(at), "in") && !is_range(&tokens[at + 1..]),
        }
    }
}

fn reached<T: Eq + Hash>(mut pending: Vec<T>, mut next: HashMap<T, Vec<T>>) -> HashSet<T> {
    let mut reached = HashSet::new();
    while let Some(one) = pending.pop() {
        pending.extend(next.remove(&one).unwrap_or_default());
        reached.insert(one);
    }
    reached
}

/// What signal handlers may call. Their calls would be overwritten by a counter that is in a register.
pub fn from_handlers(all: &[Reading]) -> HashSet<Key> {
    let handlers = Vec::from_iter(all.iter().filter(|own| may_be_handler(own.0)).flat_map(|own| own.0.keys()));
    let mut callees = HashMap::<Key, Vec<Key>>::new();
    for (function, _, work) in all.iter().filter(|_| !handlers.is_empty()) {
        function.keys().into_iter().for_each(|key| callees.entry(key).or_default().extend(work.own_callees.clone()));
    }
    reached(handlers, callees)
}

/// Whether it is an `extern` function with no result, which takes an `int` and then nothing or two more.
fn may_be_handler(function: &Definition) -> bool {
    let [TokenTree::Group(parameters)] = &function.signature[..] else { return false };
    let list = super::types::members(&Vec::from_iter(parameters.stream()));
    let is_int = |kind: &[TokenTree]| is_word(kind.last(), "c_int") || is_word(kind.last(), "i32");
    function.settings.is_called_from_outside && matches!(&list[..], [first] | [first, _, _] if is_int(&first.1))
}

#[cfg(test)]
mod tests {
    use super::super::CallGraph;
    use super::*;

    fn graph(code: &str, is_program: bool) -> CallGraph {
        let mut definitions = Definitions::default();
        definitions.add(format!("fn f(x: u8) -> u8 {{ x }} fn g(x: u8) -> u8 {{ f(x) }} {code}").parse().unwrap());
        CallGraph::of(definitions, is_program)
    }

    fn is_reached(code: &str, is_program: bool) -> bool {
        graph(code, is_program).reach.of(&graph("", true).definitions.all[0], &Inputs::default())[0]
    }

    #[test]
    fn a_loop_over_memory_reaches_what_it_names_or_may_call_unnamed() {
        for code in [
            "fn main() { let v = vec![1]; for x in &v { g(*x); } }",
            "fn main() { let v = [1]; for i in 0..1 { g(v[i]); } }",
            "fn main() { let all: Vec<u8> = (0..9).map(g).collect(); }",
            "fn sum(v: &[u8]) -> u8 { let h = |x| g(x); v.iter().copied().map(h).sum() }",
            "impl Add for P { fn add(self, o: P) -> P { P(g(o.0)) } } fn sum(v: &[P]) { for p in v { *p + *p; } }",
            "static STEP: fn(u8) -> u8 = g; fn each(v: &[u8]) { for x in v { STEP(*x); } }",
        ] {
            assert!(is_reached(code, true), "{code}");
        }
    }

    #[test]
    fn other_loops_reach_nothing_but_any_loop_may_call_a_library() {
        for code in [
            "fn main() { for i in 0..9 { g(i); } println!(\"{}\", (0..9).map(g).sum::<u8>()); }",
            "fn main() { let v = vec![1]; for x in &v { drop(x); } g(1); }",
        ] {
            assert!(!is_reached(code, true) && is_reached(code, false), "{code}");
        }
    }

    #[test]
    fn a_signal_handler_reaches_its_callees() {
        let reaches =
            |signature| graph(&format!("extern \"C\" fn on{signature} {{ g(1); }}"), true).in_handlers.contains("f");
        assert_eq!(["(_: libc::c_int)", "(_: *mut u8)"].map(reaches), [true, false]);
    }
}
