//! The options of `#[profiled]`, and where it may stand.
//!
//! This works on the text of tokens and uses no other crate, so that the same mistakes are caught with profiling off.

use std::ops::Range;

const EXPECTED: &str = "expected `skip`, `count`, `name = \"...\"` or `crate = path`";

/// The options of one attribute. Values are given by their position among its tokens.
#[derive(Debug, Default, PartialEq)]
pub struct Options {
    /// `skip`
    pub skip: bool,
    /// `count`
    pub count: bool,
    /// The literal of `name = "..."`.
    pub name: Option<usize>,
    /// The path of `crate = path`.
    pub runtime: Option<Range<usize>>,
}

/// A mistake, and the position of the token to blame.
#[derive(Debug, PartialEq)]
pub struct Mistake {
    /// What to tell the user.
    pub message: String,
    /// The token.
    pub token: Blame,
}

/// A token, by position.
#[derive(Debug, PartialEq)]
pub enum Blame {
    /// Among the attribute's arguments.
    Argument(usize),
    /// Among the item's outermost tokens.
    Item(usize),
}

impl Options {
    /// Reads the attribute's arguments. Each is the text of a token; that of a group is its opening delimiter.
    pub fn parse(arguments: &[String]) -> Result<Options, Mistake> {
        let mut options = Options::default();
        let mut seen: Vec<&str> = Vec::new();
        let mut start = 0;
        while start < arguments.len() {
            let end = (start..arguments.len()).find(|&index| arguments[index] == ",").unwrap_or(arguments.len());
            let key = arguments[start].as_str();
            let mistake = |offset: usize, message: &str| {
                let token = Blame::Argument((start + offset).min(end.max(start + 1) - 1));
                Err(Mistake { message: message.into(), token })
            };
            match (key, arguments[start..end].get(1..).unwrap_or_default()) {
                _ if seen.contains(&key) => return mistake(0, &format!("`{key}` is given twice")),
                ("skip", []) => options.skip = true,
                ("count", []) => options.count = true,
                ("skip" | "count", _) => {
                    return mistake(1, &format!("`{key}` takes no value; separate options with `,`"));
                }
                ("name", [equals, name]) if equals == "=" && is_name(name) => options.name = Some(start + 2),
                ("name", _) => return mistake(2, "expected `name = \"...\"`, with a string that is not empty"),
                ("crate", [equals, path @ ..]) if equals == "=" && is_path(path) => {
                    options.runtime = Some(start + 2..end)
                }
                ("crate", _) => return mistake(2, "expected `crate = path`, without quotes"),
                _ => return mistake(0, &format!("unknown option; {EXPECTED}")),
            }
            if options.skip && (options.count || options.name.is_some()) {
                return mistake(0, "`skip` cannot be combined with `count` or `name`");
            }
            seen.push(key);
            start = end + 1;
        }
        Ok(options)
    }

    /// Checks that an attribute with these options may stand on `item`, given like the arguments of [`Self::parse`].
    pub fn check_item(&self, item: &[String]) -> Result<(), Mistake> {
        let leads_in = |index: usize| match item[index].as_str() {
            "#" | "[" | "(" | "pub" | "unsafe" | "safe" | "async" | "default" | "auto" => true,
            "const" | "extern" => {
                item[index..].iter().take(6).any(|word| word == "fn")
                    && !item[index + 1..].iter().take(2).any(|word| word == ":")
            }
            word => word.starts_with('"'),
        };
        let keyword = (0..item.len()).find(|&index| !leads_in(index)).unwrap_or(0);
        let mistake = |message: &str, token| Err(Mistake { message: message.into(), token });
        match (item.get(keyword).map_or("", String::as_str), self.name) {
            _ if self.skip => Ok(()),
            ("fn", _) if item.last().is_some_and(|last| last == ";") => mistake(
                "this function has no body to profile; put `#[profiled]` on its implementations",
                Blame::Item(keyword),
            ),
            ("fn", _) | ("impl" | "trait" | "mod", None) => Ok(()),
            ("impl" | "trait" | "mod", Some(name)) => {
                mistake("`name` can only be given to one function", Blame::Argument(name - 2))
            }
            _ => {
                mistake("`#[profiled]` goes on a function, method, impl, trait or inline module", Blame::Item(keyword))
            }
        }
    }
}

fn is_name(literal: &str) -> bool {
    let quoted = literal.strip_prefix('r').unwrap_or(literal).trim_matches('#');
    quoted.len() > 2 && quoted.starts_with('"') && quoted.ends_with('"')
}

fn is_path(words: &[String]) -> bool {
    let is_segment = |word: &String| {
        word.starts_with(|first: char| first.is_alphabetic() || "_$".contains(first)) && !word.contains('"')
    };
    words.last().is_some_and(is_segment)
        && words.iter().all(|word| word == ":" || is_segment(word))
        && !words.windows(2).any(|pair| pair.iter().all(is_segment))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split_whitespace().map(String::from).collect()
    }

    #[test]
    fn options_are_found_by_position() {
        let options = Options::parse(&words(r##"count , name = r#"x"# , crate = : : a : : b ,"##)).unwrap();
        assert_eq!(options, Options { skip: false, count: true, name: Some(4), runtime: Some(8..14) });
    }

    #[test]
    fn mistakes_blame_the_token_at_fault() {
        for (text, token) in
            [("count , cuont", 2), (", count", 0), ("name", 0), ("name = 3", 2), ("count skip", 1), ("crate = a b", 2)]
        {
            assert_eq!(Options::parse(&words(text)).unwrap_err().token, Blame::Argument(token), "{text}");
        }
    }

    #[test]
    fn only_items_that_hold_functions_are_accepted() {
        let check = |text| Options::default().check_item(&words(text)).map_err(|mistake| mistake.token);
        assert_eq!(check(r#"# [ pub ( const unsafe extern "C" fn f ( {"#), Ok(()));
        assert_eq!(check("pub const F : fn ( = g ;"), Err(Blame::Item(1)));
        assert_eq!(check(r#"unsafe extern "C" {"#), Err(Blame::Item(1)));
    }
}
