//! From the recorders to a profile, and from there to the user or to a parent process.

pub mod ancestors;
mod dump;
#[cfg_attr(not(unix), path = "no_mailbox.rs")]
pub mod mailbox;
pub mod output;
pub mod session;
pub mod shared_state;
#[cfg(unix)]
pub mod slot;
mod sources;

pub use sources::{LACKS_LINE_TABLES, Sources};

#[cfg(test)]
mod model_test;
