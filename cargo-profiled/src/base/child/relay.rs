//! Passing on the signals that are sent to the tool alone, as `cargo run` would have them reach the program.
//!
//! A signal does not say whether it went to the whole process group, and so has reached the child by itself. A forked
//! *witness* in the same group tells, by having got it too. It also cleans up if the tool is killed.
//!
//! Signals are only ever blocked, so each child inherits what the user has ignored.

use super::fork::Companion;
use libc::{c_int, pid_t, sigset_t};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::os::unix::thread::JoinHandleExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use std::{mem, thread};

/// These are about the tool itself, or stop it with its group.
const NOT_RELAYED: [c_int; 11] = {
    use libc::*;
    [SIGCHLD, SIGPIPE, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGTSTP, SIGTTIN, SIGTTOU]
};
/// Ends the thread that relays. It is ignored by default, so one that is left over does no harm.
const WAKING: c_int = libc::SIGURG;
/// The members of a group get a signal one after the other.
const DELIVERY_TIME: Duration = Duration::from_millis(2);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Whether the user has asked a child to stop, however that then ended.
pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(SeqCst)
}

fn note(signal: c_int) {
    IS_INTERRUPTED.fetch_or(signal == libc::SIGINT || signal == libc::SIGTERM, SeqCst);
}

fn relayed() -> sigset_t {
    // SAFETY: zeroes are a valid set, which is all that the calls write.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigfillset(&mut set);
        NOT_RELAYED.into_iter().for_each(|signal| _ = libc::sigdelset(&mut set, signal));
        set
    }
}

fn change_mask(how: c_int, set: &sigset_t) -> sigset_t {
    // SAFETY: zeroes are a valid set, which is all that the call writes.
    unsafe {
        let mut earlier = mem::zeroed();
        libc::pthread_sigmask(how, set, &mut earlier);
        earlier
    }
}

/// Runs `work` with the signals that are relayed blocked, as they then are in any thread that it starts. It is shown
/// the mask from before.
pub fn with_signals_blocked<T>(work: impl FnOnce(sigset_t) -> T) -> T {
    let earlier = change_mask(libc::SIG_BLOCK, &relayed());
    let result = work(earlier);
    change_mask(libc::SIG_SETMASK, &earlier);
    result
}

/// Takes `signal` if it is pending, and says whether it was. It must be blocked.
fn take(mut signal: c_int) -> bool {
    // SAFETY: zeroes are a valid set, and the calls write only to what they are given.
    unsafe {
        let [mut pending, mut one] = mem::zeroed();
        libc::sigpending(&mut pending);
        libc::sigemptyset(&mut one);
        libc::sigaddset(&mut one, signal);
        libc::sigismember(&pending, signal) == 1 && libc::sigwait(&one, &mut signal) == 0
    }
}

pub fn run(command: &mut Command, scratch: &Path) -> io::Result<ExitStatus> {
    with_signals_blocked(|mask| {
        // SAFETY: the closure makes only a system call.
        let mut child = unsafe { command.pre_exec(move || Ok(_ = change_mask(libc::SIG_SETMASK, &mask))) }.spawn()?;
        let (id, has_ended) = (child.id() as pid_t, Arc::new(AtomicBool::new(false)));
        // Only now, so that it has no signal which the child was too late for.
        let mut witness = Companion::start(None, |line| be_witness(line, id, scratch)).ok();
        let is_done = has_ended.clone();
        let relay = thread::spawn(move || {
            let mut signal = 0;
            // SAFETY: the call writes only the number.
            while unsafe { libc::sigwait(&relayed(), &mut signal) } == 0 {
                note(signal);
                if is_done.load(SeqCst) {
                    break;
                }
                thread::sleep(DELIVERY_TIME);
                if !witness.as_mut().is_some_and(|witness| has_got(witness, signal)) && !is_done.load(SeqCst) {
                    // SAFETY: the call takes plain numbers.
                    unsafe { libc::kill(id, signal) };
                }
            }
        });
        let status = child.wait();
        has_ended.store(true, SeqCst);
        // SAFETY: the thread has not been joined.
        unsafe { libc::pthread_kill(relay.as_pthread_t() as _, WAKING) };
        let _ = relay.join();
        // What is still pending was meant for the child, and must not cost the report.
        (1..=64).filter(|&signal| take(signal)).for_each(note);
        status
    })
}

/// It has inherited the blocked signals, which so stay pending until it is asked.
fn be_witness(mut line: UnixStream, child: pid_t, scratch: &Path) {
    // `pkill` and `killall` go by this name, and must not seem to signal the group.
    #[cfg(target_os = "linux")]
    // SAFETY: the call reads a C string.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, c"witness".as_ptr())
    };
    let mut signal = [0];
    while line.read_exact(&mut signal).is_ok() {
        let _ = line.write_all(&[take(signal[0].into()).into()]);
    }
    // SAFETY: the call takes plain numbers.
    unsafe { libc::kill(child, libc::SIGKILL) };
    let _ = std::fs::remove_dir_all(scratch);
}

fn has_got(Companion { line, .. }: &mut Companion, signal: c_int) -> bool {
    let mut answer = [0];
    line.write_all(&[signal as u8]).and_then(|()| line.read_exact(&mut answer)).is_ok() && answer == [1]
}
