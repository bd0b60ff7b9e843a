//! What probes write to: one [`Recorder`] per thread, and the static [`Site`]s.
//!
//! Everything here lives in mapped memory that is never freed, and every field is an atomic. A report can therefore
//! read any thread's tree at any time, and a signal handler can interrupt any probe.

mod durations;
mod name;
mod node;
mod recorder;
mod site;
mod tags;
mod tally;
mod timeline;
mod tree;

pub use name::Name;
pub use node::Node;
pub use recorder::{Detached, Entry, Recorder, Rules};
pub use site::{Mode, Site, SiteKind, is_enabled, set_enabled, sites};
pub use tags::{TagName, Tags};
pub use tally::Tally;
