//! This process's [slot](SlotField) in the tool's mailbox, which has its last checkpoint, and then its last dump.
//!
//! Dumps are written straight to it, so they need no memory of the process's. The caller must have the [turn](super::session) to dump.

use super::mailbox::{self, Mailbox};
use crate::live::base::os::{self, SharedMemory, View};
use crate::live::base::{DumpSink, SharedU64};
use crate::live::thread::checkpoints;
use profiler_report::mailbox_layout::{self, HeaderField, SLOT_BYTES, SlotField};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// With less, as under a limit on the size of files, a dump might be drained and then not fit.
const LEAST_CAPACITY: usize = 1 << 30;

static IS_POSSIBLE: AtomicBool = AtomicBool::new(false);
/// Its offset, or 0.
static OWN: SharedU64 = SharedU64::new(0);

/// This is for load time. qemu and the like cannot widen a mapping, and a dump that was drained into it would be lost.
pub fn start() {
    let suits = |memory: &SharedMemory| {
        memory.capacity >= LEAST_CAPACITY && (os::is_sandboxed() || memory.with_mapped(1 << 17, |_| ()).is_some())
    };
    IS_POSSIBLE.store(mailbox::of_tool().is_some_and(|mailbox| suits(&mailbox.0)), SeqCst);
}

pub fn is_possible() -> bool {
    IS_POSSIBLE.load(SeqCst)
}

/// Has the next dump take another.
pub fn leave() {
    OWN.set(0);
}

struct Writer {
    mailbox: &'static Mailbox,
    view: View<'static>,
    /// The word that has the offset of the next part, and that part's number.
    link: u64,
    parts: usize,
    /// What is left of this one.
    at: NonNull<u8>,
    room: usize,
}

impl Writer {
    fn word(&mut self, offset: u64) -> Option<&AtomicU64> {
        // SAFETY: the word is aligned, and mapped until the view is used again.
        Some(unsafe { self.view.at(offset & !7, 8)?.cast().as_ref() })
    }

    fn set(&mut self, word: SlotField, version: u64, value: u64) -> Option<()> {
        self.word(OWN.get() + word.offset(version)).map(|word| word.store(value, SeqCst))
    }

    fn claim(&mut self) -> Option<()> {
        let (offset, newest) = (self.mailbox.take(SLOT_BYTES), self.mailbox.header(HeaderField::NewestSlot));
        self.word(offset + SlotField::ProcessId.offset(0))?.store(os::process_id().into(), SeqCst);
        let older = self.word(offset + SlotField::PreviousSlot.offset(0))?;
        let _ = newest.fetch_update(SeqCst, SeqCst, |newest| (older.store(newest, SeqCst), Some(offset)).1);
        OWN.set(offset);
        mailbox::note_delivery();
        Some(())
    }

    fn next_part(&mut self) -> Option<()> {
        let (bytes, mailbox) = (mailbox_layout::part_sizes().nth(self.parts.min(16))?, self.mailbox);
        let link = self.word(self.link)?;
        if link.load(SeqCst) == 0 {
            link.store(mailbox.take(bytes), SeqCst);
        }
        self.link = link.load(SeqCst);
        // SAFETY: the part is longer than its link.
        (self.at, self.room) = (unsafe { self.view.at(self.link, bytes)?.add(8) }, bytes as usize - 8);
        self.parts += 1;
        Some(())
    }

    fn write(&mut self, mut bytes: &[u8]) -> Option<()> {
        while !bytes.is_empty() {
            if self.room == 0 {
                self.next_part()?;
            }
            let fitting = bytes.split_off(..self.room.min(bytes.len()))?;
            // SAFETY: the rest of the part is mapped, and is this process's alone.
            unsafe {
                self.at.copy_from_nonoverlapping(NonNull::from(fitting).cast(), fitting.len());
                self.at = self.at.add(fitting.len());
            }
            self.room -= fitting.len();
        }
        Some(())
    }
}

/// Puts what `dump` writes in the place of the last. It `is_whole` if the process would lose nothing by dying after it.
pub fn replace(is_whole: bool, dump: &mut dyn FnMut(&mut DumpSink)) -> Option<()> {
    let mailbox = mailbox::of_tool()?;
    let mut writer =
        Writer { mailbox, view: View::of(&mailbox.0), link: 0, parts: 0, at: NonNull::dangling(), room: 0 };
    if OWN.get() == 0 {
        writer.claim()?;
    }
    let version = writer.word(OWN.get() + SlotField::Version.offset(0))?.load(SeqCst).wrapping_add(1);
    let moves = mailbox.word(mailbox_layout::activity_counter_offset(os::process_id()));
    writer.set(SlotField::IsComplete, version, 0)?;
    writer.set(SlotField::ActivityAtDump, version, moves.load(SeqCst))?;
    checkpoints::MOVES.set(Some(moves));
    writer.link = OWN.get() + SlotField::FirstPart.offset(version);
    let mut length = Some(0);
    dump(&mut DumpSink::to(&mut |bytes| {
        length = length.and_then(|length| writer.write(bytes).map(|()| length + bytes.len() as u64));
    }));
    writer.set(SlotField::Length, version, length?)?;
    writer.set(SlotField::Version, version, version)?;
    writer.set(SlotField::CpuNs, version, os::cpu_ns())?;
    writer.set(SlotField::IsComplete, version, is_whole.into())
}

/// Drops the checkpoint, as its calls have gone elsewhere.
pub fn clear(is_whole: bool) {
    if OWN.get() != 0 {
        replace(is_whole, &mut |_| {});
    }
}
