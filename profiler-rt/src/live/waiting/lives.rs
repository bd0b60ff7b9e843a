//! How the time of each thread divides into running and being ready. Nothing here allocates.
//!
//! The kernel tells the time without a core only in a file. That is read for a report, but not as a thread ends: its descriptor
//! could take a number that the program counts on. Such a thread has a lower bound, which is the time off its core between
//! any two ticks in which it never went to sleep.

use super::blocking;
use crate::live::base::{ReadMode, SharedArray, os};
use crate::live::record::is_enabled;
use crate::live::thread::{self, Thread};

/// The clocks of the thread with that id: elapsed and running time.
fn clocks(id: u64) -> [Option<u64>; 2] {
    [Some(os::monotonic_ns()), Some(os::thread_cpu_ns(id)).filter(|&ns| ns > 0)]
}

/// The sums over all the threads that have had the record. One that cannot be read stands still.
fn totals(thread: &Thread) -> [u64; 3] {
    let lives = &thread.waits.lives;
    if let id @ 1.. = lives.system_id.get() {
        for ((total, offset), clock) in lives.totals.iter().zip(&lives.offsets).zip(clocks(id)) {
            clock.inspect(|clock| total.set(clock.wrapping_add(offset.get())));
        }
    }
    [lives.totals[0].get(), lives.totals[1].get(), lives.ready_ns.get()]
}

/// Adds to the bound of the calling thread.
pub fn catch_up(thread: &Thread) {
    let (waits, lives) = (&thread.waits, &thread.waits.lives);
    if let id @ 1.. = lives.system_id.get()
        && let [Some(elapsed_ns), Some(cpu_ns)] = clocks(id)
    {
        let (off_core_ns, switches) = (elapsed_ns.wrapping_sub(cpu_ns), blocking::voluntary_switches());
        if switches == lives.switches.get() {
            lives.ready_ns.add(off_core_ns.wrapping_sub(lives.off_core_ns.get()).cast_signed().max(0).cast_unsigned());
        }
        lives.off_core_ns.set(off_core_ns);
        lives.switches.set(switches);
        // Or the next hook would take a wait that was not seen for its own.
        if thread.recorder.open_call.since().is_none() && thread.recorder.current().is_some() {
            waits.switches.set(switches);
        }
    }
}

/// To be called on the thread itself, with how long the kernel has had it ready so far, if that is known.
pub fn begin(thread: &Thread, ready_ns: Option<u64>) {
    let (waits, lives, id) = (&thread.waits, &thread.waits.lives, os::thread_id() as u64);
    let _signals = os::BlockedSignals::all();
    thread.holding(|| {
        let clocks = clocks(id).map(Option::unwrap_or_default);
        for ((total, offset), clock) in lives.totals.iter().zip(&lives.offsets).zip(clocks) {
            offset.set(total.get().wrapping_sub(clock));
        }
        lives.system_id.set(id);
        lives.is_whole.set(ready_ns.is_some().into());
        lives.ready_offset.set(lives.ready_ns.get().wrapping_sub(ready_ns.unwrap_or(0)));
        lives.off_core_ns.set(clocks[0].wrapping_sub(clocks[1]));
        waits.cpu_seen.set_all(clocks);
        waits.switches.set(blocking::voluntary_switches());
        lives.switches.set(waits.switches.get());
    });
}

pub fn end(thread: &Thread) {
    thread.recorder.open_call.end();
    catch_up(thread);
    thread.holding(|| {
        totals(thread);
        thread.waits.lives.system_id.set(0);
    });
}

pub fn switch(thread: &Thread, enabled: bool) {
    let Some(totals) = thread.try_holding(|| totals(thread)) else { return };
    thread.waits.lives.is_whole.set(0);
    thread.waits.lives.ledgers.iter().zip(totals).for_each(|(ledger, total)| ledger.switch(total, enabled));
}

/// The thread must be [held](Thread::holding). Unless it is `for_a_report`, no file is opened.
pub fn pending(thread: &Thread, mode: ReadMode, for_a_report: bool) -> [u64; 3] {
    let lives = &thread.waits.lives;
    if thread::own().is_some_and(|own| std::ptr::eq(own, thread)) {
        catch_up(thread);
    }
    if !for_a_report && mode == ReadMode::Drain {
        lives.is_whole.set(0);
    }
    let mut totals = totals(thread);
    let id = Some(lives.system_id.get()).filter(|&id| id != 0 && for_a_report && lives.is_whole.get() != 0);
    totals[2] = id.and_then(os::thread_ready_ns).map_or(totals[2], |ns| ns.wrapping_add(lives.ready_offset.get()));
    let [ns, cpu_ns, ready_ns] = [0, 1, 2].map(|index| lives.ledgers[index].pending(totals[index], is_enabled(), mode));
    // A new thread has waited for its first core before its life here begins.
    [ns, cpu_ns, ready_ns.min(ns.saturating_sub(cpu_ns))]
}
