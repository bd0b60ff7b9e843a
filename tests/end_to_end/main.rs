//! Tests that build real programs with cargo, run them, and read what they report.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[path = "../support/mod.rs"]
mod support;

mod cases;
