//! A counter in front of a probe, for a function under the attribute that looks tiny, but whose source does not prove it.
//!
//! The counter takes calls until its word is a multiple of [`PERIOD`], as it is at first. There the gate is shut, and calls go
//! to the probe. That opens the gate only while it finds them too short even for an estimate.

use super::{Frame, enter_uncounted, is_counted, stack_pointer};
use crate::live::record::{Node, Site};
use crate::live::thread;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const PERIOD: u32 = 8_192;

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
    // SAFETY: the word is this thread's, and no other writes it. A signal cannot split the addition.
    unsafe {
        std::arch::asm!(
            "test dword ptr [{word}], {mask}",
            "jz {is_shut}",
            "add qword ptr [{word}], 1",
            word = in(reg) word,
            mask = const PERIOD - 1,
            is_shut = label { return false },
            options(nostack),
        );
    }
    true
}

#[cold]
#[inline(never)]
extern "C" fn at_gate(site: &'static Site, word: &AtomicU64, stack_pointer: usize) -> Option<&'static Node> {
    if !thread::recorder().opens_gate(site) {
        return enter_uncounted(site, stack_pointer);
    }
    word.fetch_add(thread::get_ready(), Relaxed);
    None
}
