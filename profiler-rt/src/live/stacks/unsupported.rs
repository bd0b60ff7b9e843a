//! Stands in for `stacks` where none can be read.

use crate::live::base::wire::Sink;

pub type StackId = u16;

#[derive(Default)]
pub struct OwnStack;

impl OwnStack {
    pub fn start(&self, _: usize) {}
}

pub fn frames(_: StackId) -> impl Iterator<Item = u64> {
    std::iter::empty()
}

pub fn dump_modules(sink: &mut impl Sink, _: bool) {
    sink.more(false);
    sink.more(false);
}
