//! Which process this is, and hooks on its forks and its exit. All of it is safe in a signal handler and before `main`, and none allocates.

use super::{MAIN_THREAD, is_main_thread, own_record};
use crate::live::base::SharedU64;
use crate::live::base::os::is_sandboxed;

/// The id of the process that the runtime's figures belong to, or 0 before the start.
static PROCESS_ID: SharedU64 = SharedU64::new(0);

/// Notes which process this is, at the start and after a fork.
pub fn note_process() {
    note_process_as(if is_sandboxed() { process_id() + 1 } else { std::process::id() });
}

/// The same, for one that knows its id.
pub fn note_process_as(id: u32) {
    PROCESS_ID.set(id.into());
    MAIN_THREAD.set(0);
    MAIN_THREAD.set(if is_sandboxed() || is_main_thread() { own_record() } else { 0 });
}

/// The process that was last noted.
pub fn process_id() -> u32 {
    PROCESS_ID.get() as u32
}

/// Whether this is another: the child of `vfork`, or of a fork that passed no hook.
pub fn is_unnoted_child() -> bool {
    !is_sandboxed() && std::process::id() != process_id()
}

/// Whether `process` still runs. It is known to have been the parent, or not.
pub fn is_running(process: u32, was_parent: bool) -> bool {
    // SAFETY: signal 0 is not sent; the call only checks that it could be.
    let is_reachable = || unsafe { libc::kill(process as libc::pid_t, 0) == 0 };
    match was_parent {
        _ if is_sandboxed() => true,
        true => std::os::unix::process::parent_id() == process,
        false => is_reachable() || std::io::Error::last_os_error().raw_os_error() == Some(libc::EPERM),
    }
}

pub fn install_fork_hooks(
    before: extern "C" fn(),
    in_parent: Option<unsafe extern "C" fn()>,
    in_child: extern "C" fn(),
) {
    // SAFETY: the hooks do not unwind, and the C library forgets those of a library that is unloaded.
    unsafe { libc::pthread_atfork(Some(before), in_parent, Some(in_child)) };
}

/// `hook` also runs if this code is in a library that gets unloaded.
pub fn install_process_exit_hook(hook: extern "C" fn()) {
    // SAFETY: the hook is a plain function that does not unwind.
    unsafe { libc::atexit(hook) };
}
