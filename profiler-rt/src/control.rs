//! Steering the profiler from the program.

use crate::backend;
#[cfg(feature = "std")]
use std::io;

/// Starts collecting, on all threads. This overrides `PROFILE=0`.
#[inline]
pub fn enable() {
    backend::set_enabled(true);
}

/// Stops collecting, on all threads. What was collected is still reported, unless [`reset`] follows.
#[inline]
pub fn disable() {
    backend::set_enabled(false);
}

/// Forgets everything collected so far. Calls that are under way are timed from here and not counted again.
#[inline]
pub fn reset() {
    backend::reset();
}

/// Reports now, as at exit, and starts afresh. A forked child sends its profile to its parent instead, so this is
/// what to call before `_exit` or `exec`.
#[inline]
pub fn report() {
    backend::report();
}

/// Writes the profile to `writer` as JSON, for [`merge`] in another process, and starts afresh.
///
/// # Errors
/// Those of `writer`. The calls then stay in this process's profile.
#[cfg(feature = "std")]
#[inline]
pub fn serialize(mut writer: impl io::Write) -> io::Result<()> {
    backend::serialize(&mut writer)
}

/// Reads `reader` to its end, and adds the profiles that [`serialize`] wrote there to this process's.
///
/// # Errors
/// Those of `reader`, or [`io::ErrorKind::InvalidData`] with the cause if the input is empty, cut off or not a
/// profile. Nothing is then added.
#[cfg(feature = "std")]
#[inline]
pub fn merge(mut reader: impl io::Read) -> io::Result<()> {
    backend::merge(&mut reader)
}
