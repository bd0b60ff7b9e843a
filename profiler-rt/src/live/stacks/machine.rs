//! The registers and the stack of running code, and of code that a signal interrupted.

use super::peek;
use super::unwind::Registers;
use crate::live::base::{SharedU64, os};

/// The numbers that unwinding tables have for the stack pointer, the frame pointer and the return address.
pub const REGISTER_NUMBERS: [u64; 3] = if cfg!(target_arch = "x86_64") { [7, 6, 16] } else { [31, 29, 30] };

#[cfg(target_arch = "x86_64")]
pub fn registers(context: &libc::ucontext_t) -> Registers {
    let [counter, stack, frame] =
        [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP].map(|index| context.uc_mcontext.gregs[index as usize] as u64);
    Registers { counter, stack, frame, link: None }
}

/// Whether the code has just come back from a system call. The instruction leaves its return address in `rcx`, and is two bytes
/// before that if it is to be made again.
#[cfg(target_arch = "x86_64")]
pub fn has_made_system_call(context: &libc::ucontext_t) -> bool {
    let [after_call, counter] = [libc::REG_RCX, libc::REG_RIP].map(|index| context.uc_mcontext.gregs[index as usize]);
    matches!(after_call.wrapping_sub(counter), 0 | 2)
}

/// Here only the instruction before tells.
#[cfg(target_arch = "aarch64")]
pub fn has_made_system_call(context: &libc::ucontext_t) -> bool {
    const SVC: u32 = 0xd400_0001;
    let address = context.uc_mcontext.pc.wrapping_sub(4);
    Memory::new().word(address & !7).is_some_and(|word| (word >> (address % 8 * 8)) as u32 == SVC)
}

#[cfg(target_arch = "aarch64")]
pub fn registers(context: &libc::ucontext_t) -> Registers {
    let saved = &context.uc_mcontext;
    Registers { counter: saved.pc, stack: saved.sp, frame: saved.regs[29], link: Some(saved.regs[30]) }
}

/// No page is smaller.
const PAGE_BYTES: u64 = 4096;

/// Reads the stack, so that a wrong address is an error and no crash.
pub struct Memory {
    readable_page: Option<u64>,
}

impl Memory {
    pub fn new() -> Memory {
        Memory { readable_page: None }
    }

    pub fn word(&mut self, address: u64) -> Option<u64> {
        let page = Some(address / PAGE_BYTES).filter(|&page| page > 0 && address.is_multiple_of(8))?;
        if self.readable_page != Some(page) {
            // The kernel reads a set of signals before it finds that there is no such thing to do with it. Unlike
            // `process_vm_readv`, this is a call that few seccomp filters forbid.
            // SAFETY: the call fails either way, and changes nothing.
            let ask = || unsafe { os::system_call(libc::SYS_rt_sigprocmask, [usize::MAX, address as usize, 0, 8]) };
            self.readable_page = (!os::is_sandboxed() && ask() == -libc::EINVAL as isize).then_some(page);
        }
        // SAFETY: the word is aligned, and its page can be read.
        self.readable_page.map(|_| unsafe { peek(address) })
    }
}

/// The part of a thread's stack that is known to be there, and so can be read with no system call.
pub struct OwnStack {
    low: SharedU64,
    high: SharedU64,
}

impl OwnStack {
    /// Anything this far below the known part is taken for another stack, such as a coroutine's.
    const LONGEST_STEP: u64 = 1 << 20;

    /// `top` is what [`stack_top`](crate::live::base::os::stack_top) gives.
    pub fn start(&self, top: usize) {
        // SAFETY: the call takes a plain number. The kernel keeps those bytes above the main thread's first frame.
        let top = if top == 0 { unsafe { libc::getauxval(libc::AT_RANDOM) } } else { top as u64 };
        [&self.low, &self.high].into_iter().for_each(|end| end.set(top / PAGE_BYTES * PAGE_BYTES + PAGE_BYTES));
    }

    /// A guard page lies between it and any other memory.
    #[inline]
    pub(super) fn extend_to(&self, address: u64) {
        while (1..Self::LONGEST_STEP).contains(&self.low.get().wrapping_sub(address))
            && Memory::new().word(self.low.get() - PAGE_BYTES).is_some()
        {
            self.low.set(self.low.get() - PAGE_BYTES);
        }
    }

    #[inline]
    pub(super) fn word(&self, address: u64) -> Option<u64> {
        // SAFETY: the word is aligned, and in pages that last as long as the calling thread.
        ((self.low.get()..self.high.get()).contains(&address) && address.is_multiple_of(8))
            .then(|| unsafe { peek(address) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg_attr(target_arch = "aarch64", ignore = "qemu does not read the set first")]
    fn an_unreadable_address_is_no_crash() {
        // SAFETY: the mapping is at an address of the kernel's choice.
        let guard = unsafe { libc::mmap(std::ptr::null_mut(), 4096, 0, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0) };
        let (word, mut memory) = (7u64, Memory::new());
        let addresses = [std::ptr::from_ref(&word).expose_provenance() as u64, guard as u64, 8, 1 << 62];
        assert_eq!(addresses.map(|address| memory.word(address)), [Some(7), None, None, None]);
    }
}
