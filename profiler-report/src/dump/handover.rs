//! How the processes of a run of `cargo profiled` get their [dumps](crate::dump) to the tool.
//!
//! On Linux each asks the tool for a *mailbox* before `main`: shared memory, which it can still write to in a sandbox or a
//! signal handler. Otherwise it leaves a file in a directory of the tool's.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{fs, process};

/// Set while the tool compiles the runtime that it carries.
pub const CARRIED_VARIABLE: &str = "CARGO_PROFILED_CARRIED";

/// Set for a build without probes, all of whose threads are to be sampled.
pub const ONLY_SAMPLES_VARIABLE: &str = "CARGO_PROFILED_ONLY_SAMPLES";

/// Names that directory. The number, here and in [`SOCKET_PREFIX`], is to change whenever the dump does.
pub const DIRECTORY_VARIABLE: &str = "CARGO_PROFILED_RUN_2";
/// With the tool's process id, this is the name of its abstract socket. It answers with the mailbox's descriptor, and
/// with `NAME=value` and a zero byte for each of [`VARIABLES`] that is set.
pub const SOCKET_PREFIX: &str = "cargo-profiled-2-";
/// What a process takes from its run if it has lost its environment.
pub const VARIABLES: [&str; 6] =
    ["PROFILE", "PROFILE_PATHS", "PROFILE_SAMPLE", "PROFILE_TIME", "PROFILE_TRACE", ONLY_SAMPLES_VARIABLE];
/// Ends the name of each whole dump in the directory.
pub const EXTENSION: &str = "dump";

/// The 64-bit words that a mailbox starts with. Messages follow, each after the offset of the one before it and its own
/// length.
#[derive(Clone, Copy)]
pub enum Header {
    /// The offset of the last message, or 0.
    Newest,
    /// The bytes that have been given out for messages.
    Taken,
    /// How many children have been forked.
    Forks,
    /// How many of those have accounted for their calls.
    Deliveries,
}

/// Where the messages start.
pub const HEADER_BYTES: u64 = 32;

/// Where the messages lie, from the one at `newest` back to the one after that at `known`. `word` reads the mailbox.
pub fn messages(newest: u64, known: u64, word: impl Fn(u64) -> Option<u64>) -> impl Iterator<Item = Range<usize>> {
    // A program may have written over it, and made a circle.
    let (mut offset, most) = (newest, word(8 * Header::Taken as u64).unwrap_or(0) / 16);
    let next = move || {
        let start = offset.checked_add(16).filter(|_| offset != known && offset != 0)?;
        let end = start.checked_add(word(offset + 8)?)?;
        offset = word(offset)?;
        Some(usize::try_from(start).ok()?..usize::try_from(end).ok()?)
    };
    std::iter::from_fn(next).take(most as usize)
}

/// The parent of a process on Linux, its parent, and so on. Nothing here allocates.
pub fn ancestors(parent: u32) -> impl Iterator<Item = u32> {
    const MOST_GENERATIONS: usize = 256;
    let mut child = None;
    let next = move || {
        child = Some(child.map_or(Some(parent), parent_of).filter(|&id| id != 0)?);
        child
    };
    std::iter::from_fn(next).take(MOST_GENERATIONS)
}

fn parent_of(id: u32) -> Option<u32> {
    let (mut path, mut status) = ([0; 32], [0; 256]);
    write!(&mut path[..], "/proc/{id}/stat").ok()?;
    let length = fs::File::open(str::from_utf8(&path).ok()?.trim_end_matches('\0')).ok()?.read(&mut status).ok()?;
    // The name before these may hold anything.
    str::from_utf8(status[..length].rsplit(|&byte| byte == b')').next()?).ok()?.split(' ').nth(2)?.parse().ok()
}

/// Puts a dump into `directory` at one stroke.
pub fn leave(directory: &Path, dump: &[u8]) -> io::Result<()> {
    let draft = directory.join(format!("{}-{}", process::id(), UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()));
    fs::File::create_new(&draft)?.write_all(dump)?;
    fs::rename(&draft, draft.with_extension(EXTENSION))
}
