//! A copy of a stream, for replaying it.
//!
//! Nobody knows whether a silent stream will ever start. So a run gets a pipe until it does, and only one that reads waits.

use super::{ADVICE, rewound};
use crate::base::child::with_signals_blocked;
use crate::base::console::say;
use anyhow::{Result, bail};
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeWriter, Read};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

/// A stream is taken to be endless with more bytes than this, or if it goes on for longer from the first.
const MOST_BYTES: u64 = 1_000_000_000;
const MOST_TIME: Duration = Duration::from_secs(60);
/// The user is told of a longer wait.
const NOTABLE_TIME: Duration = Duration::from_secs(2);
/// A stream that is ready has started by then, so that the first run gets what the others do.
const HEAD_START: Duration = Duration::from_millis(100);

/// It is locked from the stream's first byte to its last.
#[derive(Clone)]
pub struct Spool(Arc<Mutex<State>>);

enum State {
    /// With the pipe of the latest run.
    Silent(Option<PipeWriter>),
    Whole(File),
    Refused(String),
}

impl Spool {
    pub fn start(stream: impl Read + Send + 'static) -> io::Result<Spool> {
        let (spool, (started, has_started)) = (Spool(Arc::new(Mutex::new(State::Silent(None)))), mpsc::channel::<()>());
        let own = spool.clone();
        let fill = move || {
            let mut stream = BufReader::new(stream);
            // An error comes again.
            let _ = stream.fill_buf();
            let mut state = own.lock();
            drop(started);
            let copy = copied(stream, MOST_BYTES, MOST_TIME);
            let outcome = copy.and_then(|copy| {
                if let State::Silent(pipe) = &mut *state
                    && let Some(mut pipe) = pipe.take()
                {
                    // That run may never read it all, and is not to move the position of later ones.
                    let mut second = rewound(&copied(rewound(&copy, 0)?, MOST_BYTES, MOST_TIME)?, 0)?;
                    thread::Builder::new().spawn(move || io::copy(&mut second, &mut pipe))?;
                }
                Ok(copy)
            });
            *state = outcome.map_or_else(|error| State::Refused(error.to_string()), State::Whole);
        };
        with_signals_blocked(|_| thread::Builder::new().spawn(fill))?;
        let _ = has_started.recv_timeout(HEAD_START);
        Ok(spool)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the end of the stream, if it has started.
    pub fn check(&self) -> Result<()> {
        self.lock().check()
    }

    pub fn replay(&self) -> Result<Stdio> {
        let mut state = self.lock();
        state.check()?;
        Ok(match &mut *state {
            State::Silent(latest) => {
                let (reader, writer) = io::pipe()?;
                *latest = Some(writer);
                reader.into()
            }
            State::Whole(copy) if copy.metadata()?.len() > 0 => rewound(copy, 0)?.into(),
            _ => Stdio::null(),
        })
    }
}

impl State {
    fn check(&self) -> Result<()> {
        let State::Refused(cause) = self else { return Ok(()) };
        bail!("stdin cannot be replayed for every run: {cause}; {ADVICE}")
    }
}

fn copied(stream: impl Read + Send + 'static, most_bytes: u64, most_time: Duration) -> io::Result<File> {
    let (mut copy, (sender, receiver)) = (tempfile::tempfile()?, mpsc::channel());
    thread::Builder::new().spawn(move || {
        _ = sender.send(io::copy(&mut stream.take(most_bytes + 1), &mut copy).map(|size| (size, copy)))
    })?;
    let outcome = receiver.recv_timeout(NOTABLE_TIME.min(most_time)).or_else(|error| {
        let rest = most_time.checked_sub(NOTABLE_TIME).ok_or(error)?;
        say("note", "waiting for the end of stdin, which every run is to get");
        receiver.recv_timeout(rest)
    });
    let extent = match outcome {
        Ok(Ok((size, _))) if size > most_bytes => profiler_report::text::size(most_bytes),
        Ok(outcome) => return Ok(outcome?.1),
        Err(_) => format!("{} s", most_time.as_secs()),
    };
    Err(io::Error::other(format!("it has not ended after {extent}, and may be endless")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn a_stream_that_is_too_long_or_too_slow_is_refused() {
        let cause = |outcome: io::Result<File>| outcome.unwrap_err().to_string();
        assert!(cause(copied(io::repeat(0), 500, MOST_TIME)).contains("not ended after 500 B"));
        let (reader, _open) = io::pipe().unwrap();
        assert!(cause(copied(reader, 500, Duration::ZERO)).contains("not ended after 0 s"));
        assert_eq!(copied(io::repeat(0).take(500), 500, MOST_TIME).unwrap().metadata().unwrap().len(), 500);
    }

    #[test]
    #[cfg(unix)]
    fn a_late_stream_reaches_the_run_that_waits_and_all_later_ones() {
        let (reader, mut writer) = io::pipe().unwrap();
        let spool = Spool::start(reader).unwrap();
        let start = |program| {
            std::process::Command::new(program).stdin(spool.replay().unwrap()).stdout(Stdio::piped()).spawn().unwrap()
        };
        assert!(start("true").wait().unwrap().success());
        let (first, text) = (start("cat"), "line\n".repeat(100_000));
        writer.write_all(text.as_bytes()).unwrap();
        drop(writer);
        assert!(first.wait_with_output().unwrap().stdout == text.as_bytes());
        assert!((0..2).all(|_| start("cat").wait_with_output().unwrap().stdout == text.as_bytes()));
    }
}
