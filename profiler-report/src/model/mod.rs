//! What was recorded, and adding that up.

mod durations;
mod heap;
mod labels;
mod measure;
mod merge;
mod paths;
mod profile;
#[cfg(any(feature = "tool", test))]
mod runs;
mod samples;
mod slowest;
mod sources;
mod summary;
mod timeline;
mod waits;

pub use durations::{Durations, Futures};
pub use heap::{Blocks, Heap};
#[cfg(feature = "tool")]
pub use labels::names_with_marks;
pub use labels::{distinct_names, labels, locations};
pub use measure::Measure;
pub use paths::path;
pub(crate) use profile::NodeIndex;
pub use profile::{Function, Kind, Node, Profile, Run, Thread, Timing, Untimed, Visit};
pub use samples::{Address, Code, Frame, Gauge, Module, Sample, Sampling, Side};
pub use slowest::{KEPT, MANY_CALLS, Part, PartKind, SlowCall};
pub use sources::{SourceFile, Uncounted};
pub use summary::Summary;
pub use timeline::Track;
pub use waits::{Await, Cause, Interval, Life, Wait};
#[cfg(feature = "symbols")]
pub(crate) use {samples::home_crate, summary::calls_text};
