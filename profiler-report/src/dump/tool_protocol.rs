//! How the processes of a run of `cargo profiled` get their [dumps](crate::dump) to the tool.
//!
//! On Linux each asks the tool for a [mailbox](super::mailbox_layout) before `main`: shared memory, which it can still write to in a sandbox or a
//! signal handler. Otherwise it leaves a file in a directory of the tool's.

use std::io::{self, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{fs, process};

/// Set while the tool compiles the runtime that it carries.
pub const CARRIED_VARIABLE: &str = "CARGO_PROFILED_CARRIED";

/// Set for a build without probes, all of whose threads are to be sampled.
pub const ONLY_SAMPLES_VARIABLE: &str = "CARGO_PROFILED_ONLY_SAMPLES";

/// Names that directory. The number, here and in [`SOCKET_PREFIX`], is to change whenever the dump does.
pub const DIRECTORY_VARIABLE: &str = "CARGO_PROFILED_RUN_3";
/// With the tool's process id, this is the name of its abstract socket. It answers with the mailbox's descriptor, and
/// with `NAME=value` and a zero byte for each of [`FORWARDED_VARIABLES`] that is set.
pub const SOCKET_PREFIX: &str = "cargo-profiled-3-";
/// The tool's process id, its descriptor of the mailbox and its number of seccomp filters, with colons between them. An
/// orphan finds the tool by this, and so does a process that may be killed for making a socket.
pub const TOOL_VARIABLE: &str = "CARGO_PROFILED_TOOL_3";
/// What a process takes from its run if it has lost its environment.
pub const FORWARDED_VARIABLES: [&str; 7] = [
    "PROFILE",
    "PROFILE_INTERVAL",
    "PROFILE_PATHS",
    "PROFILE_SAMPLE",
    "PROFILE_TIME",
    "PROFILE_TRACE",
    ONLY_SAMPLES_VARIABLE,
];
/// Ends the name of each whole dump in the directory.
pub const DUMP_EXTENSION: &str = "dump";

/// Puts a dump into `directory` at one stroke.
pub fn write_dump_file(directory: &Path, dump: &[u8]) -> io::Result<()> {
    let draft = directory.join(format!("{}-{}", process::id(), UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()));
    fs::File::create_new(&draft)?.write_all(dump)?;
    fs::rename(&draft, draft.with_extension(DUMP_EXTENSION))
}
