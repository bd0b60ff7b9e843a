//! The standard streams, reached without Rust's locks and buffers.

use crate::live::base::os::{FileId, Stream, is_sandboxed};
use std::{io, mem, ptr};

/// How long to wait for a full pipe. Its reader may be waiting for this program to end.
const PATIENCE_SECONDS: u8 = 5;

impl Stream {
    /// What the stream is open on, if anything.
    pub fn file_id(self) -> Option<FileId> {
        // SAFETY: zeroes are a valid `stat`, which is all that the call writes.
        unsafe {
            let mut status: libc::stat = mem::zeroed();
            (!is_sandboxed() && libc::fstat(self as i32, &mut status) == 0)
                .then_some([status.st_dev as _, status.st_ino as _])
        }
    }

    pub fn is_terminal(self) -> bool {
        // SAFETY: the call takes any number.
        !is_sandboxed() && unsafe { libc::isatty(self as i32) == 1 }
    }

    pub fn columns(self) -> Option<usize> {
        // SAFETY: zeroes are a valid `winsize`, which is all that the call writes.
        unsafe {
            let mut size: libc::winsize = mem::zeroed();
            (self.is_terminal() && libc::ioctl(self as i32, libc::TIOCGWINSZ, &mut size) == 0 && size.ws_col > 0)
                .then_some(size.ws_col.into())
        }
    }

    pub fn write_all(mut self, text: &str) -> io::Result<()> {
        io::Write::write_all(&mut self, text.as_bytes())
    }
}

impl io::Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if is_sandboxed() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        // Not `poll`, which fails where the limit on open files is 0.
        // SAFETY: zeroes are a valid `fd_set`, which has room for a standard stream.
        let ready = unsafe {
            let (mut streams, mut patience) =
                (mem::zeroed(), libc::timeval { tv_sec: PATIENCE_SECONDS.into(), tv_usec: 0 });
            libc::FD_SET(*self as i32, &mut streams);
            // Linux leaves the time that remains, so a helper's ticks do not renew the patience.
            loop {
                let ready =
                    libc::select(*self as i32 + 1, ptr::null_mut(), &mut streams, ptr::null_mut(), &mut patience);
                if ready >= 0 || io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                    break ready;
                }
            }
        };
        match ready {
            0 => return Err(io::Error::new(io::ErrorKind::TimedOut, "nobody is reading it")),
            ..0 => return Err(io::Error::last_os_error()),
            _ => {}
        }
        // No more than a pipe that has room is sure to take, so this never blocks.
        // SAFETY: the call reads within the length that it is given.
        let written = unsafe { libc::write(*self as i32, bytes.as_ptr().cast(), bytes.len().min(libc::PIPE_BUF)) };
        usize::try_from(written).map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
