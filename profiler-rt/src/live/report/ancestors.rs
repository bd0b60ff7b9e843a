//! Keeping a program off the files of the profiled one that started it, whose variables it has inherited.
//!
//! Only the environment is sure to reach it: by the time that it starts, the other may have ended, and left no other trace.

use super::shared_state;
use crate::live::base::{ShortText, os, settings};
use std::hash::{DefaultHasher, Hasher};

/// It has a key for each file.
const VARIABLE: &str = "PROFILE_TAKEN";

fn files() -> [Option<&'static [u8]>; 4] {
    let settings = settings::get();
    [settings.table_file, settings.flame_file, settings.json_file, settings.trace_file]
}

fn key(file: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    if os::path_from(file).is_relative() {
        hasher.write(settings::get().directory.unwrap_or_default());
    }
    hasher.write(file);
    hasher.finish()
}

/// Notes which of its files are taken, and tells the programs that this one starts of them all. This is for load time,
/// and does not allocate.
pub fn take_files() {
    let is_for_the_tool = settings::get().collection.is_some() || !settings::REPORTS_BY_ITSELF;
    if is_for_the_tool || files() == [None; 4] || !shared_state::is_first_with_files() {
        return;
    }
    let keys = files().map(|file| file.map_or(0, key));
    os::with_variable(VARIABLE, |taken| {
        for (index, key) in keys.iter().enumerate() {
            let text = ShortText::<16>::of(&format_args!("{key:x}"));
            if taken.split(|&byte| byte == b' ').any(|own| own == text.as_str().as_bytes()) {
                shared_state::note_taken(index);
            }
        }
    });
    let [table, flame, json, trace] = keys;
    os::set_variable(VARIABLE, ShortText::<68>::of(&format_args!("{table:x} {flame:x} {json:x} {trace:x}")).as_str());
}

/// Whether `file`, which a variable names, is that of a program that this one descends from.
pub fn have_taken(file: &[u8]) -> bool {
    files().iter().position(|&own| own == Some(file)).is_some_and(shared_state::is_taken)
}
