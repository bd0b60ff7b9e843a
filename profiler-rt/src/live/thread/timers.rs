//! What `sampling` keeps for each thread.

use crate::live::base::Word;

/// One thread's timers. Only that thread uses them, with the signal blocked or in its handler.
#[cfg(unix)]
#[derive(Default)]
#[allow(dead_code, reason = "not every platform samples")]
pub struct Timers {
    /// The id of the timer of CPU time, plus one; or 0.
    pub timer: Word,
    /// The thread's CPU time when that last fired.
    pub last_cpu_ns: Word,
    /// The address of the page that keeps the event alive, or 0.
    pub event: Word,
    pub batch: Word,
    pub period_ns: Word,
    /// From when it may have run out. Signals cannot be counted instead, since blocked ones merge.
    pub renew_at_ns: Word,
}

/// What the sampling thread knows of another. It is used under that thread's lock.
#[cfg(windows)]
#[derive(Default)]
#[allow(dead_code, reason = "not every processor is sampled")]
pub struct Timers {
    /// Its handle, or 0.
    pub handle: Word,
    /// The address of the thread-local that has its recorder.
    pub recorder_slot: Word,
    /// The CPU time that its samples stand for, in user code and in the kernel.
    pub sampled_ns: [Word; 2],
    /// Its CPU time as last read, and when that was last seen to grow.
    pub cpu_ns: Word,
    pub ran_at_ns: Word,
}
