//! The three functions by which a program can make it dangerous for the runtime to go on as before: `syscall`, `prctl`
//! and `sigaltstack`. The runtime defines them, as it cannot choose how a program with attributes alone is linked. Each
//! is only a system call, and a program's own definition wins.

use super::{sandbox, wrapped};
use crate::live::base::os::{self, Syscall};
use crate::live::process::forks;
use crate::live::report::mailbox;
use crate::live::{sampling, waiting};
use libc::{c_int, c_long};

const FORK: c_long = if cfg!(target_arch = "x86_64") { 57 } else { libc::SYS_clone };

macro_rules! define_syscall {
    ($test:literal, $has_stack:literal, $to_next:literal) => {
        os::weak_function!(
            "syscall",
            [
                concat!(".irp number, {futex}; ", $test, " 4f; .endr"),
                concat!(".irp number, {clone}; ", $test, " 2f; .endr"),
                concat!(".irp number, {fork}, {clone3}, {prctl}, {seccomp}, {sigaltstack}; ", $test, " 3f; .endr"),
                concat!(".irp number, {exit}, {exit_group}, {execve}, {execveat}, {io_uring_enter}; ", $test, " 3f; .endr"),
                concat!("5: ", $to_next),
                // A child with a stack of its own could not return through a hook.
                concat!("2: ", $has_stack, " 5b"),
                concat!("3: ", os::jump!("{watched}")),
                concat!("4: ", os::jump!("{waited}")),
            ],
            futex = const libc::SYS_futex,
            clone = const libc::SYS_clone,
            fork = const FORK,
            clone3 = const libc::SYS_clone3,
            prctl = const libc::SYS_prctl,
            seccomp = const libc::SYS_seccomp,
            sigaltstack = const libc::SYS_sigaltstack,
            exit = const libc::SYS_exit,
            exit_group = const libc::SYS_exit_group,
            execve = const libc::SYS_execve,
            execveat = const libc::SYS_execveat,
            io_uring_enter = const libc::SYS_io_uring_enter,
            next = sym os::NEXT_SYSCALL,
            watched = sym watched,
            waited = sym waiting::syscall,
        );
    };
}

#[cfg(target_arch = "x86_64")]
define_syscall!("cmp edi, \\number; je", "test rdx, rdx; jnz", "mov r11, [rip + {next}@GOTPCREL]; jmp [r11]");
#[cfg(target_arch = "aarch64")]
define_syscall!(
    "cmp w0, \\number; b.eq",
    "cbnz x2,",
    "adrp x16, :got:{next}; ldr x16, [x16, :got_lo12:{next}]; ldr x16, [x16]; br x16"
);

os::weak_function!("prctl", [os::jump!("{hook}")], hook = sym prctl);
os::weak_function!("sigaltstack", [os::jump!("{hook}")], hook = sym sigaltstack);

unsafe extern "C" fn prctl(option: c_int, a: usize, b: usize, c: usize, d: usize) -> c_int {
    // SAFETY: these are the caller's own arguments.
    unsafe { watched(libc::SYS_prctl as usize, option as usize, a, b, c, d, 0) as c_int }
}

unsafe extern "C" fn sigaltstack(new: usize, old: usize) -> c_int {
    // SAFETY: these are the caller's own arguments.
    unsafe { watched(libc::SYS_sigaltstack as usize, new, old, 0, 0, 0, 0) as c_int }
}

unsafe extern "C" fn watched(number: usize, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> isize {
    const STRICT: c_int = libc::SECCOMP_MODE_STRICT as c_int;
    const FILTER: c_int = libc::SECCOMP_MODE_FILTER as c_int;
    const PR_TSC_SIGSEGV: c_int = 2;
    let next: Syscall = os::next_syscall();
    // SAFETY: these are the caller's own arguments.
    let real = || unsafe { next(number, a, b, c, d, e, f) };
    match (number as c_int as c_long, a as c_int, b as c_int) {
        // SAFETY: the kernel writes there.
        (libc::SYS_sigaltstack, ..) => return unsafe { sampling::around_sigaltstack(a != 0, b as _, real) },
        (libc::SYS_prctl, libc::PR_SET_SECCOMP, STRICT) | (libc::SYS_seccomp, 0, 0) => {
            return sandbox::around_filter(true, real);
        }
        // Libraries pass a flag, or no filter, to find out what the kernel has.
        (libc::SYS_prctl, libc::PR_SET_SECCOMP, FILTER) | (libc::SYS_seccomp, 1, _) if c != 0 => {
            return sandbox::around_filter(false, real);
        }
        (libc::SYS_prctl, libc::PR_SET_TSC, PR_TSC_SIGSEGV) if cfg!(target_arch = "x86_64") => sandbox::stop_clocks(),
        (libc::SYS_execve | libc::SYS_execveat, ..) => wrapped::before_exec(),
        (libc::SYS_io_uring_enter, ..) => sampling::before_io_uring(),
        (libc::SYS_exit_group, ..) => wrapped::before_exit(),
        (libc::SYS_exit, ..) if os::is_main_thread() => wrapped::before_exit(),
        (call, ..) if [libc::SYS_clone, libc::SYS_clone3, FORK].contains(&call) => {
            mailbox::before_fork();
            let child = real();
            let flags = || match call {
                libc::SYS_clone => a as u64,
                // SAFETY: the kernel has just read its arguments there, which start with the flags.
                libc::SYS_clone3 => unsafe { std::ptr::with_exposed_provenance::<u64>(a).read_unaligned() },
                _ => 0,
            };
            if child == 0 && flags() & (libc::CLONE_VM | libc::CLONE_SETTLS) as u64 == 0 {
                forks::in_child();
            }
            return child;
        }
        _ => {}
    }
    real()
}
