//! What `sampling` keeps for each thread.

use crate::live::base::SharedU64;

/// One thread's timer.
#[cfg(unix)]
#[derive(Default)]
pub struct Timers {
    /// Its id, plus one; or 0.
    pub timer: SharedU64,
    /// 1 or 0.
    pub has_fired: SharedU64,
    /// The same: whether it counts the time in the kernel too.
    pub sees_kernel: SharedU64,
    /// The thread's clocks of user time and of all its CPU time, as last read.
    pub seen_ns: [SharedU64; 2],
    /// The kernel's id for the thread while it has gauges, or 0.
    pub system_id: SharedU64,
    pub deep: DeepStacks,
}

/// What the sampling thread knows of another. It is used under that thread's lock.
#[cfg(windows)]
#[derive(Default)]
pub struct Timers {
    /// Its handle, or 0.
    pub handle: SharedU64,
    /// The address of the thread-local that has its recorder.
    pub recorder_slot: SharedU64,
    /// The CPU time that its samples stand for, in user code and in the kernel.
    pub sampled_ns: [SharedU64; 2],
    /// Its CPU time as last read, and when that was last seen to grow.
    pub cpu_ns: SharedU64,
    pub ran_at_ns: SharedU64,
    pub deep: DeepStacks,
}

/// What a thread's samples of deep stacks have left over.
#[derive(Default)]
pub struct DeepStacks {
    /// Its CPU time on such stacks since the last sample of one.
    pub unsampled_ns: SharedU64,
    /// What walking them has taken beyond its share.
    pub debt_ns: SharedU64,
}
