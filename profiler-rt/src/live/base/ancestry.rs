//! Finding the run of `cargo profiled` that a process belongs to, when it has lost its environment.

use super::{Arena, ShortText};
use profiler_report::handover::{Process, SETTINGS};
use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

const MAX_GENERATIONS: usize = 256;

/// The directory of the nearest ancestor that is the tool, and its settings. Nothing here allocates.
pub fn find_run(arena: &Arena) -> Option<(&'static [u8], &'static [u8])> {
    let ancestors = std::iter::successors(Process::read(super::os::parent_id()), |child| Process::read(child.parent));
    ancestors.take(MAX_GENERATIONS).find_map(|ancestor| {
        let directory = ShortText::<96>::of(&ancestor);
        let found = fs::symlink_metadata(directory.as_str()).ok().filter(fs::Metadata::is_dir)?;
        // Anyone can make a directory with that name.
        let owner = fs::metadata(ShortText::<32>::of(&format_args!("/proc/{}", ancestor.id)).as_str()).ok()?.uid();
        let path = (found.uid() == owner).then(|| ShortText::<128>::of(&format_args!("{ancestor}/{SETTINGS}")))?;
        let mut settings = [0; 8 << 10];
        let length = fs::File::open(path.as_str()).ok()?.read(&mut settings).ok()?;
        arena.keep_bytes(directory.as_str().as_bytes()).zip(arena.keep_bytes(&settings[..length]))
    })
}
