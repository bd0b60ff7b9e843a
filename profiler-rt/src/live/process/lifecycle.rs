//! The start and the end of the process.

#[cfg(unix)]
use super::endings;
use super::{control, interval};
use crate::live::base::{clock, os, settings};
#[cfg(unix)]
use crate::live::record;
#[cfg(unix)]
use crate::live::report::mailbox;
use crate::live::report::{output, session};
use crate::live::{probe, sampling, thread};
use std::sync::atomic::Ordering::Release;

// The first probe would be too late: it may come in a signal handler, or after `chdir` or `fork`.
crate::__profiler_at_load_time! {
    #[cfg(unix)]
    endings::finish_if_fresh_copy();
    os::keeping_errno(|| {
        start();
        interval::start();
    });
}

/// Nothing here allocates.
fn start() {
    thread::start();
    session::start_clocks();
    os::install_process_exit_hook(on_exit);
    #[cfg(unix)]
    {
        os::install_fork_hooks(mailbox::before_fork, None, on_fork_in_child);
        if record::is_enabled() {
            endings::watch();
        }
    }
    if settings::get().samples {
        sampling::start();
    }
    probe::EXITS_ARE_PLAIN.store(clock::uses_counter() && settings::get().trace_file.is_none(), Release);
}

extern "C" fn on_exit() {
    interval::finish();
    sampling::check_thread();
    sampling::finish();
    // If a signal handler calls `exit` in the middle of a report, another would wait for it for ever.
    if !thread::is_muted() {
        last_report();
        output::print_notices();
    }
    os::remove_thread_exit_hook();
    #[cfg(unix)]
    os::stop_handling_endings();
}

#[cfg(unix)]
fn last_report() {
    endings::wait_if_ending();
    // A signal is blocked while its handler runs, and the handler may have interrupted the allocator.
    if os::blocks_any(1..32) { endings::report_without_allocating() } else { control::report_at_exit() }
}

#[cfg(not(unix))]
use control::report_at_exit as last_report;

#[cfg(unix)]
extern "C" fn on_fork_in_child() {
    os::keeping_errno(|| {
        let involves_process_one = mailbox::become_child() == 1 || std::process::id() == 1;
        endings::become_child();
        if involves_process_one && record::is_enabled() {
            endings::watch();
        }
        thread::keep_only_this_thread();
        sampling::restart_in_child();
        session::begin();
    });
}
