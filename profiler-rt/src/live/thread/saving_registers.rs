//! Attaching a thread from the middle of the user's code on x86-64, with every register kept: general, x87, vector and mask.

use std::arch::naked_asm;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU32;

/// The parts of `xsave`'s state that code can change without asking the system first: x87, SSE, AVX, AVX-512 and APX.
const PARTS: u32 = 0b1110_0111 | 1 << 19;
/// What `fxsave` writes. `xsave` writes its header after that.
const LEGACY_BYTES: u32 = 512;

/// How much stack the state takes, or 0 until that is known.
static STATE_BYTES: AtomicU32 = AtomicU32::new(0);

extern "sysv64" fn in_rust(answer: &mut MaybeUninit<u64>) {
    answer.write(super::attach_for_counters());
}

/// Leaves the increment in the word above its return address.
#[unsafe(naked)]
pub unsafe extern "C" fn attach() {
    naked_asm!(
        ".cfi_startproc",
        "push rax; .cfi_adjust_cfa_offset 8",
        "push rbp; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbp, 0",
        "mov rbp, rsp; .cfi_def_cfa_register rbp",
        "push rbx; .cfi_rel_offset rbx, -8",
        ".irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11; push \\register; .endr",
        "lea r10, [rip + {state_bytes}]",
        "mov ebx, [r10]",
        "test ebx, ebx; jnz 4f",
        // The first call finds where the last of the parts ends, if the system has turned `xsave` on.
        "mov r8d, {legacy_bytes}",
        "mov eax, 1; cpuid",
        "bt ecx, 27; jnc 3f",
        "add r8d, 64",
        "xor ecx, ecx; xgetbv",
        "and eax, {parts} & 0xfc; jz 3f",
        "bsr ecx, eax",
        "mov eax, 13; cpuid",
        // APX has the highest bit, but lies before AVX-512, and ends within this much of AVX.
        "lea r8d, [rax + rbx + 256]",
        "3: mov ebx, r8d",
        "mov [r10], ebx",
        "4: sub rsp, rbx",
        "and rsp, -64",
        "cmp ebx, {legacy_bytes}; jne 5f",
        "fxsave64 [rsp]; jmp 6f",
        // `xrstor` faults unless the rest of the header is zero.
        "5: .irp offset, 0, 8, 16, 24, 32, 40, 48, 56; mov qword ptr [rsp + {legacy_bytes} + \\offset], 0; .endr",
        "mov eax, {parts}; xor edx, edx",
        "xsave64 [rsp]",
        "6: lea rdi, [rbp + 24]",
        "call {in_rust}",
        "cmp ebx, {legacy_bytes}; jne 7f",
        "fxrstor64 [rsp]; jmp 8f",
        "7: mov eax, {parts}; xor edx, edx",
        "xrstor64 [rsp]",
        "8: lea rsp, [rbp - 72]",
        ".irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbx; pop \\register; .endr",
        "pop rbp; .cfi_def_cfa rsp, 16; .cfi_restore rbp; .cfi_restore rbx",
        "pop rax; .cfi_adjust_cfa_offset -8",
        "ret",
        ".cfi_endproc",
        in_rust = sym in_rust,
        state_bytes = sym STATE_BYTES,
        legacy_bytes = const LEGACY_BYTES,
        parts = const PARTS,
    )
}
