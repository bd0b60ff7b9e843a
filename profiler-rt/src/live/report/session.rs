//! The whole process's profile. Operations on it take turns under one lock, which no probe ever needs.

use super::dump::Dump;
#[cfg(unix)]
use super::slot;
use super::{mailbox, output, sources};
use crate::live::base::{AtomicRef, Buffer, DumpSink, Ledger, ReadMode, Receiver, SharedU64, clock, os};
use crate::live::probe::{calibrate, calibrate::Costs};
use crate::live::{heap, record, sampling, stacks, thread, waiting};
use profiler_report::dump::{ProcessRecord, ScaleRecord, Sink, ThreadRecord};
use profiler_report::{Profile, Totals, json};
use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Profiles from elsewhere are added up once this many are waiting, so that memory stays bounded.
const MAX_WAITING_PROFILES: usize = 64;
/// A checkpoint that takes longer has a thread that was stopped.
const PATIENCE_NS: u64 = 5_000_000_000;
/// Before this, measuring the probes would cost more than the checkpoint that it is for.
const CALIBRATION_AFTER_CPU_NS: u64 = 200_000_000;

/// Behind a link, so that a forked child can abandon a copy that another thread had locked.
static SESSION: AtomicRef<Mutex<Session>> = AtomicRef::none();
/// Keeps a checkpoint, which cannot wait for that lock, apart from other dumps.
pub static DUMPING: thread::Turn = thread::Turn::new();
/// Whether a thread is between draining the profile and writing its report.
static IS_DELIVERING: AtomicBool = AtomicBool::new(false);
/// When the profile was last drained, on the monotonic clock.
static START_NS: SharedU64 = SharedU64::new(0);
static WALL: Ledger = Ledger::new();
static CPU: Ledger = Ledger::new();
static CHILDREN_CPU: Ledger = Ledger::new();
static PAGE_FAULTS: Ledger = Ledger::new();

#[derive(Default)]
pub struct Session {
    /// Profiles that other processes handed over, or that could not be handed on. They are kept as JSON or as dumps,
    /// which a signal handler can pass on.
    received: Vec<Vec<u8>>,
    /// The sums of all that `merge` has ever taken.
    merged: Totals,
}

/// The calling thread must be muted.
pub fn lock() -> MutexGuard<'static, Session> {
    let session = SESSION.get_or_make(|| Some(Box::leak(Box::default()))).expect("it has just been made");
    session.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Frees the session, as this code is being unloaded.
pub fn end() {
    if let Some(session) = SESSION.get() {
        SESSION.set(None);
        // SAFETY: `lock` made it from a box, and no thread can be running code that is being unloaded.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(session).cast_mut()) });
    }
}

/// Leaves the session to a thread that was killed while it had it. This process's own calls are not kept there.
#[cfg(windows)]
pub fn abandon_if_locked() {
    if SESSION.get().is_some_and(|session| session.try_lock().is_err()) {
        SESSION.set(None);
    }
}

pub fn start_clocks() {
    START_NS.set(os::monotonic_ns());
    WALL.pending(START_NS.get(), true, ReadMode::Drain);
    CPU.pending(os::cpu_ns(), true, ReadMode::Drain);
    CHILDREN_CPU.pending(os::children_cpu_ns(), true, ReadMode::Drain);
    PAGE_FAULTS.pending(os::page_faults(), true, ReadMode::Drain);
}

/// Keeps the CPU time so far, as it is about to be out of reach.
pub fn stop_cpu_clock() {
    CPU.switch(os::cpu_ns(), !record::is_enabled());
    PAGE_FAULTS.switch(os::page_faults(), !record::is_enabled());
}

/// Starts from an empty profile, in a forked child. Nothing here allocates.
#[cfg(unix)]
pub fn begin() {
    SESSION.set(None);
    IS_DELIVERING.store(false, SeqCst);
    DUMPING.free();
    slot::leave();
    forget_own_calls();
}

fn forget_own_calls() {
    sampling::forget();
    thread::all().filter_map(|thread| thread.recorder.timeline.get()).for_each(|timeline| timeline.forget());
    in_turn(&mut || write_own_calls(&mut DumpSink::nowhere(), ReadMode::Drain, ScaleRecord::default()));
    drop_checkpoint(false);
}

/// Runs `work` while no checkpoint is being made, unless the thread that makes one is stuck.
pub fn in_turn(work: &mut dyn FnMut()) {
    DUMPING.within(PATIENCE_NS, &mut *work).unwrap_or_else(work);
}

