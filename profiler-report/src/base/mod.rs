//! Text, files and small containers.

pub mod file;
pub mod grid;
mod interner;
pub mod names;
mod order;
pub mod pattern;
pub mod procfs;
pub mod shortening;
pub mod text;
pub(crate) mod to_json;

pub use interner::{Interner, Map};
pub use order::ranked;
pub(crate) use order::{OrderBy, distinct, joined, sums, vec_of};
