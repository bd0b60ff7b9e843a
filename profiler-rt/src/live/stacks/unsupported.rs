//! Stands in for `stacks` where none can be read.

use crate::live::base::{DumpSink, ReadMode};
use profiler_report::dump::Sink;

pub type StackId = u16;

pub struct Registers;

pub struct OwnStack;

impl OwnStack {
    pub fn start(&self, _: usize) {}
}

pub fn start() {}

pub fn here() -> Registers {
    Registers
}

pub fn capture(_: Registers, _: &OwnStack) -> StackId {
    0
}

pub fn is_inside(_: *const ()) -> bool {
    false
}

pub fn frames(_: StackId) -> impl Iterator<Item = u64> {
    std::iter::empty()
}

pub fn cut(_: ReadMode) -> u64 {
    0
}

pub fn dump_modules(sink: &mut DumpSink, _: bool) {
    sink.more(false);
    sink.more(false);
}
