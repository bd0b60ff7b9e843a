//! The part of a probe that is inlined into the user's code, for x86-64 Linux.
//!
//! What a counted call costs is mostly what it stops the optimiser from doing. So this is assembly that declares no
//! effect on the program's memory, and whose rare slow path keeps the caller's registers.

use crate::live::record::{Node, Recorder, Site};
use crate::live::thread::current::RECORDER;
use std::arch::{asm, naked_asm};

/// Defines a function that passes `rax` to `$target`, returns its result in `rax`, and keeps five registers more than
/// a C function does.
macro_rules! keeping_registers {
    ($name:ident, $target:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                ".irp register, rcx, rdx, rsi, rdi, r8",
                "push \\register",
                ".cfi_adjust_cfa_offset 8",
                ".endr",
                "mov rdi, rax",
                "call {target}",
                ".irp register, r8, rdi, rsi, rdx, rcx",
                "pop \\register",
                ".cfi_adjust_cfa_offset -8",
                ".endr",
                "ret",
                ".cfi_endproc",
                target = sym $target,
            )
        }
    };
}

keeping_registers!(enter_keeping_registers, super::enter_adaptive);
keeping_registers!(exit_keeping_registers, super::exit_adaptive);

/// Calls one of those. The registers that they do not keep include those that a lazy-binding stub overwrites.
macro_rules! call_keeping_registers {
    ($function:ident, $($rax:tt)*) => {
        asm!(
            "call {function}",
            function = sym $function,
            inout("rax") $($rax)*,
            out("r9") _, out("r10") _, out("r11") _,
            out("zmm0") _, out("zmm1") _, out("zmm2") _, out("zmm3") _, out("zmm4") _, out("zmm5") _,
            out("zmm6") _, out("zmm7") _, out("zmm8") _, out("zmm9") _, out("zmm10") _, out("zmm11") _,
            out("zmm12") _, out("zmm13") _, out("zmm14") _, out("zmm15") _, out("zmm16") _, out("zmm17") _,
            out("zmm18") _, out("zmm19") _, out("zmm20") _, out("zmm21") _, out("zmm22") _, out("zmm23") _,
            out("zmm24") _, out("zmm25") _, out("zmm26") _, out("zmm27") _, out("zmm28") _, out("zmm29") _,
            out("zmm30") _, out("zmm31") _,
            out("k1") _, out("k2") _, out("k3") _, out("k4") _, out("k5") _, out("k6") _, out("k7") _,
            options(nomem),
        )
    };
}

/// Tells the optimiser that the branch that calls this is seldom taken.
#[cold]
#[inline(always)]
fn rarely() {}

#[inline(always)]
#[allow(clippy::pointers_in_nomem_asm_block, reason = "inlined code never touches the profiler's memory directly")]
pub fn count_or_enter(site: &'static Site) -> Option<&'static Node> {
    // SAFETY: a site starts with its slot, which is always a valid index of a recorder's words. One `inc` cannot be
    // split by a signal, and only this thread writes the words of its recorder; those of a closed one mean nothing.
    unsafe {
        asm!(
            "mov {recorder}, qword ptr [rip + {tls}@GOTTPOFF]",
            "mov {recorder}, qword ptr fs:[{recorder}]",
            "mov {slot:e}, dword ptr [{site}]",
            "inc qword ptr [{recorder} + 8 * {slot} + {words}]",
            "jns {slow}",
            tls = sym RECORDER,
            words = const Recorder::WORDS_OFFSET,
            site = in(reg) site,
            recorder = out(reg) _,
            slot = out(reg) _,
            slow = label {
                rarely();
                let node: *const Node;
                // SAFETY: the callee keeps every register that is not listed, and returns an `Option<&Node>`.
                return unsafe {
                    call_keeping_registers!(enter_keeping_registers, std::ptr::from_ref(site) => node);
                    node.as_ref()
                };
            },
            options(nomem, nostack),
        );
    }
    None
}

#[inline(always)]
#[allow(clippy::pointers_in_nomem_asm_block, reason = "inlined code never touches the profiler's memory directly")]
pub fn exit_rarely(node: &'static Node) {
    rarely();
    // SAFETY: the callee keeps every register that is not listed.
    unsafe { call_keeping_registers!(exit_keeping_registers, std::ptr::from_ref(node) => _) };
}
