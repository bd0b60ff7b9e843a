//! The tool's streams and child processes.

pub mod child;
pub mod console;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// A short name for `value`, which is the same in every run.
pub fn digest(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(value))
}
