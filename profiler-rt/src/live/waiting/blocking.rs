//! Whether a call blocked or only ran for long, and what on.

use crate::live::base::{SharedArray, clock, os};
use crate::live::thread::waits::Waits;
use profiler_report::Cause;

/// A call this long may have both run and blocked, so the thread's CPU time is read after it.
const MIXED_NS: u64 = 200_000;
/// Sending runs for some microseconds, and blocks only until much of a full buffer has drained. So a shorter call is not worth
/// the system call that tells.
const SHORTEST_SENDING_WAIT_NS: u64 = 50_000;

/// What sort of function was called.
#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Futex,
    Join,
    Sleep,
    Child,
    Events,
    /// One that takes a file or a socket.
    Descriptor,
    File,
    Socket,
    /// One that writes to a socket.
    Sending,
}

impl Call {
    pub const ALL: [Call; 9] = {
        use Call::*;
        [Futex, Join, Sleep, Child, Events, Descriptor, File, Socket, Sending]
    };

    /// `subject` is the first argument.
    pub fn cause(self, subject: u64) -> Cause {
        match self {
            Call::Futex => Cause::Channel,
            Call::Join => Cause::Join,
            Call::Sleep => Cause::Sleep,
            Call::Child => Cause::Child,
            Call::Events => Cause::Event,
            Call::Descriptor if is_socket(subject as libc::c_int) => Cause::Socket,
            Call::Descriptor | Call::File => Cause::File,
            Call::Socket | Call::Sending => Cause::Socket,
        }
    }

    /// The part of such a call of `ticks`, which has just returned, in which the thread was blocked.
    pub fn blocked_ticks(self, waits: &Waits, ticks: u64) -> Option<u64> {
        if matches!(self, Call::Futex | Call::Join | Call::Sleep) {
            waits.switches.add(1);
            return Some(ticks);
        }
        if self == Call::Sending && clock::rough_ns(ticks) < SHORTEST_SENDING_WAIT_NS {
            return None;
        }
        let known = waits.switches.get();
        waits.switches.set(voluntary_switches());
        let has_blocked = waits.switches.get() > known;
        if clock::rough_ns(ticks) < MIXED_NS {
            return has_blocked.then_some(ticks);
        }
        let clocks = [os::monotonic_ns(), os::own_cpu_ns()];
        let [elapsed_ns, cpu_ns] = [0, 1].map(|index| clocks[index].saturating_sub(waits.cpu_seen[index].get()));
        waits.cpu_seen.set_all(clocks);
        has_blocked.then(|| ticks.min(clock::rough_ticks(elapsed_ns.saturating_sub(cpu_ns))))
    }
}

pub fn voluntary_switches() -> u64 {
    os::thread_usage().map_or(0, |[_, sleeps, _]| sleeps)
}

fn is_socket(descriptor: libc::c_int) -> bool {
    !os::is_sandboxed() && os::file_status(descriptor).is_some_and(|file| file.st_mode & libc::S_IFMT == libc::S_IFSOCK)
}
