//! Starting, stopping and reading the gauges of each thread. Nothing here allocates.

use crate::live::base::{DumpSink, ReadMode, os};
use crate::live::record::is_enabled;
use crate::live::thread::{self, Thread};
use profiler_report::dump::Sink;

/// The thread must be [held](Thread::holding), unless it is the caller. One that has ended has no gauge running.
fn cpu_ns(thread: &Thread) -> u64 {
    Some(thread.timers.system_id.get()).filter(|&id| id != 0).map_or(0, os::thread_cpu_ns)
}

/// To be called on the thread itself. A new one has the time of its own start in its gauge.
pub fn start(thread: &Thread) {
    let _signals = os::BlockedSignals::all();
    thread.holding(|| {
        thread.timers.system_id.set(os::thread_id() as u64);
        thread.recorder.start_gauges(if thread.is_new() { 0 } else { cpu_ns(thread) });
    });
}

/// The same.
pub fn stop(thread: &Thread) {
    thread.holding(|| {
        thread.recorder.stop_gauges();
        thread.timers.system_id.set(0);
    });
}

/// Notes that the profiler has just been enabled or disabled.
pub fn switch(enabled: bool) {
    for thread in thread::all() {
        let now_ns = thread.try_holding(|| cpu_ns(thread)).unwrap_or(0);
        thread.recorder.gauges().for_each(|(_, gauge)| gauge.time.switch(gauge.stopwatch.ticks(now_ns), enabled));
    }
}

pub fn dump(sink: &mut DumpSink, mode: ReadMode) {
    // In a sandbox, those that were running when their clock went out of reach would be short.
    let is_known = !os::is_sandboxed();
    let all = thread::all().filter(|_| is_known).flat_map(|thread| {
        let now_ns = thread.try_holding(|| cpu_ns(thread)).unwrap_or(0);
        thread.recorder.gauges().map(move |(node, gauge)| {
            let ns = gauge.time.pending(gauge.stopwatch.ticks(now_ns), is_enabled(), mode);
            [thread.id.into(), node.index.into(), ns]
        })
    });
    sink.list(all.filter(|&[.., ns]| ns > 0), |sink, numbers| sink.numbers(numbers));
}
