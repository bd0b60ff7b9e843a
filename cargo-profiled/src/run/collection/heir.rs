//! A process that saves the profile if the tool is killed with the program, as by a signal to their group.

use super::Sum;
use super::mailbox::Mailbox;
use super::watch::{self, Watch};
use crate::base::child;
use profiler_report::{file, json};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

/// Dropping it ends the process.
pub struct Heir {
    id: Pid,
    /// The heir sees this end with the tool.
    _line: UnixStream,
}

impl Heir {
    pub fn start(mailbox: &mut Mailbox, paths: &[PathBuf]) -> Option<Heir> {
        let (line, own_line) = UnixStream::pair().ok().filter(|_| !paths.is_empty())?;
        own_line.set_read_timeout(Some(watch::PERIOD)).ok()?;
        let id = child::detach(|| {
            child::close_all_but(&[own_line.as_raw_fd(), mailbox.file.as_raw_fd()]);
            inherit(&own_line, mailbox, paths);
        })?;
        Some(Heir { id, _line: line })
    }
}

fn inherit(mut line: &UnixStream, mailbox: &mut Mailbox, paths: &[PathBuf]) -> Option<()> {
    let (mut watch, mut sum) = (Watch::default(), Sum::default());
    while line
        .read(&mut [0])
        .is_err_and(|error| matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted))
    {
        watch.look(mailbox);
    }
    // At once, as the next command may want it, and a large process takes a while to give its memory back.
    watch.look(mailbox);
    mailbox.drain(&mut sum, &watch, true).ok()?;
    // Its reader resolves the samples.
    let text = json::render(&sum.finish()?);
    paths.iter().for_each(|path| _ = file::replace(path, text.as_bytes()));
    Some(())
}

impl Drop for Heir {
    fn drop(&mut self) {
        let _ = kill_process(self.id, Signal::KILL);
        let _ = waitpid(Some(self.id), WaitOptions::empty());
    }
}
