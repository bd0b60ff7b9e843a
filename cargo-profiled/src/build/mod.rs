//! Having cargo build a project with probes.

pub mod runtime;
pub mod selection;
pub mod session;
pub mod tuning;
pub mod wrapper;
