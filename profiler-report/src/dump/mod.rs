//! The raw figures of one process, as its runtime copies them out without allocating. They are never kept: the same
//! program reads them, or the tool that it was built by.

pub mod mailbox_layout;
mod reading;
mod records;
pub mod tool_protocol;
mod wire;

pub use reading::{made_at_ns, profiles, profiles_until};
pub use records::*;
pub use wire::{Nowhere, Sink, Source};
