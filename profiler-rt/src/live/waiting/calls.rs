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
use libc::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

// Calling one that may unwind would rule out `panic = "abort"`.
type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> isize;

/// Calls the `$real` function in a way that lets checkpoints be made. A `match` would have every way compiled into every hook.
macro_rules! call {
    (pthread_join, $call:ident, $now:ident, $arguments:expr, $real:ident) => {{
        let [thread, result, ..] = $arguments;
        // SAFETY: these are the caller's own arguments.
        hangs::in_stretches($now, |ns| unsafe { hangs::join(thread, result, ns) }).unwrap_or_else(|| $real($arguments))
    }};
    (epoll_wait, $call:ident, $now:ident, $arguments:expr, $real:ident) => {{
        let [a, b, c, timeout_ms, e, f] = $arguments;
        let resume = |ms: c_int, mask: *const _| {
            // SAFETY: it is the caller's own wait.
            unsafe { os::real!("epoll_pwait", Function)(a, b, c, ms as usize, mask as usize, 0) }
        };
        hangs::with_break($now, timeout_ms as c_int, |ms| $real([a, b, c, ms as usize, e, f]), resume)
    }};
    (poll, $call:ident, $now:ident, $arguments:expr, $real:ident) => {{
        let [a, b, timeout_ms, d, e, f] = $arguments;
        let resume = |ms: c_int, mask: *const _| {
            let timeout = hangs::timespec(ms.max(0) as u64 * 1_000_000);
            let timeout = if ms < 0 { 0 } else { (&raw const timeout) as usize };
            // SAFETY: it is the caller's own wait.
            unsafe { os::real!("ppoll", Function)(a, b, timeout, mask as usize, 0, 0) }
        };
        hangs::with_break($now, timeout_ms as c_int, |ms| $real([a, b, ms as usize, d, e, f]), resume)
    }};
    ($name:ident, $call:ident, $now:ident, $arguments:expr, $real:ident) => {
        match const { awaited_events(stringify!($name), Call::$call) } {
            Some(events) => $real(hangs::before(Call::$call, events, $now, $arguments)),
            None => $real($arguments),
        }
    };
}

/// What [`hangs::before`] is to be told for the function `name`, unless that needs no checkpoint.
const fn awaited_events(name: &str, call: Call) -> Option<libc::c_short> {
    match (name.as_bytes(), call) {
        (b"read" | b"readv" | b"splice" | b"recv" | b"recvfrom" | b"recvmsg", _) => Some(libc::POLLIN),
        (b"accept" | b"accept4" | b"epoll_pwait", _) => Some(libc::POLLIN),
        (_, Call::Descriptor | Call::Sending) => Some(libc::POLLOUT),
        (b"flock", _) => Some(0),
        // Files seldom keep a thread for long, and nothing tells when they will.
        (_, Call::File) => None,
        _ => Some(0),
    }
}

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
                call!($name, $call, now, [a, b, c, d, e, f], real)
            });
            if let Some(ended) = ended {
                let request = match stringify!($name) {
                    "nanosleep" => a,
                    "clock_nanosleep" if b as c_int == 0 => c,
                    _ => 0,
                };
                // SAFETY: the call has just read the request without a fault.
                let due = (request != 0 && result as c_int == 0).then(|| ended.start + unsafe { ticks_of(request) });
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
    match (super::watched(), operation as c_int & libc::FUTEX_CMD_MASK) {
        (Some(recorder), libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET) => {
            thread::parked(|| futex::wait(recorder, [word, operation, a, b, c, d]))
        }
        (Some(_), libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET) => futex::wake(word, real),
        (None, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET) => thread::parked(real),
        _ => real(),
    }
}
