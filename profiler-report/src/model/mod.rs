//! What was recorded, and adding that up.

mod durations;
mod heap;
mod labels;
mod measure;
mod merge;
mod paths;
mod profile;
mod runs;
mod samples;
mod slowest;
mod sources;
mod summary;
mod timeline;
mod waits;

pub use durations::{Durations, Futures};
pub use heap::{Blocks, Heap};
pub use labels::{distinct_names, labels, locations, names_with_marks};
pub use measure::Measure;
pub use paths::path;
pub(crate) use profile::NodeIndex;
pub use profile::{Function, Kind, Node, Profile, Run, Thread, Timing, Untimed, Visit};
pub(crate) use samples::home_crate;
pub use samples::{Address, Code, Frame, Gauge, Module, Sample, Sampling, Side};
pub use slowest::{KEPT, MANY_CALLS, Part, PartKind, SlowCall};
pub use sources::{SourceFile, Uncounted};
pub use summary::Summary;
pub(crate) use summary::calls_text;
pub use timeline::Track;
pub use waits::{Await, Cause, Interval, Life, Wait};
