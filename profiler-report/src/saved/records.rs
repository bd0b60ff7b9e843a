//! The keys and words of the saved form. Each is spelt out, so that no change to the names in memory can reach it.

use super::from_json::{Fault, FromJson, Lexer, read_object, read_word};
use crate::base::to_json::{ToJson, write_object};
use crate::model::*;

/// The saved form of a struct, as `"key" = field`. Those that came `later` than the first release may be missing, and
/// those that are `unsaved` are for analysis to fill in.
macro_rules! record {
    (
        $name:ident { $($key:literal = $field:ident),* $(,)? }
        $(later { $($later_key:literal = $later:ident),* $(,)? })?
        $(unsaved { $($unsaved:ident),+ })?
    ) => {
        impl ToJson for $name {
            fn write(&self, json: &mut String) {
                write_object(json, &[$(($key, &self.$field),)* $($(($later_key, &self.$later),)*)?]);
            }
        }

        impl FromJson for $name {
            fn blank() -> Self {
                $name {
                    $($field: FromJson::blank(),)*
                    $($($later: FromJson::blank(),)*)?
                    $($($unsaved: Default::default(),)+)?
                }
            }

            fn read(&mut self, lexer: &mut Lexer) -> Result<(), Fault> {
                let required = [$($key),*].len();
                read_object(lexer, &mut [$(($key, &mut self.$field),)* $($(($later_key, &mut self.$later),)*)?], required)
            }
        }
    };
}

/// The saved form of an enum, as `"word" = Variant`.
macro_rules! words {
    ($name:ident { $($word:literal = $variant:ident),* }) => {
        impl ToJson for $name {
            fn write(&self, json: &mut String) {
                ToJson::write(&match self { $($name::$variant => $word,)* }, json);
            }
        }

        impl FromJson for $name {
            fn blank() -> Self {
                [$($name::$variant),*][0]
            }

            fn read(&mut self, lexer: &mut Lexer) -> Result<(), Fault> {
                read_word(lexer, &[$($word),*]).map(|index| *self = [$($name::$variant),*][index])
            }
        }
    };
}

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
    "completed" = completed, "cancelled" = cancelled, "polls" = polls, "busy_ns" = busy_ns,
    "suspended_ns" = suspended_ns,
});

record!(SourceFile {
    "directory" = directory, "file" = file, "module" = module, "digest" = digest, "uncounted" = uncounted,
    "skipped" = skipped,
});

record!(Uncounted { "name" = name, "line" = line, "column" = column, "tiny" = is_tiny });

record!(Thread {
    "process" = process, "id" = id, "name" = name, "main" = main, "count" = count, "paused_ns" = paused_ns,
    "allocations" = allocations, "bytes" = bytes, "nodes" = nodes, "untimed" = untimed, "samples" = samples,
} later {
    "gauges" = gauges, "life" = life, "waits" = waits, "intervals" = intervals, "slowest" = slowest, "blocks" = blocks,
});

record!(Heap { "peak_at_ns" = peak_at_ns, "returned" = has_returned, "levels" = levels });

record!(Blocks {
    "node" = node, "stack" = stack, "type_name" = type_name, "growth" = is_growth, "exact" = is_exact,
    "allocations" = allocations, "bytes" = bytes, "short_lived" = short_lived, "peak_bytes" = peak_bytes,
    "live_bytes" = live_bytes,
} later {
    "untouched_bytes" = untouched_bytes,
});

record!(Interval { "stack" = stack, "start_ns" = start_ns, "end_ns" = end_ns });

record!(Life { "ns" = ns, "cpu_ns" = cpu_ns, "ready_ns" = ready_ns });

record!(Wait {
    "node" = node, "stack" = stack, "cause" = cause, "count" = count, "ns" = ns, "lock" = lock, "holder" = holder,
    "holder_stack" = holder_stack, "holder_cause" = holder_cause,
} unsaved { was_idle });

record!(SlowCall {
    "function" = function, "poll" = is_poll, "start_ns" = start_ns, "ns" = ns, "blocked_ns" = blocked_ns,
    "suspended_ns" = suspended_ns, "ready_ns" = ready_ns, "parts" = parts,
});

record!(Part { "kind" = kind, "ns" = ns, "function" = function, "stack" = stack, "cause" = cause });

record!(Node {
    "parent" = parent, "function" = function, "calls" = calls, "recursive_calls" = recursive_calls, "self_ns" = cost,
    "allocations" = allocations, "bytes" = bytes,
});

record!(Untimed { "function" = function, "calls" = calls });

record!(Sample {
    "node" = node, "stack" = stack, "at_ns" = at_ns, "ns" = ns, "tag" = tag,
} later {
    "gauge" = gauge, "side" = side,
} unsaved { is_missed, stretch_percent });

record!(Gauge { "node" = node, "ns" = ns });

record!(Sampling {
    "taken" = taken, "modules" = modules, "addresses" = addresses, "stacks" = stacks, "tags" = tags,
} later {
    "lost_intervals" = lost_intervals, "cut_stacks" = cut_stacks,
});

record!(Module { "path" = path, "build_id" = build_id, "has_probes" = has_probes });

record!(Address { "module" = module, "offset" = offset, "frames" = frames });

record!(Frame {
    "code" = code, "function" = function, "line" = line, "symbol" = symbol,
} later {
    "instance" = instance,
} unsaved { is_inferred });

record!(Await {
    "function" = function, "line" = line, "lock" = is_lock, "holder" = holder, "count" = count, "ns" = ns,
});

record!(Track { "process" = process, "id" = id, "name" = name, "dropped" = dropped, "slices" = slices });

record!(Run {
    "start_ns" = start_ns, "wall_ns" = wall_ns, "cpu_ns" = cpu_ns,
} later {
    "children_cpu_ns" = children_cpu_ns,
});
