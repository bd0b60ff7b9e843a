//! A forked child that goes on to another program, as one does that `Command` starts with `pre_exec`.
//!
//! A crate that is instrumented as a whole is linked with `--wrap=execvp`, so that such a child passes here.

use crate::live::base::{Buffer, os};
use crate::live::report::{mailbox, session};
use crate::live::thread;
use libc::{c_char, c_int};

type Exec = unsafe extern "C" fn(*const c_char, *const *const c_char) -> c_int;

os::wrap!("execvp", exec);

/// Nothing here allocates, since another thread may have held the allocator at the fork.
unsafe extern "C" fn exec(program: *const c_char, arguments: *const *const c_char) -> c_int {
    if mailbox::was_forked()
        && !thread::is_muted()
        && let Some(mut buffer) = Buffer::new()
    {
        let dump = move || {
            session::drain_without_allocating(&mut buffer, |_| {});
            buffer.leak()
        };
        thread::muted(|| mailbox::send_to_parent(dump));
    }
    // SAFETY: these are the caller's own arguments.
    unsafe { os::real!("execvp", Exec)(program, arguments) }
}
