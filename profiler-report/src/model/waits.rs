//! Where threads were blocked, and why.

/// What a thread was blocked on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cause {
    /// A mutex, a read-write lock or a `Once`.
    Lock,
    /// A channel's message, a condition, or anything else by which one thread wakes another.
    Channel,
    /// Room in a channel.
    FullChannel,
    /// The end of a thread.
    Join,
    /// The clock.
    Sleep,
    /// A file, a pipe or a terminal.
    File,
    /// A socket.
    Socket,
    /// A new connection, or any of the events that an executor watches.
    Event,
    /// The end of a child process.
    Child,
}

impl Cause {
    /// Every one, each at its own number.
    pub const ALL: [Cause; 9] = {
        use Cause::*;
        [Lock, Channel, FullChannel, Join, Sleep, File, Socket, Event, Child]
    };

    /// Its name in a report.
    pub fn label(self) -> &'static str {
        [
            "lock",
            "channel or condition",
            "full channel",
            "join",
            "sleep",
            "file",
            "socket",
            "socket events",
            "child process",
        ][self as usize]
    }

    pub(crate) fn numbered(number: u64) -> Option<Cause> {
        Cause::ALL.get(number as usize).copied()
    }

    pub(crate) fn is_for_work(self) -> bool {
        matches!(self, Cause::Channel | Cause::Event)
    }
}

/// All the times that a thread was blocked in one place and for one reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
    /// The innermost timed call, as an index into [`Thread::nodes`](crate::Thread::nodes).
    pub node: Option<usize>,
    /// Like the three below, an index into [`Sampling::stacks`](crate::Sampling::stacks).
    pub stack: usize,
    /// Until the stack has been resolved, locks and joins may pass for channels.
    pub cause: Cause,
    /// How many times.
    pub count: u64,
    /// For how long, without the time that it then took to get a core.
    pub ns: u64,
    /// The address of what it waited on, if that is in a static.
    pub lock: Option<usize>,
    /// Where the thread that kept it waiting longest let go.
    pub holder: Option<usize>,
    /// Where that thread was blocked itself, if it was for most of the time.
    pub holder_stack: Option<usize>,
    /// What that was on.
    pub holder_cause: Option<Cause>,
    /// Whether it was idle, if a selection has cut off the callers that tell. This is never saved.
    pub was_idle: Option<bool>,
}

impl Wait {
    /// One that is for no known lock or holder.
    pub(crate) fn new(node: Option<usize>, stack: usize, cause: Cause, count: u64, ns: u64) -> Wait {
        let (lock, holder, holder_stack, holder_cause, was_idle) = Default::default();
        Wait { node, stack, cause, count, ns, lock, holder, holder_stack, holder_cause, was_idle }
    }
}

/// A stretch in which a thread waited for others, and one of those was sampled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// An index into [`Sampling::stacks`](crate::Sampling::stacks).
    pub stack: usize,
    /// On the clock of [`Profile::start_ns`](crate::Profile::start_ns).
    pub start_ns: u64,
    /// The same.
    pub end_ns: u64,
}

/// How the time of a thread divides. It is all zeroes unless its waits were watched.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Life {
    /// All of it.
    pub ns: u64,
    /// Running.
    pub cpu_ns: u64,
    /// Ready to run, but without a core.
    pub ready_ns: u64,
}

impl Life {
    /// Adds that of another thread, or of a later stretch.
    pub fn add(&mut self, other: &Life) {
        self.ns = self.ns.saturating_add(other.ns);
        self.cpu_ns = self.cpu_ns.saturating_add(other.cpu_ns);
        self.ready_ns = self.ready_ns.saturating_add(other.ready_ns);
    }
}

/// Joins those that differ only in their figures.
pub(crate) fn join(waits: &mut Vec<Wait>) {
    let key = |own: &Wait| (own.node, own.stack, own.cause, own.lock, own.holder, own.holder_stack, own.holder_cause);
    *waits = crate::base::joined(std::mem::take(waits), key, |sum, own| {
        (sum.count, sum.ns) = (sum.count + own.count, sum.ns + own.ns)
    });
}

/// All the times that futures were suspended at one `.await`, and for one reason.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Await {
    /// An index into [`Profile::functions`](crate::Profile::functions).
    pub function: usize,
    /// The line of the `.await`.
    pub line: u32,
    /// Whether it is for a lock or a permit.
    pub is_lock: bool,
    /// The function that had that.
    pub holder: Option<usize>,
    /// How many times.
    pub count: u64,
    /// For how long.
    pub ns: u64,
}

impl Await {
    pub(crate) fn add(&mut self, other: Await) {
        (self.count, self.ns) = (self.count.saturating_add(other.count), self.ns.saturating_add(other.ns));
    }
}

/// Joins those that differ only in their figures.
pub(crate) fn join_awaits(awaits: Vec<Await>) -> Vec<Await> {
    crate::base::joined(awaits, |own| (own.function, own.line, own.is_lock, own.holder), Await::add)
}
