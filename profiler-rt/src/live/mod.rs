//! The backend when profiling is on. `docs/architecture.md` is the map.
#![cfg_attr(
    not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")),
    allow(dead_code, unused_imports, reason = "other platforms use only a part of it")
)]

mod base;
pub mod generated;
mod heap;
mod probe;
mod process;
mod record;
mod report;
#[cfg_attr(all(windows, target_arch = "x86_64"), path = "sampling/windows.rs")]
#[cfg_attr(
    not(any(
        all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
        all(windows, target_arch = "x86_64")
    )),
    path = "sampling/unsupported.rs"
)]
mod sampling;
#[cfg_attr(
    not(any(
        all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
        all(windows, target_arch = "x86_64")
    )),
    path = "stacks/unsupported.rs"
)]
mod stacks;
mod thread;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "waiting/unsupported.rs"
)]
mod waiting;

pub use heap::{note_allocation, note_free, uncounted};
pub use probe::{HeldTag, SpanFrame, hold_tag, pause};
pub use process::control::{merge, report, reset, serialize, set_enabled};
pub use process::snapshot::{Snapshot, Text, snapshot};
pub use profiler_report::Durations;
pub use profiler_rt_macros::profiled;
