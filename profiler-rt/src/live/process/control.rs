//! What the program can ask of the profiler.

#[cfg(unix)]
use super::endings;
use crate::live::base::{ReadMode, os};
use crate::live::report::mailbox;
use crate::live::report::session::{self, Session};
use crate::live::{record, thread};
use profiler_report::json;
use std::io;

/// Runs the profiler's own `work`, unseen by the profile and by the program.
pub fn own_work<T>(work: impl FnOnce() -> T) -> T {
    thread::start();
    // Nothing may come between a signal and its report.
    #[cfg(unix)]
    if !thread::is_muted() {
        endings::wait_if_ending();
    }
    let result = os::keeping_errno(|| thread::muted(work));
    #[cfg(unix)]
    endings::resume_deferred();
    result
}

fn with_session<T>(work: impl FnOnce(&mut Session) -> T) -> T {
    own_work(|| work(&mut session::lock()))
}

pub fn set_enabled(enabled: bool) {
    with_session(|session| {
        if enabled != record::is_enabled() {
            // In this order, no call is counted while its time is being ignored.
            if !enabled {
                record::set_enabled(false);
            }
            session.switch(enabled);
            if enabled {
                record::set_enabled(true);
                #[cfg(unix)]
                endings::watch();
            }
        }
    });
}

pub fn reset() {
    with_session(Session::reset);
}

pub fn report() {
    with_session(Session::report);
}

// The caller's reader and writer run outside the lock, as they may block, or be profiled themselves.

pub fn serialize(writer: &mut dyn io::Write) -> io::Result<()> {
    let text = with_session(|session| json::render(&session.profile(ReadMode::Drain)));
    let written = writer.write_all(text.as_bytes()).and_then(|()| writer.flush());
    with_session(|session| {
        let text = text.into_bytes();
        if written.is_ok() { mailbox::note_delivery() } else { session.receive(text) }
    });
    written
}

pub fn merge(reader: &mut dyn io::Read) -> io::Result<()> {
    /// Reads as the program, in the middle of the profiler's own work.
    struct Unmuted<'a>(&'a mut dyn io::Read, &'static record::Recorder);
    impl io::Read for Unmuted<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            thread::recording_to(self.1, || self.0.read(buffer))
        }
    }
    // Signals are not blocked, as they are for other work: this may wait for long.
    let reader = Unmuted(reader, thread::attach().unwrap_or(thread::recorder()));
    let profiles = thread::recording_to(&thread::MUTED, || json::read(reader));
    #[cfg(unix)]
    endings::resume_deferred();
    with_session(|session| session.merge(&profiles?))
}
