//! One answer to each question about a profile. Views only format these.

mod available;
mod cpu;
mod distortion;
mod heap;
mod lines;
#[cfg(feature = "symbols")]
mod pools;
mod ranking;
mod slowest;
#[cfg(any(feature = "flame", test))]
mod trees;
mod waits;
#[cfg(feature = "symbols")]
mod weights;

pub use cpu::{Estimates, Unprobed};
pub use distortion::Bounds;
pub use heap::Memory;
pub use lines::LineCost;
pub use ranking::{Analysis, Row};
pub use waits::{Lock, PlacedWait, Waiting};

use crate::model::Profile;
use std::path::PathBuf;

/// With fewer samples than this, probes know better.
pub(crate) const FEW_SAMPLES: u64 = 100;

impl Profile {
    /// Resolves the samples that are unresolved, and says why any still are. `copies` are looked in first, for binaries
    /// that ran somewhere else.
    #[cfg(feature = "symbols")]
    pub fn resolve_samples(&mut self, copies: &[PathBuf]) -> Option<String> {
        let is_resolved =
            |profile: &Profile| profile.sampling.addresses.iter().all(|address| !address.frames.is_empty());
        if is_resolved(self) && self.threads.iter().any(|thread| !thread.samples.is_empty()) {
            return None;
        }
        let complaint = crate::symbols::resolve(self, copies);
        if is_resolved(self) {
            weights::correct(self);
            pools::attach_work(self);
        }
        complaint
    }

    /// This build leaves that to the tool.
    #[cfg(not(feature = "symbols"))]
    pub fn resolve_samples(&mut self, _: &[PathBuf]) -> Option<String> {
        None
    }
}
