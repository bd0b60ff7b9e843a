//! A counter in front of a probe, for a function under the attribute that looks tiny, but whose source does not prove it.
//!
//! The counter takes calls until its word is a multiple of 8,192, as it is at first. There the gate is shut, and calls go
//! to the probe. The gate is opened only while the probe finds them too short even for an estimate.

use super::Frame;
use crate::live::record::Site;
use std::sync::atomic::AtomicU64;

/// Counts a call, and enters the site if that is to be timed.
///
/// # Safety
/// `word` must be the calling thread's copy of the site's thread-local.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub unsafe fn gated(site: &'static Site, word: *const AtomicU64) -> Frame<true> {
    // SAFETY: the word is this thread's, and no other writes it. A signal cannot split the addition.
    unsafe {
        std::arch::asm!(
            "test dword ptr [{word}], {mask}",
            "jz {is_shut}",
            "add qword ptr [{word}], 1",
            word = in(reg) word,
            mask = const x86::PERIOD - 1,
            is_shut = label {
                // SAFETY: the caller vouches for it.
                return Frame(x86::at_gate(site, unsafe { &*word }, super::stack_pointer()));
            },
            options(nostack),
        );
    }
    Frame(None)
}

/// Only the probe, as a counter would take more than one instruction here, and could lose a signal handler's calls.
///
/// # Safety
/// There is no condition on this processor.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub unsafe fn gated(site: &'static Site, _: *const AtomicU64) -> Frame<true> {
    super::adaptive(site)
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::super::{enter, enter_uncounted, is_counted};
    use super::{AtomicU64, Site};
    use crate::live::record::{Entry, Gate, Node};
    use crate::live::thread;
    use std::sync::atomic::Ordering::Relaxed;

    pub const PERIOD: u32 = 8_192;

    #[cold]
    #[inline(never)]
    pub extern "C" fn at_gate(site: &'static Site, word: &AtomicU64, stack_pointer: usize) -> Option<&'static Node> {
        let recorder = thread::recorder();
        match if site.is_off() { Gate::Open } else { recorder.gate(site) } {
            Gate::Shut if is_counted(site) => None,
            Gate::Shut => enter_uncounted(site, stack_pointer),
            Gate::Look => enter(recorder, site, Entry::AdaptiveCall, stack_pointer),
            Gate::Open => {
                word.fetch_add(thread::get_ready(), Relaxed);
                None
            }
        }
    }
}
