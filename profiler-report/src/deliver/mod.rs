//! Sending a profile to the places that the user asked for.

use crate::base::grid::Screen;
use crate::base::text::printable;
use crate::base::{file, pattern};
use crate::model::{Measure, Profile, Timing};
use crate::saved::json;
use crate::views::{table, timeline};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, io};

/// The outputs that the user asked for, with values as they were given.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// `PROFILE_FILE`, where `-` is stdout.
    pub table_file: Option<PathBuf>,
    /// `FLAME_GRAPH`
    pub flame_file: Option<PathBuf>,
    /// `FLAME_GRAPH_BY`
    pub flame_by: String,
    /// `PROFILE_JSON`
    pub json_file: Option<PathBuf>,
    /// `PROFILE_TRACE`
    pub trace_file: Option<PathBuf>,
    /// `PROFILE_ROWS`
    pub rows: Option<String>,
    /// What shows the rest of the report, if the tool prints it.
    pub all_rows: Option<&'static str>,
    /// `PROFILE_TIME`, of which each pattern should match something.
    pub time: String,
    /// `PROFILE_COUNT`, likewise.
    pub count: String,
}

impl Request {
    /// The files that it names.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let table_file = self.table_file.as_deref().filter(|&path| path != Path::new("-"));
        [&self.json_file, &self.flame_file, &self.trace_file]
            .into_iter()
            .flatten()
            .map(PathBuf::as_path)
            .chain(table_file)
    }

    /// `None` leaves it to the profile.
    fn flame_measure(&self) -> Result<Option<Measure>, String> {
        match self.flame_by.trim().to_ascii_lowercase().as_str() {
            word if word.is_empty() || Measure::WORDS.contains(&word) => Ok(Measure::named(word)),
            _ => Err(format!(
                "FLAME_GRAPH_BY={} is ignored: expected one of `{}`",
                self.flame_by,
                Measure::WORDS.join("`, `")
            )),
        }
    }

    fn table(&self, profile: &Profile, screen: Screen) -> String {
        let (rows, is_brief) = (
            self.rows().unwrap_or(table::DEFAULT_ROWS),
            self.rows.as_deref().is_none_or(|rows| rows.trim().is_empty()),
        );
        let style = table::Style { rows, is_brief, screen, ..Default::default() };
        let of_tool = self.all_rows.map(|all_rows| table::Style { all_rows, has_tool: true, ..style });
        table::render(&profile.for_views(), of_tool.unwrap_or(style))
    }

    /// The number of rows, or a complaint about it.
    fn rows(&self) -> Result<usize, String> {
        let text = self.rows.as_deref().unwrap_or_default();
        parse_rows(text).map_err(|cause| format!("PROFILE_ROWS={text} is ignored: {cause}"))
    }
}

/// The time that a value of `PROFILE_INTERVAL` asks for, unless it is none or too short.
pub fn parse_interval(text: &str) -> Option<std::time::Duration> {
    crate::base::text::parse_duration(text).filter(|interval| interval.as_millis() >= 10)
}

/// The number of rows that a value of `PROFILE_ROWS` asks for.
pub fn parse_rows(text: &str) -> Result<usize, &'static str> {
    match text.trim() {
        "" => Ok(table::DEFAULT_ROWS),
        all if all.eq_ignore_ascii_case("all") => Ok(usize::MAX),
        number => number.parse().map_err(|_| "expected a number or `all`"),
    }
}

/// Whether a value of `PROFILE` leaves profiling on. This does not allocate.
pub fn means_on(value: &[u8]) -> bool {
    !["", "0", "no", "off", "false"].iter().any(|off| value.trim_ascii().eq_ignore_ascii_case(off.as_bytes()))
}

/// cargo's variable for when to use colours.
pub const COLOUR_VARIABLE: &str = "CARGO_TERM_COLOR";

/// Stdout or stderr.
pub trait Console {
    /// Whether it is a terminal.
    fn is_terminal(&self) -> bool;
    /// Its width, if it is a terminal that tells.
    fn columns(&self) -> Option<usize>;
    /// Writes all of `text`.
    fn print(&self, text: &str) -> io::Result<()>;

    /// `always` or `never`, if the user has said when to use colours.
    fn colour_choice(&self) -> String {
        env::var(COLOUR_VARIABLE).unwrap_or_default()
    }

    /// Whether it takes the escape sequences that move the cursor.
    fn can_redraw(&self) -> bool {
        self.is_terminal() && self.colour_choice() != "never" && env::var_os("TERM").is_none_or(|kind| kind != "dumb")
    }

    /// How to lay a report out on it.
    fn screen(&self) -> Screen {
        let is_wanted = self.can_redraw() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Screen { colour: is_wanted || self.colour_choice() == "always", columns: self.columns() }
    }
}

/// What has been written to files. A later report adds to that, rather than wiping it out.
#[derive(Clone, Default)]
pub struct Outputs {
    /// All profiles so far, as JSON.
    pub saved: String,
    /// All tables so far.
    pub tables: String,
}

