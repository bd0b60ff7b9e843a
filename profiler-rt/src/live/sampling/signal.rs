//! The handler of the signal that the C library keeps to itself, and so will not set for us.

use crate::live::base::os::{self, Handler, RESERVED_SIGNAL};
use crate::live::base::{SharedArray, SharedU64};
use libc::{c_int, c_void, siginfo_t};

const SA_RESTORER: u64 = 0x0400_0000;

/// The kernel's `sigaction`: the handler, the flags, what it returns to, and the mask.
type Action = [u64; 4];

/// What was there before.
static EARLIER: [SharedU64; 4] = [const { SharedU64::new(0) }; _];

fn exchange(new: Option<&Action>) -> Action {
    let (new, mut old) = (new.map_or(0, |new| new.as_ptr() as usize), [0; 4]);
    if !os::is_sandboxed() {
        // SAFETY: the call reads the one action and writes the other, and any handler in it is the library's or ours.
        unsafe {
            os::system_call(libc::SYS_rt_sigaction, [RESERVED_SIGNAL as usize, new, old.as_mut_ptr() as usize, 8])
        };
    }
    old
}

/// Unwinders know a signal's frame by exactly these bytes.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
extern "C" fn return_from_handler() {
    std::arch::naked_asm!("nop; .byte 0x48, 0xc7, 0xc0, 15, 0, 0, 0; syscall")
}

pub fn take(handler: Handler) {
    let flags = (libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK) as u64;
    #[cfg(target_arch = "x86_64")]
    let (flags, restorer) = (flags | SA_RESTORER, return_from_handler as *const () as u64 + 1);
    #[cfg(not(target_arch = "x86_64"))]
    let (flags, restorer) = (flags & !SA_RESTORER, 0);
    // The program's own handlers must not run on top of ours, and so on another stack than they would have.
    let (own, current) = ([handler as usize as u64, flags, restorer, u64::MAX], exchange(None));
    if current[0] != own[0] {
        EARLIER.set_all(current);
        exchange(Some(&own));
    }
}

pub fn is_taken_by(handler: Handler) -> bool {
    exchange(None)[0] as usize == handler as usize
}

/// By default the signal kills, and one may still be on its way. So it is left ignored.
pub fn give_back() {
    let earlier = EARLIER.get_all();
    exchange(Some(&if earlier[0] as usize == libc::SIG_DFL { [libc::SIG_IGN as u64, 0, 0, 0] } else { earlier }));
}

/// Lets the C library cancel a thread.
pub fn pass_on(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    if let handler @ 2.. = EARLIER[0].get() as usize {
        // SAFETY: anything above `SIG_IGN` is the library's handler, which takes these arguments.
        unsafe { std::mem::transmute::<usize, Handler>(handler)(number, info, context) }
    }
}

/// Takes those that have come for the calling thread while it blocked the signal.
pub fn discard_pending() {
    let (set, at_once) = (1u64 << (RESERVED_SIGNAL - 1), [0u64; 2]);
    let arguments = [(&raw const set) as usize, 0, at_once.as_ptr() as usize, 8];
    // SAFETY: the call only reads the set and the timeout.
    while !os::is_sandboxed() && unsafe { os::system_call(libc::SYS_rt_sigtimedwait, arguments) } > 0 {}
}
