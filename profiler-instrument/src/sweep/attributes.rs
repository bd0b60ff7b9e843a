//! What the attributes and qualifiers in front of an item mean for its probes.

use super::tokens::{attribute_before, before, flattened, group, is_punct, is_word, word};
use super::{Mode, Scope};
use crate::options::Options;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The sum of an item's attributes.
#[derive(Clone, Default)]
pub struct Settings {
    /// Whether it carries `#[profiled]` itself.
    pub is_marked: bool,
    pub skip: bool,
    pub takes_no_probe: bool,
    pub count: bool,
    pub is_for_tests: bool,
    /// Whether it has an attribute that would not hold for a closure inside it.
    pub needs_own_frame: bool,
    pub is_inline: bool,
    pub is_never_inlined: bool,
    pub is_cold: bool,
    pub is_public: bool,
    /// Whether it has a symbol or an ABI for other languages, or is a test. It may then be the body of a thread.
    pub is_called_from_outside: bool,
    /// Whether its ABI, such as `"C"`, has it abort in place of unwinding.
    pub cannot_unwind: bool,
    pub name: Option<TokenTree>,
    runtime: Option<TokenStream>,
}

impl Settings {
    pub fn of_arguments(arguments: TokenStream) -> Settings {
        let mut settings = Settings::default();
        settings.add_arguments(arguments);
        settings
    }

    /// Mistakes are passed over: that attribute reports them when its own turn comes.
    fn add_arguments(&mut self, arguments: TokenStream) {
        let tokens = flattened(arguments);
        let options = Options::parse(&tokens.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap_or_default();
        self.is_marked = true;
        self.skip |= options.skip;
        self.count |= options.count;
        self.name = options.name.map(|position| tokens[position].clone()).or(self.name.take());
        self.runtime = options.runtime.map(|range| tokens[range].iter().cloned().collect()).or(self.runtime.take());
    }

    fn add_attribute(&mut self, attribute: &[TokenTree]) {
        self.is_for_tests |= is_for_tests(attribute);
        let (name, arguments) = name_and_arguments(attribute);
        match name.as_deref() {
            Some("profiled") => self.add_arguments(arguments.unwrap_or_default()),
            Some("naked" | "automatically_derived") => self.takes_no_probe = true,
            Some("track_caller" | "target_feature") => self.needs_own_frame = true,
            Some("inline") if arguments.as_ref().is_none_or(|how| how.to_string() != "never") => self.is_inline = true,
            Some("inline") => self.is_never_inlined = true,
            Some("cold") => (self.is_never_inlined, self.is_cold) = (true, true),
            Some("no_mangle" | "export_name" | "test" | "bench") => self.is_called_from_outside = true,
            // A condition cannot be evaluated here, and is taken to hold.
            Some(wrapper @ ("cfg_attr" | "unsafe")) => {
                let inside = flattened(arguments.unwrap_or_default());
                let listed = inside.split(|token| is_punct(Some(token), ','));
                listed.skip(usize::from(wrapper == "cfg_attr")).for_each(|attribute| self.add_attribute(attribute));
            }
            _ => {}
        }
    }

    /// The scope of the item's contents, but for its name.
    pub(super) fn applied_to(&self, scope: &Scope, in_file: bool) -> Scope {
        Scope {
            mode: if self.count { Mode::Counted } else { scope.mode },
            is_marked: scope.is_marked || self.is_marked,
            // An instrumented file always reaches the runtime through its crate's root.
            runtime: self.runtime.clone().filter(|_| !in_file).unwrap_or_else(|| scope.runtime.clone()),
            ..scope.clone()
        }
    }
}

/// Whether the attribute with these contents is `cfg(test)`, `cfg(all(test, ..))`, `test` or the like of `tokio::test`.
pub fn is_for_tests(attribute: &[TokenTree]) -> bool {
    let (name, arguments) = name_and_arguments(attribute);
    match (name.as_deref(), arguments.map(flattened)) {
        (Some("cfg" | "all"), Some(all)) => all.split(|token| is_punct(Some(token), ',')).any(is_for_tests),
        (name, _) => matches!(name, Some("test" | "bench")),
    }
}

/// The last part of its path, and what it has in parentheses.
fn name_and_arguments(attribute: &[TokenTree]) -> (Option<String>, Option<TokenStream>) {
    let arguments = group(attribute.last(), Delimiter::Parenthesis).map(|arguments| arguments.stream());
    (word(before(attribute, attribute.len(), 1 + usize::from(arguments.is_some()))), arguments)
}

/// What stands in front of an item's keyword.
pub struct Header {
    pub settings: Settings,
    pub is_const: bool,
    pub is_async: bool,
    /// Its first token.
    pub start: usize,
}

impl Header {
    /// Reads backwards from the keyword at `at`, adding to `settings`.
    pub fn before(tokens: &[TokenTree], mut at: usize, settings: Settings) -> Header {
        let mut header = Header { settings, is_const: false, is_async: false, start: at };
        loop {
            let is_group_after = |steps, test: &dyn Fn(Option<&TokenTree>) -> bool| {
                group(before(tokens, at, steps), Delimiter::Parenthesis).is_some()
                    && test(before(tokens, at, steps + 1))
            };
            at -= match before(tokens, at, 1) {
                _ if is_group_after(2, &|token| is_punct(token, '$')) => 3,
                _ if is_group_after(1, &|token| is_word(token, "pub")) => 2,
                Some(TokenTree::Ident(_)) if is_punct(before(tokens, at, 2), '$') => 2,
                Some(TokenTree::Ident(qualifier)) => {
                    header.is_const |= qualifier == "const";
                    header.is_async |= qualifier == "async";
                    header.settings.is_called_from_outside |= qualifier == "extern";
                    let unwinds = |abi: &TokenTree| {
                        ["-unwind\"", "\"Rust\"", "$"].iter().any(|end| abi.to_string().ends_with(end))
                    };
                    header.settings.cannot_unwind |= qualifier == "extern" && !tokens.get(at).is_some_and(unwinds);
                    header.settings.is_public |= qualifier == "pub";
                    1
                }
                Some(TokenTree::Literal(_)) => 1,
                Some(TokenTree::Group(own)) if own.delimiter() == Delimiter::None && !is_item(own.stream()) => 1,
                _ => match attribute_before(tokens, at) {
                    Some(attribute) => {
                        header.settings.add_attribute(&flattened(attribute.stream()));
                        2
                    }
                    None => return Header { start: at, ..header },
                },
            };
        }
    }
}

/// Tells the fragment that is the previous item from one that is a visibility or an ABI.
fn is_item(fragment: TokenStream) -> bool {
    flattened(fragment).len() > 2
}
