//! Reading the profile from the program.

use crate::backend;
use core::time::Duration;

/// A copy of the profile so far, with all threads, merged processes and calls under way. Nothing is drained.
#[inline]
#[must_use]
pub fn snapshot() -> Profile {
    Profile(backend::snapshot())
}

/// What [`snapshot`] returns. It is empty when profiling is off.
#[derive(Clone, Debug)]
pub struct Profile(backend::Snapshot);

impl Profile {
    /// Everything that was counted, by falling self time, then by falling number of calls.
    pub fn functions(&self) -> &[Function] {
        self.0.functions()
    }

    /// The first of [`functions`](Self::functions) whose name is `name`, or ends in `::` and `name`.
    pub fn function(&self, name: &str) -> Option<&Function> {
        let is_whole = |prefix: &str| prefix.is_empty() || prefix.ends_with("::");
        self.functions().iter().find(|function| function.name().strip_suffix(name).is_some_and(is_whole))
    }

    /// Writes the table that is printed at exit, without colour.
    ///
    /// # Errors
    /// Those of `writer`.
    #[cfg(feature = "std")]
    pub fn write_table(&self, mut writer: impl std::io::Write) -> std::io::Result<()> {
        writer.write_all(self.0.table().as_bytes())
    }
}

/// The figures of one function, closure, async block or span.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) name: backend::Text,
    pub(crate) file: backend::Text,
    pub(crate) line: u32,
    pub(crate) calls: u64,
    pub(crate) timed_calls: u64,
    pub(crate) self_time: Option<Duration>,
    pub(crate) total_time: Option<Duration>,
    pub(crate) allocations: u64,
    pub(crate) bytes: u64,
    pub(crate) durations: backend::Durations,
}

impl Function {
    /// The full name, such as `app::Tree<T>::get`.
    pub fn name(&self) -> &str {
        self.name.as_ref()
    }

    /// The source file, as `file!()` gives it.
    pub fn file(&self) -> &str {
        self.file.as_ref()
    }

    /// The line where it is defined.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The exact number of calls. That of a small function may lag while another thread is in a loop over it.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// How many of the calls were timed. The times of a hot, short function include an estimate for the others.
    pub fn timed_calls(&self) -> u64 {
        self.timed_calls
    }

    /// Time outside timed callees, or `None` if it was only counted.
    pub fn self_time(&self) -> Option<Duration> {
        self.self_time
    }

    /// Time with callees, recursion counted once, or `None` if it was only counted.
    pub fn total_time(&self) -> Option<Duration> {
        self.total_time
    }

    /// The time that `percent` of its calls did not exceed, within 5%; 100 gives the longest. Only functions that are
    /// always timed have one. That of async code runs from first poll to completion.
    pub fn percentile(&self, percent: f64) -> Option<Duration> {
        self.durations.percentile_ns(percent).map(Duration::from_nanos)
    }

    /// Its allocations outside timed callees, if a [`CountingAllocator`](crate::CountingAllocator) is in use.
    pub fn allocations(&self) -> u64 {
        self.allocations
    }

    /// The bytes of those.
    pub fn allocated_bytes(&self) -> u64 {
        self.bytes
    }
}
