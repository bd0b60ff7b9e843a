//! Sending a profile to the places that the environment names.

use super::{ancestors, mailbox, shared_state};
use crate::live::base::os::{self, Stream};
use crate::live::base::{Notice, settings};
use crate::live::record::is_enabled;
use profiler_report::deliver::{Console, MESSAGE_PREFIX, Outputs, Request, message};
use profiler_report::{Profile, dump, file, tool_protocol};
use std::path::PathBuf;
use std::{env, io};

#[cfg(unix)]
pub static LOST_IN_ALLOCATOR: Notice =
    Notice::new("there is no report, as the program ended with its allocator locked");
static NO_TOOL: Notice = Notice::new(
    "there is no report, as `cargo profiled` could not be reached; `cargo profiled build` makes programs that report by themselves",
);

/// Leaves a dump in the directory of `cargo profiled`, or else writes every output.
pub fn write(dump: &[u8]) {
    let _broken_pipes = os::IgnoredWriteSignals::new();
    let hand_over = |directory| tool_protocol::write_dump_file(os::path_from(directory), dump).is_ok();
    if os::is_sandboxed() || is_part_of_a_build() || settings::get().collection.is_some_and(hand_over) {
        return;
    }
    if !settings::REPORTS_BY_ITSELF {
        return NO_TOOL.post();
    }
    let mut profile = Profile::merged(dump::profiles(dump));
    if profile.has_figures() {
        let complaint = profile.resolve_samples(&[]);
        shared_state::with_outputs(|outputs| {
            outputs.write(&profile, &request(), &Stream::Stdout, &Stream::Stderr);
            shared_state::count_report();
        });
        complaint.inspect(|complaint| _ = Stream::Stderr.print(&message(complaint)));
    }
}

/// Writes the files while the program runs on.
pub fn write_for_now(outputs: &Outputs, mut profile: Profile) {
    if !is_part_of_a_build()
        && let Some(complaint) = outputs.write_for_now(&mut profile, request())
    {
        let _ = Stream::Stderr.print(&message(&complaint));
    }
}

fn is_part_of_a_build() -> bool {
    let known = settings::get().executable.map(|path| os::path_from(path).to_owned());
    settings::is_part_of_a_build(&known.or_else(|| env::current_exe().ok()).unwrap_or_default())
}

fn request() -> Request {
    let settings = settings::get();
    Request {
        table_file: settings.table_file.map(|raw| if raw == b"-" { "-".into() } else { path(raw) }),
        flame_file: settings.flame_file.map(path),
        json_file: settings.json_file.map(path),
        rows: settings.rows.map(|raw| String::from_utf8_lossy(raw).into()),
        trace_file: settings.trace_file.map(path),
        time: settings.time().into(),
        count: settings.count().into(),
        all_rows: None,
        flame_by: String::from_utf8_lossy(settings.flame_by.unwrap_or_default()).into(),
    }
}

pub fn print_notices() {
    for text in
        Notice::take_posted().filter(|_| is_enabled() && !mailbox::is_child() && Stream::Stderr.is_still_the_users())
    {
        let _broken_pipes = os::IgnoredWriteSignals::new();
        // In pieces, since a signal that is ending the program may have interrupted the allocator.
        let _ = [MESSAGE_PREFIX, text, "\n"].into_iter().try_for_each(|piece| Stream::Stderr.write_all(piece));
    }
}

impl Stream {
    fn is_still_the_users(self) -> bool {
        let original = if self == Stream::Stderr { settings::get().stderr } else { settings::get().stdout };
        original.is_some() && self.file_id() == original || self.is_terminal()
    }
}

impl Console for Stream {
    fn is_terminal(&self) -> bool {
        Stream::is_terminal(*self)
    }

    fn columns(&self) -> Option<usize> {
        Stream::columns(*self)
    }

    /// Writes past Rust's own locks, which another thread may hold for ever.
    fn print(&self, text: &str) -> io::Result<()> {
        if self.is_still_the_users() {
            self.write_all(text)
        } else {
            Err(io::Error::other("the program has closed it, or reused it for another file"))
        }
    }
}

/// The file that a variable's value names for this process.
fn path(raw: &[u8]) -> PathBuf {
    let id = os::process_id().to_string();
    let mut expanded = Vec::new();
    let mut rest = raw;
    while let Some(position) = rest.windows(2).position(|pair| pair == b"%p") {
        expanded.extend([&rest[..position], id.as_bytes()].concat());
        rest = &rest[position + 2..];
    }
    expanded.extend(rest);
    let path = os::path_from(settings::get().directory.unwrap_or_default()).join(os::path_from(&expanded));
    // A child that reports for itself must not overwrite its parent's files.
    if (mailbox::is_child() || ancestors::have_taken(raw)) && rest.len() == raw.len() && !file::is_special(&path) {
        let mut extension = std::ffi::OsString::from(id);
        path.extension().into_iter().for_each(|own| extension.extend([".".as_ref(), own]));
        return path.with_extension(extension);
    }
    path
}
