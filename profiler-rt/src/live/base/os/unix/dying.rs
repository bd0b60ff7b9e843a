//! Catching the signals that end a program, and then dying of them after all.

use super::{keeping_errno, process_id, unblock};
use crate::live::base::os::unless_sandboxed;
use libc::{c_int, c_void, sighandler_t, siginfo_t};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::{mem, ptr};

/// What a user ends a program with.
const REQUESTS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
/// What an instruction raises, and raises again if its handler returns.
const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
/// Rust looks for stack overflows by these, but only if it finds them without a handler.
const RUSTS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];
const OTHER_CRASHES: [c_int; 3] = [libc::SIGABRT, libc::SIGTRAP, libc::SIGSYS];

/// Whether the handler is wanted for every signal that is fatal.
static TAKES_ALL: AtomicBool = AtomicBool::new(false);
/// Whether [`RUSTS`] may be taken.
static TAKES_RUSTS: AtomicBool = AtomicBool::new(false);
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

impl Signal {
    /// Whether the thread's own work has raised it, and must not go on.
    pub fn is_crash(&self) -> bool {
        FAULTS.contains(&self.number) || OTHER_CRASHES.contains(&self.number)
    }
}

pub(super) fn crashes() -> impl Iterator<Item = c_int> {
    FAULTS.into_iter().chain(OTHER_CRASHES)
}

pub type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
pub type Sigaction = unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;

pub fn disposition(signal: c_int) -> sighandler_t {
    action(signal).sa_sigaction
}

