//! The part of a probe that is inlined into the user's code, for x86-64 Linux and Windows.
//!
//! What a counted call costs is mostly what it stops the optimiser from doing. So entry and exit are one `asm!` each,
//! with no branch, call or clobbered register that the compiler can see. Each has a stub for its rare slow path, which
//! `.subsection` puts after the end of the function, in the same section, so that the linker keeps or drops both.
//! Windows has no subsections, so there the usual path jumps over the stub.
//!
//! Neither is `nomem` or `nostack`, since they do write memory and their stubs do push. That costs nothing measurable.

use super::keeping_all;
use crate::live::record::assembly::usual_calls;
use crate::live::record::{Entry, Node, Site};
use crate::live::thread;
pub use crate::live::thread::current::RECORDER;
pub use std::arch::asm;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// What a call carries from its entry to its exit. It is negative if the call is timed, and is then the complement of
/// its node's address. Otherwise it is whatever the entry left in the register, and so costs no instruction.
#[derive(Clone, Copy)]
pub struct Token(isize);

impl Token {
    /// # Safety
    /// `value` must be what an entry has just left.
    #[inline(always)]
    pub unsafe fn new(value: isize) -> Token {
        Token(value)
    }

    #[inline(always)]
    pub(super) fn is_timed(self) -> bool {
        self.0 < 0
    }
}

/// Counts a call of the static `$site`, enters it unless it is on the fast path, and gives the [`Token`].
///
/// Each copy that the compiler makes of this has a cell of its own, which the runtime fills with the offset of the
/// site's word. The site itself may be in another library, and would take one more load and register to reach.
#[doc(hidden)]
#[macro_export]
#[collapse_debuginfo(no)]
macro_rules! __profiler_enter {
    ($site:ident) => {
        // SAFETY: `RECORDER` is this thread's recorder, and a cell always holds the offset of one of its words. One
        // `inc` cannot be split by a signal, and only this thread writes them; those of a closed recorder mean nothing.
        // `enter` changes no register but the flags, and does not unwind.
        unsafe {
            let __profiler_token;
            $crate::__private::asm!(
                $crate::__profiler_entry_code!(),
                out(reg) __profiler_token,
                out(reg) _,
                sym $crate::__private::RECORDER,
                sym $site,
                sym $crate::__private::enter,
            );
            $crate::__private::Token::new(__profiler_token)
        }
    };
}

/// The operands are the token, a spare register, `RECORDER`, the site and `enter`.
#[cfg(not(windows))]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_entry_code {
    () => {
        "mov {0}, qword ptr [rip + {2}@GOTTPOFF]
        mov {0}, qword ptr fs:[{0}]
        mov {1:e}, dword ptr [rip + 4f]
        inc dword ptr [{0} + {1}]
        jns 3f
        2:
        .subsection 1
        3: lea {1}, [rip + 4f]
        push {1}
        push qword ptr [rip + {3}@GOTPCREL]
        call qword ptr [rip + {4}@GOTPCREL]
        pop {0}
        pop {1}
        jmp 2b
        .previous
        .pushsection .bss.profiler_rt, \"aw\", @nobits
        .balign 4
        4: .zero 4
        .popsection"
    };
}

/// The same for Windows.
#[cfg(windows)]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_entry_code {
    () => {
        "mov {1:e}, dword ptr [rip + _tls_index]
        mov {0}, qword ptr gs:[0x58]
        mov {0}, qword ptr [{0} + 8 * {1}]
        mov {0}, qword ptr [{0} + {2}@SECREL32]
        mov {1:e}, dword ptr [rip + 4f]
        inc dword ptr [{0} + {1}]
        js 2f
        lea {1}, [rip + 4f]
        push {1}
        lea {1}, [rip + {3}]
        push {1}
        call {4}
        pop {0}
        pop {1}
        2:
        .pushsection .bss, \"bw\"
        .balign 4
        4: .zero 4
        .popsection"
    };
}

#[cfg(not(windows))]
macro_rules! exit_code {
    () => {
        "test {token}, {token}
        js 3f
        2:
        .subsection 1
        3: push {token}
        call qword ptr [rip + {exit}@GOTPCREL]
        pop {token}
        jmp 2b
        .previous"
    };
}

#[cfg(windows)]
macro_rules! exit_code {
    () => {
        "test {token}, {token}
        jns 2f
        push {token}
        call {exit}
        pop {token}
        2:"
    };
}

#[inline(always)]
pub(super) fn exit_if_timed(token: Token) {
    // SAFETY: a negative token is from `enter`. `exit` leaves it on the stack as it was, changes no register but the
    // flags, and does not unwind.
    unsafe {
        asm!(
            exit_code!(),
            exit = sym exit,
            token = in(reg) token.0,
        );
    }
}

usual_calls!("rdtsc; shl rdx, 32; or rax, rdx", enter_keeping_all, exit_keeping_all);

keeping_all::function!(enter_keeping_all, enter_in_rust);
keeping_all::function!(exit_keeping_all, exit_in_rust);

/// `cell` is the last thing that the stub has pushed before the site.
extern "sysv64" fn enter_in_rust(site: &'static Site, cell: &&'static AtomicU32) -> usize {
    if cell.load(Relaxed) == 0 {
        thread::attach()
            .filter(|recorder| recorder.root().is_some())
            .inspect(|recorder| site.add_copy(cell, recorder.arena()));
    }
    let stack_pointer = std::ptr::from_ref(cell).wrapping_add(1).addr();
    let node = super::enter_unusually(site, Entry::AdaptiveCall, stack_pointer);
    node.map_or(0, |node| !std::ptr::from_ref(node).expose_provenance())
}

extern "sysv64" fn exit_in_rust(token: usize) -> usize {
    // SAFETY: only the token of a timed call gets here, and nodes last.
    super::exit_unusually(unsafe { &*std::ptr::with_exposed_provenance::<Node>(!token) }, Entry::AdaptiveCall);
    token
}
