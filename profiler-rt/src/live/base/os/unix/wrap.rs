//! Standing between a program and a function of the C library, where it is linked with `--wrap`.

/// Has calls of the function `$name` go to `$hook`, which gets the real function `after` that many arguments.
///
/// This is in assembly, since both symbols must be weak: every other build lacks the one, and may have its own of the other.
macro_rules! wrap {
    ($name:literal, $hook:path, after 2) => {
        $crate::live::base::os::wrap!($name, $hook, "rdx", "x2");
    };
    ($name:literal, $hook:path, after 4) => {
        $crate::live::base::os::wrap!($name, $hook, "r8", "x4");
    };
    ($name:literal, $hook:path, $x86:literal, $arm:literal) => {
        #[cfg(target_arch = "x86_64")]
        $crate::live::base::os::wrap!(@entry $name, $hook, concat!(
            "mov ", $x86, ", [rip + __real_", $name, "@GOTPCREL]; jmp [rip + {hook}@GOTPCREL]"
        ));
        #[cfg(target_arch = "aarch64")]
        $crate::live::base::os::wrap!(@entry $name, $hook, concat!(
            "adrp ", $arm, ", :got:__real_", $name, "; ldr ", $arm, ", [", $arm, ", :got_lo12:__real_", $name, "]; b {hook}"
        ));
    };
    (@entry $name:literal, $hook:path, $instructions:expr) => {
        std::arch::global_asm!(
            concat!(".pushsection .text.__wrap_", $name, ", \"ax\", @progbits"),
            concat!(".weak __wrap_", $name, ", __real_", $name),
            concat!(".hidden __wrap_", $name),
            ".balign 4",
            concat!("__wrap_", $name, ":"),
            $instructions,
            ".popsection",
            hook = sym $hook,
        );
    };
}
pub(crate) use wrap;
