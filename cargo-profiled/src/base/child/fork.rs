//! Forks of the tool, which work beside it or outlive it.

use libc::{c_int, pid_t};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

/// The tool has fewer open.
const MOST_DESCRIPTORS: c_int = 1024;

/// Has `work` done by a new process. It must need no lock that another thread may have.
pub fn start(work: impl FnOnce()) -> io::Result<pid_t> {
    // SAFETY: a fork keeps the allocator usable, and the new process never returns.
    match unsafe { libc::fork() } {
        ..0 => Err(io::Error::last_os_error()),
        0 => {
            work();
            // SAFETY: the call takes a plain number.
            unsafe { libc::_exit(0) }
        }
        id => Ok(id),
    }
}

/// Takes a fork out of the reach of signals to the tool's group, and away from the tool's streams.
#[cfg(target_os = "linux")]
pub fn detach() -> io::Result<()> {
    let nothing = std::fs::File::options().read(true).write(true).open("/dev/null")?;
    // SAFETY: the calls take plain numbers, and the standard streams stay open.
    unsafe {
        libc::setsid();
        (0..3).for_each(|stream| _ = libc::dup2(nothing.as_raw_fd(), stream));
    }
    Ok(())
}

/// A fork with a line to the tool, by whose end it sees that the tool was killed. Dropping this ends it.
pub struct Companion {
    id: pid_t,
    pub line: UnixStream,
}

impl Companion {
    /// It has no descriptors but those `kept`. With it holding a pipe to the child's input, that would never end.
    pub fn start(kept: Option<c_int>, work: impl FnOnce(UnixStream)) -> io::Result<Companion> {
        let (line, own_line) = UnixStream::pair()?;
        let id = start(|| {
            let all = (3..MOST_DESCRIPTORS).chain([line.as_raw_fd()]);
            for descriptor in all.filter(|&own| own != own_line.as_raw_fd() && Some(own) != kept) {
                // SAFETY: the call takes a plain number, and this process uses and drops none of their owners.
                unsafe { libc::close(descriptor) };
            }
            work(own_line);
        })?;
        Ok(Companion { id, line })
    }
}

impl Drop for Companion {
    fn drop(&mut self) {
        // SAFETY: the process is ours, and the call accepts a null pointer for its status.
        unsafe {
            libc::kill(self.id, libc::SIGKILL);
            libc::waitpid(self.id, std::ptr::null_mut(), 0);
        }
    }
}
