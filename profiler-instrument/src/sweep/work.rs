//! What a body does with the values that it is given, as far as its words show.

use super::calls::{Call, Definitions, KEYWORDS, Key, Route};
use super::inputs::Inputs;
use super::tokens::{before, group, is_operator, is_punct, is_word, word};
use super::types::{Content, Type, Types};
use super::vocabulary::{
    ARRAY_TYPES, BULK_CALLS, BULK_MODULES, ELEMENTS, FAILURES, ITERATING, NUMBER_TYPES, OF_NUMBERS, OF_SEQUENCES,
    OPERATORS, QUICK, has,
};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use std::collections::{HashMap, HashSet};

/// How long the longest loop runs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loops {
    /// It has none, or only those that are unrolled.
    #[default]
    Short,
    /// Through the parts of some value.
    OverValue,
    /// For as long as it takes.
    Open,
}

#[derive(Default)]
pub struct Work {
    pub loops: Loops,
    /// Whether it works on text, a collection or a file, beyond reaching an element.
    pub is_bulky: bool,
    pub own_callees: HashSet<Key>,
    /// Those of them that it gives an array or a collection.
    pub bulk_callees: HashSet<Key>,
    pub calls_unknown: bool,
    /// Whether one of those calls is not of a method, and so may be about anything.
    pub calls_unknown_function: bool,
    /// Whether it has any loop, or a call of which only the name suggests what it is.
    pub is_in_doubt: bool,
    /// Whether it makes an array, or calls one function several times, which multiplies in a chain of them.
    pub may_swell: bool,
    pub indexes: bool,
    pub tokens: usize,
}

impl Work {
    pub fn of(code: TokenStream, inputs: &Inputs, definitions: &Definitions) -> Work {
        let (work, hidden, called) = Default::default();
        let mut reader = Reader { work, inputs, definitions, lets_bulk_go: false, hidden, called };
        reader.read(code);
        let Reader { work, lets_bulk_go, .. } = reader;
        let bulk_callees = if lets_bulk_go { work.own_callees.clone() } else { work.bulk_callees };
        Work { bulk_callees, is_bulky: work.is_bulky || lets_bulk_go && work.calls_unknown, ..work }
    }
}

struct Reader<'a> {
    work: Work,
    inputs: &'a Inputs,
    definitions: &'a Definitions,
    /// Whether an array or a collection is passed on or given another name, so that any call may get it.
    lets_bulk_go: bool,
    /// The parameters whose names a `let` has taken.
    hidden: Vec<String>,
    called: HashSet<String>,
}

