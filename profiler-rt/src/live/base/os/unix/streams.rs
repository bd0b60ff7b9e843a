//! The standard streams, reached without Rust's locks and buffers.

use crate::live::base::os::{FileId, Stream, is_sandboxed, unless_sandboxed};
use std::{io, mem, ptr};

/// How long to wait for a full pipe. Its reader may be waiting for this program to end.
const PATIENCE: libc::timeval = libc::timeval { tv_sec: 5, tv_usec: 0 };

/// What `fstat` says, even in a sandbox.
pub fn file_status(descriptor: libc::c_int) -> Option<libc::stat> {
    // SAFETY: zeroes are a valid `stat`, which is all that the call writes.
    unsafe {
        let mut status = mem::zeroed();
        (libc::fstat(descriptor, &mut status) == 0).then_some(status)
    }
}

impl Stream {
    /// What the stream is open on, if anything.
    pub fn file_id(self) -> Option<FileId> {
        unless_sandboxed(|| file_status(self as i32))?.map(|status| [status.st_dev as _, status.st_ino as _])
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

    pub fn write_all(self, text: &str) -> io::Result<()> {
        let (mut bytes, mut patience) = (text.as_bytes(), PATIENCE);
        while !bytes.is_empty() {
            match self.write(bytes, &mut patience) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => (bytes, patience) = (&bytes[written..], PATIENCE),
                // Linux leaves the time that remains, so a helper's ticks do not renew the patience.
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn write(self, bytes: &[u8], patience: &mut libc::timeval) -> io::Result<usize> {
        if is_sandboxed() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        // SAFETY: zeroes are a valid `fd_set`, which has room for a standard stream. The write is within its length.
        let written = unsafe {
            let mut streams = mem::zeroed();
            libc::FD_SET(self as i32, &mut streams);
            // Not `poll`, which fails where the limit on open files is 0.
            match libc::select(self as i32 + 1, ptr::null_mut(), &mut streams, ptr::null_mut(), patience) {
                0 => return Err(io::Error::new(io::ErrorKind::TimedOut, "nobody is reading it")),
                // No more than a pipe that has room is sure to take, so this never blocks.
                1.. => libc::write(self as i32, bytes.as_ptr().cast(), bytes.len().min(libc::PIPE_BUF)),
                _ => -1,
            }
        };
        usize::try_from(written).map_err(|_| io::Error::last_os_error())
    }
}
