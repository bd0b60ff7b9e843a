//! What probes write to: one [`Recorder`] per thread, and the static [`Site`]s.
//!
//! Everything here lives in mapped memory that lasts as long as this code, and every field is an atomic. A report can therefore
//! read any thread's tree at any time, and a signal handler can interrupt any probe.

mod activation;
mod breakdown;
mod counted;
mod durations;
mod executor;
pub mod meter;
mod name;
mod node;
mod open_call;
mod recorder;
mod rules;
mod site;
mod slowest;
mod stats;
mod tags;
mod timeline;
mod tree;
mod trial;

pub use activation::Activation;
pub use breakdown::Subject;
pub use counted::{Counted, Listing};
pub use executor::AwaitPlace;
pub use name::Name;
pub use node::{Glimpses, Node};
pub use profiler_report::Timing;
pub use profiler_report::dump::SiteKind;
pub use recorder::{Entry, Recorder, Suspended};
pub use rules::Rules;
pub use site::{Mode, Site, SiteState, is_enabled, set_enabled, sites};
pub use slowest::LongCall;
pub use stats::SiteStats;
pub use tags::{TagName, Tags};
