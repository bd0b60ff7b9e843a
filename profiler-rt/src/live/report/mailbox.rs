//! How a process gets its dump to the tool, or to the process that forked it.
//!
//! It posts it to a [mailbox](mailbox_layout) in shared memory. Unlike a pipe, that has no descriptor for the program to close or
//! reuse, and never blocks. No lock guards it, so a child may die at any point.

use crate::live::base::os::{self, SharedMemory};
use crate::live::base::{Arena, AtomicRef, ReadMode, Receiver, SharedArray, SharedU64, settings};
use profiler_report::mailbox_layout::{self, HEADER_BYTES, HeaderField};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// Only the pages that are written take up memory. A child that finds no room reports for itself.
const FAMILY_BYTES: usize = 256 << 20;
/// In [`HeaderField::NewestMessage`]: the owner will read no more.
const CLOSED: u64 = 1 << 63;

static TOOL: AtomicRef<Mailbox> = AtomicRef::none();
/// That of a process and all its forked descendants, where the process makes their report.
static FAMILY: AtomicRef<Mailbox> = AtomicRef::none();
static OWNER: AtomicU32 = AtomicU32::new(0);
/// The owner's last reading of each word of the header.
static SEEN: [SharedU64; 4] = [const { SharedU64::new(0) }; _];
/// The process that forked this one, or 0. The child cannot ask for its parent, which may already be gone.
static FORKED_BY: AtomicU32 = AtomicU32::new(0);
static HAS_DELIVERED: AtomicBool = AtomicBool::new(false);
static ARENA: Arena = Arena::new();

pub struct Mailbox(pub SharedMemory);

impl Mailbox {
    pub fn header(&self, word: HeaderField) -> &AtomicU64 {
        self.word(8 * word as u64)
    }

    /// One of the header's.
    pub fn word(&self, offset: u64) -> &AtomicU64 {
        // SAFETY: the start stays mapped, is aligned, and is only ever used through atomics.
        unsafe { self.0.start.cast::<AtomicU64>().add((offset % HEADER_BYTES / 8) as usize).as_ref() }
    }

    /// The offset of that many bytes, which nobody else gets.
    pub fn take(&self, bytes: u64) -> u64 {
        HEADER_BYTES + self.header(HeaderField::AllocatedBytes).fetch_add(bytes, SeqCst)
    }

    fn post(&self, message: &[u8]) -> bool {
        let bytes = (16 + message.len() as u64).next_multiple_of(8);
        let offset = self.take(bytes);
        // SAFETY: these bytes are mapped and aligned, and have been given to nobody else.
        let fill = |start: std::ptr::NonNull<u8>| unsafe {
            let words = start.add(offset as usize).cast::<u64>();
            words.add(1).write(message.len() as u64);
            words.add(2).cast::<u8>().as_ptr().copy_from(message.as_ptr(), message.len());
            let link = |newest| (newest & CLOSED == 0).then(|| (words.write(newest), offset).1);
            self.header(HeaderField::NewestMessage).fetch_update(SeqCst, SeqCst, link).is_ok()
        };
        usize::try_from(offset + bytes).ok().and_then(|end| self.0.with_mapped(end, fill)) == Some(true)
    }

    fn newest(&self) -> u64 {
        self.header(HeaderField::NewestMessage).load(SeqCst) & !CLOSED
    }
}

/// This is for load time, before the program can have limited its address space or locked it.
pub fn start() {
    TOOL.set(settings::get().mailbox.and_then(|memory| ARENA.keep(Mailbox(memory))));
    // Another copy of the runtime stands for the process.
    HAS_DELIVERED.store(TOOL.get().is_none() || super::shared_state::neighbours().next().is_some(), Relaxed);
    if !HAS_DELIVERED.load(Relaxed) {
        count(HeaderField::StartedProcesses);
    }
    if settings::REPORTS_BY_ITSELF {
        found_family();
    }
}

fn found_family() {
    FAMILY.set(SharedMemory::new(FAMILY_BYTES).and_then(|memory| ARENA.keep(Mailbox(memory))));
    OWNER.store(os::process_id(), Relaxed);
    SEEN.set_all([0; 4]);
}

/// Unmaps them, as this code is being unloaded.
pub fn end() {
    crate::live::thread::checkpoints::MOVES.set(None);
    // SAFETY: no thread can be running code that is being unloaded.
    [&TOOL, &FAMILY].into_iter().filter_map(AtomicRef::get).for_each(|mailbox| unsafe { mailbox.0.unmap() });
}

