//! The start and the end of the process.

use super::record::{Rules, Word};
use super::{clock, fork, os, output, record, session, settings, threads};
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
    os::keeping_errno(start);
}

/// Sets the profiler up unless that has been done, and says whether it is ready. Nothing here allocates.
pub fn start() -> bool {
    if let Err(state) = STATE.compare_exchange(NOT_STARTED, STARTING, Acquire, Acquire) {
        return state == STARTED;
    }
    clock::start(|| {
        record::set_enabled(settings::load().starts_enabled);
        session::begin();
        os::install_hooks(os::Hooks {
            process_exit: on_exit,
            thread_exit: threads::on_thread_exit,
            before_fork: fork::before_fork,
            in_child: on_fork_in_child,
        });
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
        insists_on: |site| settings::get().insists_on(site),
    }
}

extern "C" fn on_exit() {
    // If a signal handler calls `exit` in the middle of a report, another would wait for it for ever.
    if !threads::is_muted() {
        session::report_at_exit();
        output::print_notices();
    }
    os::remove_thread_exit_hook();
}

extern "C" fn on_fork_in_child() {
    os::keeping_errno(|| {
        fork::become_child();
        threads::keep_only_this_thread();
        session::begin();
    });
}
