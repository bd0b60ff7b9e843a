//! What stands behind the public `Profile`.

use super::control;
use crate::Function;
use crate::live::base::{ReadMode, settings};
use crate::live::report::session;
use crate::live::{heap, thread};
use profiler_report::{Profile, deliver, table};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::time::Duration;

pub type Text = String;

#[derive(Clone, Debug)]
pub struct Snapshot(Option<Arc<Contents>>);

#[derive(Debug)]
struct Contents {
    profile: Profile,
    functions: Vec<Function>,
}

/// Its memory was never counted as the program's, so freeing it must not be either.
impl Drop for Snapshot {
    fn drop(&mut self) {
        thread::recording_to(&thread::MUTED, || self.0 = None);
    }
}

pub fn snapshot() -> Snapshot {
    control::own_work(|| {
        let profile = session::lock().profile(ReadMode::Peek);
        let summaries = profile.summaries();
        // A heap takes a small part of the time to compile that a sort does.
        let mut ranks = BinaryHeap::new();
        for (index, summary) in summaries.iter().enumerate().filter(|(_, summary)| !summary.is_uncounted) {
            ranks.push((summary.timed.then_some(summary.own), summary.calls, Reverse(index)));
        }
        let mut functions = Vec::new();
        while let Some((.., Reverse(index))) = ranks.pop() {
            let (function, summary) = (&profile.functions[index], &summaries[index]);
            functions.push(Function {
                name: function.name.clone(),
                file: function.file.clone(),
                line: function.line,
                calls: summary.calls,
                timed_calls: summary.timed_calls,
                allocations: summary.allocations,
                bytes: summary.bytes,
                durations: function.durations.clone(),
                self_time: summary.timed.then(|| Duration::from_nanos(summary.own)),
                total_time: summary.timed.then(|| Duration::from_nanos(summary.total)),
            });
        }
        Snapshot(Some(Arc::new(Contents { profile, functions })))
    })
}

impl Snapshot {
    pub fn functions(&self) -> &[Function] {
        self.0.as_ref().map_or(&[], |contents| &contents.functions)
    }

    /// Inline, so that only a program which asks for this compiles the copying of a profile.
    #[inline]
    pub fn table(&self) -> String {
        let Some(contents) = self.0.as_ref().filter(|contents| !contents.functions.is_empty()) else {
            return String::new();
        };
        let table = control::own_work(|| {
            let setting = String::from_utf8_lossy(settings::get().rows.unwrap_or_default());
            let rows = deliver::parse_rows(&setting).unwrap_or(table::DEFAULT_ROWS);
            let mut profile = contents.profile.clone();
            profile.resolve_samples(&[]);
            table::render(&profile.inferred(), table::Style { rows, ..Default::default() })
        });
        heap::adopt(table.capacity() as i64);
        table
    }
}
