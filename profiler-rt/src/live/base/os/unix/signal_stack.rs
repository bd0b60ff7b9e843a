//! The stacks that handlers run on.

use super::{keeping_errno, map, unmap};
use crate::live::base::os::is_sandboxed;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::SeqCst;

const SIGNAL_STACK_BYTES: usize = 128 << 10;

pub fn is_on_signal_stack() -> bool {
    keeping_errno(signal_stack).ss_flags & libc::SS_ONSTACK != 0
}

/// Not on a small signal stack, as after a stack overflow.
pub fn has_room_to_report() -> bool {
    let stack = signal_stack();
    stack.ss_flags & libc::SS_ONSTACK == 0 || stack.ss_size >= SIGNAL_STACK_BYTES
}

/// The calling thread's. It has neither a size nor a flag if it may not be asked for.
pub fn signal_stack() -> libc::stack_t {
    let mut stack = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: the call writes only that.
    unsafe { exchange(ptr::null(), &mut stack) };
    stack
}

/// `sigaltstack`, past the runtime's own function of that name. It says whether it succeeded.
unsafe fn exchange(new: *const libc::stack_t, old: *mut libc::stack_t) -> bool {
    // SAFETY: the caller vouches for the pointers.
    !is_sandboxed()
        && unsafe {
            #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
            let failure = super::system_call(libc::SYS_sigaltstack, [new as usize, old as usize]);
            #[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
            let failure = libc::sigaltstack(new, old);
            failure == 0
        }
}

/// Memory that one thread at a time uses as its signal stack.
pub struct SignalStack(AtomicPtr<u8>);

impl SignalStack {
    pub const fn new() -> Self {
        SignalStack(AtomicPtr::new(ptr::null_mut()))
    }

    /// Replaces the calling thread's signal stack, if it has a small one. Rust's has no room for our handler's frame
    /// on top of its own, so the abort that follows a stack overflow would turn into a segmentation fault.
    ///
    /// A thread that is sampled gets ours `even_if_none`, as Rust may be about to give it the small one.
    pub fn install(&self, even_if_none: bool) {
        let current = signal_stack();
        let is_replaceable = current.ss_flags == 0 || even_if_none && current.ss_flags == libc::SS_DISABLE;
        if !is_replaceable || is_sandboxed() || current.ss_size >= SIGNAL_STACK_BYTES {
            return;
        }
        if let Some(memory) = NonNull::new(self.0.load(SeqCst)).or_else(|| map(SIGNAL_STACK_BYTES)) {
            self.0.store(memory.as_ptr(), SeqCst);
            let stack = libc::stack_t { ss_sp: memory.as_ptr().cast(), ss_size: SIGNAL_STACK_BYTES, ss_flags: 0 };
            // SAFETY: the memory is not unmapped, and no other thread gets it, before `remove` is called.
            unsafe { exchange(&stack, ptr::null_mut()) };
        }
    }

    /// Takes it away from the calling thread, and says whether that had it.
    pub fn remove(&self) -> bool {
        let current = signal_stack();
        let disabled = libc::stack_t { ss_flags: libc::SS_DISABLE, ..current };
        // SAFETY: the call only reads its argument.
        current.ss_flags == 0
            && current.ss_sp == self.0.load(SeqCst).cast()
            && unsafe { exchange(&disabled, ptr::null_mut()) }
    }

    /// # Safety
    /// No thread may have it.
    pub unsafe fn free(&self) {
        if let Some(memory) = NonNull::new(self.0.swap(ptr::null_mut(), SeqCst)) {
            // SAFETY: `install` mapped this, and the caller vouches for the rest.
            unsafe { unmap(memory, SIGNAL_STACK_BYTES) };
        }
    }
}
