//! How forked children get their profiles to the parent.
//!
//! They post them to a mailbox in shared memory. Unlike a pipe, that has no descriptor for the program to close or
//! reuse, and never blocks. No lock guards it, so a child may die at any point.

use crate::live::base::shared::Slots;
use crate::live::base::{Link, Settle, Word, memory, os};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};

const SLOTS: usize = 1 << 20;
/// Only the pages that are written take up memory. A child that finds no room reports for itself.
const TEXT_BYTES: usize = 256 << 20;

static MAILBOX: Link<Mailbox> = Link::none();
/// The id that this process got if it was forked, or 0.
static CHILD: AtomicU32 = AtomicU32::new(0);
static HAS_DELIVERED: AtomicBool = AtomicBool::new(false);
/// The process that is forking. The child cannot ask for its parent, which may already be gone.
static FORKING: AtomicU32 = AtomicU32::new(0);
/// The process that forked this one.
static FORKED_BY: AtomicU32 = AtomicU32::new(0);

/// Shared by a process and all its forked descendants. All zeroes is valid.
#[repr(C)]
struct Mailbox {
    owner: AtomicU32,
    forks: AtomicU64,
    deliveries: AtomicU64,
    /// `forks` and `deliveries` when the owner last drained its profile.
    forks_seen: Word,
    deliveries_seen: Word,
    text_taken: AtomicU64,
    /// Each message's offset and length.
    slots: Slots<SLOTS>,
    text: [AtomicU8; TEXT_BYTES],
}

impl Mailbox {
    fn new() -> Option<&'static Mailbox> {
        let memory = memory::lasting_from(os::map_shared, size_of::<Mailbox>())?;
        // SAFETY: the mapping is large enough, aligned, zeroed and lasting, and holds only atomics.
        let mailbox = unsafe { memory.cast::<Mailbox>().as_ref() };
        mailbox.owner.store(std::process::id(), SeqCst);
        Some(mailbox)
    }

    fn is_own(&self) -> bool {
        self.owner.load(SeqCst) == std::process::id()
    }

    /// Whether another process will still read it. An owner that was killed, or left by `_exit`, never closed it.
    fn has_reader(&self) -> bool {
        let owner = self.owner.load(SeqCst);
        let is_running =
            if FORKED_BY.load(Relaxed) == owner { os::parent_id() == owner } else { os::is_running(owner) };
        !self.is_own() && is_running && !self.slots.is_closed()
    }

    fn post(&self, message: &[u8]) -> Option<()> {
        let offset = self.text_taken.fetch_add(message.len() as u64, SeqCst);
        let room = self.text.get(usize::try_from(offset).ok()?..)?.get(..message.len())?;
        room.iter().zip(message).for_each(|(cell, &byte)| cell.store(byte, Relaxed));
        self.slots.post(offset << 32 | message.len() as u64).then_some(())
    }

    fn collect(&self, mut receive: impl FnMut(&[u8])) {
        self.slots.collect(|slot| {
            let cells = self
                .text
                .get((slot >> 32) as usize..)
                .and_then(|rest| rest.get(..slot as u32 as usize))
                .unwrap_or_default();
            // SAFETY: nobody writes a message once it is posted, and an `AtomicU8` is laid out as a byte.
            receive(unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len()) });
        });
    }
}

fn own_mailbox() -> Option<&'static Mailbox> {
    MAILBOX.get().filter(|mailbox| mailbox.is_own())
}

pub extern "C" fn before_fork() {
    os::keeping_errno(|| {
        // A child that has outlived its parent, such as a daemon, collects for its own children.
        if MAILBOX.get().is_some_and(|mailbox| !mailbox.is_own() && !mailbox.has_reader()) {
            MAILBOX.set(None);
        }
        if let Some(mailbox) = MAILBOX.get().or_else(|| Some(MAILBOX.get_or_set(Mailbox::new()?))) {
            mailbox.forks.fetch_add(1, SeqCst);
        }
        FORKING.store(std::process::id(), Relaxed);
    });
}

/// Returns the parent's id.
pub fn become_child() -> u32 {
    CHILD.store(std::process::id(), Relaxed);
    HAS_DELIVERED.store(false, Relaxed);
    FORKED_BY.store(FORKING.load(Relaxed), Relaxed);
    FORKED_BY.load(Relaxed)
}

pub fn is_child() -> bool {
    CHILD.load(Relaxed) != 0
}

/// Whether this very process was forked, and does not just borrow the memory of one that was, as after `vfork`.
#[allow(dead_code, reason = "only some platforms see `exec`")]
pub fn was_forked() -> bool {
    CHILD.load(Relaxed) == std::process::id()
}

/// Posts `message` if this is a forked child whose parent will read it, and says whether it did.
pub fn send_to_parent<M: AsRef<[u8]>>(message: impl FnOnce() -> M) -> bool {
    let reachable = MAILBOX.get().filter(|mailbox| mailbox.has_reader());
    let sent = reachable.and_then(|mailbox| mailbox.post(message().as_ref())).is_some();
    note_delivery();
    sent
}

/// Notes that this child's calls have not been lost: it has sent, printed or serialized them, or has made none.
pub fn note_delivery() {
    if let Some(mailbox) = MAILBOX.get().filter(|mailbox| !mailbox.is_own())
        && !HAS_DELIVERED.swap(true, Relaxed)
    {
        mailbox.deliveries.fetch_add(1, SeqCst);
    }
}

/// Passes on each message that children have posted since the last call.
pub fn collect(receive: impl FnMut(&[u8])) {
    if let Some(mailbox) = own_mailbox() {
        mailbox.collect(receive);
    }
}

pub fn has_mail() -> bool {
    own_mailbox().is_some_and(|mailbox| !mailbox.slots.is_unused())
}

/// Tells children that end from now on to report for themselves.
pub fn close() {
    if let Some(mailbox) = own_mailbox() {
        mailbox.slots.close();
    }
}

/// How many descendants have delivered nothing.
pub fn silent_children(settle: Settle) -> u64 {
    let Some(mailbox) = own_mailbox() else { return 0 };
    let (deliveries, forks) = (mailbox.deliveries.load(SeqCst), mailbox.forks.load(SeqCst));
    let silent = (forks - mailbox.forks_seen.get()).saturating_sub(deliveries - mailbox.deliveries_seen.get());
    if settle == Settle::Drain {
        mailbox.forks_seen.set(forks);
        mailbox.deliveries_seen.set(deliveries);
    }
    silent
}
