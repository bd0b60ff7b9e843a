//! A process that saves the profile if the tool is killed with the program, as by a signal to their group.

use super::Sum;
use super::mailbox::Mailbox;
use super::watch::{self, Watch};
use crate::base::child::fork::{self, Companion};
use profiler_report::{file, json};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

pub fn start(mailbox: &mut Mailbox, paths: &[PathBuf]) -> io::Result<Companion> {
    Companion::start(Some(mailbox.file.as_raw_fd()), |line| _ = inherit(line, mailbox, paths))
}

fn inherit(mut line: UnixStream, mailbox: &mut Mailbox, paths: &[PathBuf]) -> Option<()> {
    fork::detach().and(line.set_read_timeout(Some(watch::PERIOD))).ok()?;
    let is_silence = |error: io::Error| matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted);
    let (mut watch, mut sum) = (Watch::default(), Sum::default());
    while line.read(&mut [0]).is_err_and(is_silence) {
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
