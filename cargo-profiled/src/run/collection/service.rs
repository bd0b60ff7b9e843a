//! Giving a [mailbox](tool_protocol) to the processes of a run, and to no others, until the last of them has ended.

use super::Sum;
use super::executables::Executables;
use super::mailbox::Mailbox;
use super::watch::{self, Watch};
use crate::base::child;
use profiler_report::procfs::{self, Status, started_at};
use profiler_report::tool_protocol::{self, TOOL_VARIABLE};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{self, SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::process::{self, Command};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// How long a process may take to end after the one that the tool has waited for.
pub const GRACE: Duration = Duration::from_millis(100);
/// How long one may take to ask for the mailbox. Many never will, such as a server that the build has started.
const START_UP: Duration = Duration::from_secs(10);

/// How often to show whom everything so far.
pub type Follower<'a> = (Duration, &'a (dyn Fn(Sum) + Sync));

/// Where processes ask. The tool can have only one at a time.
pub struct Door {
    listener: UnixListener,
    tool: u32,
    pub executables: Executables,
}

pub struct Service {
    pub mailbox: Mailbox,
    settings: String,
    /// What a process of the run has in its environment, unless that was cleared.
    mark: String,
    watch: Mutex<Watch>,
    tool_started_at: u64,
    ended_at: Instant,
}

/// Those that are no older than the tool, and so may be of the run. Reading another's memory could hang.
fn processes(tool_started_at: u64) -> impl Iterator<Item = u32> {
    let names = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter_map(|name| name.to_str()?.parse().ok()).filter(move |&id| started_at(id) >= Some(tool_started_at))
}

impl Door {
    pub fn new() -> io::Result<Door> {
        let name = SocketAddr::from_abstract_name(format!("{}{}", tool_protocol::SOCKET_PREFIX, process::id()))?;
        Ok(Door { listener: UnixListener::bind_addr(&name)?, tool: process::id(), executables: Executables::default() })
    }
}

impl Service {
    pub fn new(command: &mut Command) -> io::Result<Service> {
        let value = |name: &str| match command.get_envs().find(|(own, _)| *own == name) {
            Some((_, value)) => value?.to_str().map(String::from),
            None => env::var(name).ok(),
        };
        let settings =
            tool_protocol::FORWARDED_VARIABLES.iter().filter_map(|name| Some(format!("{name}={}\0", value(name)?)));
        // A descriptor cannot be sent with nothing.
        let (settings, mailbox) = (String::from_iter(settings) + "\0", Mailbox::new()?);
        let filters = Status::of("self").map_or(0, |status| status.filters);
        command.env(TOOL_VARIABLE, format!("{}:{}:{filters}", process::id(), mailbox.file.as_raw_fd()));
        let mark = format!("{TOOL_VARIABLE}={}:", process::id());
        let tool_started_at = started_at(process::id()).unwrap_or(0);
        Ok(Service { mailbox, settings, mark, watch: Mutex::default(), tool_started_at, ended_at: Instant::now() })
    }

    fn watch(&self) -> MutexGuard<'_, Watch> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Serves for as long as `run` takes.
    pub fn during<T>(&mut self, door: &mut Door, follower: Option<Follower>, run: impl FnOnce() -> T) -> io::Result<T> {
        let (own, (end, has_ended), (also_end, has_also_ended)) = (&*self, UnixStream::pair()?, mpsc::channel::<()>());
        let result = thread::scope(|scope| {
            child::with_signals_blocked(|_| {
                scope.spawn(|| while own.serve(door, watch::PERIOD, Some(&has_ended)) {});
                if let Some((interval, show)) = follower {
                    scope.spawn(move || {
                        while has_also_ended.recv_timeout(interval) == Err(mpsc::RecvTimeoutError::Timeout) {
                            let sum = own.mailbox.peek(&own.watch());
                            sum.into_iter().for_each(show);
                        }
                    });
                }
            });
            let result = run();
            let _ = (net::shutdown(&end, net::Shutdown::Both), drop(also_end));
            result
        });
        self.ended_at = Instant::now();
        Ok(result)
    }