/// The C library's, past any hook.
unsafe fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) {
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

/// The `handler` is the default, or a [`Handler`].
pub fn action_for(signal: c_int, handler: sighandler_t) -> libc::sigaction {
    // SAFETY: zeroes are a valid `sigaction`.
    let mut action: libc::sigaction = unsafe { mem::zeroed() };
    action.sa_sigaction = handler;
    if handler != libc::SIG_DFL {
        // A second Ctrl-C must get through while the first is being handled. A fault may be for lack of stack.
        let stack = if RUSTS.contains(&signal) { libc::SA_ONSTACK } else { 0 };
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_NODEFER | stack;
    }
    action
}

pub(super) fn set_disposition(signal: c_int, handler: sighandler_t) {
    // SAFETY: the action is a valid one.
    unsafe { sigaction(signal, &action_for(signal, handler), ptr::null_mut()) };
}

/// Whether the runtime may have a handler for that signal.
fn may_be_ending(number: c_int) -> bool {
    #[cfg(target_os = "linux")]
    if TAKES_ALL.load(SeqCst) {
        use libc::*;
        let named = [SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGIO, SIGPWR];
        if named.contains(&number) || number == SIGSTKFLT || (SIGRTMIN()..=SIGRTMAX()).contains(&number) {
            return true;
        }
    }
    REQUESTS.contains(&number) || FAULTS.contains(&number) || OTHER_CRASHES.contains(&number)
}

fn endings() -> impl Iterator<Item = c_int> {
    (1..65).filter(|&signal| may_be_ending(signal))
}

/// Whether the runtime's handler is to stand in for the default of `signal`.
pub fn is_ending(signal: c_int) -> bool {
    // Process 1 is immune to signals that it has no handler for, except that `abort` and faults find another way.
    may_be_ending(signal)
        && (process_id() != 1 || signal == libc::SIGABRT || FAULTS.contains(&signal))
        && (TAKES_RUSTS.load(SeqCst) || !RUSTS.contains(&signal))
}

/// Says whether the program's calls of `sigaction` pass a hook, and whether it runs under the tool. This is for load time.
pub fn choose_endings(is_hidden: bool, is_under_tool: bool) {
    TAKES_RUSTS.fetch_or(is_hidden, SeqCst);
    TAKES_ALL.store(is_hidden && is_under_tool, SeqCst);
}

pub fn handles_endings() -> bool {
    CALLBACK.get().is_some()
}

/// Calls `callback` for each ending signal that the program neither handles nor ignores.
pub fn handle_endings(callback: fn(Signal)) {
    CALLBACK.get_or_init(|| callback);
    for signal in endings() {
        let (from, to) =
            if is_ending(signal) { (libc::SIG_DFL, own_handler()) } else { (own_handler(), libc::SIG_DFL) };
        if disposition(signal) == from {
            set_disposition(signal, to);
        }
    }
}

/// Where no hook hides a handler from Rust, faults are taken only after its start-up, so this is for a probe. Rust's own
/// handler puts the default back for a fault that is no stack overflow, and lets it happen again.
pub fn handle_faults() {
    static EARLIER: [OnceLock<Handler>; 2] = [const { OnceLock::new() }; _];
    extern "C" fn handler(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
        EARLIER[usize::from(number != RUSTS[0])].get().inspect(|earlier| earlier(number, info, context));
        keeping_errno(|| (disposition(number) == libc::SIG_DFL).then(|| set_disposition(number, own_handler())));
    }
    // A program whose `main` is not Rust's never gets that handler, and its probes must not go on asking.
    static TRIES: AtomicI32 = AtomicI32::new(0);
    if CALLBACK.get().is_none() || TAKES_RUSTS.load(SeqCst) || TRIES.load(SeqCst) > 16 {
        return;
    }
    TRIES.fetch_add(1, SeqCst);
    // A library could be unloaded under a handler that calls it. macOS never unloads one that has thread-locals.
    #[cfg(target_os = "linux")]
    let is_in_main_program = super::is_in_main_program();
    #[cfg(not(target_os = "linux"))]
    let is_in_main_program = true;
    for (signal, earlier) in RUSTS.into_iter().zip(&EARLIER) {
        let mut current = action(signal);
        let is_handled = ![libc::SIG_DFL, libc::SIG_IGN, own_handler()].contains(&current.sa_sigaction);
        if is_in_main_program && is_handled && current.sa_flags & libc::SA_SIGINFO != 0 {
            // SAFETY: with that flag, the handler is a `Handler`, as is the one that takes its place.
            unsafe {
                if earlier.set(mem::transmute::<sighandler_t, Handler>(current.sa_sigaction)).is_ok() {
                    current.sa_sigaction = handler as Handler as sighandler_t;
                    sigaction(signal, &current, ptr::null_mut());
                }
            }
        } else if !is_in_main_program && current.sa_sigaction == libc::SIG_DFL {
            set_disposition(signal, own_handler());
        }
        TAKES_RUSTS.fetch_or(is_handled || !is_in_main_program, SeqCst);
    }
}

/// Gives the signals back, since this code may be about to be unloaded.
pub fn stop_handling_endings() {
    for signal in endings().filter(|&signal| disposition(signal) == own_handler()) {
        set_disposition(signal, libc::SIG_DFL);
    }
}

/// The handler of the signals that end a program.
#[inline(never)]
pub fn own_handler() -> sighandler_t {
    extern "C" fn handler(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
        keeping_errno(|| {
            // A program's own handler may be calling the one that it replaced, in the belief that it does no harm.
            // But a fault that it passes on would come again for ever.
            if disposition(number) != own_handler() && !FAULTS.contains(&number) {
                return;
            }
            // A program that saved this handler may have put it back without the flag.
            let has_details = action(number).sa_flags & libc::SA_SIGINFO != 0;
            // SAFETY: with the flag, the kernel passes valid pointers.
            let sender = has_details.then(|| unsafe { (*info).si_pid() });
            // SAFETY: as above. Only the kernel can give a signal a code above 0.
            let is_fault = FAULTS.contains(&number) && (!has_details || unsafe { (*info).si_code } > 0);
            if process_id() == 1 && sender != Some(1) && !is_fault {
                return;
            }
            match CALLBACK.get() {
                Some(callback) => callback(Signal { number, is_from_terminal: sender == Some(0) }),
                None => die(number),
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

/// Dies of `signal`. This returns only in process 1, to an `abort` or a fault that goes on from there.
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
    RUSTS.into_iter().for_each(|fault| set_disposition(fault, libc::SIG_DFL));
}

/// Whether [`die_after`] has been called.
pub fn is_dying() -> bool {
    CAUSE_OF_DEATH.load(SeqCst) != 0
}

/// Dies of `signal` in `seconds`. No handler of the program's is to see a fault of the report's meanwhile.
pub fn die_after(seconds: u32, signal: c_int) {
    extern "C" fn give_up(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
        die(CAUSE_OF_DEATH.load(SeqCst));
    }
    CAUSE_OF_DEATH.store(signal, SeqCst);
    set_disposition(libc::SIGALRM, give_up as Handler as sighandler_t);
    RUSTS.into_iter().for_each(|fault| set_disposition(fault, own_handler()));
    unblock(libc::SIGALRM);
    // SAFETY: the call takes a plain number.
    unsafe { libc::alarm(seconds) };
}
