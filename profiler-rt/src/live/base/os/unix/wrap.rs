//! Standing between a program and a function of the C library, where it is linked with `--wrap`.
//!
//! This is in assembly, since both symbols must be weak: every other build lacks the one, and may have its own of the other.

/// Has calls of the function `$name` go to `$hook`: all of them, or those with that first argument.
macro_rules! wrap {
    ($name:expr, $hook:path $(, only_for $first:expr)?) => {
        #[cfg(target_arch = "x86_64")]
        $crate::live::base::os::wrap!(@entry $name, $hook, [$($first)?], "jmp [rip + {hook}@GOTPCREL]",
            concat!("cmp rdi, {first}; je 2f; jmp [rip + __real_", $name, "@GOTPCREL]; 2:"));
        #[cfg(target_arch = "aarch64")]
        $crate::live::base::os::wrap!(@entry $name, $hook, [$($first)?], "b {hook}", concat!(
            "cmp x0, {first}; b.eq 2f; adrp x16, :got:__real_", $name, "; ldr x16, [x16, :got_lo12:__real_", $name,
            "]; br x16; 2:"
        ));
    };
    (@entry $name:expr, $hook:path, [], $jump:expr, $filter:expr) => {
        $crate::live::base::os::wrap!(@code $name, [$jump], hook = sym $hook);
    };
    (@entry $name:expr, $hook:path, [$first:expr], $jump:expr, $filter:expr) => {
        $crate::live::base::os::wrap!(@code $name, [$filter, $jump], hook = sym $hook, first = const $first);
    };
    (@code $name:expr, [$($instructions:expr),*], $($operands:tt)*) => {
        std::arch::global_asm!(
            concat!(".pushsection .text.__wrap_", $name, ", \"ax\", @progbits"),
            concat!(".weak __wrap_", $name, ", __real_", $name),
            concat!(".hidden __wrap_", $name),
            ".balign 4",
            concat!("__wrap_", $name, ":"),
            ".cfi_startproc",
            $($instructions,)*
            ".cfi_endproc",
            ".popsection",
            $($operands)*
        );
    };
}

/// The function that a hook stands in for, as a pointer of that type. It is unsafe, and sound only in the hook.
macro_rules! real {
    ($name:expr, $kind:ty) => {{
        let function: $kind;
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            concat!(".weak __real_", $name, "; mov {0}, [rip + __real_", $name, "@GOTPCREL]"),
            out(reg) function, options(nomem, nostack, preserves_flags),
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            concat!(".weak __real_", $name, "; adrp {0}, :got:__real_", $name, "; ldr {0}, [{0}, :got_lo12:__real_", $name, "]"),
            out(reg) function, options(nomem, nostack, preserves_flags),
        );
        function
    }};
}

pub(crate) use {real, wrap};