    /// Waits for up to `patience` for a process to ask, and says whether `end` has stayed silent.
    fn serve(&self, door: &mut Door, patience: Duration, end: Option<&UnixStream>) -> bool {
        let descriptors = [door.listener.as_fd()].into_iter().chain(end.map(AsFd::as_fd));
        let mut requests = Vec::from_iter(descriptors.map(|own| PollFd::from_borrowed_fd(own, PollFlags::IN)));
        let _ = poll(&mut requests, Timespec::try_from(patience).ok().as_ref());
        let [is_asked, has_ended] =
            [0, 1].map(|index| requests.get(index).is_some_and(|own| !own.revents().is_empty()));
        if is_asked {
            let _ = door.listener.accept().and_then(|(asker, _)| self.answer(&asker, door));
        }
        // Answers must not wait for a follower.
        if let Ok(mut watch) = self.watch.try_lock() {
            watch.look(&self.mailbox);
        }
        !has_ended
    }

    fn answer(&self, asker: &UnixStream, door: &mut Door) -> io::Result<()> {
        let peer = net::sockopt::socket_peercred(asker)?;
        let id = peer.pid.as_raw_nonzero().get().cast_unsigned();
        // Anyone can have the mark.
        let is_orphan = || peer.uid == rustix::process::geteuid() && self.has_mark(id);
        if procfs::ancestors(id).skip(1).any(|ancestor| ancestor == door.tool) || is_orphan() {
            let _ = door.executables.hold(id);
            let (descriptors, mut room) =
                ([self.mailbox.file.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
            let mut rights = SendAncillaryBuffer::new(&mut room);
            rights.push(SendAncillaryMessage::ScmRights(&descriptors));
            let settings = [IoSlice::new(self.settings.as_bytes())];
            net::sendmsg(asker, &settings, &mut rights, SendFlags::NOSIGNAL | SendFlags::DONTWAIT)?;
        }
        Ok(())
    }

    fn has_mark(&self, process: u32) -> bool {
        let read = |name: &str| fs::read(format!("/proc/{process}/{name}"));
        let is_in = |all: Vec<u8>| all.split(|&byte| byte == 0).any(|own| own.starts_with(self.mark.as_bytes()));
        // In the middle of an `exec`, a process has a program but no arguments or environment yet.
        let is_starting =
            || read("cmdline").is_ok_and(|own| own.is_empty()) && fs::read_link(format!("/proc/{process}/exe")).is_ok();
        match read("environ") {
            Ok(environment) if environment.is_empty() => is_starting() || read("environ").is_ok_and(is_in),
            environment => environment.is_ok_and(is_in),
        }
    }

    fn has_marked_process(&self) -> bool {
        processes(self.tool_started_at).any(|id| self.has_mark(id))
    }

    /// For one that could not be closed: whether that is because a process has the mailbox, and not that one may yet ask.
    pub fn is_in_use(&self) -> bool {
        !self.has_marked_process() || processes(self.tool_started_at).any(|id| self.mailbox.is_mapped_by(id))
    }

    /// Serves on until no process has the mailbox or may yet ask for it, and says whether that came within `patience`.
    pub fn linger(&self, door: &mut Door, patience: Duration) -> bool {
        let start = Instant::now();
        loop {
            let may_ask = self.ended_at.elapsed() < START_UP && self.has_marked_process();
            if !may_ask && self.mailbox.close() {
                return true;
            }
            if start.elapsed() > patience {
                return false;
            }
            self.serve(door, start.elapsed().clamp(Duration::from_millis(1), watch::PERIOD), None);
        }
    }

    /// See [`Mailbox::drain`].
    pub fn drain(&mut self, sum: &mut Sum, is_unused: bool) -> io::Result<()> {
        let watch = self.watch.get_mut().unwrap_or_else(PoisonError::into_inner);
        watch.look(&self.mailbox);
        self.mailbox.drain(sum, watch, is_unused)
    }
}
