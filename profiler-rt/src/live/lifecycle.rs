//! The start and the end of the process.

use super::record::{Rules, Word};
use super::{clock, interval, os, output, probe, record, sampling, session, settings, threads};
#[cfg(unix)]
use super::{endings, fork};
use profiler_report::SHORT_CALL_NS;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Release};

const NOT_STARTED: u8 = 0;
const STARTING: u8 = 1;
const STARTED: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(NOT_STARTED);
static PROBE_TICKS: Word = Word::new(0);

// The first probe would be too late: it may come in a signal handler, or after `chdir` or `fork`.
crate::__profiler_at_load_time! {
    #[cfg(unix)]
    endings::finish_if_fresh_copy();
    os::keeping_errno(|| {
        start();
        interval::start();
    });
}

/// Sets the profiler up unless that has been done, and says whether it is ready. Nothing here allocates.
pub fn start() -> bool {
    if let Err(state) = STATE.compare_exchange(NOT_STARTED, STARTING, Acquire, Acquire) {
        return state == STARTED;
    }
    clock::start(|| {
        record::set_enabled(settings::load().starts_enabled);
        session::begin();
        os::install_hooks(os::Hooks { process_exit: on_exit, thread_exit: threads::on_thread_exit });
        #[cfg(unix)]
        {
            os::install_fork_hooks(fork::before_fork, None, on_fork_in_child);
            if record::is_enabled() {
                endings::watch();
            }
        }
        if settings::get().samples {
            sampling::start();
        }
        probe::EXITS_ARE_PLAIN.store(clock::uses_counter() && settings::get().trace_file.is_none(), Release);
        PROBE_TICKS.set(clock::two_reads());
    });
    STATE.store(STARTED, Release);
    true
}

/// The rules for a thread's recorder. `docs/method.md` gives the reasons for the figures.
pub fn rules() -> Rules {
    let ticks = |ns: u64| (ns as f64 / clock::first_ns_per_tick()) as u64;
    Rules {
        max_depth: 1_024,
        max_nodes: 1 << 17,
        probe_ticks: PROBE_TICKS.get(),
        // A timed call includes about half of its own probe.
        short_ticks: ticks(SHORT_CALL_NS) + PROBE_TICKS.get() / 2,
        debt_ticks: ticks(1_000 * SHORT_CALL_NS),
        credit_ticks: ticks(10_000_000),
        look_interval: 1_024,
        timeline_slices: if settings::get().trace_file.is_some() { 1 << 17 } else { 0 },
        insists_on: |site| settings::get().insists_on(site),
    }
}

extern "C" fn on_exit() {
    interval::finish();
    sampling::check_thread();
    sampling::finish();
    // If a signal handler calls `exit` in the middle of a report, another would wait for it for ever.
    if !threads::is_muted() {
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
    if os::blocks_any(1..32) { endings::report_without_allocating() } else { session::report_at_exit() }
}

#[cfg(not(unix))]
use session::report_at_exit as last_report;

#[cfg(unix)]
extern "C" fn on_fork_in_child() {
    os::keeping_errno(|| {
        let involves_process_one = fork::become_child() == 1 || std::process::id() == 1;
        endings::become_child();
        if involves_process_one && record::is_enabled() {
            endings::watch();
        }
        threads::keep_only_this_thread();
        session::begin();
    });
}
