//! Making the labels of rows fit their room. Whatever comes of a name still [matches](super::pattern::matches) it.

use super::names::{inside_brackets, split, type_and_trait, without_arguments, without_paths};

/// A name that is no path, such as that of a span or a type, loses its end, but keeps this many characters.
const SHORTEST_CUT: usize = 24;

/// A label's name, and the location that follows that in parentheses, or nothing.
pub fn name_and_location(label: &str) -> (&str, &str) {
    let parts = label.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    parts.filter(|(_, location)| !location.contains(['>', ')'])).unwrap_or((label, ""))
}

/// The parts of `name` from its type on, or else from its module; and those before.
fn own_parts(name: &str) -> (Vec<&str>, Vec<&str>) {
    let mut modules = split(name, "::");
    let function = modules.iter().rposition(|part| !part.starts_with(['{', '<'])).unwrap_or(0);
    (modules.split_off(function.saturating_sub(1)), modules)
}

/// `name` from its type or module on; then without that module or generic arguments; and without its trait too.
pub fn short_forms(name: &str) -> [String; 3] {
    let bare = |part: &str| {
        let is_closure = part.starts_with('{');
        if is_closure { part.into() } else { without_paths(&without_arguments(part).replace("<>", "")) }
    };
    // A symbol may end in generic arguments.
    let parts = own_parts(name).0;
    let bare = Vec::from_iter(
        parts.iter().enumerate().filter(|own| own.0 == 0 || !own.1.starts_with('<')).map(|own| bare(own.1)),
    );
    let is_module = |part: &str| part.starts_with(char::is_lowercase) && !part.contains('<');
    let bare =
        if parts.len() > 1 && is_module(parts[0]) && !parts[1].starts_with(['{', '<']) { &bare[1..] } else { &bare };
    let is_a_name = |kind: &&str| kind.len() > 1 && kind.chars().all(|sign| sign.is_alphanumeric() || sign == '_');
    let kind = |part: &String| {
        let kind = inside_brackets(part)
            .map(|header| type_and_trait(header)[0].trim_start_matches('&').trim_start_matches("mut "));
        kind.filter(is_a_name).unwrap_or(part).to_owned()
    };
    [parts.join("::"), bare.join("::"), Vec::from_iter(bare.iter().map(kind)).join("::")]
}

/// `label` in `room` characters, if that can be done. It loses its crate and its modules, its generic arguments, its
/// directory, its trait and its location, in that order. Its type and its method stay.
pub(crate) fn fitted(label: &str, room: usize) -> String {
    let fits = |text: &String| text.chars().count() <= room;
    if label.chars().count() <= room {
        return label.into();
    }
    let (name, location) = name_and_location(label);
    let file = location.rsplit(['/', '\\']).next().unwrap_or_default();
    let at = |name: &str, place: &str| if place.is_empty() { name.into() } else { format!("{name} ({place})") };
    if split(name, "::").len() == 1 {
        let room = room.max(SHORTEST_CUT);
        let cut = || name.chars().take(room - 1).chain((name.chars().count() >= room).then_some('…')).collect();
        return Some(at(name, file)).filter(fits).unwrap_or_else(cut);
    }
    let (modules, [whole, bare, least]) = (own_parts(name).1, short_forms(name));
    let in_modules = (1..modules.len()).map(|from| at(&format!("{}::{whole}", modules[from..].join("::")), location));
    let rest = [(&whole, location), (&bare, location), (&bare, file), (&least, file)].map(|own| at(own.0, own.1));
    // Only its line tells a closure from its neighbours.
    in_modules.chain(rest).find(fits).unwrap_or_else(|| at(&least, if name.ends_with('}') { file } else { "" }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::pattern;

    #[test]
    fn a_label_gives_up_its_least_useful_parts_first() {
        let label = "app::store::<Größe<Vec<u8>> as Index<u8>>::get (src/tree/mod.rs:7)";
        let expected = [
            label,
            "store::<Größe<Vec<u8>> as Index<u8>>::get (src/tree/mod.rs:7)",
            "<Größe<Vec<u8>> as Index<u8>>::get (src/tree/mod.rs:7)",
            "<Größe as Index>::get (src/tree/mod.rs:7)",
            "<Größe as Index>::get (mod.rs:7)",
            "Größe::get (mod.rs:7)",
            "Größe::get",
        ];
        assert_eq!([66, 65, 60, 53, 40, 31, 3].map(|room| fitted(label, room)), expected);
    }

    #[test]
    fn every_form_of_a_name_is_a_pattern_for_it() {
        for (name, least) in [
            ("pulldown_cmark::parse::<Parser<'a, F> as Iterator>::next", "Parser::next"),
            ("app::Map<K, V>::get::{closure}", "Map::get::{closure} (a.rs:1)"),
            ("app::lex::<[u8; 4] as Read>::read", "<[u8; 4] as Read>::read"),
            ("app::lex::<&'a Text as Read>::read", "<&'a Text as Read>::read"),
            ("<alloc::vec::Vec<T,A> as core::clone::Clone>::clone", "Vec::clone"),
            ("<regex::string::Regex>::new::<fn(u8) -> u8>", "Regex::new"),
            ("app::parse::run", "run"),
            ("app::run::{closure}", "run::{closure} (a.rs:1)"),
            ("phase 2", "phase 2"),
        ] {
            let label = format!("{name} (src/a.rs:1)");
            assert_eq!(fitted(&label, 0), least);
            (0..80).for_each(|room| assert!(pattern::selects(&fitted(&label, room), name), "{}", fitted(&label, room)));
        }
    }
}
