//! Patterns that pick functions by name. Nothing here allocates, so a probe may use it.

/// The patterns of a list.
pub fn split(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|pattern| !pattern.is_empty())
}

/// Whether `pattern` is `all` or is found in `name`, where `*` stands for any text, as does the `…` of a name that
/// the table has shortened.
pub fn matches(pattern: &str, name: &str) -> bool {
    pattern.eq_ignore_ascii_case("all")
        || pattern.split(['*', '…']).try_fold(name, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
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
}
