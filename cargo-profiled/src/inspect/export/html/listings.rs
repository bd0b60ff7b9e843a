//! The source of the functions on a page. No other part of a file goes in.

use crate::analysis::lines::{self, Source};
use crate::workspace::Sources;
use profiler_report::Profile;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Listings {
    /// The numbers and texts of the lines of each function that is listed.
    pub lines: BTreeMap<usize, Vec<(u32, String)>>,
    /// The functions whose files have been edited since the run.
    pub changed: BTreeSet<usize>,
    pub files: usize,
}

/// `charged` has each function that is to be listed, with its lines that have a cost.
pub fn gather(profile: &Profile, charged: BTreeMap<usize, BTreeSet<u32>>, sources: &Sources) -> Listings {
    let (mut by_file, mut listings) = (BTreeMap::<&str, Vec<_>>::new(), Listings::default());
    charged.into_iter().for_each(|own| by_file.entry(&profile.functions[own.0].file).or_default().push(own));
    // A profile from elsewhere may name any file.
    for (file, functions) in by_file.into_iter().filter(|(file, _)| file.ends_with(".rs")) {
        let Some(text) = sources.read(file) else { continue };
        let source = Source::new(&text);
        let (current, changed): (Vec<_>, Vec<_>) =
            functions.into_iter().partition(|own| source.is_that_of(&profile.functions[own.0]));
        listings.changed.extend(changed.iter().map(|own| own.0));
        listings.files += usize::from(!current.is_empty());
        for (function, mut shown) in current {
            shown.extend(lines::extent(&profile.functions[function], &source.text));
            listings.lines.insert(function, shown.into_iter().map(|line| (line, source.code(line))).collect());
        }
    }
    listings
}
