//! The names of sites, handled without allocating.

use std::fmt;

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
}
