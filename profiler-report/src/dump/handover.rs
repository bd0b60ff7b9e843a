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
pub const DIRECTORY_VARIABLE: &str = "CARGO_PROFILED_RUN_3";
/// With the tool's process id, this is the name of its abstract socket. It answers with the mailbox's descriptor, and
/// with `NAME=value` and a zero byte for each of [`VARIABLES`] that is set.
pub const SOCKET_PREFIX: &str = "cargo-profiled-3-";
/// The tool's process id, its descriptor of the mailbox and its number of seccomp filters, with colons between them. An
/// orphan finds the tool by this, and so does a process that may be killed for making a socket.
pub const TOOL_VARIABLE: &str = "CARGO_PROFILED_TOOL_3";
/// What a process takes from its run if it has lost its environment.
pub const VARIABLES: [&str; 7] = [
    "PROFILE",
    "PROFILE_INTERVAL",
    "PROFILE_PATHS",
    "PROFILE_SAMPLE",
    "PROFILE_TIME",
    "PROFILE_TRACE",
    ONLY_SAMPLES_VARIABLE,
];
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
    /// How many processes have begun. A family counts only the children.
    Starts,
    /// How many of those have accounted for their calls, or have a slot.
    Deliveries,
    /// The offset of the last [slot](Slot), or 0.
    NewestSlot,
    /// The first of some counters, [one of which](moves_at) a process changes when it stirs after a checkpoint.
    Moves,
}

const MOVE_COUNTERS: u64 = 256;
/// Where the messages start.
pub const HEADER_BYTES: u64 = 8 * (Header::Moves as u64 + MOVE_COUNTERS);

/// The offset of a process's counter among [`Header::Moves`]. One that is shared only errs towards saying that it has stirred.
pub fn moves_at(process: u32) -> u64 {
    8 * (Header::Moves as u64 + u64::from(process) % MOVE_COUNTERS)
}

/// The words of a place in which one process keeps its latest dump. It writes two chains of [parts](part_bytes) in turn, so
/// that one is whole whenever it dies. Each part starts with the offset of the next.
#[derive(Clone, Copy)]
pub enum Slot {
    /// The offset of the slot before it, or 0.
    Older,
    /// The id of its process.
    Process,
    /// 1 if the process has nothing that the dump lacks, or else 0.
    IsWhole,
    /// The process's CPU clock after the last dump.
    CpuNs,
    /// How many dumps it has had. That number picks the chain of the last.
    Version,
    /// The offset of the chain's first part. This word and the next two are there for each chain.
    First,
    /// The bytes of the dump, or 0 for none.
    Length,
    /// What the process's [counter](moves_at) was before the dump.
    Moves,
}

impl Slot {
    /// Of the whole slot.
    pub const BYTES: u64 = 8 * (Slot::First as u64 + 2 * 3);

    /// Its offset in the slot, for the dump of that version.
    pub fn offset(self, version: u64) -> u64 {
        8 * (self as u64 + if self as u64 >= Slot::First as u64 { version % 2 * 3 } else { 0 })
    }
}

/// No part is larger.
pub const MOST_PART_BYTES: u64 = 64 << 10;

/// The size of each part of a chain.
pub fn part_bytes() -> impl Iterator<Item = u64> {
    std::iter::successors(Some(2 << 10), |bytes| Some(MOST_PART_BYTES.min(2 * bytes)))
}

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

/// What Linux says of a process in its `status`. Nothing here allocates.
pub struct Status {
    /// As the process itself knows it.
    pub id: u32,
    /// How many seccomp filters it is under.
    pub filters: u32,
    /// Whether it has the tool's name.
    pub is_tool: bool,
}

impl Status {
    /// `process` is an id, or `self`.
    pub fn of(process: impl std::fmt::Display) -> Option<Status> {
        let mut text = [0; 4096];
        let text = read_of(process, "status", &mut text)?;
        let lines = || text.split(|&byte| byte == b'\n').filter_map(|line| str::from_utf8(line).ok());
        let number = |name: &str| lines().find_map(|line| line.strip_prefix(name))?.rsplit('\t').next()?.parse().ok();
        Some(Status {
            id: number("NSpid:").or_else(|| number("Pid:"))?,
            // Before Linux 5.9, only whether there is any.
            filters: number("Seccomp_filters:").or_else(|| number("Seccomp:")).unwrap_or(0),
            is_tool: text.starts_with(b"Name:\tcargo-profiled\n"),
        })
    }
}

fn read_of<'a>(process: impl std::fmt::Display, name: &str, room: &'a mut [u8]) -> Option<&'a [u8]> {
    let mut path = [0; 32];
    write!(&mut path[..], "/proc/{process}/{name}").ok()?;
    let length = fs::File::open(str::from_utf8(&path).ok()?.trim_end_matches('\0')).ok()?.read(room).ok()?;
    Some(&room[..length])
}

/// `field` is as proc(5) numbers it.
fn stat_of<T: std::str::FromStr>(process: u32, field: usize) -> Option<T> {
    let mut text = [0; 512];
    // The name, which is the second, may hold anything.
    let rest = read_of(process, "stat", &mut text)?.rsplit(|&byte| byte == b')').next()?;
    str::from_utf8(rest).ok()?.split(' ').nth(field - 2)?.parse().ok()
}

fn parent_of(process: u32) -> Option<u32> {
    stat_of(process, 4)
}

/// When a process on Linux started, in ticks since the boot.
pub fn started_at(process: u32) -> Option<u64> {
    stat_of(process, 22)
}

/// Puts a dump into `directory` at one stroke.
pub fn leave(directory: &Path, dump: &[u8]) -> io::Result<()> {
    let draft = directory.join(format!("{}-{}", process::id(), UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()));
    fs::File::create_new(&draft)?.write_all(dump)?;
    fs::rename(&draft, draft.with_extension(EXTENSION))
}
