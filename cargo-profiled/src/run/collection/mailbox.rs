//! The tool's side of a [mailbox](mailbox_layout).

use super::Sum;
use super::watch::Watch;
use profiler_report::mailbox_layout::{self, HeaderField, SLOT_BYTES, SlotField};
use rustix::fs::{MemfdFlags, SealFlags};
use rustix::process::{Resource, getrlimit};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

/// Only what is written takes up memory.
const CAPACITY: u64 = 64 << 30;

pub struct Mailbox {
    pub file: File,
    /// The offset of the last message that has been drained, and those of such slots.
    known: u64,
    drained_slots: HashSet<u64>,
    known_lost: u64,
}

/// What a slot had at one moment.
struct Contents {
    dump: Vec<u8>,
    is_whole: bool,
    /// Whether the process has stirred since.
    has_moved: bool,
}

impl Mailbox {
    pub fn new() -> io::Result<Mailbox> {
        let file =
            File::from(rustix::fs::memfd_create("cargo-profiled", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
        file.set_len(CAPACITY.min(getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX)))?;
        Ok(Mailbox { file, known: 0, drained_slots: HashSet::new(), known_lost: 0 })
    }

    /// Says whether no process has it any more. The kernel seals it against writing only then.
    pub fn close(&self) -> bool {
        rustix::fs::fcntl_add_seals(&self.file, SealFlags::WRITE) != Err(rustix::io::Errno::BUSY)
    }

    pub fn is_mapped_by(&self, process: u32) -> bool {
        let inode = self.file.metadata().map_or(0, |metadata| metadata.ino()).to_string();
        let is_own = |line: &str| line.contains("/memfd:") && line.split_whitespace().nth(4) == Some(&inode);
        fs::read(format!("/proc/{process}/maps")).is_ok_and(|maps| String::from_utf8_lossy(&maps).lines().any(is_own))
    }

    fn read_u64(&self, offset: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        self.file.read_exact_at(&mut bytes, offset).ok().map(|()| u64::from_ne_bytes(bytes))
    }

    fn header(&self, field: HeaderField) -> u64 {
        self.read_u64(8 * field as u64).unwrap_or(0)
    }

    /// What was written is no larger than the memory that the file takes.
    fn most_bytes(&self) -> u64 {
        self.file.metadata().map_or(0, |metadata| metadata.blocks() * 512)
    }

    fn slot_field(&self, slot: u64, field: SlotField, version: u64) -> Option<u64> {
        self.read_u64(slot.checked_add(field.offset(version))?)
    }

    pub fn cpu_ns_at_dump(&self, slot: u64) -> u64 {
        self.slot_field(slot, SlotField::CpuNs, 0).unwrap_or(0)
    }

    /// The offset of each slot and the id of its process, from the newest back to the one after `known`.
    pub fn slots(&self, known: u64) -> Vec<(u64, u32)> {
        let older = |&slot: &u64| self.slot_field(slot, SlotField::PreviousSlot, 0);
        let slots = std::iter::successors(Some(self.header(HeaderField::NewestSlot)), older);
        // A program may have written over it, and made a circle.
        let slots =
            slots.take_while(|&slot| slot != 0 && slot != known).take((self.most_bytes() / SLOT_BYTES) as usize);
        slots.filter_map(|slot| Some((slot, self.slot_field(slot, SlotField::ProcessId, 0)? as u32))).collect()
    }

    /// `None` if it is damaged, or the process has replaced it meanwhile.
    fn contents(&self, slot: u64, process: u32) -> Option<Contents> {
        let is_whole = self.slot_field(slot, SlotField::IsComplete, 0)? == 1;
        let version = self.slot_field(slot, SlotField::Version, 0)?;
        let [mut part, length, moves] = [SlotField::FirstPart, SlotField::Length, SlotField::ActivityAtDump]
            .map(|field| self.slot_field(slot, field, version).unwrap_or(0));
        let mut dump = vec![0; Some(length).filter(|&length| length <= self.most_bytes())? as usize];
        let (mut rest, mut sizes) = (&mut dump[..], mailbox_layout::part_sizes());
        while !rest.is_empty() {
            let piece = rest.split_off_mut(..rest.len().min(sizes.next()? as usize - 8))?;
            self.file.read_exact_at(piece, part.checked_add(8)?).ok()?;
            part = self.read_u64(part)?;
        }
        let has_moved = self.read_u64(mailbox_layout::activity_counter_offset(process)) != Some(moves);
        (self.slot_field(slot, SlotField::Version, 0)? == version).then_some(Contents { dump, is_whole, has_moved })
    }

    /// Adds the messages that have not been drained, and returns the offset of the last.
    fn add_messages(&self, sum: &mut Sum) -> io::Result<u64> {
        let (newest, most_bytes) = (self.header(HeaderField::NewestMessage), self.most_bytes());
        let places = Vec::from_iter(mailbox_layout::message_ranges(newest, self.known, |offset| self.read_u64(offset)));
        for place in places.into_iter().rev().filter(|place| place.len() as u64 <= most_bytes) {
            let mut dump = vec![0; place.len()];
            self.file.read_exact_at(&mut dump, place.start as u64)?;
            sum.add(&dump);
        }
        Ok(newest)
    }

    /// Everything so far, with the checkpoints of the processes that still run. It fails if one is being replaced.
    pub fn peek(&self, watch: &Watch) -> Option<Sum> {
        let mut sum = Sum::default();
        self.add_messages(&mut sum).ok()?;
        for (slot, process) in self.slots(0).into_iter().rev() {
            let Contents { dump, is_whole, has_moved } = self.contents(slot, process)?;
            let idle_until_ns = watch.life(slot).filter(|_| !is_whole && !has_moved).map_or(0, |life| life.idle_at_ns);
            sum.add_until(&dump, idle_until_ns, |_| {});
        }
        Some(sum)
    }

    /// Adds what has come since the last call from the processes that have ended, which is all of them if it `is_unused`.
    pub fn drain(&mut self, sum: &mut Sum, watch: &Watch, is_unused: bool) -> io::Result<()> {
        self.known = self.add_messages(sum)?;
        for (slot, process) in self.slots(0).into_iter().rev() {
            if self.drained_slots.contains(&slot) {
                continue;
            }
            let life = watch.life(slot);
            let has_ended = is_unused || life.is_some_and(|life| life.gone_at_ns.is_some());
            match self.contents(slot, process) {
                Some(Contents { dump, is_whole: true, .. }) if has_ended || !dump.is_empty() => sum.add(&dump),
                Some(Contents { dump, has_moved, .. }) if has_ended => {
                    let idle_until_ns = life.filter(|_| !has_moved).map_or(0, |life| life.idle_at_ns);
                    let gone_at_ns = life.and_then(|life| life.gone_at_ns).unwrap_or_else(super::watch::now_ns);
                    sum.add_cut_short(&dump, idle_until_ns, gone_at_ns, life.map_or(0, |life| life.resident_bytes));
                }
                None if has_ended => sum.lost_processes += 1,
                _ => continue,
            }
            self.drained_slots.insert(slot);
        }
        if is_unused {
            let lost =
                self.header(HeaderField::StartedProcesses).saturating_sub(self.header(HeaderField::DeliveredProcesses));
            sum.lost_processes += lost.saturating_sub(std::mem::replace(&mut self.known_lost, lost));
        }
        Ok(())
    }
}