impl Reader<'_> {
    fn read(&mut self, code: TokenStream) {
        let (tokens, types) = (Vec::from_iter(code), &self.definitions.types);
        self.work.tokens += tokens.len();
        // The types that methods are called on, by the positions of their arguments.
        let mut receivers = HashMap::new();
        let (outer_hidden, mut declared) = (self.hidden.len(), None);
        for (at, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Ident(_) if is_punct(before(&tokens, at, 1), '$') => {}
                TokenTree::Ident(name) if is_word(before(&tokens, at, 1), "let") => {
                    declared = Some(name.to_string()).filter(|name| self.inputs.parameters.contains_key(name));
                }
                TokenTree::Punct(sign) if sign.as_char() == ';' => {
                    self.hidden.extend(declared.take().filter(|name| !self.hidden.contains(name)));
                }
                TokenTree::Ident(word) if word == "while" || word == "loop" || word == "await" => {
                    self.note(Loops::Open)
                }
                TokenTree::Ident(word) if word == "in" => {
                    self.work.is_in_doubt = true;
                    self.note(range(&tokens[at + 1..], types).unwrap_or(Loops::OverValue));
                }
                TokenTree::Ident(name) => {
                    let (name, starts_path) = (name.to_string(), is_operator(&tokens, at + 1, ':', ':'));
                    self.work.is_bulky |=
                        starts_path && (has(BULK_MODULES, &name) || has(ARRAY_TYPES, &name) || types.is_bulk(&name));
                    let is_member = is_punct(before(&tokens, at, 1), '.') && !is_punct(before(&tokens, at, 2), '.');
                    let parameter = self.parameter(&name).filter(|_| !is_member && !starts_path).cloned();
                    receivers.extend(parameter.and_then(|kind| self.follow(&tokens, at + 1, kind)));
                }
                TokenTree::Group(inside) if !is_punct(before(&tokens, at, 1), '#') => {
                    self.group(&tokens, at, inside, receivers.get(&at))
                }
                TokenTree::Literal(literal) => self.work.is_bulky |= literal.to_string().ends_with(['"', '#']),
                _ => {}
            }
        }
        self.hidden.truncate(outer_hidden);
    }

    fn note(&mut self, loops: Loops) {
        self.work.loops = self.work.loops.max(loops);
    }

    fn parameter(&self, name: &String) -> Option<&Type> {
        self.inputs.parameters.get(name).filter(|_| !self.hidden.contains(name))
    }

    /// Goes through the fields of a value from `at` on. If a method is called next, returns where, and on what.
    fn follow(&mut self, tokens: &[TokenTree], mut at: usize, mut kind: Type) -> Option<(usize, Type)> {
        while is_punct(tokens.get(at), '.') && !is_punct(tokens.get(at + 1), '.') {
            at += usize::from(is_punct(tokens.get(at + 1), '$'));
            if is_operator(tokens, at + 2, ':', ':') || group(tokens.get(at + 2), Delimiter::Parenthesis).is_some() {
                let arguments =
                    (at..tokens.len()).find(|&own| group(tokens.get(own), Delimiter::Parenthesis).is_some());
                return Some((arguments?, kind));
            }
            (kind, at) = (self.definitions.types.field(&kind, &tokens.get(at + 1)?.to_string()), at + 2);
        }
        let index = group(tokens.get(at), Delimiter::Bracket).map(|index| Vec::from_iter(index.stream()));
        // A window of a fixed length is as good as an element.
        let is_element =
            index.is_some_and(|index| dots(&index).is_none() || matches!(index.last(), Some(TokenTree::Literal(_))));
        self.lets_bulk_go |= kind.content == Content::Bulk || self.is_container(&kind) && !is_element;
        None
    }

    fn group(&mut self, tokens: &[TokenTree], at: usize, inside: &Group, receiver: Option<&Type>) {
        let call = Call::at(tokens, at);
        if let Some(call) = call.as_ref().filter(|call| has(FAILURES, &call.name)) {
            // A release build still works out what is asserted, and any type may have an `expect`.
            let condition = inside.stream().into_iter().take_while(|token| !is_punct(Some(token), ','));
            let asserted = if call.name == "assert!" { condition.collect() } else { inside.stream() };
            let has_work = |work: Work| work.is_in_doubt || !work.own_callees.is_empty();
            self.work.is_in_doubt |= !call.name.ends_with('!')
                || call.name.starts_with("assert") && has_work(Work::of(asserted, self.inputs, self.definitions));
            return;
        }
        self.read(inside.stream());
        let is_iterated = is_punct(tokens.get(at + 1), '.') && !is_word(tokens.get(at + 2), "contains");
        let asks_range = |call: &Call| {
            let range = group(before(tokens, at, 3), Delimiter::Parenthesis);
            call.name == "contains" && range.is_some_and(|range| dots(&Vec::from_iter(range.stream())).is_some())
        };
        match (call, inside.delimiter()) {
            (Some(call), _) if asks_range(&call) => {}
            (Some(call), _) => self.call(&call, receiver, inside),
            (_, Delimiter::Bracket) => {
                self.work.indexes |= is_index(tokens, at);
                self.work.may_swell |= inside.stream().into_iter().any(|token| is_punct(Some(&token), ';'));
            }
            (_, Delimiter::Parenthesis) if is_iterated => {
                self.note(range(&Vec::from_iter(inside.stream()), &self.definitions.types).unwrap_or_default());
            }
            _ => {}
        }
    }

    /// Whether a value is a collection, or may be one that this code has built on a pointer.
    fn is_container(&self, kind: &Type) -> bool {
        kind.content >= Content::Array
            || kind.content == Content::Pointer && kind.name.is_some() && !self.inputs.is_inline
    }

    /// Whether a call of other code is quick by more than its name.
    fn is_surely_quick(&self, call: &Call, receiver: Option<&Type>, arguments: &[TokenTree]) -> bool {
        let name = call.name.as_str();
        let is_number = |token: &TokenTree| token.to_string().starts_with(char::is_numeric);
        match &call.route {
            Route::Path(path) if has(NUMBER_TYPES, path) => true,
            Route::Bare if has("Err Ok Self Some matches!", name) => true,
            // A struct or a variant, unless it may be a function of Windows.
            Route::Bare | Route::Path(_) | Route::Own if name.starts_with(char::is_uppercase) => !self.inputs.is_unsafe,
            Route::Method | Route::Own => {
                has(OPERATORS, name)
                    || has("clamp max min", name) && arguments.last().is_some_and(is_number)
                    || has(OF_NUMBERS, name) && receiver.is_some_and(|own| own.content == Content::Number)
                    || has(OF_SEQUENCES, name) && receiver.is_some_and(|own| own.is_sequence)
            }
            _ => false,
        }
    }

    fn call(&mut self, call: &Call, receiver: Option<&Type>, arguments: &Group) {
        let (name, content) = (call.name.as_str(), receiver.map(|own| own.content));
        let is_on_bulk = content >= Some(Content::Array);
        let arguments = Vec::from_iter(arguments.stream());
        let whole_values = arguments.split(|token| is_punct(Some(token), ',')).filter_map(|argument| match argument {
            [name] => self.parameter(&name.to_string()),
            _ => None,
        });
        let gives_container = receiver.into_iter().chain(whole_values).any(|own| self.is_container(own));
        let of_receiver = receiver.and_then(|own| self.definitions.method(own.name.as_ref()?, name));
        // `x.len()` is mostly that of the standard library, as is any method of its numbers, pointers and collections.
        let is_on_standard = receiver.is_some_and(|own| own.name.is_none() && own.content != Content::Unknown);
        let is_standard = call.route == Route::Method && (has(QUICK, name) || has(ELEMENTS, name) || is_on_standard);
        let is_typed = of_receiver.is_some();
        let key = of_receiver.or_else(|| self.definitions.resolve(call, &self.inputs.owner).filter(|_| !is_standard));
        self.work.is_in_doubt |= match &key {
            Some(key) => !is_typed && (key.starts_with('.') || call.route != Route::Bare && !key.contains("::")),
            None => !self.is_surely_quick(call, receiver, &arguments),
        };
        let is_own_or_unknown = key.is_some() || !(name.starts_with(char::is_uppercase) || has(QUICK, name));
        self.work.may_swell |= is_own_or_unknown && !self.called.insert(name.into());
        match key {
            Some(key) => {
                // It passes text or a collection on to itself, or to a namesake in another crate.
                let is_own_type =
                    key.split_once("::").is_none_or(|parts| Some(parts.0) == self.inputs.owner.as_deref());
                let is_own_name = name == self.inputs.name && is_own_type && !self.definitions.is_shared(&key);
                self.work.is_bulky |= is_own_name && (gives_container || has(BULK_CALLS, name));
                self.work.bulk_callees.extend(gives_container.then(|| key.clone()));
                self.work.own_callees.insert(key);
            }
            None if name.starts_with(char::is_uppercase) || has(QUICK, name) => {}
            None if content == Some(Content::Array) && has(ELEMENTS, name) => {}
            None if matches!(&call.route, Route::Path(path) if has(NUMBER_TYPES, path)) => {}
            None if is_on_bulk || has(BULK_CALLS, name) || self.definitions.is_foreign(call) => {
                self.work.is_bulky = true
            }
            None => {
                self.work.calls_unknown = true;
                self.work.calls_unknown_function |= call.route != Route::Method;
            }
        }
        self.note(if has(ITERATING, name) { Loops::OverValue } else { Loops::Short });
    }
}

/// Whether the token at `at` is the brackets of `value[..]`.
pub fn is_index(tokens: &[TokenTree], at: usize) -> bool {
    let previous = before(tokens, at, 1);
    group(tokens.get(at), Delimiter::Bracket).is_some()
        && previous.is_some_and(|token| !matches!(token, TokenTree::Punct(_)))
        && !word(previous).is_some_and(|word| KEYWORDS.contains(&word.as_str()))
}

/// Where the `..` is of the range that `tokens` start with, if they do.
pub fn dots(tokens: &[TokenTree]) -> Option<usize> {
    let head = tokens.iter().take_while(|token| group(Some(token), Delimiter::Brace).is_none()).count();
    (0..head).find(|&at| is_operator(tokens, at, '.', '.'))
}

/// For how long the range is gone through that `tokens` start with, if they do.
fn range(tokens: &[TokenTree], types: &Types) -> Option<Loops> {
    let end = tokens[dots(tokens)?..].split(|token| group(Some(token), Delimiter::Brace).is_some()).next()?;
    let is_short = is_punct(before(end, end.len(), 2), '$') || end.last().is_some_and(|last| types.is_short(last));
    Some(if is_short { Loops::Short } else { Loops::Open })
}
