//! Labelling samples with the kind of work that is being done.

use crate::backend;
use core::marker::PhantomData;

/// Labels this thread's samples until the guard is dropped, so that `cargo profiled report --tag` can pick them out.
/// It reads no clock, and has no effect unless the run is sampled.
///
/// ```
/// fn handle(is_search: bool) {
///     let _tag = if is_search { profiler_rt::tag!("search") } else { profiler_rt::tag!("update") };
///     // ...
/// }
/// ```
///
/// A sample gets the newest tag that is still held, of at most 16. A tag belongs to the thread, so do not hold one
/// across `.await`.
#[macro_export]
macro_rules! tag {
    ($name:literal $(,)?) => {
        $crate::__private::tag(const { &::core::concat!($name) })
    };
}

/// The guard that [`tag!`] returns.
#[must_use = "it ends at once unless it is kept: `let _guard = ...;`"]
pub struct Tag {
    _held: backend::HeldTag,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl Tag {
    /// Ends the tag now.
    #[inline(always)]
    pub fn end(self) {}
}

impl core::fmt::Debug for Tag {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        formatter.write_str("Tag")
    }
}

/// Starts a tag.
#[inline(always)]
pub fn tag(name: &'static &'static str) -> Tag {
    Tag { _held: backend::hold_tag(name), _stays_on_its_thread: PhantomData }
}
