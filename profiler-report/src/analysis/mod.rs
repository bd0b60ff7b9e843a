//! One answer to each question about a profile. Views only format these.

mod available;
mod certainty;
mod cpu;
mod distortion;
#[cfg(feature = "symbols")]
mod gauges;
mod heap;
mod lines;
#[cfg(feature = "symbols")]
mod pools;
mod ranking;
mod slowest;
#[cfg(any(feature = "flame", test))]
mod trees;
mod waits;

pub use cpu::{Estimates, Unprobed};
pub use distortion::Bounds;
pub use heap::Memory;
pub use lines::{HotSpot, LineCost};
pub use ranking::{Analysis, Row};
pub use waits::{Lock, PlacedWait, Waiting};

use crate::model::Profile;
use std::borrow::Cow;
use std::path::PathBuf;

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

    #[cfg(feature = "symbols")]
    fn is_resolved(&self) -> bool {
        self.sampling.addresses.iter().all(|address| !address.frames.is_empty())
    }

    /// This profile, which must be as it was observed, with what follows from that: samples weigh what their gauges measured,
    /// and the work of other threads has its callers. The result is for showing, and never for saving.
    pub fn inferred(&self) -> Cow<'_, Profile> {
        #[cfg(feature = "symbols")]
        if self.is_resolved() && gauges::has_time(self) {
            let mut profile = self.clone();
            gauges::share_out(&mut profile);
            pools::attach_work(&mut profile);
            return Cow::Owned(profile);
        }
        Cow::Borrowed(self)
    }

    /// The same, as the mean of its runs.
    pub fn for_views(&self) -> Cow<'_, Profile> {
        let inferred = self.inferred();
        if inferred.run_count() > 1 { Cow::Owned(inferred.per_run().into_owned()) } else { inferred }
    }
}
