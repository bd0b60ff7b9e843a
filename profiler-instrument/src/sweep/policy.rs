//! Which tiny and quick functions need more after all, because of what the build is for.

use super::Build;
use std::collections::HashSet;
use std::env;

/// The runtime's variables that ask for more than a count. A build heeds them too, and is made again if they change.
pub const VARIABLES: [&str; 3] = ["PROFILE_TIME", "PROFILE_PATHS", "PROFILE_TRACE"];
/// Those that say which tiny functions are counted.
pub const COUNTING_VARIABLES: [&str; 2] = ["PROFILE_COUNT", "PROFILE_SAMPLE"];

/// What the build asks for, whatever the shape of a function.
pub struct ProbePolicy {
    /// The functions that are to be timed, and those that are to be counted, however small they are.
    pub timed: Patterns,
    pub counted: Patterns,
    /// Whether the other tiny ones go uncounted even under `#[profiled]`.
    pub counts_none: bool,
    pub build: Build,
}

/// The words of each pattern. One that has none is for all functions.
pub struct Patterns(Vec<Vec<String>>);

impl ProbePolicy {
    /// Without optimisation no probe spoils a loop, and without samples only probes can name a function.
    pub fn of_this_build(build: Build, can_be_sampled: bool) -> ProbePolicy {
        let text = |name| env::var_os(name).map(|value| value.to_string_lossy().trim().to_owned());
        let ([time, paths, trace], [count, sample]) = (VARIABLES.map(text), COUNTING_VARIABLES.map(text));
        let is_off = |value: &String| ["", "0", "no", "off", "false"].contains(&value.to_lowercase().as_str());
        let needs_frames = paths.is_some_and(|own| !is_off(&own)) || trace.is_some_and(|own| !own.is_empty());
        let is_sampled = can_be_sampled && !sample.as_ref().is_some_and(is_off);
        let (none, others): (Vec<_>, Vec<_>) =
            count.as_deref().unwrap_or_default().split(',').partition(|own| own.trim().eq_ignore_ascii_case("none"));
        let count = if is_sampled || !none.is_empty() { others.join(",") } else { "all".into() };
        let time = time.as_deref().unwrap_or_default();
        ProbePolicy {
            timed: Patterns::of(if build.optimises && !needs_frames { time } else { "all" }),
            counted: Patterns::of(&count),
            counts_none: !none.is_empty(),
            build,
        }
    }
}

impl Patterns {
    fn of(list: &str) -> Patterns {
        // A name that is copied from a report may have its location after it.
        let words = |pattern: &str| match pattern.eq_ignore_ascii_case("all") {
            true => Vec::new(),
            false => {
                let name = pattern.split(" (").next().unwrap_or_default();
                name.split(|sign: char| !sign.is_alphanumeric() && sign != '_').map(String::from).collect()
            }
        };
        Patterns(list.split(',').map(str::trim).filter(|pattern| !pattern.is_empty()).map(words).collect())
    }

    /// Whether one may match a function, of whose name `known` is a part. The rest is among `others`, if those are known.
    pub fn may_match(&self, known: &str, others: Option<&HashSet<String>>) -> bool {
        let may_occur = |word: &String| {
            known.contains(word) || others.is_none_or(|others| others.iter().any(|other| other.contains(word)))
        };
        self.0.iter().any(|words| words.iter().all(may_occur))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_reaches_whatever_it_may_match() {
        let modules = HashSet::from(["app".into(), "lexer".into()]);
        let reaches = |list, modules| Patterns::of(list).may_match("::Tree<T>::get_mut", modules);
        for list in ["ALL", "*", "get", "x, app::lex*::Tree<T>::g", "lexer", "Tr…_mut", "Tree::get_mut (mod.rs:7)"] {
            assert!(reaches(list, Some(&modules)), "{list}");
        }
        for list in ["", " , ", "put", "app::put", "Map::get", "app_get"] {
            assert!(!reaches(list, Some(&modules)), "{list}");
        }
        assert!(reaches("put", None) && !reaches("", None));
    }
}
