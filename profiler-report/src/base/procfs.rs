//! What Linux says of a process in `/proc`.

use std::fs;
use std::io::{Read, Write};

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
