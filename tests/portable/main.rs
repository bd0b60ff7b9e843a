//! The end-to-end tests that hold on every platform. `.ci/windows` and `.ci/platforms` run them for other targets.
//!
//! On glibc they run only if asked to, as `end_to_end` has more thorough ones.

#[path = "../support/mod.rs"]
mod support;

mod running;
mod sampling;
