//! What `sampling` keeps for each thread.

use crate::live::base::Word;

/// One thread's timer.
#[cfg(unix)]
#[derive(Default)]
pub struct Timers {
    /// Its id, plus one; or 0.
    pub timer: Word,
    /// 1 or 0.
    pub has_fired: Word,
    /// The same: whether it counts the time in the kernel too.
    pub sees_kernel: Word,
    /// The thread's clocks of user time and of all its CPU time, as last read.
    pub seen_ns: [Word; 2],
    /// The kernel's id for the thread while it has gauges, or 0.
    pub system_id: Word,
    pub deep: DeepStacks,
}

/// What the sampling thread knows of another. It is used under that thread's lock.
#[cfg(windows)]
#[derive(Default)]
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
    pub deep: DeepStacks,
}

/// What a thread's samples of deep stacks have left over.
#[derive(Default)]
pub struct DeepStacks {
    /// Its CPU time on such stacks since the last sample of one.
    pub unsampled_ns: Word,
    /// What walking them has taken beyond its share.
    pub debt_ns: Word,
}