/// Maps room for messages now, as the program is about to sandbox itself.
pub fn widen() {
    for (link, mailbox) in [&TOOL, &FAMILY].into_iter().filter_map(|link| Some((link, link.get()?))) {
        let bytes = (mailbox.header(HeaderField::AllocatedBytes).load(SeqCst) as usize)
            .saturating_add(os::bytes_to_set_aside());
        let wide = mailbox.0.widened(bytes.min(mailbox.0.capacity));
        link.set(wide.and_then(|memory| ARENA.keep(Mailbox(memory))).or(Some(mailbox)));
    }
}

pub fn of_tool() -> Option<&'static Mailbox> {
    TOOL.get()
}

/// Whether a dump would go to the tool.
pub fn is_for_tool() -> bool {
    TOOL.get().is_some() && parents().is_none()
}

fn own() -> Option<&'static Mailbox> {
    FAMILY.get().filter(|_| !is_descendant())
}

fn is_descendant() -> bool {
    OWNER.load(Relaxed) != os::process_id()
}

/// The family's, if another process will still read it. An owner that was killed never closed it.
fn parents() -> Option<&'static Mailbox> {
    let owner = OWNER.load(Relaxed);
    let is_open = |mailbox: &&Mailbox| mailbox.header(HeaderField::NewestMessage).load(SeqCst) & CLOSED == 0;
    FAMILY.get().filter(is_open).filter(|_| is_descendant() && os::is_running(owner, FORKED_BY.load(Relaxed) == owner))
}

/// Whether there is a mailbox that a dump would go to.
pub fn has_reader() -> bool {
    parents().or(TOOL.get()).is_some()
}

fn count(word: HeaderField) {
    TOOL.get().or(FAMILY.get()).map(|mailbox| mailbox.header(word).fetch_add(1, SeqCst));
}

pub extern "C" fn before_fork() {
    // A child that has outlived its parent, such as a daemon, collects for its own children.
    if FAMILY.get().is_some() && is_descendant() && os::keeping_errno(parents).is_none() {
        os::keeping_errno(found_family);
    }
}

pub fn become_child(parent: u32) {
    count(HeaderField::StartedProcesses);
    HAS_DELIVERED.store(false, Relaxed);
    FORKED_BY.store(parent, Relaxed);
    if parent == os::process_id() {
        // It has the same id in a namespace of its own.
        OWNER.store(0, Relaxed);
    }
}

pub fn is_child() -> bool {
    FORKED_BY.load(Relaxed) != 0
}

/// Posts `dump` to a process that will read it, and says whether there is one.
pub fn post(dump: &[u8]) -> bool {
    note_delivery();
    parents().into_iter().chain(TOOL.get()).any(|mailbox| mailbox.post(dump))
}

/// Notes that this process's calls have not been lost: it has sent, printed or serialized them, or has made none.
pub fn note_delivery() {
    if (TOOL.get().is_some() || own().is_none()) && !HAS_DELIVERED.swap(true, Relaxed) {
        count(HeaderField::DeliveredProcesses);
    }
}

/// Passes on each message that children have posted since they were last drained.
pub fn collect(mode: ReadMode, receive: Receiver) {
    let (Some(mailbox), known) = (own(), &SEEN[HeaderField::NewestMessage as usize]) else { return };
    let newest = mailbox.newest();
    let end = (HEADER_BYTES + mailbox.header(HeaderField::AllocatedBytes).load(SeqCst)).min(mailbox.0.capacity as u64);
    // SAFETY: all that is read lies before the end, and nobody writes a message once it is posted.
    let read = |start: std::ptr::NonNull<u8>| unsafe {
        let word = |offset: u64| (offset < end - 7).then(|| start.add(offset as usize).cast::<u64>().read_unaligned());
        for place in mailbox_layout::message_ranges(newest, known.get(), word).filter(|place| place.end as u64 <= end) {
            receive(std::slice::from_raw_parts(start.add(place.start).as_ptr(), place.len()));
        }
        if mode == ReadMode::Drain {
            known.set(newest);
        }
    };
    if newest != known.get() {
        mailbox.0.with_mapped(end as usize, read);
    }
}

pub fn has_mail() -> bool {
    own().is_some_and(|mailbox| mailbox.newest() != 0)
}

/// Tells children that end from now on to report for themselves.
pub fn close() {
    own().map(|mailbox| mailbox.header(HeaderField::NewestMessage).fetch_or(CLOSED, SeqCst));
}

/// How many descendants have delivered nothing.
pub fn silent_children(mode: ReadMode) -> u64 {
    let Some(mailbox) = own() else { return 0 };
    let [deliveries, forks] = [HeaderField::DeliveredProcesses, HeaderField::StartedProcesses].map(|word| {
        let (now, seen) = (mailbox.header(word).load(SeqCst), &SEEN[word as usize]);
        let new = now.saturating_sub(seen.get());
        seen.add(if mode == ReadMode::Drain { new } else { 0 });
        new
    });
    forks.saturating_sub(deliveries)
}
