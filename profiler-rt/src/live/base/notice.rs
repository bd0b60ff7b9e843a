//! What the user is told at exit.

use super::AtomicRef;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static NOTICES: AtomicRef<Notice> = AtomicRef::none();

/// Something to tell the user at exit, even if no probe ran.
pub struct Notice {
    text: &'static str,
    is_posted: AtomicBool,
    next: AtomicRef<Notice>,
}

impl Notice {
    /// A notice that is not yet posted.
    pub const fn new(text: &'static str) -> Self {
        Notice { text, is_posted: AtomicBool::new(false), next: AtomicRef::none() }
    }

    /// Has it printed at exit, once.
    pub fn post(&'static self) {
        if !self.is_posted.swap(true, Relaxed) {
            NOTICES.push(self, &self.next);
        }
    }

    /// The texts of those that have been posted since the last call.
    pub(crate) fn take_posted() -> impl Iterator<Item = &'static str> {
        std::iter::from_fn(|| NOTICES.pop(|notice| &notice.next)).map(|notice| notice.text)
    }
}
