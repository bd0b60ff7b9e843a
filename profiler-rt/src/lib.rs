//! An exact-count profiler. Mark code, run the program as usual, and read on stderr where the time went and exactly
//! how often everything ran.
//!
//! ```toml
//! [features]
//! profile = ["profiler-rt/enabled"]
//!
//! [profile.release]
//! debug = 1
//! ```
//!
//! ```
//! use profiler_rt::{profiled, span};
//!
//! #[profiled]
//! fn parse(text: &str) -> Vec<u32> {
//!     text.split(',').filter_map(|field| field.parse().ok()).collect()
//! }
//!
//! let numbers = parse("3,1,2");
//! let sum: u32 = span!("add up", numbers.iter().sum());
//! # assert_eq!(sum, 6);
//! ```
//!
//! `cargo run --release --features profile` then prints a table when the program ends. [`whole_crate!`] does the same
//! for every function of a crate. Without the feature, everything here compiles to nothing.
//!
//! | Variable | Effect |
//! |---|---|
//! | `PROFILE` | `0`, `no`, `off`, `false` or empty: collect and print nothing |
//! | `PROFILE_FILE` | the table goes to this file; `-` is stdout |
//! | `FLAME_GRAPH` | also write an SVG flame graph to this file, with the feature `flame-graph` |
//! | `FLAME_GRAPH_BY` | `time` or `wait`; with a [`CountingAllocator`] also `bytes`, `allocs`, `peak` or `live` |
//! | `PROFILE_JSON` | also save the profile to this file |
//! | `PROFILE_TIME` | functions to time however short: name patterns, or `all` |
//! | `PROFILE_COUNT` | when the program is built: functions to count however tiny, in the same form, or `none` |
//! | `PROFILE_ROWS` | rows in the table: a number or `all` |
//! | `PROFILE_SAMPLE` | `0`: do not sample, as is done on Linux and Windows with line tables; `1`: sample without those too |
//! | `PROFILE_PATHS` | `1`: count every call path exactly |
//! | `PROFILE_TRACE` | also write a timeline for Perfetto to this file |
//! | `PROFILE_INTERVAL` | rewrite those files this often while the program runs, such as `5s` |
#![cfg_attr(not(feature = "std"), no_std)]

mod allocator;
mod control;
mod snapshot;
mod span;
mod tag;

// The backend also picks the real or the empty macros. A feature of the macro crate could not: that is built once,
// even when this crate is built twice, on for a program and off for its build script.
#[cfg(feature = "collect")]
mod live;
#[cfg(not(feature = "collect"))]
mod off;
#[cfg(feature = "collect")]
use live as backend;
#[cfg(not(feature = "collect"))]
use off as backend;

pub use allocator::CountingAllocator;
pub use control::{disable, enable, report, reset};
#[cfg(feature = "std")]
pub use control::{merge, serialize};
pub use snapshot::{Function, Profile, snapshot};
pub use span::{Span, pause};
pub use tag::Tag;

/// Profiles a function, method, impl, trait or inline module, with all functions, closures and async blocks inside.
///
/// A function that carries the attribute itself is always timed. The others are timed until they prove hot and too
/// short to time, and are then only counted. Samples give those their time if the crate has line tables, and
/// otherwise it is estimated. `const fn`, naked functions and derived impls get no probe.
///
/// | Option | Effect |
/// |---|---|
/// | `skip` | leave this item out, inside a profiled item or crate |
/// | `count` | count calls and never time them |
/// | `name = "..."` | the name of this function's row |
/// | `crate = path` | where this crate is, if it is renamed or re-exported |
///
/// ```
/// use profiler_rt::profiled;
///
/// struct Stack(Vec<u8>);
///
/// #[profiled]
/// impl Stack {
///     #[profiled(name = "sort the stack")]
///     fn sort(&mut self) {
///         self.0.sort();
///     }
///
///     #[profiled(count)]
///     fn top(&self) -> Option<&u8> {
///         self.0.last()
///     }
/// }
/// ```
#[doc(inline)]
pub use backend::profiled;

/// Profiles every function of the crate. Write `profiler_rt::whole_crate!();` once, in `main.rs` or `lib.rs`.
///
/// In an optimised build that is sampled, tiny functions get times but no count, unless `PROFILE_COUNT` names them.
///
/// While profiling is on, the crate is compiled from an instrumented copy of its files, and its lints are not shown.
/// This relies on procedural macros running in the compiler's own process, which Rust does not promise. A build that
/// cannot be instrumented says so.
#[macro_export]
macro_rules! whole_crate {
    () => {
        $crate::__whole_crate!();
    };
    ($($argument:tt)+) => {
        ::core::compile_error!("`whole_crate!` takes no arguments; use `#[profiled(skip)]` to leave an item out");
    };
}

/// What generated code uses. It changes without notice.
#[doc(hidden)]
pub mod __private {
    pub use crate::allocator::CountingReference;
    pub use crate::backend::generated::*;
    pub use crate::span::end_span;
    pub use crate::tag::tag;
    pub use profiler_rt_macros::refuse_await;
}
