//! What a recorder is told when it is made.

use super::site::Site;
use crate::live::base::cpu_clock::CpuClock;

/// The limits and thresholds that a recorder works to.
#[derive(Clone, Copy)]
pub struct Rules {
    /// Past this depth, recursion is only counted.
    pub max_depth: u32,
    /// Past this many nodes, most new call paths are only counted.
    pub max_nodes: usize,
    /// Whether adaptive functions get a frame for every call, and no time.
    pub counts_paths: bool,
    /// Whether the clock is the processor's counter.
    pub reads_counter: bool,
    /// What one timed probe adds to its callers' time.
    pub probe_ticks: u64,
    /// A call shorter than this is too short to time.
    pub short_ticks: u64,
    /// A site is demoted when its calls have fallen short by this much in all.
    pub debt_ticks: u64,
    /// The most that long calls can set against later short ones.
    pub credit_ticks: u64,
    /// The mean number of calls between checks of a demoted site. A power of two.
    pub check_interval: u64,
    /// How many calls of demoted functions a burst times, or 0 for no bursts.
    pub burst_calls: u64,
    /// A function whose calls are shorter than this is left out of bursts.
    pub least_glimpse_ticks: u64,
    /// The thread's CPU time in nanoseconds, its sleeps and its preemptions, where the system tells.
    pub usage: fn() -> Option<[u64; 3]>,
    /// The thread's CPU time to the nanosecond, for its gauges.
    pub cpu_ns: fn(&CpuClock) -> u64,
    /// Only a frame longer than this is kept as a slow call, or is named in the breakdown of one.
    pub long_ticks: u64,
    /// How many frames the timeline has room for: a power of two, or 0 for no timeline.
    pub timeline_slices: usize,
    /// Whether the user wants a site timed however short it is.
    pub insists_on: fn(&Site) -> bool,
}

impl Rules {
    /// Whether frames may be left by the quickest way, outside bursts.
    pub(super) fn exits_quickly(&self) -> bool {
        self.reads_counter && self.timeline_slices == 0
    }
}
