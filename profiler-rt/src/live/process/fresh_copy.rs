//! Handing a message to a fresh copy of this program, which has a sound heap. Nothing here allocates, but in the copy.
//!
//! The copy is started by a helper process that sends no signal when it ends. So the program's SIGCHLD handler does not
//! run, and its `wait` neither sees the copy nor takes its status away.

use crate::live::base::{Arena, ShortText, os};
use std::ffi::c_char;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;

/// Set in the copy, to the descriptor that holds the message.
const VARIABLE: &str = "PROFILER_RT_LAST_REPORT";

/// How the copy and the helper end unless the message was served.
const FAILURE: i32 = 127;

/// Runs a copy on `message`, waits for it, and says whether it served the message to the end.
pub fn run_in_fresh_copy(message: &[u8]) -> bool {
    // The copy of a host would not stop short of its `main`.
    if !os::is_in_main_program() {
        return false;
    }
    // The helper and the copy inherit this, and so outlive a signal to the whole group.
    let signals = os::BlockedSignals::all();
    // SAFETY: with no flags this is a fork that runs no hooks. The child makes only system calls, and never returns.
    let helper = unsafe { libc::syscall(libc::SYS_clone, 0usize, 0usize, 0usize, 0usize, 0usize) } as libc::pid_t;
    if helper == 0 {
        exit(if feed_copy(message) == Some(true) { 0 } else { FAILURE });
    }
    os::HELPER.store(helper, SeqCst);
    drop(signals);
    let has_served = helper > 0 && succeeds(helper);
    os::HELPER.store(0, SeqCst);
    has_served
}

/// The helper's work. A pipe carries the message, as a file would fall under the limit on sizes.
fn feed_copy(message: &[u8]) -> Option<bool> {
    unsafe extern "C" {
        static environ: *const *const c_char;
    }
    let (reader, mut writer) = std::io::pipe().ok()?;
    let setting = ShortText::<64>::of(&format_args!("{VARIABLE}={}\0", reader.as_raw_fd()));
    // SAFETY: `environ` is null, or an array of C strings that ends in a null.
    let inherited = |index: usize| unsafe { if environ.is_null() { ptr::null() } else { *environ.add(index) } };
    let length = (0..).take_while(|&index| !inherited(index).is_null()).count();
    let variable = |index: usize| if index == 0 { setting.as_str().as_ptr().cast() } else { inherited(index - 1) };
    let variables = Arena::new().keep_slice(length + 2, variable)?.as_ptr().cast();

    let (program, mut copy) = (c"/proc/self/exe".as_ptr(), 0);
    let arguments = [program, ptr::null()];
    // SAFETY: both arrays hold C strings and end in a null. With no file actions, `posix_spawn` does not allocate.
    let failure = unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::fcntl(reader.as_raw_fd(), libc::F_SETFD, 0);
        libc::posix_spawn(&mut copy, program, ptr::null(), ptr::null(), arguments.as_ptr().cast(), variables)
    };
    drop(reader);
    let is_sent = failure == 0 && writer.write_all(message).is_ok();
    drop(writer);
    Some(failure == 0 && succeeds(copy) && is_sent)
}

/// Waits for a child, and says whether it exited with 0.
fn succeeds(child: libc::pid_t) -> bool {
    let mut status = -1;
    let was_interrupted = || std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted;
    // SAFETY: the call writes only the status.
    while unsafe { libc::waitpid(child, &mut status, libc::__WALL) } < 0 && was_interrupted() {}
    status == 0
}

/// If this process is such a copy, passes `serve` the message and exits, within `seconds`. Whatever goes wrong, this
/// does not return in a copy, which would then run the user's `main`.
pub fn serve_if_fresh_copy(seconds: u32, serve: impl FnOnce(&'static [u8])) {
    let parse = |value: &[u8]| str::from_utf8(value).ok()?.parse::<u16>().ok();
    // A profiled library that the program links leaves this to the program's own runtime.
    let Some(descriptor) = os::with_variable(VARIABLE, parse).filter(|_| os::is_in_main_program()) else { return };
    // Anyone can set the variable, and a message names files to write.
    let Some(descriptor) = descriptor.filter(|_| !os::is_privileged()) else { exit(FAILURE) };
    os::die_after(seconds, libc::SIGKILL);
    let mut message = Vec::new();
    // SAFETY: the first call takes plain numbers, and the descriptor was left open for this purpose.
    let mut pipe = unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        std::fs::File::from_raw_fd(descriptor.into())
    };
    if pipe.read_to_end(&mut message).is_err() {
        exit(FAILURE);
    }
    serve(message.leak());
    exit(0)
}

fn exit(status: i32) -> ! {
    // SAFETY: this only ends the process, and runs none of the program's own code.
    unsafe { libc::_exit(status) }
}
