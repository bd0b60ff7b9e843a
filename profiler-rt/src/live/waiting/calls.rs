//! The hooks. Each has the name of the function that it stands in for, and the report shows it as that.
//!
//! The mirror's `WRAPPED` lists them for the linker. A hook passes on all the registers that can hold arguments, whatever they
//! are, and lets a thread that is cancelled unwind through it.

use super::blocking::Call;
use super::futex::{self, Holder};
use crate::live::base::{clock, os};
use crate::live::stacks::modules;
use crate::live::thread;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

// Calling one that may unwind would rule out `panic = "abort"`.
type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> isize;

macro_rules! hooks {
    ($($call:ident: $($name:ident)*,)*) => {
        /// Turns on the hooks of the functions that are the C library's, and says whether there are any. A program's own
        /// function of the same name may take other arguments.
        pub fn start() -> bool {
            // SAFETY: the addresses are only compared. They are 0 where the linker was not told of the name.
            let (library, hooks) = unsafe {
                let library = [libc::getpid as *const () as u64, os::real!("pthread_join", u64)];
                (library, [$($((os::real!(stringify!($name), u64), &$name::IS_ON)),*),*])
            };
            hooks.iter().for_each(|&(real, is_on)| is_on.store(modules::is_beside(real, library), Relaxed));
            library[1] != 0
        }
    $($(
        mod $name {
            pub static IS_ON: super::AtomicBool = super::AtomicBool::new(false);
        }

        os::wrap!(stringify!($name), $name, while $name::IS_ON);

        unsafe extern "C-unwind" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> isize {
            // SAFETY: this is its hook, and these are the caller's own arguments.
            let real = || unsafe { os::real!(stringify!($name), Function)(a, b, c, d, e, f) };
            let Some(recorder) = super::watched() else { return real() };
            let (result, ended) = super::timed(recorder, Call::$call, a as u64, real);
            if let Some(ended) = ended {
                let request = match stringify!($name) {
                    "nanosleep" => a,
                    "clock_nanosleep" if b as libc::c_int == 0 => c,
                    _ => 0,
                };
                // SAFETY: the call has just read the request without a fault.
                let due = (request != 0 && result as libc::c_int == 0).then(|| ended.start + unsafe { ticks_of(request) });
                super::note(&ended, Holder::UNKNOWN, due.unwrap_or(0));
            }
            result
        }
    )*)*};
}

hooks! {
    Join: pthread_join,
    Sleep: nanosleep clock_nanosleep sleep usleep,
    Descriptor: read write readv writev splice sendfile sendfile64,
    File: pread pwrite pread64 pwrite64 open open64 fsync fdatasync flock copy_file_range,
    Socket: recv recvfrom recvmsg connect getaddrinfo,
    Sending: send sendto sendmsg,
    Events: accept accept4 poll ppoll select epoll_wait epoll_pwait,
    Child: waitpid waitid wait4,
}

/// # Safety
/// `request` must be the address of a `timespec`.
unsafe fn ticks_of(request: usize) -> u64 {
    // SAFETY: the caller vouches for it.
    let time = unsafe { std::ptr::with_exposed_provenance::<libc::timespec>(request).read_unaligned() };
    ((time.tv_sec as f64 * 1e9 + time.tv_nsec as f64) / clock::ns_per_tick()) as u64
}

/// The runtime's own `syscall` comes here for a futex.
pub unsafe extern "C-unwind" fn syscall(
    number: usize,
    word: usize,
    operation: usize,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
) -> isize {
    // SAFETY: these are the caller's own arguments.
    let real = || unsafe { os::next_syscall()(number, word, operation, a, b, c, d) };
    match (super::watched(), operation as libc::c_int & libc::FUTEX_CMD_MASK) {
        (Some(recorder), libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET) => {
            thread::parked(|| futex::wait(recorder, word, operation, real))
        }
        (Some(_), libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET) => futex::wake(word, real),
        (None, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET) => thread::parked(real),
        _ => real(),
    }
}