impl Outputs {
    /// Writes every output, and returns the files that could not be. Each fault gets a line on stderr, and the table is
    /// still shown.
    pub fn write(
        &mut self,
        profile: &Profile,
        request: &Request,
        stdout: &dyn Console,
        stderr: &dyn Console,
    ) -> Vec<PathBuf> {
        let mut complaints = unmatched_patterns("PROFILE_TIME", pattern::split(&request.time), profile);
        let counted = pattern::split(&request.count).filter(|one| !pattern::is_none(one));
        complaints.extend(unmatched_patterns("PROFILE_COUNT", counted, profile));
        complaints.extend(request.rows().err().into_iter().chain(request.flame_measure().err()));
        complaints.extend(timeline::dropped_note(profile).filter(|_| request.trace_file.is_some()));
        let mut failures = self.write_profile(profile, request);
        let is_table_written = request.table_file.as_deref().is_some_and(|path| {
            if path != Path::new("-") {
                return self.write_table(profile, request, path).map(|failure| failures.push(failure)).is_none();
            }
            let printed = stdout.print(&request.table(profile, stdout.screen()));
            printed
                .map_err(|error| complaints.push(format!("cannot write the table to stdout (PROFILE_FILE): {error}")))
                .is_ok()
        });
        let mut text = if is_table_written { String::new() } else { request.table(profile, stderr.screen()) };
        text.extend(complaints.iter().chain(failures.iter().map(|failure| &failure.complaint)).map(|own| message(own)));
        if !text.is_empty() {
            // There is nowhere left to say that this failed.
            let _ = stderr.print(&text);
        }
        failures.into_iter().map(|failure| failure.path).collect()
    }

    /// Writes the files as they would be if `profile` were the last, and returns the process's first complaint, as it
    /// would recur. Streams and pipes, which could not take it back, are left for the last report.
    pub fn write_for_now(&self, profile: &mut Profile, mut request: Request) -> Option<String> {
        static HAS_COMPLAINED: AtomicBool = AtomicBool::new(false);
        // That reads the binary, which a saved profile can leave to its reader.
        if request.table_file.is_some() || request.flame_file.is_some() {
            profile.resolve_samples(&[]);
        }
        for path in [&mut request.table_file, &mut request.flame_file, &mut request.json_file, &mut request.trace_file]
        {
            path.take_if(|path| path == Path::new("-") || file::is_special(path));
        }
        let mut outputs = self.clone();
        let mut failures = outputs.write_profile(profile, &request);
        failures.extend(request.table_file.as_ref().and_then(|path| outputs.write_table(profile, &request, path)));
        failures.into_iter().next().map(|failure| failure.complaint).filter(|_| !HAS_COMPLAINED.swap(true, Relaxed))
    }

    /// Writes the files that are made from all profiles so far.
    fn write_profile(&mut self, profile: &Profile, request: &Request) -> Vec<Failure> {
        let Request { json_file, flame_file, trace_file, .. } = request;
        if [json_file, flame_file, trace_file] == [&None; 3] {
            return Vec::new();
        }
        let all = Profile::merged(json::read(self.saved.as_bytes()).into_iter().flatten().chain([profile.clone()]));
        self.saved = json::render(&all);
        let measure = || request.flame_measure().ok().flatten().unwrap_or_else(|| all.default_measure());
        let failures = [
            json_file.as_ref().and_then(|path| save("PROFILE_JSON", path, Ok(self.saved.clone().into()))),
            flame_file.as_ref().and_then(|path| save("FLAME_GRAPH", path, flame_graph(&all.for_views(), measure()))),
            trace_file.as_ref().and_then(|path| save("PROFILE_TRACE", path, Ok(timeline::render(&all).into()))),
        ];
        failures.into_iter().flatten().collect()
    }

    fn write_table(&mut self, profile: &Profile, request: &Request, path: &Path) -> Option<Failure> {
        if file::is_special(path) {
            self.tables.clear();
        }
        self.tables += &request.table(profile, Screen::default());
        save("PROFILE_FILE", path, Ok(self.tables.clone().into()))
    }
}

/// Starts every line that is not part of a table.
pub const MESSAGE_PREFIX: &str = "profiler-rt: ";

/// `text` as a line from the profiler.
pub fn message(text: &str) -> String {
    format!("{MESSAGE_PREFIX}{}\n", printable(text))
}

fn unmatched_patterns<'a>(variable: &str, patterns: impl Iterator<Item = &'a str>, profile: &Profile) -> Vec<String> {
    let complain = |one| {
        let mut functions = profile.functions.iter().filter(|own| pattern::matches(one, &own.name)).peekable();
        let fault = match functions.peek() {
            // The program itself says that its build did not get the variable.
            _ if profile.tiny_names().any(|name| pattern::matches(one, &name)) => None,
            None => Some("is not part of the name of any function that ran"),
            Some(_) => functions.all(|own| own.timing == Timing::Uncounted).then_some(
                "names only what can have no probe: a `const fn`, a derived impl, or what a procedural macro wrote",
            ),
        };
        Some(format!("{variable}: `{one}` {}", fault?))
    };
    patterns.filter_map(complain).collect()
}

#[cfg(feature = "flame")]
use crate::views::flame::render as flame_graph;

#[cfg(not(feature = "flame"))]
fn flame_graph(_: &Profile, _: Measure) -> io::Result<Vec<u8>> {
    Err(io::Error::other(
        "add the feature `profiler-rt/flame-graph`, or draw it with `cargo profiled export` from what PROFILE_JSON saves",
    ))
}

/// A file that could not be written.
struct Failure {
    path: PathBuf,
    complaint: String,
}

fn save(variable: &str, path: &Path, content: io::Result<Vec<u8>>) -> Option<Failure> {
    let error = content.and_then(|bytes| file::replace(path, &bytes)).err()?;
    Some(Failure { path: path.into(), complaint: format!("cannot write {} ({variable}): {error}", path.display()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_listed_values_turn_profiling_off() {
        assert_eq!(["", "0", "No", "OFF", "false"].map(|value| means_on(value.as_bytes())), [false; 5]);
        assert_eq!(["1", "00", "none"].map(|value| means_on(value.as_bytes())), [true; 3]);
    }
}
