//! A stack for the profiler's own work, as the program's may be small, full, or unable to grow.

use std::cell::UnsafeCell;

const BYTES: usize = 256 << 10;

/// It takes up memory only where it has been used.
#[repr(align(16))]
pub struct SpareStack(UnsafeCell<[u8; BYTES]>);

// SAFETY: it is used only through `run`, by one thread at a time.
unsafe impl Sync for SpareStack {}

impl SpareStack {
    pub const fn new() -> SpareStack {
        SpareStack(UnsafeCell::new([0; BYTES]))
    }

    /// # Safety
    /// Nothing else may be running on it.
    pub unsafe fn run(&self, mut work: &mut dyn FnMut()) {
        extern "C" fn call(work: &mut &mut dyn FnMut()) {
            work();
        }
        // SAFETY: that is the aligned end of memory which the caller vouches for.
        unsafe { call_on(&mut work, call, self.0.get().add(1).cast()) }
    }
}

type Call = extern "C" fn(&mut &mut dyn FnMut());

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[unsafe(naked)]
unsafe extern "C" fn call_on(work: &mut &mut dyn FnMut(), call: Call, top: *mut u8) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("push rbp; mov rbp, rsp; mov rsp, rdx; call rsi; leave; ret");
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        "stp x29, x30, [sp, -16]!; mov x29, sp; mov sp, x2; blr x1; mov sp, x29; ldp x29, x30, [sp], 16; ret"
    );
}

/// Elsewhere the work stays on the thread's own stack.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
unsafe fn call_on(work: &mut &mut dyn FnMut(), call: Call, _: *mut u8) {
    if super::has_room_to_report() {
        call(work);
    }
}
