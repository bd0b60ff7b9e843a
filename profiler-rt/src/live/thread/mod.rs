//! Which recorder each thread writes to, and how the layers above hook in.

mod attaching;
pub mod checkpoints;
mod counting;
mod counts;
#[cfg_attr(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")), path = "current/linux.rs")]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "current/portable.rs"
)]
pub mod current;
mod increment;
mod muting;
mod records;
mod rules;
#[cfg(target_arch = "x86_64")]
mod saving_registers;
mod timers;
mod turn;
pub mod waits;

pub use attaching::*;
pub use counting::*;
pub use current::recorder;
pub use increment::increment;
pub use muting::*;
pub use records::{Thread, all, keep_only_this_thread};
pub use rules::{IS_FOR_ATTRIBUTES, rules};
pub use timers::{DeepStacks, Timers};
pub use turn::Turn;

use crate::live::base::{AtomicRef, SharedU64};
use crate::live::record::Recorder;

/// The recorder of threads that have none yet.
static UNATTACHED: Recorder = Recorder::closed();

/// Set by `sampling`, `waiting` and `heap`, which are a layer above.
pub static SAMPLER: AtomicRef<Watcher> = AtomicRef::none();
pub static WAIT_WATCHER: AtomicRef<Watcher> = AtomicRef::none();
pub static HEAP_WATCHER: AtomicRef<Watcher> = AtomicRef::none();

/// When any thread was last sampled, in ticks.
pub static LAST_SAMPLE_AT: SharedU64 = SharedU64::new(0);

/// Work that has to wait for a probe, as the profiler has no thread to do it on. It says whether it is done.
pub static DEFERRED_JOB: AtomicRef<fn() -> bool> = AtomicRef::none();

/// What is to run on each thread, as it gets a recorder and as it ends.
pub struct Watcher {
    pub attached: fn(&Thread),
    /// In the sampler's handler, on each tick of the scheduler.
    pub ticked: fn(&Thread),
    pub ending: fn(&Thread),
}

fn watchers() -> impl Iterator<Item = &'static Watcher> {
    [&SAMPLER, &WAIT_WATCHER, &HEAP_WATCHER].into_iter().filter_map(AtomicRef::get)
}

#[inline]
pub fn is_sampled() -> bool {
    SAMPLER.get().is_some()
}
