//! The backend when profiling is on. `docs/architecture.md` is the map.

mod calibrate;
mod clock;
mod dump;
#[cfg(unix)]
mod endings;
#[cfg_attr(not(unix), path = "no_fork.rs")]
mod fork;
pub mod generated;
#[cfg_attr(not(unix), path = "no_interval.rs")]
mod interval;
mod lifecycle;
mod os;
mod output;
mod probe;
mod reading;
mod record;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "no_sampling.rs"
)]
mod sampling;
mod session;
mod settings;
mod shared;
mod snapshot;
mod threads;
mod wire;

#[cfg(test)]
mod model_test;

pub use probe::{HeldTag, SpanFrame, count_allocation, hold_tag, pause};
pub use profiler_report::Durations;
pub use profiler_rt_macros::profiled;
pub use session::{merge, report, reset, serialize, set_enabled};
pub use snapshot::{Snapshot, Text, snapshot};
