//! What a function takes and gives, as far as its signature shows.

use super::calls::{Definition, Definitions, Owner};
use super::tokens::{anywhere, before, group, is_punct, is_word, outside_angles, word};
use super::types::{Content, Type, members};
use super::vocabulary::{ARRAY_TYPES, has};
use proc_macro2::{Delimiter, TokenTree};
use std::collections::HashMap;

/// What the code in a function has at hand. Its closures have the same.
#[derive(Default)]
pub struct Inputs {
    /// The name of the function, unless a template leaves that open.
    pub name: String,
    pub owner: Owner,
    pub parameters: HashMap<String, Type>,
    /// That of the heaviest among those and the result.
    pub content: Content,
    /// Whether its parameters name text, a collection or a file themselves, and whether its result does, or may fail.
    pub takes_bulk: bool,
    pub gives_bulk: bool,
    /// Whether it takes only numbers and gives nothing, and so is there for some effect on the world.
    pub is_for_effect: bool,
    pub is_inline: bool,
    /// Whether its body has an `unsafe` block.
    pub is_unsafe: bool,
    /// Whether it is made to be inlined, for values that hold no pointer. Generic arithmetic loops over their parts.
    pub is_arithmetic: bool,
}

impl Inputs {
    pub fn has_self(&self) -> bool {
        self.parameters.contains_key("self")
    }

    pub fn of(function: &Definition, definitions: &Definitions) -> Inputs {
        let types = &definitions.types;
        let (signature, owner) = (&function.signature[..], function.owner.as_deref().unwrap_or_default());
        let list =
            outside_angles(signature, 0).find_map(|at| Some((at, group(signature.get(at), Delimiter::Parenthesis)?)));
        let Some((at, list)) = list else { return Inputs::default() };
        let end =
            (at..signature.len()).find(|&index| is_word(signature.get(index), "where")).unwrap_or(signature.len());
        let result = &signature[at + 1..end];
        let parameters = HashMap::from_iter(members(&Vec::from_iter(list.stream())).into_iter().map(|(name, kind)| {
            match kind.last().filter(|last| is_word(Some(last), "self")) {
                Some(last) => ("self".into(), types.of(&[proc_macro2::Ident::new("Self", last.span()).into()], owner)),
                None => (name, types.of(&kind, owner)),
            }
        }));
        let content =
            parameters.values().map(|own: &Type| own.content).fold(types.of(result, owner).content, Content::max);
        let is_bulk = |name: &str| types.is_bulk(name);
        let is_array = |name: &str| has(ARRAY_TYPES, if name == "Self" { owner } else { name });
        let is_inline = function.settings.is_inline;
        Inputs {
            name: if function.implements.as_deref() == Some("") { String::new() } else { function.name.clone() },
            owner: function.owner.clone(),
            parameters,
            content,
            takes_bulk: names(&signature[..=at], is_bulk) || names(&signature[end..], is_bulk),
            gives_bulk: names(result, |name| is_bulk(name) || is_array(name)),
            is_for_effect: result.is_empty() && content == Content::Number && !list.to_string().contains('&'),
            is_inline,
            is_unsafe: names(&[function.body.clone().into()], |word| word == "unsafe"),
            is_arithmetic: is_inline && (Content::Plain..=Content::Unknown).contains(&content)
                || definitions.helpers.contains(&function.name) && function.owner.is_none(),
        }
    }
}

/// Whether `code` has a word that passes `test`. What a template calls its variables means nothing.
pub fn names(code: &[TokenTree], test: impl Fn(&str) -> bool) -> bool {
    let is_written = |tokens: &[TokenTree], at| !is_punct(before(tokens, at, 1), '$');
    anywhere(code, |tokens, at| word(tokens.get(at)).is_some_and(|name| test(&name)) && is_written(tokens, at))
}
