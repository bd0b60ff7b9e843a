//! Patterns that pick functions by name. Nothing here allocates, so a probe may use it.

use super::names::{owners, parts};
use super::shortening::name_and_location;

/// The patterns of a list. A comma between generic arguments is part of one.
pub fn split(list: &str) -> impl Iterator<Item = &str> {
    parts(list, ",").map(str::trim).filter(|pattern| !pattern.is_empty())
}

/// Whether `pattern` is `all`, or is found in `name`, where `*` and `…` stand for any text, or is what a report has
/// shortened `name` to. A location after it is passed over.
pub fn matches(pattern: &str, name: &str) -> bool {
    let (bare, location) = name_and_location(pattern);
    // A symbol has its kind of code there. Anything else is part of the name of a span.
    let is_location = location.contains(':') || ["own", "std", "dependency", "C", "type"].contains(&location);
    let pattern = if is_location { bare } else { pattern };
    pattern.eq_ignore_ascii_case("all")
        || pattern.split(['*', '…']).try_fold(name, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
        || pattern.contains("::") && !pattern.contains(['*', '…']) && is_short_for(pattern, name)
}

/// Whether `pattern` is a part of the path of `name`, which may lack generic arguments, and the type or the trait of an impl.
fn is_short_for(pattern: &str, name: &str) -> bool {
    let stands_for = |own: &str, part: &str| {
        let ([kind, of], both) = (owners(own), owners(part));
        let is_bare = !own.strip_prefix('<').unwrap_or(own).contains('<');
        own == part || is_bare && !kind.is_empty() && ([kind, of] == both || kind == of && both.contains(&kind))
    };
    (0..parts(name, "::").count()).any(|start| {
        let mut rest = parts(name, "::").skip(start);
        parts(pattern, "::").all(|own| {
            rest.find(|part| stands_for(own, part) || !part.starts_with('<')).is_some_and(|part| stands_for(own, part))
        })
    })
}

/// Whether `pattern` is the word of `PROFILE_COUNT` that leaves tiny functions uncounted under `#[profiled]` too.
pub fn is_none(pattern: &str) -> bool {
    pattern.eq_ignore_ascii_case("none")
}

/// Whether `list` is empty or has a pattern that matches `name`.
pub fn selects(list: &str, name: &str) -> bool {
    list.is_empty() || split(list).any(|pattern| matches(pattern, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_anywhere_and_in_order() {
        let found: Vec<bool> =
            split("all, get,app::*::get,,*,get*Tree,put").map(|pattern| matches(pattern, "app::Tree::get")).collect();
        assert_eq!(found, [true, true, true, true, false, false]);
    }

    #[test]
    fn a_method_is_found_by_its_type_or_its_trait_and_by_no_other() {
        let patterns = "Map::next, Iterator::next, Map<K, V> as, app::Map::next (a.rs:3), next (std), next (cold), Set::next, Map::get, Map<u8>::next";
        let found = Vec::from_iter(split(patterns).map(|own| matches(own, "app::<Map<K, V> as Iterator>::next")));
        assert_eq!(found, [true, true, true, true, true, false, false, false, false]);
    }
}
