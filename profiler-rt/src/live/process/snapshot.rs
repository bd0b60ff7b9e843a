//! What stands behind the public `Profile`.

use super::control;
use crate::Function;
use crate::live::base::{Settle, settings};
use crate::live::report::session;
use crate::live::{heap, thread};
use profiler_report::{Profile, deliver, table};
use std::cmp::Reverse;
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
        let profile = session::lock().profile(Settle::Peek);
        let counted = profile.functions.iter().zip(profile.summaries()).filter(|(_, summary)| !summary.is_uncounted);
        let rows = counted.map(|(function, summary)| Function {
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
        let mut functions: Vec<Function> = rows.collect();
        functions.sort_by_key(|function| Reverse((function.self_time, function.calls)));
        Snapshot(Some(Arc::new(Contents { profile, functions })))
    })
}

impl Snapshot {
    pub fn functions(&self) -> &[Function] {
        self.0.as_ref().map_or(&[], |contents| &contents.functions)
    }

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
