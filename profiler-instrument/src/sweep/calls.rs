//! The functions of some code, and which of them a call may mean. No type is known here, so that goes by names.

use super::attributes::{Header, Settings};
use super::tokens::{
    before, block, group, is_any_punct, is_lone_colon, is_operator, is_punct, is_word, outside_angles, word, words,
};
use super::types::Types;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use std::collections::{HashMap, HashSet};

/// These may stand before `(` or `!` without being called.
pub const KEYWORDS: [&str; 12] =
    ["break", "else", "fn", "for", "if", "in", "let", "match", "mut", "return", "while", "yield"];

/// What the functions that a call may mean have in common: `name`, `Type::name`, `.name` for any type's, or `name!`.
pub type Key = String;

/// The type whose impl some code is in. It is empty in a trait or a template, where that may be any.
pub type Owner = Option<String>;

/// A function, or a macro with its rules as the body.
pub struct Definition {
    pub name: String,
    pub owner: Owner,
    /// The trait whose method it is, if it is in an impl. That is empty where a template leaves it or the name open.
    pub implements: Option<String>,
    pub settings: Settings,
    /// What stands between the name and the body.
    pub signature: Vec<TokenTree>,
    pub body: Group,
}

impl Definition {
    pub fn is_macro(&self) -> bool {
        self.name.ends_with('!')
    }

    /// Whether it is off the usual path: marked as that, or never to return.
    pub fn is_cold(&self) -> bool {
        self.settings.is_cold || is_punct(self.signature.last(), '!')
    }

    /// The keys that calls of it may have.
    pub fn keys(&self) -> Vec<Key> {
        match &self.owner {
            None => vec![self.name.clone()],
            Some(owner) => vec![format!("{owner}::{}", self.name), format!(".{}", self.name)],
        }
    }
}

/// A call of a function or a macro.
pub struct Call {
    pub name: String,
    pub route: Route,
}

/// What stands before the name in a call.
#[derive(PartialEq)]
pub enum Route {
    Bare,
    /// `self.` or `Self::`
    Own,
    /// Any other receiver, or `<Type as Trait>::`.
    Method,
    /// The last part of a path.
    Path(String),
    /// There is no name, as in `table[index](..)`.
    Value,
}

impl Call {
    /// The call whose arguments are the token at `at`. The name of a macro has its `!`.
    pub fn at(tokens: &[TokenTree], at: usize) -> Option<Call> {
        let is_macro = is_punct(before(tokens, at, 1), '!') && matches!(tokens[at], TokenTree::Group(_));
        group(tokens.get(at), Delimiter::Parenthesis).map(drop).or(is_macro.then_some(()))?;
        let end = without_turbofish(tokens, at)? - usize::from(is_macro);
        let name = match before(tokens, end, 1)? {
            TokenTree::Group(value) if !is_macro && value.delimiter() != Delimiter::Brace => {
                return Some(Call { name: String::new(), route: Route::Value });
            }
            name => word(Some(name)).filter(|name| !KEYWORDS.contains(&name.as_str()))?,
        };
        let route = match end - 1 - usize::from(is_punct(before(tokens, end, 2), '$')) {
            _ if is_macro => return Some(Call { name: name + "!", route: Route::Bare }),
            start if start >= 2 && is_operator(tokens, start - 2, ':', ':') => {
                let path_end = without_turbofish(tokens, start - 2).unwrap_or(start - 2);
                match word(before(tokens, path_end, 1)) {
                    Some(path) if path == "Self" => Route::Own,
                    Some(path) if !is_punct(before(tokens, path_end, 2), '$') => Route::Path(path),
                    _ => Route::Method,
                }
            }
            start if !is_punct(before(tokens, start, 1), '.') || is_punct(before(tokens, start, 2), '.') => Route::Bare,
            start if is_word(before(tokens, start, 2), "self") => Route::Own,
            _ => Route::Method,
        };
        Some(Call { name, route })
    }
}

