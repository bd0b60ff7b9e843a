//! Reading what Rust has no name for: registers, and memory that is not ours.

use super::unwind::Registers;
use std::arch::asm;

/// The registers of the function that this is inlined into. They lead to its callers for as long as it runs.
#[inline(always)]
pub fn here() -> Registers {
    let (counter, stack, frame);
    // SAFETY: this only copies registers. Without `nostack`, the function's frame is complete by then.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, rbp; mov {}, rsp; 2: lea {}, [rip + 2b]", out(reg) frame, out(reg) stack, out(reg) counter, options(nomem));
        #[cfg(target_arch = "aarch64")]
        asm!("mov {}, x29; mov {}, sp; adr {}, .", out(reg) frame, out(reg) stack, out(reg) counter, options(nomem));
    }
    Registers { counter, stack, frame, link: None }
}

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
