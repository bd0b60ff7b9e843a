//! How much a value may hold, as far as the declarations in some code show.

use super::tokens::{
    before, between_commas, group, is_any_punct, is_lone_colon, is_operator, is_punct, is_word, outside_angles, word,
};
use super::vocabulary::{ARRAY_TYPES, BULK_TYPES, NUMBER_TYPES, POINTER_TYPES, WRAPPER_TYPES, has};
use proc_macro2::{Delimiter, TokenTree};
use std::cell::RefCell;
use std::collections::HashMap;

/// A loop or an array of up to this length is likely to be unrolled.
const LONGEST_SHORT: u64 = 64;
/// Types that nest deeper than this are taken to be unknown.
const MOST_LEVELS: usize = 64;

/// What a type is made of. The heaviest part decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    #[default]
    Number,
    /// Structs and short arrays of numbers.
    Plain,
    /// A generic parameter, or a type of another crate.
    Unknown,
    Pointer,
    Array,
    /// Text, another collection or a file.
    Bulk,
}

#[derive(Clone, Default)]
pub struct Type {
    pub content: Content,
    /// Its name, if the code declares it.
    pub name: Option<String>,
    /// Whether it is a slice, an array or text of the standard library.
    pub is_sequence: bool,
}

/// A field, a parameter or an element of a tuple: its name or its position, and its type as it is written.
pub type Member = (String, Vec<TokenTree>);

#[derive(Default)]
pub struct Types {
    /// The fields of each struct and enum. An alias has one, without a name.
    members: HashMap<String, Vec<Member>>,
    /// Whether each constant is a short length.
    constants: HashMap<String, bool>,
    contents: RefCell<HashMap<String, Content>>,
}

impl Types {
    /// Takes note of the declaration that `tokens` start with, if they do. Aliases in impls mean nothing elsewhere.
    pub fn note(&mut self, tokens: &[TokenTree], is_in_impl: bool) {
        let (Some(keyword), Some(name)) = (word(tokens.first()), word(tokens.get(1))) else { return };
        let head = || outside_angles(tokens, 2).take_while(|&index| !is_punct(tokens.get(index), ';'));
        let value = || {
            let equals = head().find(|&index| is_punct(tokens.get(index), '='))?;
            Some(Vec::from_iter(tokens[equals + 1..].iter().take_while(|token| !is_punct(Some(token), ';')).cloned()))
        };
        let list = || head().find_map(|index| inside(&tokens[index])).unwrap_or_default();
        let members = match keyword.as_str() {
            "struct" | "union" => members(&list()),
            "enum" => list().iter().filter_map(inside).flat_map(|variant| members(&variant)).collect(),
            "type" if !is_in_impl => Vec::from_iter(value().map(|value| (String::new(), value))),
            "const" if is_punct(tokens.get(2), ':') && name.len() > 1 => {
                let is_short = matches!(&value().unwrap_or_default()[..], [only] if self.is_short(only));
                return *self.constants.entry(name).or_insert(true) &= is_short;
            }
            _ => return,
        };
        self.members.entry(name).or_default().extend(members);
    }

    /// Whether `length` is a small number, a constant of one, or a generic parameter.
    pub fn is_short(&self, length: &TokenTree) -> bool {
        let text = length.to_string();
        match text.replace('_', "").split(|sign: char| !sign.is_ascii_digit()).next().map(str::parse::<u64>) {
            Some(Ok(number)) => number <= LONGEST_SHORT && !text.starts_with("0x"),
            _ => text.starts_with(char::is_uppercase) && self.constants.get(&text) != Some(&false),
        }
    }

    /// Whether `name` is that of text, a collection or a file, and of no struct or enum of this code.
    pub fn is_bulk(&self, name: &str) -> bool {
        (has(BULK_TYPES, name) || name.ends_with("Iterator"))
            && self.members.get(name).is_none_or(|all| all.iter().any(|own| own.0.is_empty()))
    }

    /// The type that is written as `tokens`, in an impl for `owner`.
    pub fn of(&self, tokens: &[TokenTree], owner: &str) -> Type {
        let last = outside_angles(tokens, 0).filter_map(|index| word(tokens.get(index))).last();
        let is_pointer = last.as_ref().is_some_and(|name| has(POINTER_TYPES, name));
        let is_sequence = group(tokens.last(), Delimiter::Bracket).is_some()
            || last.as_ref().is_some_and(|name| has(ARRAY_TYPES, name) || name == "str" || name == "String");
        let last = if is_pointer { tokens.iter().rev().find_map(|token| word(Some(token))) } else { last };
        let name = last.map(|name| if name == "Self" { owner.into() } else { name });
        let name = name.filter(|name| self.members.contains_key(name));
        Type { content: self.content(tokens, owner, 0), is_sequence: is_sequence && name.is_none(), name }
    }

    pub fn field(&self, of: &Type, field: &str) -> Type {
        let owner = of.name.as_deref().unwrap_or_default();
        let found = self.members.get(owner).and_then(|all| all.iter().find(|own| own.0 == field));
        found.map_or(Type { content: of.content, ..Type::default() }, |own| self.of(&own.1, owner))
    }