/// Where the `::<..>` starts that ends at `end`, or `end` if no `>` does. `None` means that the `>` is something else.
fn without_turbofish(tokens: &[TokenTree], end: usize) -> Option<usize> {
    const MOST_TOKENS: usize = 64;
    let mut depth = 0;
    let open = (0..end).rev().take(MOST_TOKENS).find(|&index| {
        let closes = is_punct(tokens.get(index), '>') && !is_operator(tokens, index.saturating_sub(1), '-', '>');
        depth += i32::from(closes) - i32::from(is_punct(tokens.get(index), '<'));
        depth <= 0
    });
    match open {
        _ if !is_punct(before(tokens, end, 1), '>') => Some(end),
        open => open?.checked_sub(2).filter(|&colons| is_operator(tokens, colons, ':', ':')),
    }
}

/// All the functions of a crate, or of an item with `#[profiled]`.
#[derive(Default)]
pub struct Definitions {
    pub all: Vec<Definition>,
    /// How many have each key.
    keys: HashMap<Key, usize>,
    pub types: Types,
    /// The types, traits, aliases and generic parameters that the code declares.
    type_names: HashSet<String>,
    /// The words in its statics and constants, and in the arguments of macros outside functions.
    pub loose_words: HashSet<String>,
    /// The functions that are only a part of generic arithmetic.
    pub helpers: HashSet<String>,
    /// The functions that its `extern` blocks declare.
    foreign: HashSet<String>,
}

/// What some code is inside.
#[derive(Clone, Default)]
struct Place {
    owner: Owner,
    implements: Option<String>,
    is_in_function: bool,
}

impl Definitions {
    pub fn add(&mut self, code: TokenStream) {
        self.add_within(code, &Place::default());
    }

    fn add_within(&mut self, code: TokenStream, outer: &Place) {
        let tokens = Vec::from_iter(code);
        // The next body, and whose the functions in it are.
        let mut next: Option<(usize, Place)> = None;
        for (at, token) in tokens.iter().enumerate() {
            let body = || {
                let mut header = outside_angles(&tokens, at).take_while(|&index| !is_punct(tokens.get(index), ';'));
                header.find_map(|index| Some((index, block(tokens.get(index))?)))
            };
            self.types.note(&tokens[at..], outer.owner.is_some());
            let is_after = |sign| !outer.is_in_function && next.is_none() && is_punct(before(&tokens, at, 1), sign);
            if is_after('!') {
                self.loose_words.extend(words(token.clone().into()));
            } else if is_after('=') {
                let value = tokens[at..].iter().take_while(|token| !is_any_punct(Some(token), ";,"));
                self.loose_words.extend(words(value.cloned().collect()));
            }
            match token {
                TokenTree::Group(inside) => {
                    let own = next.take_if(|(body, _)| *body == at);
                    self.add_within(inside.stream(), own.as_ref().map_or(outer, |(_, place)| place));
                }
                TokenTree::Ident(keyword) if next.is_none() && (keyword == "impl" || keyword == "trait") => {
                    next = body().map(|(body, _)| {
                        let header = &tokens[at + 1..body];
                        let divider = outside_angles(header, 0).find(|&index| is_word(header.get(index), "for"));
                        let implements = divider.and_then(|divider| owner(true, &header[..divider]));
                        (body, Place { owner: owner(keyword == "impl", header), implements, ..*outer })
                    });
                }
                TokenTree::Ident(keyword) if next.is_none() && (keyword == "fn" || keyword == "macro_rules") => {
                    let is_macro = keyword != "fn";
                    let name_end = at + 2 + usize::from(is_macro || is_punct(tokens.get(at + 1), '$'));
                    if let Some((name, (end, body))) =
                        word(tokens.get(name_end - 1)).and_then(|name| Some((name, body()?)))
                    {
                        let (name, owner) = if is_macro { (name + "!", None) } else { (name, outer.owner.clone()) };
                        let settings = Header::before(&tokens, at, Settings::default()).settings;
                        let signature = tokens[name_end..end].to_vec();
                        let is_open = is_punct(tokens.get(at + 1), '$');
                        let implements = if is_open { Some(String::new()) } else { outer.implements.clone() };
                        let definition = Definition { name, owner, implements, settings, signature, body };
                        definition.keys().into_iter().for_each(|key| *self.keys.entry(key).or_default() += 1);
                        self.all.push(definition);
                        next = Some((end, Place { is_in_function: !is_macro, ..Place::default() }));
                    }
                }
                TokenTree::Ident(keyword) if keyword == "extern" => {
                    let list = tokens[at + 1..].iter().take(2).find_map(|token| group(Some(token), Delimiter::Brace));
                    let list = Vec::from_iter(list.into_iter().flat_map(Group::stream));
                    let declarations = list.windows(2).filter(|pair| is_word(pair.first(), "fn"));
                    self.foreign.extend(declarations.filter_map(|pair| word(pair.last())));
                }
                TokenTree::Ident(name) if declares_type(&tokens, at) => _ = self.type_names.insert(name.to_string()),
                _ => {}
            }
        }
    }

