//! Reading memory that is not ours.

use std::arch::asm;

/// The word at `address`. It may lie between Rust's values, where a sanitizer would end the program for an ordinary read.
///
/// # Safety
/// It must be aligned, and in a page that can be read.
#[inline(always)]
pub unsafe fn peek(address: u64) -> u64 {
    let word;
    // SAFETY: the caller vouches for the address, and nothing is written.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, [{}]", lateout(reg) word, in(reg) address, options(readonly, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("ldr {}, [{}]", lateout(reg) word, in(reg) address, options(readonly, nostack, preserves_flags));
    }
    word
}
