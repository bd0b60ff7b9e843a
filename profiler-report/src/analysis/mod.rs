//! One answer to each question about a profile. Views only format these.

mod available;
mod certainty;
mod cpu;
mod distortion;
mod figures;
#[cfg(feature = "symbols")]
mod gauges;
mod heap;
#[cfg(feature = "symbols")]
mod lines;
mod polls;
#[cfg(feature = "symbols")]
mod pools;
#[cfg(feature = "symbols")]
mod ranking;
mod slowest;
mod totals;
#[cfg(any(feature = "flame", test))]
mod trees;
#[cfg(feature = "symbols")]
mod unprobed;
mod waits;
mod warnings;

pub use cpu::{Estimates, Unprobed};
pub use distortion::Bounds;
pub use figures::Analysis;
pub use heap::Memory;
pub(crate) use heap::{PlacedBlocks, ranked_blocks};
pub(crate) use waits::WaitPlace;
pub use waits::{Lock, PlacedWait, Waiting};
pub use warnings::Concern;
#[cfg(feature = "symbols")]
pub use {
    lines::{HotSpot, Instance, LineCost},
    ranking::Row,
    unprobed::Symbol,
};

use crate::model::Profile;
use std::borrow::Cow;
use std::path::PathBuf;

/// What stands for a function where none was running.
pub const OUTSIDE: &str = "no function with probes";
/// What stands in a stack for the code in which samples missed time that was measured.
pub const MISSED: &str = "(missed by samples)";

impl Profile {
    /// Resolves the samples that are unresolved, and says why any still are. `copies` are looked in first, for binaries
    /// that ran somewhere else.
    #[cfg(feature = "symbols")]
    pub fn resolve_samples(&mut self, copies: &[PathBuf]) -> Option<String> {
        (!self.is_resolved() || !self.has_samples()).then(|| crate::symbols::resolve(self, copies))?
    }

    /// This build leaves that to the tool.
    #[cfg(not(feature = "symbols"))]
    pub fn resolve_samples(&mut self, _: &[PathBuf]) -> Option<String> {
        None
    }

    fn is_resolved(&self) -> bool {
        self.sampling.addresses.iter().all(|address| !address.frames.is_empty())
    }

    /// This profile, which must be as it was observed, with what follows from that: samples weigh what their gauges measured,
    /// the work of other threads has its callers, and polls that held up no task are gone. The result is for showing, and never for saving.
    pub fn inferred(&self) -> Cow<'_, Profile> {
        let mut profile = Cow::Borrowed(self);
        #[cfg(feature = "symbols")]
        if self.is_resolved() && gauges::has_time(self) {
            gauges::share_out(profile.to_mut());
            pools::attach_work(profile.to_mut());
        }
        if self.threads.iter().flat_map(|thread| &thread.slowest).any(|call| call.is_poll) {
            polls::drop_harmless(profile.to_mut());
        }
        profile
    }

    /// The same, as the mean of its runs, of which only the tool makes several.
    #[cfg_attr(not(feature = "tool"), allow(clippy::let_and_return))]
    pub fn for_views(&self) -> Cow<'_, Profile> {
        let inferred = self.inferred();
        #[cfg(feature = "tool")]
        if inferred.run_count() > 1 {
            return Cow::Owned(inferred.per_run().into_owned());
        }
        inferred
    }
}
