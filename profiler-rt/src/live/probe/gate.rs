//! A counter in front of a probe, for a function under the attribute that looks tiny, but whose source does not prove it.
//!
//! The gate is shut at first, and calls go to the probe. That opens it for a while if it finds them too short even for an
//! estimate. [`Counted::calls`] says what the word holds.

use super::{Frame, enter_uncounted, is_counted, stack_pointer};
use crate::live::record::{Counted, Node, Site};
use crate::live::thread;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Counts a call, and enters the site if that is to be timed.
///
/// # Safety
/// `word` must be the calling thread's copy of the site's thread-local.
#[inline(always)]
pub unsafe fn gated(site: &'static Site, word: *const AtomicU64) -> Frame<true> {
    // SAFETY: the caller vouches for it.
    let word = unsafe { &*word };
    Frame(if passes(word) || is_counted(site) { None } else { at_gate(site, word, stack_pointer()) })
}

/// Counts a call, unless the gate is shut.
#[inline(always)]
fn passes(word: &AtomicU64) -> bool {
    // SAFETY: the word is this thread's, and no other writes it. A signal cannot split an instruction, and a handler
    // between the two finds the gate shut.
    unsafe {
        std::arch::asm!(
            "sub dword ptr [{word}], 1",
            "js {is_shut}",
            word = in(reg) word,
            is_shut = label {
                // SAFETY: as above.
                unsafe { std::arch::asm!("add dword ptr [{}], 1", in(reg) word, options(nostack)) };
                return false;
            },
            options(nostack),
        );
    }
    true
}

#[cold]
#[inline(never)]
extern "C" fn at_gate(site: &'static Site, word: &AtomicU64, stack_pointer: usize) -> Option<&'static Node> {
    let open = || thread::attach_for_counters() == 1 && word.fetch_update(Relaxed, Relaxed, Counted::opened).is_ok();
    if thread::recorder().opens_gate(site) && open() { None } else { enter_uncounted(site, stack_pointer) }
}
