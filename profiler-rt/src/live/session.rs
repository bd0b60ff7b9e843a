//! The operations on the whole process's profile. They take turns under one lock, which no probe ever needs.

use super::reading::{self, Reading};
use super::record::{self, Ledger, Link, Settle};
use super::{calibrate, clock, fork, lifecycle, os, output, threads};
use profiler_report::deliver::Outputs;
use profiler_report::{Profile, Thread, json};
use std::sync::{Mutex, PoisonError};
use std::{io, mem, process};

/// Profiles from elsewhere are added up once this many are waiting, so that memory stays bounded.
const MAX_WAITING_PROFILES: usize = 64;

/// Behind a link, so that a forked child can abandon a copy that another thread had locked.
static SESSION: Link<Mutex<Session>> = Link::none();
static WALL: Ledger = Ledger::new();
static CPU: Ledger = Ledger::new();

#[derive(Default)]
struct Session {
    /// Profiles that other processes handed over, or that could not be handed on.
    received: Vec<Profile>,
    outputs: Outputs,
}

fn with_session<T>(work: impl FnOnce(&mut Session) -> T) -> T {
    lifecycle::start();
    os::keeping_errno(|| {
        threads::muted(|| {
            let session = SESSION.get().unwrap_or_else(|| SESSION.get_or_set(Box::leak(Box::default())));
            work(&mut session.lock().unwrap_or_else(PoisonError::into_inner))
        })
    })
}

/// Starts from an empty profile, in a process that has only one thread. Nothing here allocates.
pub fn begin() {
    SESSION.set(None);
    discard_own_calls();
}

fn discard_own_calls() {
    let (now, enabled) = (clock::now(), record::is_enabled());
    threads::all().for_each(|thread| reading::discard(thread.recorder, now, enabled));
    for site in record::sites() {
        site.strays(Settle::Drain);
    }
    WALL.pending(os::monotonic_ns(), enabled, Settle::Drain);
    CPU.pending(os::cpu_ns(), enabled, Settle::Drain);
}

fn read_own_calls(settle: Settle) -> Profile {
    let (now, enabled, process) = (clock::now(), record::is_enabled(), process::id());
    let wall_ns = WALL.pending(os::monotonic_ns(), enabled, settle);
    let cpu_ns = CPU.pending(os::cpu_ns(), enabled, settle);
    let mut all: Vec<_> = threads::all().collect();
    all.sort_by_key(|thread| thread.id);
    let any_ran = all.iter().any(|thread| thread.recorder.tallies().next().is_some());
    let costs = if any_ran { calibrate::costs() } else { reading::Costs::default() };

    let mut reading = Reading::new(now, enabled, settle, clock::ns_per_tick(), costs);
    for thread in all {
        let (id, name, main, count) = (thread.id, thread.name(), thread.is_main(), thread.count.get());
        reading.add_thread(thread.recorder, Thread { process, id, name, main, count, ..Thread::default() });
    }
    let nobody = Thread { process, id: u32::MAX, name: "unknown thread".into(), ..Thread::default() };
    reading.add_strays(record::sites(), nobody);
    Profile { processes: vec![process], wall_ns, cpu_ns, ..reading.finish() }
}

impl Session {
    fn receive(&mut self, profile: Profile) {
        self.received.push(profile);
        if self.received.len() > MAX_WAITING_PROFILES {
            // Led by an empty profile of this process, so that only its own wall time is kept.
            let own = Profile { processes: vec![process::id()], ..Profile::default() };
            self.received = vec![Profile::merged([own].into_iter().chain(mem::take(&mut self.received)))];
        }
    }

    fn profile(&mut self, settle: Settle) -> Profile {
        let own = read_own_calls(settle);
        fork::collect(|message| json::read(message).into_iter().flatten().for_each(|profile| self.receive(profile)));
        let own = Profile { silent_children: fork::silent_children(settle), ..own };
        let received = if settle == Settle::Drain { mem::take(&mut self.received) } else { self.received.clone() };
        Profile::merged([own].into_iter().chain(received))
    }

    fn report(&mut self) {
        let profile = self.profile(Settle::Drain);
        if !profile.has_calls() {
            fork::note_delivery();
        } else if !fork::send_to_parent(|| json::render(&profile)) {
            output::write(&mut self.outputs, &profile);
        }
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
            threads::all().for_each(|thread| reading::switch(thread.recorder, now, enabled));
            WALL.switch(os::monotonic_ns(), enabled);
            CPU.switch(os::cpu_ns(), enabled);
            if enabled {
                record::set_enabled(true);
            }
        }
    });
}

pub fn reset() {
    with_session(|session| {
        session.received.clear();
        fork::collect(|_| {});
        fork::silent_children(Settle::Drain);
        discard_own_calls();
    });
}

pub fn peek() -> Profile {
    with_session(|session| session.profile(Settle::Peek))
}

pub fn report() {
    with_session(Session::report);
}

pub fn report_at_exit() {
    fork::close();
    // A program that ran no probe and received nothing should not even see an allocation.
    if record::sites().next().is_some() || SESSION.get().is_some() || fork::has_mail() {
        report();
    } else {
        fork::note_delivery();
    }
}

// The caller's reader and writer run outside the lock, as they may block, or be profiled themselves.

pub fn serialize(writer: &mut dyn io::Write) -> io::Result<()> {
    let (text, profile) = with_session(|session| {
        let profile = session.profile(Settle::Drain);
        (json::render(&profile), profile)
    });
    let written = writer.write_all(text.as_bytes()).and_then(|()| writer.flush());
    with_session(|session| {
        drop(text);
        if written.is_ok() { fork::note_delivery() } else { session.receive(profile) }
    });
    written
}

pub fn merge(reader: &mut dyn io::Read) -> io::Result<()> {
    let profiles = json::read(reader)?;
    with_session(|session| {
        profiles.into_iter().filter(Profile::has_calls).for_each(|profile| session.receive(profile))
    });
    Ok(())
}
