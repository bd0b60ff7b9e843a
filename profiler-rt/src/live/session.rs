//! The operations on the whole process's profile. They take turns under one lock, which no probe ever needs.

use super::dump::{Dump, Header, ThreadHeader};
use super::output::{self, Origin};
use super::record::{self, Ledger, Link, Settle, Word};
use super::wire::{Nowhere, Sink};
use super::{calibrate, clock, fork, lifecycle, os, probe, reading, sampling, threads};
use profiler_report::deliver::Outputs;
use profiler_report::{Profile, Totals, json};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, PoisonError};
use std::{io, process};

/// Profiles from elsewhere are added up once this many are waiting, so that memory stays bounded.
const MAX_WAITING_PROFILES: usize = 64;

/// Behind a link, so that a forked child can abandon a copy that another thread had locked.
static SESSION: Link<Mutex<Session>> = Link::none();
/// Whether a thread is between draining the profile and writing its report.
static IS_DELIVERING: AtomicBool = AtomicBool::new(false);
/// When the profile was last drained, on the monotonic clock.
static START_NS: Word = Word::new(0);
static WALL: Ledger = Ledger::new();
static CPU: Ledger = Ledger::new();

#[derive(Default)]
struct Session {
    /// Profiles that other processes handed over, or that could not be handed on. They are kept as JSON or as dumps,
    /// which a signal handler can pass on.
    received: Vec<Vec<u8>>,
    /// The sums of all that `merge` has ever taken.
    merged: Totals,
    outputs: Outputs,
}

/// Runs the profiler's own `work`, unseen by the profile and by the program.
pub fn own_work<T>(work: impl FnOnce() -> T) -> T {
    lifecycle::start();
    // Nothing may come between a signal and its report.
    #[cfg(unix)]
    if !threads::is_muted() {
        super::endings::wait_if_ending();
    }
    let result = os::keeping_errno(|| threads::muted(work));
    #[cfg(unix)]
    super::endings::resume_deferred();
    result
}

fn with_session<T>(work: impl FnOnce(&mut Session) -> T) -> T {
    own_work(|| {
        let session = SESSION.get().unwrap_or_else(|| SESSION.get_or_set(Box::leak(Box::default())));
        work(&mut session.lock().unwrap_or_else(PoisonError::into_inner))
    })
}

/// Starts from an empty profile, in a process that has only one thread. Nothing here allocates.
pub fn begin() {
    SESSION.set(None);
    IS_DELIVERING.store(false, SeqCst);
    forget_own_calls();
}

fn forget_own_calls() {
    sampling::forget();
    threads::all().filter_map(|thread| thread.recorder.timeline.get()).for_each(|timeline| timeline.forget());
    dump_own_calls(&mut Nowhere, Settle::Drain, Header::default());
}

/// Dumps all but the list of profiles from elsewhere. `header` need only say how ticks are to be read.
fn dump_own_calls(sink: &mut impl Sink, settle: Settle, header: Header) {
    let mut dump = Dump { sink, now: clock::now(), enabled: record::is_enabled(), settle };
    let (start_ns, now_ns) = (START_NS.get(), os::monotonic_ns());
    if settle == Settle::Drain {
        START_NS.set(now_ns);
    }
    dump.header(&Header {
        process: process::id(),
        start_ns,
        now_ns,
        wall_ns: WALL.pending(now_ns, dump.enabled, settle),
        cpu_ns: CPU.pending(os::cpu_ns(), dump.enabled, settle),
        silent_children: fork::silent_children(settle),
        ..header
    });
    for thread in threads::all() {
        dump.thread(
            &ThreadHeader { id: thread.id, name: thread, is_main: thread.is_main(), count: thread.count.get() },
            thread.recorder,
        );
    }
    dump.strays(record::sites(), probe::stray_allocations(settle));
    sampling::dump(sink, settle);
}

fn calibrated_header() -> Header {
    let any_ran = threads::all().any(|thread| thread.recorder.tallies().next().is_some());
    Header {
        costs: if any_ran { calibrate::costs() } else { Default::default() },
        ns_per_tick: clock::ns_per_tick(),
        ..Header::default()
    }
}

/// Whether a report might have anything to say. A program for which it has not should not even see an allocation.
pub fn may_have_calls() -> bool {
    record::sites().next().is_some() || SESSION.get().is_some() || fork::has_mail()
}

