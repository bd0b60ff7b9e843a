//! The keys and words of the saved form. They are types of their own, so that no change to those in memory can reach it.

use miniserde::{Deserialize, Serialize};

/// The saved form of an `M`.
pub trait Saved<M> {
    fn save(memory: &M) -> Self;
    fn load(self) -> M;
}

macro_rules! saved_as_it_is {
    ($($kind:ty),*) => {$(
        impl Saved<$kind> for $kind {
            fn save(memory: &$kind) -> Self {
                memory.to_owned()
            }

            fn load(self) -> $kind {
                self
            }
        }
    )*};
}

saved_as_it_is!(bool, u32, u64, usize, String, Slice, (u64, u64));

/// A struct of the saved form.
macro_rules! object {
    ($(#[$note:meta])* $visibility:vis struct $name:ident { $($key:ident: $kind:ty),* $(,)? }) => {
        $(#[$note])*
        #[derive(Serialize, Deserialize)]
        #[cfg_attr(feature = "tool", derive(serde::Deserialize))]
        $visibility struct $name {
            $($key: $kind,)*
        }
    };
}
pub(super) use object;

impl<M, S: Saved<M>> Saved<Vec<M>> for Vec<S> {
    fn save(memory: &Vec<M>) -> Self {
        memory.iter().map(S::save).collect()
    }

    fn load(self) -> Vec<M> {
        self.into_iter().map(S::load).collect()
    }
}

impl<M, S: Saved<M>> Saved<Option<M>> for Option<S> {
    fn save(memory: &Option<M>) -> Self {
        memory.as_ref().map(S::save)
    }

    fn load(self) -> Option<M> {
        self.map(S::load)
    }
}

/// The saved form of the struct of that name. Each line is `key: saved type = field in memory`. Those that came `later`
/// than the first release may be missing, and those that are `unsaved` are for analysis to fill in.
macro_rules! record {
    (
        $name:ident { $($key:ident: $kind:ty = $field:ident),* $(,)? }
        $(later { $($later_key:ident: $later_kind:ty = $later_field:ident),* $(,)? })?
        $(unsaved { $($unsaved:ident),+ })?
    ) => {
        object!(pub struct $name { $($key: $kind,)* $($($later_key: Option<$later_kind>,)*)? });

        impl Saved<crate::model::$name> for $name {
            fn save(memory: &crate::model::$name) -> Self {
                $name {
                    $($key: Saved::save(&memory.$field),)*
                    $($($later_key: Some(Saved::save(&memory.$later_field)),)*)?
                }
            }

            fn load(self) -> crate::model::$name {
                crate::model::$name {
                    $($field: self.$key.load(),)*
                    $($($later_field: self.$later_key.map(Saved::load).unwrap_or_default(),)*)?
                    $($($unsaved: Default::default(),)+)?
                }
            }
        }
    };
}

/// The saved form of the enum of that name.
macro_rules! words {
    ($name:ident { $($word:tt = $variant:ident),* }) => {
        #[derive(Serialize, Deserialize)]
        #[cfg_attr(feature = "tool", derive(serde::Deserialize))]
        pub enum $name {
            $(#[serde(rename = $word)] $variant,)*
        }

        impl Saved<crate::model::$name> for $name {
            fn save(memory: &crate::model::$name) -> Self {
                match memory {
                    $(crate::model::$name::$variant => $name::$variant,)*
                }
            }

            fn load(self) -> crate::model::$name {
                match self {
                    $($name::$variant => crate::model::$name::$variant,)*
                }
            }
        }
    };
}

type Slice = (Option<usize>, (u64, u64));

words!(Kind { "function" = Function, "async" = Async, "span" = Span });
words!(Timing {
    "timed" = Timed, "requested" = Requested, "counted" = Counted, "short" = Short, "slow" = Slow,
    "estimated" = Estimated, "uncounted" = Uncounted
});
words!(Code { "own" = Own, "std" = Std, "dependency" = Dependency, "c" = C, "profiler" = Profiler });
words!(Side { "user" = User, "system call" = SystemCall, "kernel" = Kernel });
words!(Cause {
    "lock" = Lock, "channel" = Channel, "full channel" = FullChannel, "join" = Join, "sleep" = Sleep, "file" = File,
    "socket" = Socket, "event" = Event, "child" = Child
});
words!(PartKind { "callee" = Callee, "running" = Running, "blocked" = Blocked, "awaiting" = Awaiting, "ready" = Ready });

record!(Futures {
    completed: u64 = completed,
    cancelled: u64 = cancelled,
    polls: u64 = polls,
    busy_ns: u64 = busy_ns,
    suspended_ns: u64 = suspended_ns,
});

record!(SourceFile {
    directory: String = directory,
    file: String = file,
    module: String = module,
    digest: u32 = digest,
    uncounted: Vec<Uncounted> = uncounted,
    skipped: Vec<(u64, u64)> = skipped,
});

record!(Uncounted { name: String = name, line: u32 = line, column: u32 = column, tiny: bool = is_tiny });

record!(Thread {
    process: u32 = process,
    id: u32 = id,
    name: String = name,
    main: bool = main,
    count: u64 = count,
    paused_ns: u64 = paused_ns,
    allocations: u64 = allocations,
    bytes: u64 = bytes,
    nodes: Vec<Node> = nodes,
    untimed: Vec<Untimed> = untimed,
    samples: Vec<Sample> = samples,
} later {
    gauges: Vec<Gauge> = gauges,
    life: Life = life,
    waits: Vec<Wait> = waits,
    intervals: Vec<Interval> = intervals,
    slowest: Vec<SlowCall> = slowest,
    blocks: Vec<Blocks> = blocks,
});

record!(Heap { peak_at_ns: u64 = peak_at_ns, returned: bool = has_returned, levels: Vec<(u64, u64)> = levels });

record!(Blocks {
    node: Option<usize> = node,
    stack: Option<usize> = stack,
    type_name: Option<String> = type_name,
    growth: bool = is_growth,
    exact: bool = is_exact,
    allocations: u64 = allocations,
    bytes: u64 = bytes,
    short_lived: u64 = short_lived,
    peak_bytes: u64 = peak_bytes,
    live_bytes: u64 = live_bytes,
} later {
    untouched_bytes: u64 = untouched_bytes,
});

record!(Interval { stack: usize = stack, start_ns: u64 = start_ns, end_ns: u64 = end_ns });

record!(Life { ns: u64 = ns, cpu_ns: u64 = cpu_ns, ready_ns: u64 = ready_ns });

record!(Wait {
    node: Option<usize> = node,
    stack: usize = stack,
    cause: Cause = cause,
    count: u64 = count,
    ns: u64 = ns,
    lock: Option<usize> = lock,
    holder: Option<usize> = holder,
    holder_stack: Option<usize> = holder_stack,
    holder_cause: Option<Cause> = holder_cause,
} unsaved { was_idle });

record!(SlowCall {
    function: usize = function,
    poll: bool = is_poll,
    start_ns: u64 = start_ns,
    ns: u64 = ns,
    blocked_ns: u64 = blocked_ns,
    suspended_ns: u64 = suspended_ns,
    ready_ns: u64 = ready_ns,
    parts: Vec<Part> = parts,
});

record!(Part {
    kind: PartKind = kind,
    ns: u64 = ns,
    function: Option<usize> = function,
    stack: Option<usize> = stack,
    cause: Option<Cause> = cause,
});

record!(Node {
    parent: Option<usize> = parent,
    function: usize = function,
    calls: u64 = calls,
    recursive_calls: u64 = recursive_calls,
    self_ns: u64 = cost,
    allocations: u64 = allocations,
    bytes: u64 = bytes,
});

record!(Untimed { function: usize = function, calls: u64 = calls });

record!(Sample {
    node: Option<usize> = node,
    stack: usize = stack,
    at_ns: u64 = at_ns,
    ns: u64 = ns,
    tag: Option<usize> = tag,
} later {
    gauge: Option<usize> = gauge,
    side: Option<Side> = side,
} unsaved { is_missed, stretch_percent });

record!(Gauge { node: Option<usize> = node, ns: u64 = ns });

record!(Sampling {
    taken: u64 = taken,
    modules: Vec<Module> = modules,
    addresses: Vec<Address> = addresses,
    stacks: Vec<Vec<usize>> = stacks,
    tags: Vec<String> = tags,
} later {
    lost_intervals: u64 = lost_intervals,
    cut_stacks: u64 = cut_stacks,
});

record!(Module { path: String = path, build_id: String = build_id, has_probes: bool = has_probes });

record!(Address {
    module: usize = module,
    offset: u64 = offset,
    frames: Vec<Frame> = frames,
});

record!(Frame {
    code: Code = code,
    function: Option<usize> = function,
    line: u32 = line,
    symbol: String = symbol,
} later {
    instance: String = instance,
} unsaved { is_inferred });

record!(Await {
    function: usize = function,
    line: u32 = line,
    lock: bool = is_lock,
    holder: Option<usize> = holder,
    count: u64 = count,
    ns: u64 = ns,
});

record!(Track {
    process: u32 = process,
    id: u32 = id,
    name: String = name,
    dropped: u64 = dropped,
    slices: Vec<Slice> = slices,
});

record!(Run { start_ns: u64 = start_ns, wall_ns: u64 = wall_ns, cpu_ns: u64 = cpu_ns } later { children_cpu_ns: u64 = children_cpu_ns });
