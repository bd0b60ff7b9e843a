//! Finding out which code a thread is in.

pub mod machine;
pub mod modules;
pub mod unwind;