/// Lets `first` write to `sink`, and then drains everything into it. The calling thread must not hold the lock.
#[cfg(unix)]
pub fn drain_without_allocating<S: Sink, T>(sink: &mut S, first: impl FnOnce(&mut S, &Outputs) -> T) -> T {
    // The thread that has the lock may be waiting for an allocator that this one was interrupted in. Unless it has
    // calls in its hands, it is better to go without what other processes have sent than without everything.
    let mut locked = SESSION.get().and_then(|session| {
        (0..).take_while(|&waited_ms| waited_ms < 200 || IS_DELIVERING.load(SeqCst)).find_map(|_| {
            session.try_lock().inspect_err(|_| std::thread::sleep(std::time::Duration::from_millis(1))).ok()
        })
    });
    let mut unused = Session::default();
    let session = locked.as_deref_mut().unwrap_or(&mut unused);
    let result = first(sink, &session.outputs);
    dump_own_calls(sink, Settle::Drain, calibrated_header());
    fork::collect(|message| {
        sink.more(true);
        sink.bytes(message);
    });
    sink.list(std::mem::take(&mut session.received).leak().iter(), |sink, message| sink.bytes(message));
    result
}

impl Session {
    fn receive(&mut self, message: Vec<u8>) {
        self.received.push(message);
        if self.received.len() > MAX_WAITING_PROFILES {
            // Led by an empty profile of this process, so that only its own wall time is kept.
            let own = Profile { processes: vec![process::id()], start_ns: START_NS.get(), ..Profile::default() };
            self.received = vec![json::render(&self.with_received(own)).into()];
        }
    }

    fn with_received(&self, own: Profile) -> Profile {
        let received = self.received.iter().flat_map(|message| reading::profiles(message)).filter(Profile::has_calls);
        Profile::merged([own].into_iter().chain(received))
    }

    fn profile(&mut self, settle: Settle) -> Profile {
        let mut dump = Vec::new();
        dump_own_calls(&mut dump, settle, calibrated_header());
        fork::collect(|message| self.receive(message.into()));
        let profile = self.with_received(reading::profiles(&dump).pop().unwrap_or_default());
        if settle == Settle::Drain {
            self.received.clear();
        }
        profile
    }

    fn report(&mut self) {
        IS_DELIVERING.store(true, SeqCst);
        let profile = self.profile(Settle::Drain);
        if !profile.has_calls() {
            fork::note_delivery();
        } else if !fork::send_to_parent(|| json::render(&profile)) {
            output::write(&mut self.outputs, &profile, Origin::this_process());
        }
        IS_DELIVERING.store(false, SeqCst);
    }
}

pub fn set_enabled(enabled: bool) {
    with_session(|_| {
        if enabled != record::is_enabled() {
            // In this order, no call is counted while its time is being ignored.
            if !enabled {
                record::set_enabled(false);
            }
            let now = clock::now();
            threads::all().for_each(|thread| thread.recorder.switch(now, enabled));
            WALL.switch(os::monotonic_ns(), enabled);
            CPU.switch(os::cpu_ns(), enabled);
            if enabled {
                record::set_enabled(true);
                #[cfg(unix)]
                super::endings::watch();
            }
        }
    });
}

pub fn reset() {
    with_session(|session| {
        session.received.clear();
        fork::collect(|_| {});
        forget_own_calls();
    });
}

pub fn peek() -> Profile {
    with_session(|session| session.profile(Settle::Peek))
}

pub fn report() {
    with_session(Session::report);
}

#[cfg(unix)]
pub fn rewrite_files() {
    use super::interval::has_ended;
    if may_have_calls() {
        with_session(|session| {
            let profile = session.profile(Settle::Peek);
            if profile.has_calls() && !has_ended() {
                output::write_for_now(&session.outputs, &profile);
            }
        });
    }
}

pub fn report_at_exit() {
    fork::close();
    if may_have_calls() {
        report();
    } else {
        fork::note_delivery();
    }
}

// The caller's reader and writer run outside the lock, as they may block, or be profiled themselves.

pub fn serialize(writer: &mut dyn io::Write) -> io::Result<()> {
    let text = with_session(|session| json::render(&session.profile(Settle::Drain)));
    let written = writer.write_all(text.as_bytes()).and_then(|()| writer.flush());
    with_session(|session| {
        let text = text.into_bytes();
        if written.is_ok() { fork::note_delivery() } else { session.receive(text) }
    });
    written
}

pub fn merge(reader: &mut dyn io::Read) -> io::Result<()> {
    /// Reads as the program, in the middle of the profiler's own work.
    struct Unmuted<'a>(&'a mut dyn io::Read, &'static record::Recorder);
    impl io::Read for Unmuted<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            threads::recording_to(self.1, || self.0.read(buffer))
        }
    }
    // Signals are not blocked, as they are for other work: this may wait for long.
    let reader = Unmuted(reader, threads::attach().unwrap_or(probe::inline::recorder()));
    let profiles = threads::recording_to(&threads::MUTED, || json::read(reader));
    #[cfg(unix)]
    super::endings::resume_deferred();
    with_session(|session| {
        let profiles = profiles?;
        session.merged = session.merged.with(&profiles)?;
        profiles.iter().for_each(|profile| session.receive(json::render(profile).into()));
        Ok(())
    })
}
