//! Stands in for `waiting` where no wait can be seen.

use crate::live::base::{DumpSink, ReadMode};
use profiler_report::dump::Sink;

pub fn start() {}

pub fn restart_in_child() {}

pub fn switch(_: bool) {}

pub fn dump(sink: &mut DumpSink, _: ReadMode, _: bool) {
    sink.more(false);
    sink.numbers([0]);
    sink.more(false);
}