/// For when its calls have been drained. If the process dies after that, it is lost unless it `may_end`.
pub fn drop_checkpoint(#[cfg_attr(not(unix), expect(unused_variables))] may_end: bool) {
    #[cfg(unix)]
    DUMPING.within(PATIENCE_NS, || slot::clear(may_end));
}

/// Dumps all but the list of profiles from elsewhere.
fn dump_own_calls(sink: &mut DumpSink, mode: ReadMode) {
    let scale = scale(true);
    in_turn(&mut || write_own_calls(sink, mode, scale));
}

fn write_own_calls(sink: &mut DumpSink, mode: ReadMode, scale: ScaleRecord) {
    let mut dump = Dump { sink, now: clock::now(), enabled: record::is_enabled(), mode };
    let (start_ns, now_ns) = (START_NS.get(), os::monotonic_ns());
    if mode == ReadMode::Drain {
        START_NS.set(now_ns);
    }
    // Forgetting must not open a file in every forked child.
    let for_a_report = dump.sink.is_read() && mode != ReadMode::Checkpoint;
    let sandboxed_at_ns = os::is_sandboxed().then(|| os::SANDBOXED_AT_NS.get());
    let process = ProcessRecord {
        id: os::process_id(),
        start_ns,
        now_ns,
        wall_ns: WALL.pending(now_ns, dump.enabled, mode),
        cpu_ns: CPU.pending(os::cpu_ns(), dump.enabled, mode),
        children_cpu_ns: CHILDREN_CPU.pending(os::children_cpu_ns(), true, mode),
        silent_children: mailbox::silent_children(mode),
        sandboxed_ns: sandboxed_at_ns.map_or(0, |at_ns| now_ns.saturating_sub(start_ns.max(at_ns))),
        now_ticks: dump.now,
        lacks_line_tables: sources::LACKS_LINE_TABLES.load(SeqCst),
        counters_may_lag: mode != ReadMode::Checkpoint && thread::counters_may_lag(),
        page_faults: PAGE_FAULTS.pending(os::page_faults(), dump.enabled, mode),
        cut_stacks: stacks::cut(mode),
        resident_bytes: for_a_report.then(os::peak_resident_bytes).flatten().unwrap_or(0),
    };
    dump.header(process, scale);
    for thread in thread::all() {
        let record =
            ThreadRecord { id: thread.id, is_main: thread.is_main(), count: thread.count.get(), ..Default::default() };
        let mut write = || dump.thread(thread, record, thread.recorder, thread.counts.pending(mode));
        // One that cannot be held has the counts that were last collected.
        thread.try_holding(|| (thread.counts.collect(), write()).1).unwrap_or_else(write);
    }
    dump.strays(record::sites(), heap::stray_allocations(mode));
    dump.awaits(thread::all().map(|thread| thread.recorder));
    // Most forked children are too short for samples, and their parent has the same list.
    let needs_sources = !mailbox::is_child() || sampling::taken() > 0;
    sampling::dump(sink, mode);
    waiting::dump(sink, mode, for_a_report);
    heap::dump(sink, mode);
    if sink.is_read() {
        // Another thread may have held the loader's lock at the fork.
        stacks::dump_modules(sink, mailbox::is_child() || mode == ReadMode::Checkpoint);
        sources::dump(sink, needs_sources);
    }
}

/// The list of profiles from elsewhere: those of children, those that `add_more` appends, and the `received` ones.
fn write_others(sink: &mut DumpSink, mode: ReadMode, add_more: &dyn Fn(Receiver), received: &[Vec<u8>]) {
    let mut append = |message: &[u8]| {
        sink.more(true);
        sink.bytes(message);
    };
    mailbox::collect(mode, &mut append);
    add_more(&mut append);
    sink.list(received, |sink, message| sink.bytes(message));
}

fn scale(may_calibrate: bool) -> ScaleRecord {
    let any_ran = may_calibrate && thread::all().any(|thread| thread.recorder.all_stats().next().is_some());
    let Costs { inside, outside, recursive, counted, stretch } =
        if any_ran { calibrate::costs() } else { Costs::default() };
    ScaleRecord { ns_per_tick: clock::ns_per_tick(), inside, outside, recursive, counted, stretch }
}

/// Whether a report might have anything to say. A program for which it has not should not even see an allocation.
pub fn may_have_calls() -> bool {
    let may_have_counted = record::Counted::newest().is_some() && thread::all().next().is_some();
    let may_have_sampled = sources::any() && sampling::taken() > 0;
    record::sites().next().is_some()
        || may_have_counted
        || may_have_sampled
        || SESSION.get().is_some()
        || mailbox::has_mail()
}

