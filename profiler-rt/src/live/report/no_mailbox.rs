//! What stands in for `mailbox` where no process forks: there is never a parent to send to, nor a child to hear from.

use crate::live::base::{ReadMode, Receiver};

pub fn is_child() -> bool {
    false
}

pub fn post(_: &[u8]) -> bool {
    false
}

pub fn note_delivery() {}

pub fn collect(_: ReadMode, _: Receiver) {}

pub fn has_mail() -> bool {
    false
}

pub fn silent_children(_: ReadMode) -> u64 {
    0
}
