//! Having a forked child start from an empty profile.

use super::{checkpoints, endings};
use crate::live::base::os;
use crate::live::report::{mailbox, session, shared_state};
use crate::live::{heap, sampling, thread, waiting};

pub fn install_hooks() {
    os::install_fork_hooks(mailbox::before_fork, None, in_child);
}

/// To be called in each child that has memory of its own.
pub extern "C" fn in_child() {
    let parent = os::process_id();
    // A static C library's `fork` passes the hook on `_Fork` as well. Process 1 may have a child with the same id.
    if parent != 1 && !os::is_sandboxed() && !os::is_unnoted_child() {
        return;
    }
    os::keeping_errno(|| {
        os::note_process();
        mailbox::become_child(parent);
        endings::become_child();
        if parent == 1 || os::process_id() == 1 {
            endings::watch();
        }
        thread::keep_only_this_thread();
        sampling::restart_in_child();
        waiting::restart_in_child();
        heap::restart_in_child();
        shared_state::become_child();
        session::begin();
        checkpoints::start();
    });
}
