//! Finding the functions that have moved to another file or module.

use crate::saved::matching::portable;
use profiler_report::{Profile, names};
use std::collections::{BTreeMap, HashMap, HashSet};

/// A file and a name. The closures of one function share theirs.
type Place = (String, String);

/// Gives each function of `old` that has moved the file and the name that it has in `new`.
pub fn follow(old: &mut Profile, new: &Profile) {
    let places = |profile: &Profile| HashSet::<Place>::from_iter(profile.functions.iter().map(place));
    let ([of_old, of_new], [old_files, new_files]) = ([&*old, new].map(places), [&*old, new].map(files));
    // A function that is in an unchanged file has stayed there, whether or not it ran.
    let is_unchanged = |file: &String| old_files.get(file).is_some_and(|digest| new_files.get(file) == Some(digest));
    let alone = [of_old.difference(&of_new), of_new.difference(&of_old)];

    // Those that agree in the longest end of their names are paired first, if no other does too.
    let mut moves = HashMap::<&Place, &Place>::new();
    let mut by_length = BTreeMap::<usize, HashMap<Vec<&str>, [Vec<&Place>; 2]>>::new();
    for (side, places) in alone.into_iter().enumerate() {
        for place in places.filter(|(file, _)| !is_unchanged(file)) {
            ends(&place.1)
                .for_each(|end| by_length.entry(end.len()).or_default().entry(end).or_default()[side].push(place));
        }
    }
    let mut taken = HashSet::<&Place>::new();
    for mut group in by_length.into_values().rev().flat_map(HashMap::into_values) {
        group.iter_mut().for_each(|side| side.retain(|place| !taken.contains(place)));
        if let (&[from], &[to]) = (&group[0][..], &group[1][..]) {
            moves.insert(from, to);
            taken.extend([from, to]);
        }
    }
    for function in &mut old.functions {
        if let Some(&to) = moves.get(&place(function)) {
            (function.file, function.name) = to.clone();
        }
    }
}

fn place(function: &profiler_report::Function) -> Place {
    (portable(&function.file), function.name.clone())
}

/// The digest of each file that has one.
fn files(profile: &Profile) -> HashMap<String, u32> {
    let of_functions = profile.functions.iter().map(|own| (&own.file, own.digest));
    let all = profile.sources.iter().map(|own| (&own.file, own.digest)).chain(of_functions);
    all.filter(|own| own.1 != 0).map(|(file, digest)| (portable(file), digest)).collect()
}

/// `name` with ever fewer of its modules. A method keeps its type, and a closure its function.
fn ends(name: &str) -> impl Iterator<Item = Vec<&str>> {
    /// No real path has more.
    const MOST_MODULES: usize = 16;
    let segments = names::split(name, "::");
    let is_plain = |segment: &&&str| segment.starts_with(|first: char| first.is_lowercase() || first == '_');
    let plain = segments.iter().take_while(is_plain).count();
    let ends_in_function = segments.get(plain).is_none_or(|next| next.starts_with('{'));
    let modules = plain.saturating_sub(usize::from(ends_in_function));
    (modules.saturating_sub(MOST_MODULES)..=modules).map(move |start| segments[start..].into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::{Function, Kind, SourceFile};

    /// Each is a file and a name. `digest` is that of the file `same`.
    fn profile(places: &[&str], digest: u32) -> Profile {
        let function = |place: &&str| {
            let (file, name) = place.split_once(' ').unwrap();
            Function::new(name.into(), file.into(), 1, 1, Kind::Function)
        };
        let sources = vec![SourceFile { file: "same".into(), digest, ..SourceFile::default() }];
        Profile { functions: places.iter().map(function).collect(), sources, ..Profile::default() }
    }

    fn followed(old: &[&str], new: &[&str], digest: u32) -> Vec<String> {
        let mut old = profile(old, 1);
        follow(&mut old, &profile(new, digest));
        old.functions.iter().map(|own| format!("{} {}", own.file, own.name)).collect()
    }

    #[test]
    fn a_function_is_found_in_its_new_file_module_or_crate() {
        let old = ["a app::f", "a app::f::{closure}", "a app::T<U>::new", "a app::x::g", "a app::y::g", "a app::h"];
        let new = [
            "b app::m::f",
            "b app::m::f::{closure}",
            "c lib::T<U>::new",
            "d app::m::x::g",
            "e app::m::y::g",
            "f app::h",
        ];
        assert_eq!(followed(&old, &new, 1), new);
    }

    #[test]
    fn a_namesake_is_another_function() {
        let stays = |old: &str, new: &[&str]| assert_eq!(followed(&[old], new, 1), [old]);
        stays("a app::T::new", &["b app::m::U::new", "b app::m::new"]);
        stays("a app::f::{closure}", &["b app::g::{closure}"]);
        stays("a app::f", &["b app::x::f", "c app::y::f"]);
        stays("a app::f", &["a app::f", "b app::x::f"]);
        stays("same app::f", &["b app::x::f"]);
        assert_eq!(followed(&["same app::f"], &["b app::x::f"], 2), ["b app::x::f"]);
    }
}
