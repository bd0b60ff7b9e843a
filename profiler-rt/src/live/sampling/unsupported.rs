//! Stands in for `sampling` where there is none.

use crate::live::base::{DumpSink, Notice, ReadMode};
use profiler_report::dump::Sink;

pub fn is_possible() -> bool {
    false
}

pub fn restart_in_child() {}

pub fn start() {
    static UNSUPPORTED: Notice =
        Notice::new("PROFILE_SAMPLE is ignored: this system has no sampler, so the report ranks by measured time");
    UNSUPPORTED.post();
}

pub fn stop_all() {}

pub fn finish() {}

pub fn forget() {}

pub fn switch(_: bool) {}

pub fn taken() -> u64 {
    0
}

pub fn dump(sink: &mut DumpSink, _: ReadMode) {
    sink.more(false);
    sink.numbers([0]);
    sink.more(false);
}
