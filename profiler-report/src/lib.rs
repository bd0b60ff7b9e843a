//! The profile, its saved form and its reports.
//!
//! This is an internal part of `profiler-rt`, with no stable interface of its own.
//!
//! Users compile it in their release builds. So it has `dyn` and `#[inline(never)]` where that saves the optimiser work.
#![forbid(unsafe_code)]
#![cfg_attr(not(feature = "tool"), allow(dead_code, reason = "no code is made for a private item that nothing calls"))]

mod analysis;
mod base;
pub mod deliver;
pub mod dump;
#[cfg(any(test, feature = "examples"))]
pub mod examples;
mod model;
mod saved;
#[cfg(feature = "symbols")]
pub mod symbols;
mod views;

pub use dump::mailbox_layout;
pub use dump::tool_protocol::{self, CARRIED_VARIABLE, ONLY_SAMPLES_VARIABLE};
pub use {analysis::*, base::*, model::*, saved::*, views::*};
