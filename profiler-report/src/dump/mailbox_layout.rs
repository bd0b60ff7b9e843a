//! Where things are in a *mailbox*: the shared memory in which processes leave their [dumps](crate::dump) for the tool, or
//! for the process that forked them.

use std::ops::Range;

/// The 64-bit words that a mailbox starts with. Messages follow, each after the offset of the one before it and its own
/// length.
#[derive(Clone, Copy)]
pub enum HeaderField {
    /// The offset of the last message, or 0.
    NewestMessage,
    /// The bytes that have been given out for messages.
    AllocatedBytes,
    /// How many processes have begun. A family counts only the children.
    StartedProcesses,
    /// How many of those have accounted for their calls, or have a slot.
    DeliveredProcesses,
    /// The offset of the last [slot](SlotField), or 0.
    NewestSlot,
    /// The first of some counters, [one of which](activity_counter_offset) a process changes at its first sign of life after a checkpoint.
    ActivityCounters,
}

const ACTIVITY_COUNTERS: u64 = 256;
/// Where the messages start.
pub const HEADER_BYTES: u64 = 8 * (HeaderField::ActivityCounters as u64 + ACTIVITY_COUNTERS);

/// The offset of a process's counter among [`HeaderField::ActivityCounters`]. One that is shared only errs towards saying that it has run.
pub fn activity_counter_offset(process: u32) -> u64 {
    8 * (HeaderField::ActivityCounters as u64 + u64::from(process) % ACTIVITY_COUNTERS)
}

/// The words of a place in which one process keeps its latest dump. It writes two chains of [parts](part_sizes) in turn, so
/// that one is whole whenever it dies. Each part starts with the offset of the next.
#[derive(Clone, Copy)]
pub enum SlotField {
    /// The offset of the slot before it, or 0.
    PreviousSlot,
    /// The id of its process.
    ProcessId,
    /// 1 if the process has nothing that the dump lacks, or else 0.
    IsComplete,
    /// The process's CPU clock after the last dump.
    CpuNs,
    /// How many dumps it has had. That number picks the chain of the last.
    Version,
    /// The offset of the chain's first part. This word and the next two are there for each chain.
    FirstPart,
    /// The bytes of the dump, or 0 for none.
    Length,
    /// What the process's [counter](activity_counter_offset) was before the dump.
    ActivityAtDump,
}

/// The size of a slot.
pub const SLOT_BYTES: u64 = 8 * (SlotField::FirstPart as u64 + 2 * 3);

impl SlotField {
    /// Its offset in the slot, for the dump of that version.
    pub fn offset(self, version: u64) -> u64 {
        8 * (self as u64 + if self as u64 >= SlotField::FirstPart as u64 { version % 2 * 3 } else { 0 })
    }
}

/// No part is larger.
const MOST_PART_BYTES: u64 = 64 << 10;

/// The size of each part of a chain.
pub fn part_sizes() -> impl Iterator<Item = u64> {
    std::iter::successors(Some(2 << 10), |bytes| Some(MOST_PART_BYTES.min(2 * bytes)))
}

/// Where the messages lie, from the one at `newest` back to the one after that at `known`. `word` reads the mailbox.
pub fn message_ranges(
    newest: u64,
    known: u64,
    word: impl Fn(u64) -> Option<u64>,
) -> impl Iterator<Item = Range<usize>> {
    // A program may have written over it, and made a circle.
    let (mut offset, most) = (newest, word(8 * HeaderField::AllocatedBytes as u64).unwrap_or(0) / 16);
    let next = move || {
        let start = offset.checked_add(16).filter(|_| offset != known && offset != 0)?;
        let end = start.checked_add(word(offset + 8)?)?;
        offset = word(offset)?;
        Some(usize::try_from(start).ok()?..usize::try_from(end).ok()?)
    };
    std::iter::from_fn(next).take(most as usize)
}
