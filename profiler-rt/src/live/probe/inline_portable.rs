//! The part of a probe that is inlined into the user's code, for any platform.

use super::{Node, Recorder, Site, UNATTACHED};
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

#[inline(always)]
pub fn count_or_enter(site: &'static Site) -> Option<&'static Node> {
    if recorder().count(site) { None } else { super::enter_adaptive(site) }
}

#[inline(always)]
pub fn exit_rarely(node: &'static Node) {
    super::exit_adaptive(node);
}
