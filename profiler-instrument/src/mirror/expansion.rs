//! What rustc reads to expand a crate's macros, and what of that ends up in the program as text.

use super::command::Rustc;
use super::dependency_file::listed;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

pub struct Expansion {
    /// As rustc names them.
    pub files: BTreeSet<PathBuf>,
    /// The lines of its list of those that are about variables.
    pub variables: Vec<String>,
    /// The lines of the expanded crate that have a string in them.
    strings: String,
}

impl Expansion {
    /// Has rustc expand the crate, and leave its files in `directory`. `None` means that it cannot.
    pub fn of(rustc: &Rustc, directory: &Path) -> io::Result<Option<Expansion>> {
        // Nothing else shows which files are read as text. No code is made from this, and its format hardly matters.
        let rustc = rustc.only_for("dep-info", directory).with("-Z", "unpretty=expanded");
        let output = rustc.run(|command| command.env("RUSTC_BOOTSTRAP", "1").stderr(Stdio::null()).output())?;
        if !output.status.success() {
            return Ok(None);
        }
        let text = String::from_utf8_lossy(&output.stdout);
        let strings = text.lines().filter(|line| line.contains('"')).collect();
        let listing = fs::read_to_string(rustc.output_stem().with_extension("d"))?;
        let variables = listing.split_inclusive('\n').filter(|line| line.starts_with("# env-dep:")).map(String::from);
        Ok(Some(Expansion { files: listed(&listing), variables: variables.collect(), strings }))
    }

    /// Whether the program seems to have all of `text` in a string.
    pub fn quotes(&self, text: &str) -> bool {
        self.strings.contains(&telltale(text))
    }
}

/// A part of the string literal for `text` that every way of escaping spells alike, and that code does not look like.
fn telltale(text: &str) -> String {
    const LONGEST: usize = 400;
    let is_plain = |character: char| matches!(character, '\n' | ' '..='~') && !"\\'\"".contains(character);
    let runs = || text.split(|character| !is_plain(character));
    match runs().filter_map(|run| Some((run, run.find('\n')?))).max_by_key(|(run, _)| run.len()) {
        Some((run, newline)) => {
            let rest = &run[newline.saturating_sub(LONGEST / 2)..];
            rest[..rest.len().min(LONGEST)].replace('\n', r"\n")
        }
        None => format!("\"{}", runs().next().unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_found_as_a_string_or_as_bytes_but_not_as_code() {
        for text in ["fn f() { \"é\"; }\r\nfn g<'a>() {}\r\n", "fn f() { \"a\"; }"] {
            let quotes =
                |strings: String| Expansion { files: BTreeSet::new(), variables: Vec::new(), strings }.quotes(text);
            let spellings = [format!("{text:?}"), format!("b\"{}\"", text.as_bytes().escape_ascii()), text.into()];
            assert_eq!(spellings.map(quotes), [true, true, false], "{text}");
        }
    }
}
