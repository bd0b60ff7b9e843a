//! Finding the run of `cargo profiled` that a process belongs to, whatever its environment or user. This is for load
//! time: it uses two descriptors for a moment, and allocates nothing.

use super::os::{self, SharedMemory};
use super::{Arena, ShortText};
use profiler_report::procfs::{Status, ancestors};
use profiler_report::tool_protocol::{SOCKET_PREFIX, TOOL_VARIABLE};
use std::fs::File;
use std::mem;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::time::Duration;

/// The tool may have been stopped.
const PATIENCE: Duration = Duration::from_secs(10);

/// What [`TOOL_VARIABLE`] says.
fn told() -> Option<[u32; 3]> {
    let parse = |value: &[u8]| {
        let mut numbers = str::from_utf8(value).ok()?.split(':').map(|number| number.parse().ok());
        Some([numbers.next()??, numbers.next()??, numbers.next()??])
    };
    os::with_variable(TOOL_VARIABLE, parse)?
}

fn own_ancestors() -> impl Iterator<Item = u32> {
    ancestors(std::os::unix::process::parent_id())
}

/// Enters the sandbox if this process is under a filter that the tool is not: the program has put it there, before an
/// `exec`. This makes only calls that the loader has made. It says whether a socket is known to be harmless.
pub fn note_inherited_sandbox() -> bool {
    let Some(own) = Status::of("self").filter(|own| own.filters > 0) else { return true };
    let by_name = || own_ancestors().filter_map(Status::of).find(|status| status.is_tool).map(|tool| tool.filters);
    let Some(allowed) = told().map(|[.., filters]| filters).or_else(by_name) else { return false };
    if own.filters > allowed {
        os::SANDBOXED_AT_NS.set(os::monotonic_ns().max(1));
        os::note_process_as(own.id);
        os::set_memory_aside();
    }
    own.filters <= allowed
}

/// The mailbox, for a process that may make no socket.
pub fn open_mailbox() -> Option<SharedMemory> {
    // In another namespace, the id may be any process's.
    let [tool, descriptor, _] = told().filter(|&[tool, ..]| Status::of(tool).is_some_and(|status| status.is_tool))?;
    let path = ShortText::<64>::of(&format_args!("/proc/{tool}/fd/{descriptor}"));
    SharedMemory::of_file(&File::options().read(true).write(true).open(path.as_str()).ok()?)
}

/// The settings of the tool that the environment names, or else of the nearest ancestor that is one, and its mailbox.
pub fn find_run(arena: &Arena) -> Option<(&'static [u8], SharedMemory)> {
    let tool = told().and_then(|[tool, ..]| connect(tool)).or_else(|| own_ancestors().find_map(connect))?;
    tool.set_read_timeout(Some(PATIENCE)).ok()?;
    let (mut settings, mut room) = ([0u8; 8 << 10], [0u64; 4]);
    let mut part = libc::iovec { iov_base: settings.as_mut_ptr().cast(), iov_len: settings.len() };
    // SAFETY: zeroes are a valid `msghdr`, and the call writes within the lengths that it is given. A descriptor that
    // comes with the message is new, and ours alone.
    let (length, mailbox) = unsafe {
        let mut message: libc::msghdr = mem::zeroed();
        (message.msg_iov, message.msg_iovlen) = (&mut part, 1);
        (message.msg_control, message.msg_controllen) = (room.as_mut_ptr().cast(), size_of_val(&room) as _);
        let length = usize::try_from(libc::recvmsg(tool.as_raw_fd(), &mut message, libc::MSG_CMSG_CLOEXEC)).ok()?;
        let rights = libc::CMSG_FIRSTHDR(&message).as_ref().filter(|header| header.cmsg_type == libc::SCM_RIGHTS);
        (length, File::from_raw_fd(libc::CMSG_DATA(rights?).cast::<libc::c_int>().read_unaligned()))
    };
    arena.keep_bytes(&settings[..length]).zip(SharedMemory::of_file(&mailbox))
}

fn connect(process: u32) -> Option<UnixStream> {
    let name = ShortText::<64>::of(&format_args!("{SOCKET_PREFIX}{process}"));
    let socket = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name.as_str()).ok()?).ok()?;
    let (mut peer, mut length) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as libc::socklen_t);
    // SAFETY: the call writes within the length that it is given.
    unsafe {
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut length)
    };
    // Anyone can listen under that name.
    (peer.pid as u32 == process).then_some(socket)
}
