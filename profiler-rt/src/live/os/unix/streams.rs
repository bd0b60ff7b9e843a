//! The standard streams, reached without Rust's locks and buffers.

use crate::live::os::{FileId, Stream};
use std::{io, mem};

impl Stream {
    /// What the stream is open on, if anything.
    pub fn file_id(self) -> Option<FileId> {
        // SAFETY: zeroes are a valid `stat`, which is all that the call writes.
        unsafe {
            let mut status: libc::stat = mem::zeroed();
            (libc::fstat(self as i32, &mut status) == 0).then_some([status.st_dev as _, status.st_ino as _])
        }
    }

    pub fn is_terminal(self) -> bool {
        // SAFETY: the call takes any number.
        unsafe { libc::isatty(self as i32) == 1 }
    }

    pub fn write_all(mut self, text: &str) -> io::Result<()> {
        io::Write::write_all(&mut self, text.as_bytes())
    }
}

impl io::Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const PATIENCE_MS: i32 = 1_000;
        // SAFETY: the call reads within the length that it is given.
        let written = unsafe { libc::write(*self as i32, bytes.as_ptr().cast(), bytes.len()) };
        usize::try_from(written).map_err(|_| {
            let error = io::Error::last_os_error();
            let mut request = libc::pollfd { fd: *self as i32, events: libc::POLLOUT, revents: 0 };
            // The program may have made the stream non-blocking.
            // SAFETY: the call is given one valid `pollfd`.
            let has_room =
                error.kind() == io::ErrorKind::WouldBlock && unsafe { libc::poll(&mut request, 1, PATIENCE_MS) } == 1;
            if has_room { io::ErrorKind::Interrupted.into() } else { error }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