    /// Whether more than one function has `key`.
    pub fn is_shared(&self, key: &Key) -> bool {
        self.keys.get(key).is_some_and(|&functions| functions > 1)
    }

    /// Whether an operator, another crate or a template's caller may call `function` by no name that is written here.
    pub fn may_be_called_unnamed(&self, function: &Definition) -> bool {
        function.implements.as_ref().is_some_and(|name| !self.type_names.contains(name))
    }

    /// The key of that method of that type, if it has one.
    pub fn method(&self, owner: &str, name: &str) -> Option<Key> {
        Some(format!("{owner}::{name}")).filter(|key| self.keys.contains_key(key))
    }

    /// Whether `call` seems to be of a function in another language.
    pub fn is_foreign(&self, call: &Call) -> bool {
        matches!(call.route, Route::Bare | Route::Path(_)) && self.foreign.contains(&call.name)
    }

    /// The key of what `call` may mean in code of that owner, unless that is surely none of these functions.
    pub fn resolve(&self, call: &Call, owner: &Owner) -> Option<Key> {
        let known = |key: Key| self.keys.contains_key(&key).then_some(key);
        let of = |owner: &str| known(format!("{owner}::{}", call.name)).filter(|_| !owner.is_empty());
        let (free, method) = (|| known(call.name.clone()), || known(format!(".{}", call.name)));
        match &call.route {
            Route::Value => None,
            Route::Bare => free(),
            // A method that has the attribute alone seems to be a free function.
            Route::Own => owner.as_deref().map_or_else(free, of).or_else(method),
            Route::Method => method(),
            Route::Path(path) if self.type_names.contains(path) => of(path).or_else(method),
            Route::Path(path) => of(path).or_else(|| free().filter(|_| !path.starts_with(char::is_uppercase))),
        }
    }
}

fn declares_type(tokens: &[TokenTree], at: usize) -> bool {
    let has_bound = is_lone_colon(tokens, at + 1);
    let follows = |keyword: &&str| is_word(before(tokens, at, 1), keyword);
    (has_bound || ["struct", "enum", "union", "trait", "type", "as"].iter().any(follows))
        && word(tokens.get(at)).is_some_and(|name| name.starts_with(char::is_uppercase))
}

/// The owner of the functions in the trait, or the impl, whose header is `header` without its keyword.
pub fn owner(is_impl: bool, header: &[TokenTree]) -> Owner {
    let outside = outside_angles(header, 0).take_while(|&index| !is_word(header.get(index), "where"));
    let last = outside.filter(|&index| word(header.get(index)).is_some()).last();
    let name = last.filter(|&index| is_impl && !is_punct(before(header, index, 1), '$'));
    Some(name.and_then(|index| word(header.get(index))).unwrap_or_default())
}
