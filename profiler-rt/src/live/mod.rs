//! The backend when profiling is on. `docs/architecture.md` is the map.

mod calibrate;
mod clock;
mod dump;
#[cfg(unix)]
mod endings;
#[cfg_attr(not(unix), path = "no_fork.rs")]
mod fork;
pub mod generated;
mod lifecycle;
mod os;
mod output;
mod probe;
mod reading;
mod record;
mod session;
mod settings;
mod shared;
mod snapshot;
mod threads;
mod wire;

#[cfg(test)]
mod model_test;

pub use probe::{SpanFrame, count_allocation, pause};
pub use profiler_report::Durations;
pub use profiler_rt_macros::profiled;
pub use session::{merge, report, reset, serialize, set_enabled};
pub use snapshot::{Snapshot, Text, snapshot};
