//! Which sites an earlier profile found too short to time.

use crate::sweep::Found;
use profiler_report::{Function, Profile, json};
use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

/// The functions of a profile by file, each with whether it was too short.
#[derive(Default)]
pub struct Tuning(HashMap<String, Vec<(Function, bool)>>);

impl Tuning {
    pub fn read(path: &Path) -> io::Result<Tuning> {
        let profile = Profile::merged(json::read(fs::File::open(path)?)?);
        let mut by_file: HashMap<String, Vec<(Function, bool)>> = HashMap::new();
        for (is_short, function) in profile.only_counted_for_being_short().into_iter().zip(profile.functions) {
            by_file.entry(function.file.clone()).or_default().push((function, is_short));
        }
        Ok(Tuning(by_file))
    }

    /// Whether every function that `site` may be was too short. A wrong answer costs a time, and never a count.
    pub fn is_short(&self, file: &str, site: &Found) -> bool {
        let functions = self.0.get(file).map_or(&[][..], Vec::as_slice);
        // Of a name in a template, only what follows the last variable is known.
        let known_end =
            site.name.rsplit_once('$').map_or(&*site.name, |(_, end)| end.find("::").map_or("", |next| &end[next..]));
        let namesakes =
            || functions.iter().filter(|(function, _)| function.name.ends_with(&known_end.replace("r#", "")));
        let in_place =
            |function: &Function| (function.line as usize, function.column as usize) == (site.line, site.column);
        let mut candidates: Vec<bool> =
            namesakes().filter(|(function, _)| in_place(function)).map(|entry| entry.1).collect();
        // Lines move. A function is still known by its name, but a closure could be taken for its neighbour.
        if candidates.is_empty() && !known_end.is_empty() && known_end == site.name && !known_end.ends_with('}') {
            candidates.extend(namesakes().map(|entry| entry.1));
        }
        !candidates.is_empty() && candidates.into_iter().all(|is_short| is_short)
    }
}