    fn content(&self, tokens: &[TokenTree], owner: &str, level: usize) -> Content {
        let part = |(at, token): (usize, &TokenTree)| match token {
            TokenTree::Punct(_) if is_punct(Some(token), '*') && word(tokens.get(at + 1)).is_some() => Content::Pointer,
            TokenTree::Punct(_) if is_punct(Some(token), '$') => Content::Unknown,
            TokenTree::Ident(_) if is_operator(tokens, at + 1, ':', ':') && is_word(Some(token), "Self") => {
                Content::Unknown
            }
            TokenTree::Ident(_) if is_any_punct(before(tokens, at, 1), "'$") => Content::Number,
            TokenTree::Ident(name) if name == "Self" => self.named(owner, level),
            TokenTree::Ident(name) => self.named(&name.to_string(), level),
            TokenTree::Group(list) => {
                let inner = Vec::from_iter(list.stream());
                let end = inner.iter().position(|token| is_punct(Some(token), ';'));
                let own = match (list.delimiter(), end.and(inner.last())) {
                    (Delimiter::Bracket, Some(length)) if self.is_short(length) => Content::Plain,
                    (Delimiter::Bracket, Some(_)) if inner.iter().any(|token| is_punct(Some(token), '$')) => {
                        Content::Plain
                    }
                    (Delimiter::Bracket, _) => Content::Array,
                    _ => Content::Number,
                };
                own.max(self.content(&inner[..end.unwrap_or(inner.len())], owner, level))
            }
            _ => Content::Number,
        };
        tokens.iter().enumerate().map(part).max().unwrap_or_default()
    }

    fn named(&self, name: &str, level: usize) -> Content {
        match self.members.get(name) {
            _ if self.is_bulk(name) => Content::Bulk,
            Some(members) if level < MOST_LEVELS => {
                if let Some(&known) = self.contents.borrow().get(name) {
                    return known;
                }
                // A type that seems to hold itself has a pointer too, or a namesake elsewhere.
                self.contents.borrow_mut().insert(name.into(), Content::Unknown);
                let parts = members.iter().map(|own| self.content(&own.1, name, level + 1));
                let content = parts.fold(Content::Plain, Content::max);
                self.contents.borrow_mut().insert(name.into(), content);
                content
            }
            _ if has(ARRAY_TYPES, name) => Content::Array,
            _ if has(POINTER_TYPES, name) => Content::Pointer,
            _ if has(NUMBER_TYPES, name) || has(WRAPPER_TYPES, name) => Content::Number,
            // Keywords and modules.
            _ if name.starts_with(char::is_lowercase) => Content::Number,
            _ => Content::Unknown,
        }
    }
}

fn inside(token: &TokenTree) -> Option<Vec<TokenTree>> {
    let list = group(Some(token), Delimiter::Brace).or(group(Some(token), Delimiter::Parenthesis))?;
    Some(Vec::from_iter(list.stream()))
}

/// The members of a list of fields or parameters.
pub fn members(list: &[TokenTree]) -> Vec<Member> {
    let member = |(position, mut part): (usize, &[TokenTree])| {
        while is_punct(part.first(), '#') && part.len() > 1 {
            part = &part[2..];
        }
        match (0..part.len()).find(|&at| is_lone_colon(part, at)) {
            Some(colon) => (word(before(part, colon, 1)).unwrap_or("_".into()), part[colon + 1..].to_vec()),
            None => (position.to_string(), part.to_vec()),
        }
    };
    between_commas(list).map(|range| &list[range]).filter(|part| !part.is_empty()).enumerate().map(member).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_as_heavy_as_its_heaviest_part() {
        let tokens = |text: &str| Vec::from_iter(text.parse::<proc_macro2::TokenStream>().unwrap());
        let code = tokens(
            "struct Point { #[doc = \"a, b\"] pub x: f32, y: [Option<u8>; LANES] } const LANES: usize = 4; \
             const PAGE: usize = 4096; struct Path(Point, core::cell::Cell<u8>); struct Mesh<T> { points: Vec<Point>, own: T } \
             enum Tree { Leaf, Mesh, Fork(Box<Tree>) } type Result<T> = std::result::Result<T, ()>; struct Line<'a>(&'a str);",
        );
        let mut types = Types::default();
        (0..code.len()).for_each(|at| types.note(&code[at..], false));
        for (text, content) in [
            ("&mut (u8, Option<char>)", Content::Number),
            ("Path", Content::Plain),
            ("&Self", Content::Plain),
            ("[T; 3]", Content::Unknown),
            ("glam::Vec3", Content::Unknown),
            ("Tree", Content::Pointer),
            ("*const u8", Content::Pointer),
            ("[u8; PAGE]", Content::Array),
            ("&Mesh<u8>", Content::Array),
            ("Result<u8>", Content::Bulk),
            ("Line<'a>", Content::Bulk),
        ] {
            assert_eq!(types.of(&tokens(text), "Point").content, content, "{text}");
        }
        let mesh = types.of(&tokens("Mesh<u8>"), "");
        assert_eq!(["points", "own"].map(|name| types.field(&mesh, name).content), [Content::Array, Content::Unknown]);
    }
}
