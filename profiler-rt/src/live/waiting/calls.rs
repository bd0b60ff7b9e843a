//! The hooks. Each has the name of the function that it stands in for, and the report shows it as that.
//!
//! A hook passes on all the registers that can hold arguments, whatever they
//! are, and lets a thread that is cancelled unwind through it.

use super::blocking::Call;
use super::futex::{self, Holder};
use super::hangs;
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
            let real = |[a, b, c, d, e, f]: [usize; 6]| unsafe { os::real!(stringify!($name), Function)(a, b, c, d, e, f) };
            let Some(recorder) = super::watched() else { return real([a, b, c, d, e, f]) };
            let (result, ended) = super::timed(recorder, Call::$call, a as u64, #[inline(always)] |now| {
                let arguments = [a, b, c, d, e, f];
                let events = match stringify!($name) {
                    "pthread_join" => {
                        // SAFETY: these are the caller's own arguments.
                        return hangs::in_stretches(now, |ns| unsafe { hangs::join(a, b, ns) }).unwrap_or_else(|| real(arguments));
                    }
                    "epoll_wait" => {
                        let wait = |ms| real([a, b, c, ms as usize, e, f]);
                        // SAFETY: it is the caller's own wait.
                        let resume = |ms, mask: *const _| unsafe { os::real!("epoll_pwait", Function)(a, b, c, ms as usize, mask as usize, 0) };
                        return hangs::with_break(now, d as libc::c_int, wait, resume);
                    }
                    "poll" => {
                        let resume = |ms: libc::c_int, mask: *const _| {
                            let timeout = hangs::timespec(ms.max(0) as u64 * 1_000_000);
                            let timeout = if ms < 0 { 0 } else { (&raw const timeout) as usize };
                            // SAFETY: it is the caller's own wait.
                            unsafe { os::real!("ppoll", Function)(a, b, timeout, mask as usize, 0, 0) }
                        };
                        return hangs::with_break(now, c as libc::c_int, |ms| real([a, b, ms as usize, d, e, f]), resume);
                    }
                    // Files seldom keep a thread for long, and nothing tells when they will.
                    name if Call::$call == Call::File && name != "flock" => return real(arguments),
                    "read" | "readv" | "splice" | "recv" | "recvfrom" | "recvmsg" | "accept" | "accept4" | "epoll_pwait" => libc::POLLIN,
                    _ if matches!(Call::$call, Call::Descriptor | Call::Sending) => libc::POLLOUT,
                    _ => 0,
                };
                real(hangs::before(Call::$call, events, now, arguments))
            });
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

profiler_rt_macros::with_wrapped!(BLOCKING hooks);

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
            thread::parked(|| futex::wait(recorder, [word, operation, a, b, c, d]))
        }
        (Some(_), libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET) => futex::wake(word, real),
        (None, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET) => thread::parked(real),
        _ => real(),
    }
}
