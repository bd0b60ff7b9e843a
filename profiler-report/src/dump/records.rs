//! The fixed parts of a dump.
#![allow(missing_docs, reason = "the fields are those of `Profile` and the recorders, under the same names")]

use crate::dump::{Sink, Source};
use crate::model::{Cause, PartKind, Timing};

/// The first byte of a dump, which tells it from JSON.
pub const MARK: u8 = 0;

/// What sort of code a site is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SiteKind {
    /// A function or closure.
    Function,
    /// An async function, block or closure.
    Async,
    /// A `span!`.
    Span,
    /// A `pause()`.
    Pause,
}

/// A value that takes one number.
trait Number {
    fn encoded(self) -> u64;
    fn decoded(number: u64) -> Self;
}

macro_rules! number {
    ($kind:ty, $encode:expr, $decode:expr) => {
        impl Number for $kind {
            fn encoded(self) -> u64 {
                $encode(self)
            }

            fn decoded(number: u64) -> Self {
                $decode(number)
            }
        }
    };
    ($kind:ty = $all:expr) => {
        number!($kind, |value| $all.iter().position(|&known| known == value).unwrap_or(0) as u64, |number| $all
            [number as usize % $all.len()]);
    };
}

number!(u64, u64::from, u64::from);
number!(u32, u64::from, |number| number as u32);
number!(f64, f64::to_bits, f64::from_bits);
number!(bool = [false, true]);
number!(SiteKind = [SiteKind::Function, SiteKind::Async, SiteKind::Span, SiteKind::Pause]);
number!(Timing = [Timing::Timed, Timing::Requested, Timing::Counted, Timing::Short, Timing::Slow]);
number!(PartKind = [PartKind::Callee, PartKind::Blocked, PartKind::Awaiting, PartKind::Ready]);
number!(Option<Cause>, |own: Self| own.map_or(u64::MAX, |cause| cause as u64), Cause::numbered);

macro_rules! record {
    ($(#[$attribute:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $kind:ty),* $(,)? }) => {
        $(#[$attribute])*
        pub struct $name {
            $($(#[$doc])* pub $field: $kind,)*
        }

        impl $name {
            pub fn write(&self, sink: &mut impl Sink) {
                sink.numbers([$(self.$field.encoded()),*]);
            }

            pub fn read(source: &mut Source) -> Self {
                $name { $($field: Number::decoded(source.number())),* }
            }
        }
    };
}

record!(
    #[derive(Default)]
    ProcessRecord {
        id: u32,
        /// When the profile began and when the dump was made, on the monotonic clock.
        start_ns: u64,
        now_ns: u64,
        now_ticks: u64,
        wall_ns: u64,
        cpu_ns: u64,
        children_cpu_ns: u64,
        silent_children: u64,
        sandboxed_ns: u64,
        page_faults: u64,
        cut_stacks: u64,
        resident_bytes: u64,
        lacks_line_tables: bool,
        counters_may_lag: bool,
    }
);

record!(
    /// The length of a tick, and what probes cost in ticks.
    #[derive(Clone, Copy, Default)]
    ScaleRecord { ns_per_tick: f64, inside: f64, outside: f64, recursive: f64, counted: f64, stretch: f64, }
);

record!(
    /// It follows the thread's name.
    #[derive(Clone, Copy, Default)]
    ThreadRecord {
        id: u32,
        is_main: bool,
        count: u64,
        past_limits: u64,
        allocations: u64,
        bytes: u64,
        /// The two clocks over the same stretches of time, in which it never went to sleep.
        awake_ticks: u64,
        awake_cpu_ns: u64,
    }
);

record!(NodeRecord {
    site: u64,
    /// The root, which is not written, is 0.
    parent: u32,
    is_clocked: bool,
    /// Whether its time is running.
    is_open: bool,
    calls: u64,
    recursions: u64,
    resumptions: u64,
    ticks: u64,
    burst_ticks: u64,
    allocations: u64,
    bytes: u64,
});

record!(
    /// It follows its node, if that has had any.
    #[derive(Clone, Copy, Default)]
    GlimpsesRecord { count: u64, weight: u64, outermost_weight: u64, ticks: u64, stretches: u64, recursions: u64, gap_ticks: u64, }
);

record!(
    /// It follows the site's name and file.
    SiteRecord { key: u64, id: u32, line: u32, column: u32, kind: SiteKind, timing: Timing, digest: u32, is_tiny: bool, }
);

record!(
    /// It follows its site, and its histogram and its slowest calls follow it.
    #[derive(Default)]
    StatsRecord {
        fast_calls: u64,
        other_calls: u64,
        /// Those of the two that a burst could have seen, and whether none can by now.
        seen_calls: u64,
        is_left_out: bool,
        /// Whether they are of a counter that may be kept in a register.
        may_lag: bool,
        abandoned: u64,
        longest_ticks: u64,
        completed: u64,
        cancelled: u64,
        polls: u64,
        busy_ticks: u64,
        suspended_ticks: u64,
    }
);

record!(
    /// Its parts follow it. Times are in ticks.
    CallRecord { is_poll: bool, start: u64, ticks: u64, suspended: u64, blocked: u64, executor_busy: u64, }
);

record!(
    /// Its stack follows it.
    PartRecord {
        kind: PartKind,
        /// The id of the callee, unless it has a cause.
        site: u32,
        cause: Option<Cause>,
        ticks: u64,
    }
);
