//! Keeping signals away from the profiler's own work.

use crate::live::base::os::is_sandboxed;
use libc::{c_int, sigset_t};
use std::{mem, ptr};

/// Blocking one of these would turn a crash that the program handles into death.
const FAULTS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS];
/// What a failed write raises.
const WRITE_SIGNALS: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

/// Holds signals back from the calling thread until it is dropped.
pub struct BlockedSignals {
    /// In a sandbox none are.
    previous: Option<sigset_t>,
}

/// Linux's C library keeps this signal from programs: they can neither block it, handle it nor wait for it. It uses it only to
/// cancel threads.
pub const RESERVED_SIGNAL: c_int = if cfg!(target_env = "musl") { 33 } else { 32 };

/// `pthread_sigmask`, which would leave the reserved signal out.
fn change_mask(how: c_int, new: &sigset_t, old: *mut sigset_t) {
    // SAFETY: the call reads the one set, and `old` is null or another.
    unsafe {
        #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
        super::system_call(libc::SYS_rt_sigprocmask, [how as usize, ptr::from_ref(new) as usize, old as usize, 8]);
        #[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
        libc::pthread_sigmask(how, new, old);
    }
}

fn set_of(signal: c_int) -> sigset_t {
    // SAFETY: zeroes are a valid `sigset_t`, and the call writes only to it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigaddset(&mut set, signal);
        set
    }
}

pub(super) fn unblock(signal: c_int) {
    change_mask(libc::SIG_UNBLOCK, &set_of(signal), ptr::null_mut());
}

impl BlockedSignals {
    pub fn all() -> Self {
        Self::all_but(&[])
    }

    /// For work that may wait on a file, which the user must be able to interrupt.
    pub fn all_but_requests_to_stop() -> Self {
        let signals = [libc::SIGALRM, libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGTSTP];
        // The deadline of a last report is an alarm, which must get through too.
        Self::all_but(if super::is_dying() { &signals } else { &signals[1..] })
    }

    /// The mask from before, unless none are blocked.
    pub fn previous(&self) -> Option<&sigset_t> {
        self.previous.as_ref()
    }

    /// For before a wait under the [previous](Self::previous) mask, which a sample that was held back would cut short.
    pub fn all_but_samples() -> Self {
        Self::all_but(&[RESERVED_SIGNAL])
    }

    pub fn all_but_the_deadline() -> Self {
        Self::all_but(&[libc::SIGALRM])
    }

    fn all_but(exceptions: &[c_int]) -> Self {
        if is_sandboxed() {
            return BlockedSignals { previous: None };
        }
        // SAFETY: zeroes are a valid `sigset_t`, and the calls write only to the sets that they are given.
        unsafe {
            let [mut blocked, mut previous]: [sigset_t; 2] = mem::zeroed();
            libc::sigfillset(&mut blocked);
            for &signal in FAULTS.iter().chain(exceptions).filter(|&&signal| signal != RESERVED_SIGNAL) {
                libc::sigdelset(&mut blocked, signal);
            }
            // The C library refuses to name it.
            if cfg!(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))) {
                let (word, bit) = (&mut *(&raw mut blocked).cast::<u64>(), 1 << (RESERVED_SIGNAL - 1));
                *word = if exceptions.contains(&RESERVED_SIGNAL) { *word & !bit } else { *word | bit };
            }
            change_mask(libc::SIG_BLOCK, &blocked, &mut previous);
            BlockedSignals { previous: Some(previous) }
        }
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        self.previous.as_ref().inspect(|previous| change_mask(libc::SIG_SETMASK, previous, ptr::null_mut()));
    }
}

/// Swallows the signals that failed writes raise while it lives, so that they cannot kill the program.
pub struct IgnoredWriteSignals {
    were_pending: [bool; 2],
    _blocked: BlockedSignals,
}

impl IgnoredWriteSignals {
    pub fn new() -> Self {
        IgnoredWriteSignals {
            _blocked: BlockedSignals::all_but_requests_to_stop(),
            were_pending: WRITE_SIGNALS.map(is_pending),
        }
    }
}

impl Drop for IgnoredWriteSignals {
    fn drop(&mut self) {
        for (mut signal, was_pending) in WRITE_SIGNALS.into_iter().zip(self.were_pending) {
            if is_pending(signal) && !was_pending {
                // SAFETY: the call writes only the number. The signal is pending and blocked, so it returns at once.
                unsafe { libc::sigwait(&set_of(signal), &mut signal) };
            }
        }
    }
}

/// Whether the calling thread blocks a signal that has a handler, as it does while that runs.
pub fn may_be_in_handler() -> bool {
    let Some(mask) = BlockedSignals::all().previous else { return false };
    let has_handler = |signal| ![libc::SIG_DFL, libc::SIG_IGN].contains(&super::disposition(signal));
    // SAFETY: the call only reads the set.
    (1..32).any(|signal| unsafe { libc::sigismember(&mask, signal) } == 1 && has_handler(signal))
}

fn is_pending(signal: c_int) -> bool {
    // SAFETY: as in `all_but`.
    unsafe {
        let mut set: sigset_t = mem::zeroed();
        !is_sandboxed() && libc::sigpending(&mut set) == 0 && libc::sigismember(&set, signal) == 1
    }
}
