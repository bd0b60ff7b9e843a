//! Stands in for `sampling` where there is none.

use super::output::Notice;
use super::record::Settle;
use super::wire::Sink;

#[derive(Default)]
pub struct Sampler {}

impl Sampler {
    pub fn start(&self) {}

    pub fn stop(&self) {}

    #[cfg(unix)]
    pub fn restart_in_child(&self) {}
}

pub fn start() {
    static UNSUPPORTED: Notice = Notice::new("PROFILE_SAMPLE is ignored: sampling needs Linux on x86-64 or AArch64");
    UNSUPPORTED.post();
}

pub fn check_thread() {}

#[cfg(unix)]
pub fn check_signal() {}

pub fn finish() {}

pub fn forget() {}

pub fn dump(sink: &mut impl Sink, _: Settle) {
    sink.numbers([0]);
}
