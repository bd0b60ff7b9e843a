//! The list of a crate's files and of their functions without probes, which its root hands to the runtime.

use super::{File, Mirror, reported_name};
use crate::sweep::{self, Findings, RUNTIME_ALIAS};
use std::env;
use std::path::Path;

impl Mirror<'_> {
    /// The path of a file's module, or nothing if that is unknown.
    pub(super) fn module_of(&self, file: &File) -> String {
        let (root, name) = (self.rustc.input().unwrap_or(Path::new("")), self.rustc.crate_name().unwrap_or_default());
        self.survey.module_of(&file.path, root, name).unwrap_or_default()
    }

    /// The item that does so at load time.
    pub(super) fn sources(&self, in_root: &Findings) -> String {
        let entry = |file: &File| {
            let digest = sweep::digest(&file.code.as_ref().filter(|_| !self.is_skipped(file))?.text);
            let Findings { uncounted, skipped, .. } = if file.is_root { in_root } else { &file.findings };
            let functions =
                Vec::from_iter(uncounted.iter().map(|(own, is_tiny)| (&own.name, own.line, own.column, is_tiny)));
            Some(format!("({:?}, {:?}, {digest}, &{functions:?}, &{skipped:?}),", file.name, self.module_of(file)))
        };
        let files = String::from_iter(self.files.iter().filter_map(entry));
        let directory = reported_name(self.rustc, &env::current_dir().unwrap_or_default());
        format!("crate::{RUNTIME_ALIAS}::__profiler_whole_crate!({directory:?}, &[{files}]);\n")
    }
}
