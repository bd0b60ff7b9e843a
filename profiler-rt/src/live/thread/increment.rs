//! Making sure, at the start of a counter, that the runtime knows of the thread. Probes do not use this.
//!
//! A branch to a call would keep every loop around it from being vectorised. So the test is one `asm!` that is declared
//! pure, which the optimiser takes out of loops, and merges with those of the functions that it inlines. That goes beyond
//! Rust's rules. It rests on a thread getting the same answer each time, unless the profiler's own code is on its stack.

use super::UNATTACHED;
use crate::live::record::Recorder;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

// A copy of the thread's recorder, at an address that the optimiser may keep.
crate::__profiler_thread_local!(RECORDER: AtomicPtr<Recorder> = AtomicPtr::new((&raw const UNATTACHED).cast_mut()));

/// Has the calling thread's counters go by `recorder`.
#[inline(never)]
pub fn follow(recorder: &'static Recorder) {
    let slot = crate::__profiler_address_of!(RECORDER);
    // SAFETY: it is this thread's, and has no destructor.
    unsafe { (*slot).store(std::ptr::from_ref(recorder).cast_mut(), Relaxed) };
}

/// Only ELF can have the rare path after the end of the function.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
macro_rules! if_zero {
    ($code:literal) => {
        concat!("jz 3f\n2:\n.subsection 1\n3:", $code, "\njmp 2b\n.previous")
    };
}
#[cfg(all(target_arch = "x86_64", not(target_os = "linux")))]
macro_rules! if_zero {
    ($code:literal) => {
        concat!("jnz 2f\n", $code, "\n2:")
    };
}

/// What a call adds to its counter: 1, or 0 while the thread is muted. Using it keeps the test from being removed.
#[inline(always)]
#[allow(clippy::pointers_in_nomem_asm_block, reason = "what it reads gives the same answer each time")]
pub fn increment() -> u64 {
    let slot = crate::__profiler_address_of!(RECORDER);
    let increment: u64;
    // SAFETY: the slot holds a `&'static Recorder`, which starts with its increment. The call changes no register but the
    // flags, leaves the increment in place of the word below it, and does not unwind.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!(
            "mov {increment}, [{increment}]",
            "mov {increment}, [{increment}]",
            "test {increment}, {increment}",
            if_zero!("push rax; call {attach}; pop {increment}"),
            increment = inout(reg) slot => increment,
            attach = sym super::saving_registers::attach,
            options(pure, nomem),
        );
    }
    // SAFETY: the same, but that the call returns the increment.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!(
            "ldr x0, [x0]",
            "ldr x0, [x0]",
            "cbnz x0, 2f",
            "bl {attach}",
            "2:",
            inout("x0") slot => increment,
            attach = sym super::attach_for_counters,
            clobber_abi("C"),
            options(pure, nomem),
        );
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    {
        // SAFETY: the slot is this thread's, and holds a `&'static Recorder`.
        let recorder = unsafe { &*(*slot).load(Relaxed) };
        increment = if recorder.counter_increment.get() == 0 { super::attach_for_counters() } else { 1 };
    }
    increment
}
