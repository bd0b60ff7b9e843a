//! Stands in for `interval` where there is none.

use crate::live::base::{Notice, settings};

pub fn start() {
    static UNSUPPORTED: Notice = Notice::new("PROFILE_INTERVAL is ignored: it needs Linux or macOS");
    if settings::get().interval.is_some() {
        UNSUPPORTED.post();
    }
}

pub fn finish() {}
