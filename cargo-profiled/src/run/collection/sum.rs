//! Adding up the dumps of one run.

use crate::base::console::say;
use profiler_report::{Profile, dump};
use std::cmp::Reverse;
use std::panic;

/// The profiles of one run.
#[derive(Default)]
pub struct Sum {
    parts: Vec<Profile>,
    /// The start and the end of each.
    stretches: Vec<(u64, u64)>,
    pub lost_processes: u64,
}

impl Sum {
    /// They are added up once this many are waiting, so that memory stays bounded.
    const MOST_PARTS: usize = 256;

    pub fn add(&mut self, dump: &[u8]) {
        self.add_until(dump, 0, |_| {});
    }

    /// Adds the checkpoint of a process that was killed before `gone_at_ns`.
    #[cfg(target_os = "linux")]
    pub fn add_cut_short(&mut self, dump: &[u8], idle_until_ns: u64, gone_at_ns: u64, resident_bytes: u64) {
        let mut has_figures = false;
        self.add_until(dump, idle_until_ns, |own| {
            let cut_ns = gone_at_ns.saturating_sub(dump::made_at_ns(dump).max(idle_until_ns));
            (own.cut_processes, own.cut_ns, own.resident_bytes, has_figures) = (1, cut_ns, resident_bytes, true);
        });
        self.lost_processes += u64::from(!has_figures);
    }

    /// The process is known to have stood still from its dump to `idle_until_ns`. If it has figures, `amend` gets them.
    pub fn add_until(&mut self, dump: &[u8], idle_until_ns: u64, amend: impl FnOnce(&mut Profile)) {
        // A program with a fault of its own may have written over it.
        let Ok(mut part) = panic::catch_unwind(|| Profile::merged(dump::profiles_until(dump, idle_until_ns))) else {
            return say("warning", "the calls of one process are missing, as what it handed over is damaged");
        };
        if part.has_figures() {
            amend(&mut part);
            self.stretches.push((part.start_ns, part.start_ns.saturating_add(part.wall_ns)));
            self.parts.push(part);
        }
        if self.parts.len() > Self::MOST_PARTS {
            self.parts = vec![self.merged()];
        }
    }

    fn merged(&mut self) -> Profile {
        // The process that ran longest is most likely the one that started the others. Its own parts stay in order.
        self.parts.sort_by_key(|part| part.start_ns);
        let leader =
            self.parts.iter().min_by_key(|part| Reverse(part.wall_ns)).and_then(|part| part.processes.first().copied());
        self.parts.sort_by_key(|part| part.processes.first().copied() != leader);
        Profile::merged(std::mem::take(&mut self.parts))
    }

    pub fn finish(mut self) -> Option<Profile> {
        let sum = (!self.parts.is_empty()).then(|| self.merged())?;
        let lost_processes = sum.lost_processes + self.lost_processes;
        Some(Profile { wall_ns: covered_ns(self.stretches), lost_processes, ..sum })
    }
}

/// For how long at least one of the `(start, end)` stretches was under way.
fn covered_ns(mut stretches: Vec<(u64, u64)>) -> u64 {
    stretches.sort_unstable();
    let add = |(sum, reached): (u64, u64), (start, end): (u64, u64)| {
        (sum + end.saturating_sub(start.max(reached)), reached.max(end))
    };
    stretches.into_iter().fold((0, 0), add).0
}

#[cfg(test)]
mod tests {
    #[test]
    fn overlapping_processes_share_the_runtime() {
        assert_eq!(super::covered_ns(vec![(50, 60), (0, 10), (2, 4), (8, 15)]), 25);
    }
}
