//! What `sampling` keeps for each thread.

use crate::live::base::Word;

/// One thread's timers. Only that thread uses them, with the signal blocked or in its handler.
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
