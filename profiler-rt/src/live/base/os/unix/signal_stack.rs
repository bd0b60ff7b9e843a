//! The stacks that handlers run on.

use super::{keeping_errno, map, unmap};
use crate::live::base::os::is_sandboxed;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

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
#[derive(Default)]
pub struct SignalStack {
    memory: AtomicPtr<u8>,
    bytes: AtomicUsize,
    /// The start and the size of the program's own, while this stands in for it; or zeroes.
    programs: [AtomicUsize; 2],
}

impl SignalStack {
    /// Replaces the calling thread's signal stack, if it has a small one. Rust's has no room for our handler's frame
    /// on top of its own, so the abort that follows a stack overflow would turn into a segmentation fault.
    ///
    /// A thread that is sampled gets ours `even_if_none`, as Rust may be about to give it the small one.
    pub fn install(&self, even_if_none: bool) {
        let current = signal_stack();
        let is_replaceable = current.ss_flags == 0 || even_if_none && current.ss_flags == libc::SS_DISABLE;
        if is_replaceable && current.ss_size < SIGNAL_STACK_BYTES {
            self.put_in_place(SIGNAL_STACK_BYTES);
        }
    }

    /// Takes the place of the one that the program has just given the calling thread. Programs free theirs without telling
    /// the kernel, which is safe only while no signal comes, and samples do come.
    pub fn stand_in(&self) -> bool {
        let current = signal_stack();
        let is_own = self.is(&current);
        let stands_in = !is_own
            && current.ss_flags & libc::SS_ONSTACK == 0
            && self.put_in_place(current.ss_size.max(SIGNAL_STACK_BYTES));
        // It may have put ours back.
        let programs = if stands_in { [current.ss_sp.addr(), current.ss_size] } else { [0; 2] };
        self.programs.iter().zip(programs).for_each(|(word, own)| word.store(own, SeqCst));
        stands_in || is_own
    }

    /// Turns what the kernel has said of the calling thread's into what the program expects.
    pub fn disguise(&self, stack: &mut libc::stack_t) {
        let [start, bytes] = self.programs.each_ref().map(|word| word.load(SeqCst));
        if bytes > 0 && stack.ss_sp == self.memory.load(SeqCst).cast() {
            (stack.ss_sp, stack.ss_size) = (ptr::with_exposed_provenance_mut(start), bytes);
        }
    }

    fn is(&self, stack: &libc::stack_t) -> bool {
        stack.ss_flags == 0 && stack.ss_sp == self.memory.load(SeqCst).cast()
    }

    /// The calling thread must not have it.
    fn put_in_place(&self, bytes: usize) -> bool {
        if is_sandboxed() {
            return false;
        }
        if self.bytes.load(SeqCst) < bytes {
            // A smaller one stays mapped: the program may have saved its address, to put it back later.
            let Some(memory) = map(bytes) else { return false };
            self.memory.store(memory.as_ptr(), SeqCst);
            self.bytes.store(bytes, SeqCst);
        }
        self.programs[1].store(0, SeqCst);
        let stack =
            libc::stack_t { ss_sp: self.memory.load(SeqCst).cast(), ss_size: self.bytes.load(SeqCst), ss_flags: 0 };
        // SAFETY: the memory is not unmapped, and no other thread gets it, before `remove` is called.
        unsafe { exchange(&stack, ptr::null_mut()) }
    }

    /// Takes it away from the calling thread, and says whether that had it.
    pub fn remove(&self) -> bool {
        let current = signal_stack();
        let disabled = libc::stack_t { ss_flags: libc::SS_DISABLE, ..current };
        // SAFETY: the call only reads its argument.
        self.is(&current) && unsafe { exchange(&disabled, ptr::null_mut()) }
    }

    /// # Safety
    /// No thread may have it.
    pub unsafe fn free(&self) {
        if let Some(memory) = NonNull::new(self.memory.swap(ptr::null_mut(), SeqCst)) {
            // SAFETY: `put_in_place` mapped this, and the caller vouches for the rest.
            unsafe { unmap(memory, self.bytes.swap(0, SeqCst)) };
        }
    }
}
