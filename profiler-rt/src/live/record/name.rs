//! The names of sites, handled without allocating.

use std::fmt::{self, Write};

/// How a site is named.
#[derive(Clone, Copy)]
pub enum Name {
    /// By this text, exactly.
    Text(&'static str),
    /// By this path.
    Path(&'static str),
    /// By the path of the function around the given one, as the compiler spells it, and then by this text.
    Anchored(fn() -> &'static str, &'static str),
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, suffix) = match *self {
            Name::Text(text) => return formatter.write_str(text),
            Name::Path(path) => (path, ""),
            Name::Anchored(anchor, suffix) => (anchor().split("::__PROFILER_SITE").next().unwrap_or_default(), suffix),
        };
        let pieces = path.split("::{{closure}}").chain([suffix]);
        pieces.flat_map(|piece| piece.split("r#")).try_for_each(|piece| formatter.write_str(piece))
    }
}

/// Text formatted on the stack, cut at `N` bytes.
pub struct ShortText<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

impl<const N: usize> ShortText<N> {
    pub fn of(value: &dyn fmt::Display) -> Self {
        let mut text = ShortText { bytes: [0; N], length: 0 };
        let _ = write!(text, "{value}");
        text
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length]).unwrap_or_default()
    }
}

impl<const N: usize> Write for ShortText<N> {
    // Never an error, which the caller's `Display` code might unwrap.
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = (0..=text.len().min(N - self.length)).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
        self.bytes[self.length..][..fitting].copy_from_slice(&text.as_bytes()[..fitting]);
        self.length += fitting;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lose_raw_markers_and_the_compilers_closures() {
        assert_eq!(Name::Path("app::r#mod::r#fn").to_string(), "app::mod::fn");
        assert_eq!(Name::Text("worker#1").to_string(), "worker#1");
        assert_eq!(
            Name::Anchored(|| "app::f::{{closure}}::__PROFILER_SITE::anchor", "::{async}").to_string(),
            "app::f::{async}"
        );
    }

    #[test]
    fn short_text_is_cut_between_characters() {
        assert_eq!(ShortText::<4>::of(&"abcßd").as_str(), "abc");
    }
}
