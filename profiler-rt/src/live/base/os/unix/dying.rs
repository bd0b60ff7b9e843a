//! Catching the signals that end a program, and then dying of them after all.

use super::{has_room_to_report, keeping_errno, process_id};
use crate::live::base::os::unless_sandboxed;
use libc::{c_int, c_void, sighandler_t, siginfo_t};
use std::sync::OnceLock;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::{mem, ptr};

pub const ENDINGS: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGABRT];

static CALLBACK: OnceLock<fn(Signal)> = OnceLock::new();
/// The signal to die of if the deadline passes, or making the report crashes.
static CAUSE_OF_DEATH: AtomicI32 = AtomicI32::new(0);
/// A process that is to die with this one, or 0.
pub(super) static HELPER: AtomicI32 = AtomicI32::new(0);

/// A signal that would have ended the program.
pub struct Signal {
    pub number: c_int,
    pub is_from_terminal: bool,
}

pub type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

pub fn disposition(signal: c_int) -> sighandler_t {
    action(signal).sa_sigaction
}

/// The C library's, past any hook.
unsafe fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) {
    type Sigaction = unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    // SAFETY: the address is null or that function's, and the caller vouches for the pointers.
    unsafe {
        let real: Sigaction = libc::sigaction;
        #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
        let real = mem::transmute::<usize, Option<Sigaction>>(super::real!("sigaction", usize)).unwrap_or(real);
        unless_sandboxed(|| real(signal, new, old));
    }
}

fn action(signal: c_int) -> libc::sigaction {
    // SAFETY: zeroes are a valid `sigaction`, which is all that the call writes.
    unsafe {
        let mut current: libc::sigaction = mem::zeroed();
        sigaction(signal, ptr::null(), &mut current);
        current
    }
}

pub(super) fn set_disposition(signal: c_int, handler: sighandler_t) {
    // SAFETY: the handler is the default, or a `Handler` as `SA_SIGINFO` requires.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler;
        // A second Ctrl-C must get through while the first is being handled.
        action.sa_flags =
            if handler == libc::SIG_DFL { 0 } else { libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_NODEFER };
        sigaction(signal, &action, ptr::null_mut());
    }
}

pub(super) fn unblock(signal: c_int) {
    // SAFETY: zeroes are a valid `sigset_t`, and the calls write only to it.
    unsafe {
        let mut set: libc::sigset_t = mem::zeroed();
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}

/// Calls `callback` for each ending signal that the program neither handles nor ignores.
pub fn handle_endings(callback: fn(Signal)) {
    CALLBACK.get_or_init(|| callback);
    for signal in ENDINGS {
        // Process 1 is immune to signals that it has no handler for, except that `abort` finds another way.
        let is_wanted = process_id() != 1 || signal == libc::SIGABRT;
        let (from, to) = if is_wanted { (libc::SIG_DFL, own_handler()) } else { (own_handler(), libc::SIG_DFL) };
        if disposition(signal) == from {
            set_disposition(signal, to);
        }
    }
}

/// Rust turns a stack overflow into an abort, but not on musl's main thread, whose guard it cannot find: its handler
/// then only gives the signal up. This has the report made at that point. It must come after Rust's own start-up.
#[cfg(target_env = "musl")]
pub fn handle_overflow_of_main_thread() {
    static EARLIER: OnceLock<Handler> = OnceLock::new();
    extern "C" fn handler(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
        EARLIER.get().inspect(|earlier| earlier(number, info, context));
        if let Some(callback) = CALLBACK.get().filter(|_| disposition(number) == libc::SIG_DFL && has_room_to_report())
        {
            callback(Signal { number, is_from_terminal: false });
        }
    }
    let mut current = action(libc::SIGSEGV);
    if current.sa_flags & libc::SA_SIGINFO != 0 && ![libc::SIG_DFL, libc::SIG_IGN].contains(&current.sa_sigaction) {
        // SAFETY: with that flag, the handler is a `Handler`, as is the one that takes its place.
        unsafe {
            if EARLIER.set(mem::transmute::<sighandler_t, Handler>(current.sa_sigaction)).is_ok() {
                current.sa_sigaction = handler as Handler as sighandler_t;
                libc::sigaction(libc::SIGSEGV, &current, ptr::null_mut());
            }
        }
    }
}

/// Gives the signals back, since this code may be about to be unloaded.
pub fn stop_handling_endings() {
    for signal in ENDINGS.into_iter().filter(|&signal| disposition(signal) == own_handler()) {
        set_disposition(signal, libc::SIG_DFL);
    }
}

/// The handler of the signals that end a program.
#[inline(never)]
pub fn own_handler() -> sighandler_t {
    extern "C" fn handler(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
        keeping_errno(|| {
            // A program's own handler may be calling the one that it replaced, in the belief that it does no harm.
            if disposition(number) != own_handler() {
                return;
            }
            // A program that saved this handler may have put it back without the flag.
            let has_details = action(number).sa_flags & libc::SA_SIGINFO != 0;
            // SAFETY: with the flag, the kernel passes valid pointers.
            let sender = has_details.then(|| unsafe { (*info).si_pid() });
            if process_id() == 1 && sender != Some(1) {
                return;
            }
            match CALLBACK.get() {
                Some(callback) if has_room_to_report() => {
                    callback(Signal { number, is_from_terminal: sender == Some(0) })
                }
                _ => die(number),
            }
            if has_details {
                // The interrupted work is to finish first, and the deadline must reach it even if it blocks signals.
                // SAFETY: as above.
                unsafe { libc::sigdelset(&raw mut (*context.cast::<libc::ucontext_t>()).uc_sigmask, libc::SIGALRM) };
            }
        });
    }
    handler as Handler as sighandler_t
}

/// Dies of `signal`. This returns only in process 1, to an `abort` that goes on from there.
pub fn die(signal: c_int) {
    if let helper @ 1.. = HELPER.load(SeqCst) {
        // SAFETY: the call takes plain numbers.
        unsafe { libc::kill(helper, libc::SIGKILL) };
    }
    set_disposition(signal, libc::SIG_DFL);
    unblock(signal);
    // SAFETY: the calls take plain numbers.
    unsafe {
        libc::raise(signal);
        libc::alarm(0);
    }
    [libc::SIGSEGV, libc::SIGBUS].into_iter().for_each(|fault| set_disposition(fault, libc::SIG_DFL));
}

/// Whether [`die_after`] has been called.
pub fn is_dying() -> bool {
    CAUSE_OF_DEATH.load(SeqCst) != 0
}

/// Dies of `signal` in `seconds`, or sooner if a thread crashes.
pub fn die_after(seconds: u32, signal: c_int) {
    extern "C" fn give_up(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
        die(CAUSE_OF_DEATH.load(SeqCst));
    }
    CAUSE_OF_DEATH.store(signal, SeqCst);
    for failure in [libc::SIGALRM, libc::SIGSEGV, libc::SIGBUS] {
        set_disposition(failure, give_up as Handler as sighandler_t);
    }
    unblock(libc::SIGALRM);
    // SAFETY: the call takes a plain number.
    unsafe { libc::alarm(seconds) };
}
