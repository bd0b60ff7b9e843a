//! Turning instrumented tokens back into the user's text, with every line where it was.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use std::ops::Range;

/// Replaces a range of bytes with text that holds no newline.
pub type Edit = (Range<usize>, String);

/// The tokens of `source`, and where its code starts: after a byte-order mark and a shebang line.
pub fn lex(source: &str) -> Option<(TokenStream, usize)> {
    let code = source.strip_prefix('\u{feff}').unwrap_or(source);
    let is_shebang = code.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('['));
    let shebang = if is_shebang { code.find('\n').map_or(code.len(), |newline| newline + 1) } else { 0 };
    let start = source.len() - code.len() + shebang;
    let mut blanked = " ".repeat(start - usize::from(is_shebang));
    blanked += if is_shebang { "\n" } else { "" };
    Some(((blanked + &source[start..]).parse().ok()?, start))
}

/// The edits that turn `source` into `rewritten`, whose tokens from `source` still have their spans.
pub fn edits(source: &str, rewritten: TokenStream, removed: &[Span]) -> Vec<Edit> {
    let mut splicer = Splicer { source, edits: Vec::new(), pending: String::new(), after: 0 };
    splicer.stream(rewritten);
    splicer.original(source.len()..source.len());
    splicer.edits.extend(removed.iter().map(|span| (span.byte_range(), " ".into())));
    splicer.edits
}

/// `source` with `edits` made. The newlines of a replaced range are kept.
pub fn apply(source: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut text = String::with_capacity(source.len());
    let mut copied = 0;
    for (range, replacement) in edits {
        text += source.get(copied..range.start).unwrap_or_default();
        text += &replacement;
        text.extend(source[range.clone()].matches('\n'));
        copied = copied.max(range.end);
    }
    text + &source[copied..]
}

struct Splicer<'a> {
    source: &'a str,
    edits: Vec<Edit>,
    /// New tokens since the last original one.
    pending: String,
    /// Where they go: as soon after that token as can be, so that the columns of later lines hold.
    after: usize,
}

impl Splicer<'_> {
    fn stream(&mut self, stream: TokenStream) {
        for token in stream {
            let range = token.span().byte_range();
            match token {
                _ if self.source[range.clone()].starts_with("//") => {
                    self.original(range);
                    // A doc comment would swallow them.
                    self.after += self.source[self.after..].find('\n').map_or(0, |newline| newline + 1);
                }
                TokenTree::Group(group) if !self.source[range.clone()].starts_with("/*") => {
                    let (open, close) = match group.delimiter() {
                        Delimiter::Parenthesis => ("(", ")"),
                        Delimiter::Bracket => ("[", "]"),
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::None => ("", ""),
                    };
                    if range.is_empty() {
                        self.pending += open
                    } else {
                        self.original(range.start..range.start + 1)
                    }
                    self.stream(group.stream());
                    if range.is_empty() { self.pending += close } else { self.original(range.end - 1..range.end) }
                }
                _ if !range.is_empty() => self.original(range),
                TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint => self.pending.push(punct.as_char()),
                other => self.pending += &format!("{other} "),
            }
        }
    }

    fn original(&mut self, range: Range<usize>) {
        if !self.pending.is_empty() {
            self.edits.push((self.after..self.after, format!(" {} ", std::mem::take(&mut self.pending))));
        }
        self.after = range.end;
    }
}
