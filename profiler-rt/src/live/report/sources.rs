//! The files of each whole crate, and which of their functions have no probe. Samples name those by this list.

use crate::live::base::{AtomicRef, DumpSink, Notice, settings};
use profiler_report::dump::Sink;
use std::sync::atomic::AtomicBool;

static ALL: AtomicRef<Sources> = AtomicRef::none();
static BUILT_WITHOUT: Notice = Notice::new(
    "tiny functions have no probes in this build; for PROFILE_COUNT, PROFILE_TIME, PROFILE_PATHS or PROFILE_TRACE to \
     reach them, set it when you build the program too",
);

/// The files of one crate.
pub struct Sources {
    directory: &'static str,
    files: &'static [SourceFile],
    next: AtomicRef<Sources>,
}

/// A file's name, its module, its digest, its functions without probes, and the lines that the user has left out. A
/// function has the rest of its name, its line, its column, and whether it is tiny.
type SourceFile = (&'static str, &'static str, u32, &'static [(&'static str, u32, u32, bool)], &'static [[u32; 2]]);

impl Sources {
    /// The names of `files` are relative to `directory`. That is empty if this is not all that they hold.
    pub const fn new(directory: &'static str, files: &'static [SourceFile]) -> Self {
        Sources { directory, files, next: AtomicRef::none() }
    }

    /// To be called once.
    pub fn list(&'static self) {
        ALL.push(self, &self.next);
    }
}

/// Whether the report should say that code under the attribute cannot be sampled.
pub static LACKS_LINE_TABLES: AtomicBool = AtomicBool::new(false);

pub fn any() -> bool {
    ALL.get().is_some()
}

/// Writes them, or else an empty list.
pub fn dump(sink: &mut DumpSink, is_wanted: bool) {
    let crates = std::iter::successors(ALL.get().filter(|_| is_wanted), |own| own.next.get());
    let files = crates.flat_map(|own| own.files.iter().map(|file| (own.directory, file)));
    sink.list(files, |sink, (directory, &(file, module, digest, uncounted, skipped))| {
        [directory, file, module].iter().for_each(|text| sink.text(text));
        sink.numbers([digest.into()]);
        sink.list(uncounted, |sink, &(name, line, column, is_tiny)| {
            if is_tiny && settings::get().wants_probe_in(&format_args!("{module}{name}")) {
                BUILT_WITHOUT.post();
            }
            sink.text(&name);
            sink.numbers([line, column, is_tiny.into()].map(u64::from));
        });
        sink.list(skipped, |sink, lines| sink.numbers(lines.map(u64::from)));
    });
}
