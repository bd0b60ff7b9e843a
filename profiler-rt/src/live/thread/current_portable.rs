//! The calling thread's recorder, for any platform.

use super::{Recorder, UNATTACHED};
use std::cell::Cell;

thread_local! {
    // With no destructor, this stays usable while the thread's other thread-locals are torn down.
    static RECORDER: Cell<&'static Recorder> = const { Cell::new(&UNATTACHED) };
}

#[inline(always)]
pub fn recorder() -> &'static Recorder {
    RECORDER.try_with(Cell::get).unwrap_or(&UNATTACHED)
}

pub fn set_recorder(recorder: &'static Recorder) {
    let _ = RECORDER.try_with(|own| own.set(recorder));
}
