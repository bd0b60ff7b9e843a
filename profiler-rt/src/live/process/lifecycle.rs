//! The start and the end of the process.

use super::interval;
#[cfg(unix)]
use super::{checkpoints, endings, forks};
use crate::live::base::{memory, os, settings};
use crate::live::report::{LACKS_LINE_TABLES, Sources, ancestors, session, shared_state};
#[cfg(unix)]
use crate::live::report::{mailbox, shared_state::Member, slot};
use crate::live::{heap, sampling, thread, waiting};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

// The first probe would be too late: it may come in a signal handler, or after `chdir` or `fork`.
crate::__profiler_at_load_time! {
    start_once();
}

fn start_once() {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    if !HAS_STARTED.swap(true, Relaxed) {
        os::keeping_errno(|| {
            start();
            interval::start();
        });
    }
}

/// Each crate that is instrumented as a whole calls this at load time, before or after the runtime's own constructor.
pub fn add_whole_crate(sources: &'static Sources) {
    start_once();
    sources.list();
    watch_whole_crate();
}

/// A library's constructor may start threads before those of the program have run, so the hook for that calls this too.
pub(super) fn watch_whole_crate() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    start_once();
    if !HAS_RUN.swap(true, Relaxed) && is_sampled_by_default() {
        os::keeping_errno(start_watching);
    }
}

/// Each function under the attribute has this called at load time, if its crate has line tables.
pub extern "C" fn add_marked_code() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    start_once();
    if !HAS_RUN.swap(true, Relaxed) && !thread::is_sampled() && is_sampled_by_default() {
        thread::IS_FOR_ATTRIBUTES.store(true, Relaxed);
        os::keeping_errno(start_watching);
    }
}

/// The same for a crate that has none.
pub extern "C" fn add_marked_code_without_lines() {
    start_once();
    if sampling::is_possible() && settings::get().samples != Some(false) {
        LACKS_LINE_TABLES.store(true, Relaxed);
    }
}

fn is_sampled_by_default() -> bool {
    // cargo sets these for build scripts and for the compiler, which may load such a crate with a macro.
    let is_part_of_a_build =
        ["CARGO_CFG_TARGET_ARCH", "CARGO_CRATE_NAME"].iter().any(|name| os::with_variable(name, |_| ()).is_some());
    settings::get().samples.is_none()
        && settings::get().starts_enabled
        && !is_part_of_a_build
        && sampling::is_possible()
}

fn start_watching() {
    if shared_state::claim_sampler() {
        sampling::start();
        waiting::start();
    }
}

/// Nothing here allocates.
fn start() {
    thread::start();
    session::start_clocks();
    os::install_process_exit_hook(on_exit);
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    super::hooks::start();
    shared_state::find();
    ancestors::take_files();
    #[cfg(unix)]
    {
        forks::install_hooks();
        shared_state::join(&Member {
            peek: interval::peek_for_neighbour,
            drain: endings::drain_for_neighbour,
            watch: endings::watch,
        });
        mailbox::start();
        slot::start();
        checkpoints::start();
        endings::watch();
    }
    if settings::get().samples == Some(true) {
        start_watching();
    }
}

extern "C" fn on_exit() {
    interval::finish();
    heap::note_exit();
    if thread::is_sampled() {
        sampling::finish();
        shared_state::release_sampler();
    }
    #[cfg(unix)]
    endings::report_before(endings::Ending::Orderly);
    #[cfg(windows)]
    last_report();
    thread::finish();
    #[cfg(unix)]
    endings::leave();
}

/// After the exit hook and the library's other destructors.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".fini_array.00101")]
static DESTRUCTOR: extern "C" fn() = free_if_unloaded;

#[cfg(unix)]
extern "C" fn free_if_unloaded() {
    // A handler that calls `exit` may have interrupted the loader or the unwinder.
    if !thread::is_muted() && !os::is_sandboxed() && !os::may_be_in_handler() && os::is_being_unloaded() {
        thread::set_recorder(&thread::MUTED);
        sampling::stop_all();
        thread::free_signal_stacks();
        session::end();
        mailbox::end();
        settings::forget();
        // SAFETY: no other thread can be running code that is being unloaded, and this one is muted.
        unsafe { memory::release_all() };
        thread::current::end();
        // Freeing the last report's large blocks has raised the size that glibc lets a heap keep unused.
        #[cfg(target_env = "gnu")]
        // SAFETY: it only gives free pages back.
        unsafe {
            libc::malloc_trim(0);
        }
    }
}

#[cfg(windows)]
fn last_report() {
    if os::is_detaching() {
        session::abandon_if_locked();
        shared_state::unlock();
    }
    // In the middle of one report, another would wait for it for ever.
    if !thread::is_muted() {
        session::may_have_calls().then(super::control::report);
        crate::live::report::output::print_notices();
    }
}
