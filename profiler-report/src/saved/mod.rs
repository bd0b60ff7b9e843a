//! Profiles as files.

mod checks;
mod from_json;
pub mod json;
mod records;

pub use checks::Totals;
