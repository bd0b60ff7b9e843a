//! The registers and the stack of the code that a signal interrupted.

use super::unwind::Registers;

/// The numbers that unwinding tables have for the stack pointer, the frame pointer and the return address.
pub const REGISTER_NUMBERS: [u64; 3] = if cfg!(target_arch = "x86_64") { [7, 6, 16] } else { [31, 29, 30] };

#[cfg(target_arch = "x86_64")]
pub fn registers(context: &libc::ucontext_t) -> Registers {
    let [counter, stack, frame] =
        [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP].map(|index| context.uc_mcontext.gregs[index as usize] as u64);
    Registers { counter, stack, frame, link: None }
}

/// The `syscall` instruction leaves its return address in `rcx`.
#[cfg(target_arch = "x86_64")]
pub fn is_after_system_call(context: &libc::ucontext_t) -> bool {
    context.uc_mcontext.gregs[libc::REG_RCX as usize] == context.uc_mcontext.gregs[libc::REG_RIP as usize]
}

/// No register tells.
#[cfg(target_arch = "aarch64")]
pub fn is_after_system_call(_: &libc::ucontext_t) -> bool {
    false
}

#[cfg(target_arch = "aarch64")]
pub fn registers(context: &libc::ucontext_t) -> Registers {
    let saved = &context.uc_mcontext;
    Registers { counter: saved.pc, stack: saved.sp, frame: saved.regs[29], link: Some(saved.regs[30]) }
}

/// No page is smaller, so a chunk can be read either whole or not at all.
const CHUNK_BYTES: u64 = 4096;

/// Reads this process's memory by way of the kernel, so that a wrong address is an error and no crash.
pub struct Memory {
    chunk_start: Option<u64>,
    chunk: [u64; CHUNK_BYTES as usize / 8],
}

impl Memory {
    pub fn new() -> Memory {
        Memory { chunk_start: None, chunk: [0; _] }
    }

    pub fn word(&mut self, address: u64) -> Option<u64> {
        let start = address / CHUNK_BYTES * CHUNK_BYTES;
        if self.chunk_start != Some(start) {
            let [to, from] = [self.chunk.as_mut_ptr().cast(), start as *mut _]
                .map(|iov_base| libc::iovec { iov_base, iov_len: CHUNK_BYTES as usize });
            // SAFETY: the call writes only to `chunk`, which is as long as it is told.
            let copied = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
            self.chunk_start = (copied == CHUNK_BYTES as isize).then_some(start);
        }
        self.chunk_start.map(|_| self.chunk[(address - start) as usize / 8])
    }
}
