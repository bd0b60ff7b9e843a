//! The raw figures of one process, as its runtime copies them out without allocating. They are never kept: the same
//! program reads them, or the tool that it was built by.

pub mod handover;
pub mod mailbox_layout;
mod reading;
mod records;
mod wire;

pub use reading::{made_at_ns, profiles, profiles_until};
pub use records::*;
pub use wire::{Nowhere, Sink, Source};
