//! Sending a profile to the places that the environment names.

use super::fork;
use super::os::{self, Stream};
use super::record::{Link, is_enabled};
use super::settings::{self, Settings};
use profiler_report::text::printable;
use profiler_report::{Profile, file, json, table};
use std::path::{Path, PathBuf};
use std::{io, process};

/// What this process has written to files. A later report adds to that, rather than wiping it out.
#[derive(Default)]
pub struct Outputs {
    reported: Option<Profile>,
    tables: String,
}

impl Outputs {
    /// Writes every output. Whatever goes wrong gets a line on stderr, and the table is still shown.
    pub fn write(&mut self, profile: Profile) {
        let settings = settings::get();
        let _broken_pipes = os::IgnoredWriteSignals::new();
        let mut complaints = unmatched_patterns(settings, &profile);
        let rows = settings.rows().unwrap_or_else(|complaint| {
            complaints.push(complaint);
            None
        });
        let table =
            |colour| table::render(&profile, table::Style { rows: rows.unwrap_or(table::DEFAULT_ROWS), colour });

        if settings.json_file.or(settings.flame_file).is_some() {
            let all = Profile::merged(self.reported.take().into_iter().chain([profile.clone()]));
            complaints
                .extend(settings.json_file.and_then(|raw| save("PROFILE_JSON", raw, Ok(json::render(&all).into()))));
            complaints.extend(settings.flame_file.and_then(|raw| save("FLAME_GRAPH", raw, flame_graph(&all))));
            self.reported = Some(all);
        }
        let table_complaint = settings.table_file.map(|raw| {
            if raw == b"-" {
                let printed = print(Stream::Stdout, table(wants_colour(Stream::Stdout)).as_bytes());
                return printed.err().map(|error| format!("cannot write the table to stdout (PROFILE_FILE): {error}"));
            }
            if is_special(&path(raw)) {
                self.tables.clear();
            }
            self.tables += &table(false);
            save("PROFILE_FILE", raw, Ok(self.tables.clone().into()))
        });
        let mut text = if table_complaint == Some(None) { String::new() } else { table(wants_colour(Stream::Stderr)) };
        for complaint in complaints.into_iter().chain(table_complaint.flatten()) {
            text += &format!("profiler-rt: {}\n", printable(&complaint));
        }
        // There is nowhere left to say that this failed.
        let _ = print(Stream::Stderr, text.as_bytes());
    }
}

static NOTICES: Link<Notice> = Link::none();

/// Something to tell the user at exit, even if no probe ran.
pub struct Notice {
    text: &'static str,
    next: Link<Notice>,
}

impl Notice {
    /// A notice that is not yet posted.
    pub const fn new(text: &'static str) -> Self {
        Notice { text, next: Link::none() }
    }

    /// Has it printed at exit.
    pub fn post(&'static self) {
        NOTICES.push(self, &self.next);
    }
}

pub fn print_notices() {
    let first = NOTICES.get().filter(|_| is_enabled() && !fork::is_child());
    for notice in std::iter::successors(first, |notice| notice.next.get()) {
        let _broken_pipes = os::IgnoredWriteSignals::new();
        let _ = print(Stream::Stderr, format!("profiler-rt: {}\n", printable(notice.text)).as_bytes());
    }
}

fn unmatched_patterns(settings: &Settings, profile: &Profile) -> Vec<String> {
    let is_unmatched =
        |pattern: &&str| !profile.functions.iter().any(|function| settings::matches(pattern, &function.name));
    let complain = |pattern| format!("PROFILE_TIME: `{pattern}` is not part of the name of any function that ran");
    settings.time_patterns().filter(is_unmatched).map(complain).collect()
}

#[cfg(feature = "enabled")]
use profiler_report::flame::render as flame_graph;

#[cfg(not(feature = "enabled"))]
fn flame_graph(_: &Profile) -> io::Result<Vec<u8>> {
    Err(io::Error::other("flame graphs need the feature `enabled`, and this program was built with `collect`"))
}

fn wants_colour(stream: Stream) -> bool {
    let says = |name: &str, test: fn(&[u8]) -> bool| {
        std::env::var_os(name).is_some_and(|value| test(value.as_encoded_bytes()))
    };
    stream.is_terminal() && !says("NO_COLOR", |value| !value.is_empty()) && !says("TERM", |value| value == b"dumb")
}

/// Writes past Rust's own locks, which another thread may hold for ever.
fn print(stream: Stream, bytes: &[u8]) -> io::Result<()> {
    let original = if stream == Stream::Stderr { settings::get().stderr } else { settings::get().stdout };
    if original.is_some() && stream.file_id() == original || stream.is_terminal() {
        stream.write_all(bytes)
    } else {
        Err(io::Error::other("the program has closed it, or reused it for another file"))
    }
}

/// Writes a file, and returns a complaint if that fails.
fn save(variable: &str, raw_path: &[u8], content: io::Result<Vec<u8>>) -> Option<String> {
    let path = path(raw_path);
    let error = content.and_then(|bytes| file::replace(&path, &bytes)).err()?;
    Some(format!("cannot write {} ({variable}): {error}", path.display()))
}

/// Whether `path` is a device, a pipe or the like.
fn is_special(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file())
}

/// The file that a variable's value names for this process.
fn path(raw: &[u8]) -> PathBuf {
    let id = process::id().to_string();
    let mut expanded = Vec::new();
    let mut rest = raw;
    while let Some(position) = rest.windows(2).position(|pair| pair == b"%p") {
        expanded.extend([&rest[..position], id.as_bytes()].concat());
        rest = &rest[position + 2..];
    }
    expanded.extend(rest);
    let path = os::path_from(settings::get().directory.unwrap_or_default()).join(os::path_from(&expanded));
    // A forked child that reports for itself must not overwrite its parent's files.
    if fork::is_child() && rest.len() == raw.len() && !is_special(&path) {
        let mut extension = std::ffi::OsString::from(id);
        path.extension().into_iter().for_each(|own| extension.extend([".".as_ref(), own]));
        return path.with_extension(extension);
    }
    path
}
