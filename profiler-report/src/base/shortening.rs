//! Making the labels of rows fit their room. Whatever comes of a name still [matches](super::pattern::matches) it.

use super::names::{inside_brackets, split, type_and_trait, without_arguments, without_paths};
use super::vec_of;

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
    let parts = own_parts(name).0;
    let is_in_module = matches!(parts[..], [first, next, ..] if first.starts_with(char::is_lowercase) && !next.starts_with(['{', '<']));
    let rest = &parts[usize::from(is_in_module && !parts[0].contains('<'))..];
    // A symbol may end in generic arguments.
    let rest = || rest.iter().enumerate().filter(|own| own.0 == 0 || !own.1.starts_with('<'));
    let [bare, least] = [true, false].map(|keeps_trait| vec_of(rest().map(|own| bare(own.1, keeps_trait))).join("::"));
    [parts.join("::"), bare, least]
}

/// One part of a path without generic arguments. A type that has no plain name keeps its trait in any case.
fn bare(part: &str, keeps_trait: bool) -> String {
    let bare =
        if part.starts_with('{') { part.into() } else { without_paths(&without_arguments(part).replace("<>", "")) };
    let Some([kind, of]) = inside_brackets(&bare).map(type_and_trait) else { return bare };
    let own = kind.trim_start_matches('&').trim_start_matches("mut ");
    let is_plain = own.len() > 1 && own.chars().all(|sign| sign.is_alphanumeric() || sign == '_');
    if is_plain && (kind == of || !keeps_trait) { own.into() } else { bare }
}

/// `label` in `room` characters, if that can be done. It loses its crate and its modules, its directory, its generic
/// arguments, its trait and its location, in that order. Its type and its method stay.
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
    let rest = [(&whole, location), (&whole, file), (&bare, file), (&least, file)].map(|own| at(own.0, own.1));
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
            "<Größe<Vec<u8>> as Index<u8>>::get (mod.rs:7)",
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