/// Puts a copy of everything into the tool's mailbox, and returns the CPU time that the next will take. The calling
/// thread must have the [turn](DUMPING). This allocates nothing, and does not wait for a report.
#[cfg(unix)]
pub fn checkpoint() -> Option<u64> {
    let locked = SESSION.get().map(Mutex::try_lock).transpose().ok()?;
    let (scale, start_ns) = (scale(os::cpu_ns() > CALIBRATION_AFTER_CPU_NS), os::own_cpu_ns());
    slot::replace(false, &mut |sink| {
        write_own_calls(sink, ReadMode::Checkpoint, scale);
        write_others(sink, ReadMode::Checkpoint, &|_| {}, locked.as_ref().map_or(&[], |session| &session.received));
    });
    Some(os::own_cpu_ns().saturating_sub(start_ns))
}

/// Lets `work` have the session, without allocating. The calling thread must not hold the lock.
pub fn at_the_end(work: impl FnOnce(&mut Session)) {
    // The thread that has the lock may be waiting for an allocator that this one was interrupted in. Unless it has
    // calls in its hands, it is better to go without what other processes have sent than without everything.
    let mut locked = SESSION.get().and_then(|session| {
        (0..)
            .take_while(|&waited_ms| waited_ms < 200 || IS_DELIVERING.load(SeqCst))
            .find_map(|_| session.try_lock().inspect_err(|_| os::nap()).ok())
    });
    work(locked.as_deref_mut().unwrap_or(&mut Session::default()))
}

impl Session {
    pub fn receive(&mut self, message: Vec<u8>) {
        self.received.push(message);
        if self.received.len() > MAX_WAITING_PROFILES {
            // Led by an empty profile of this process, so that only its own wall time is kept.
            let own = Profile { processes: vec![os::process_id()], start_ns: START_NS.get(), ..Profile::default() };
            self.received = vec![json::render(&self.with_received(own)).into()];
        }
    }

    fn with_received(&self, own: Profile) -> Profile {
        let mut all = vec![own];
        for message in &self.received {
            all.extend(profiler_report::dump::profiles(message).into_iter().filter(Profile::has_figures));
        }
        Profile::merged(all)
    }

    pub fn profile(&mut self, mode: ReadMode) -> Profile {
        let mut dump = Buffer::new();
        dump_own_calls(&mut DumpSink::to(&mut |bytes| dump.raw(bytes)), mode);
        mailbox::collect(ReadMode::Drain, &mut |message| self.receive(message.into()));
        let profile = self.with_received(profiler_report::dump::profiles(dump.written()).pop().unwrap_or_default());
        if mode == ReadMode::Drain {
            self.received.clear();
            drop_checkpoint(mailbox::is_child());
        }
        profile
    }

    /// Drains everything into `sink`, and lets `add_others` append dumps. This allocates nothing, and frees only if it `may_free`.
    pub fn drain(&mut self, sink: &mut DumpSink, may_free: bool, add_others: &dyn Fn(Receiver)) {
        dump_own_calls(sink, ReadMode::Drain);
        write_others(sink, ReadMode::Drain, add_others, &self.received);
        let received = std::mem::take(&mut self.received);
        if !may_free {
            std::mem::forget(received);
        }
    }

    pub fn report(&mut self) {
        IS_DELIVERING.store(true, SeqCst);
        let mut dump = Buffer::new();
        self.drain(&mut DumpSink::to(&mut |bytes| dump.raw(bytes)), true, &|_| {});
        drop_checkpoint(mailbox::is_child());
        if !mailbox::post(dump.written()) {
            output::write(dump.written());
        }
        IS_DELIVERING.store(false, SeqCst);
    }

    pub fn reset(&mut self) {
        self.received.clear();
        mailbox::collect(ReadMode::Drain, &mut |_| {});
        forget_own_calls();
    }

    /// Starts or stops the time of the process and of every open frame.
    pub fn switch(&mut self, enabled: bool) {
        let now = clock::now();
        thread::all().for_each(|thread| thread.recorder.switch(now, enabled));
        thread::switch_counters(enabled);
        sampling::switch(enabled);
        waiting::switch(enabled);
        WALL.switch(os::monotonic_ns(), enabled);
        CPU.switch(os::cpu_ns(), enabled);
        PAGE_FAULTS.switch(os::page_faults(), enabled);
    }

    /// Adds `profiles`, unless a sum would overflow.
    pub fn merge(&mut self, profiles: &[Profile]) -> io::Result<()> {
        self.merged = self.merged.with(profiles)?;
        profiles.iter().for_each(|profile| self.receive(json::render(profile).into()));
        Ok(())
    }
}
