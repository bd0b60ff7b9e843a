//! Small profiles for tests.

use crate::{Address, Code, Durations, Frame, Function, Futures, Kind, Node, Profile, Sample, Thread, Track, Untimed};
use crate::{Blocks, Cause, Gauge, Heap, Life, Part, PartKind, Side, SlowCall, Wait};

/// A one-thread profile from `(path, calls, self_ns)`. A path is names joined by `;`, listed after its parent.
pub fn profile(paths: &[(&str, u64, u64)]) -> Profile {
    let mut functions: Vec<Function> = Vec::new();
    let mut thread = Thread { process: 1, name: "main".into(), main: true, count: 1, ..Thread::default() };
    for &(path, calls, self_ns) in paths {
        let (caller, name) = path.rsplit_once(';').unwrap_or(("", path));
        let function = functions.iter().position(|known| known.name == name).unwrap_or(functions.len());
        if function == functions.len() {
            functions.push(Function::new(name.into(), "src/main.rs".into(), function as u32 + 1, 1, Kind::Function));
        }
        let parent = paths.iter().position(|other| other.0 == caller);
        thread.nodes.push(Node { parent, function, calls, cost: self_ns, ..Node::default() });
    }
    let wall_ns = paths.iter().map(|path| path.2).sum();
    Profile { processes: vec![1], wall_ns, cpu_ns: wall_ns, functions, threads: vec![thread], ..Profile::default() }
}

/// A profile in which every kind of figure occurs.
pub fn with_everything() -> Profile {
    let mut sample = profile(&[
        ("app::main", 1, 900),
        ("app::main;app::work", 7, 5_000),
        ("app::main;app::work;app::Tree<T>::get", 3, 200),
        ("app::main;app::work;app::Tree<T>::get;app::work", 2, 100),
        ("app::main;app::fetch", 1, 300),
        ("app::work::{closure}", 4, 800),
    ]);
    let main = &mut sample.threads[0];
    main.nodes[1] = Node { recursive_calls: 2, allocations: 3, bytes: 96, ..main.nodes[1] };
    (main.paused_ns, main.allocations, main.bytes) = (50, 1, 8);
    main.untimed.push(Untimed { function: 2, calls: 10 });
    let nodes = Vec::from_iter(main.nodes.pop());
    sample.threads.push(Thread { process: 2, id: 1, name: "worker".into(), count: 1, nodes, ..Thread::default() });
    sample.processes.push(2);
    sample.functions[1].durations = Durations { max_ns: 900, histogram: vec![(100, 30), (900, 1)] };
    sample.functions[3].kind = Kind::Async;
    sample.functions[3].futures = Futures { completed: 1, cancelled: 0, polls: 2, busy_ns: 300, suspended_ns: 700 };
    let Profile { sampling, mut threads, .. } = blocked();
    let Thread { samples, life, waits, slowest, .. } = threads.remove(0);
    (sample.sampling, sample.threads[0]) =
        (sampling, Thread { samples, life, waits, slowest, ..sample.threads[0].clone() });
    let main = &mut sample.threads[0];
    main.gauges = vec![Gauge { node: None, ns: 20 }, Gauge { node: Some(1), ns: 500 }];
    main.samples[3] = Sample { gauge: Some(1), side: Some(Side::SystemCall), ..main.samples[3] };
    let Profile { heap, mut threads, .. } = allocating();
    (sample.heap, sample.resident_bytes, sample.threads[0].blocks) = (heap, 50_000, threads.remove(0).blocks);
    let slices = vec![(Some(0), (0, 90)), (None, (10, 20))];
    sample.tracks.push(Track { process: 1, id: 0, name: "main".into(), dropped: 3, slices });
    sample
}

/// `main` has a span `phase`, which calls `outer`, which calls `inner`. Those two are only counted, and sampled.
pub fn sampled() -> Profile {
    let mut sample = profile(&[("main", 1, 150), ("main;phase", 1, 250), ("outer", 0, 0), ("inner", 0, 0)]);
    sample.functions[1].kind = Kind::Span;
    sample.threads[0].nodes.truncate(2);
    sample.threads[0].untimed = vec![Untimed { function: 2, calls: 5 }, Untimed { function: 3, calls: 200 }];
    let probed = |function, line| Frame::probed(function, line);
    let frames = [
        vec![probed(0, 2), Frame::unprobed(Code::Std, "start")],
        vec![probed(2, 3)],
        vec![probed(3, 4), probed(2, 3)],
        vec![Frame::unprobed(Code::C, "memcpy")],
        vec![Frame::unprobed(Code::Profiler, ""), probed(2, 3)],
        Vec::new(),
    ];
    let tables = &mut sample.sampling;
    tables.addresses.extend(frames.into_iter().zip(0..).map(|(frames, offset)| Address { module: 0, offset, frames }));
    tables.stacks = [&[0][..], &[1, 0], &[2, 0], &[3, 2, 0], &[4, 0], &[], &[5, 0]].map(Vec::from).into();
    (tables.taken, tables.modules, tables.tags) = (9, vec![Default::default()], vec!["search".into()]);
    for ((node, stack), at_ns) in
        [(0, 0), (1, 0), (1, 1), (1, 2), (1, 2), (1, 3), (1, 4), (1, 5), (1, 6)].into_iter().zip(0..)
    {
        sample.threads[0].samples.push(Sample {
            node: Some(node),
            stack,
            at_ns,
            ns: 100,
            tag: (stack == 2).then_some(0),
            ..Sample::default()
        });
    }
    sample
}

/// `profile`, as from a crate that was instrumented as a whole.
#[cfg(test)]
pub fn of_whole_crate(profile: Profile) -> Profile {
    let file = crate::model::SourceFile { directory: "/app".into(), ..Default::default() };
    Profile { sources: vec![file], ..profile }
}

/// [`sampled`], where `inner` waits for a static lock that `outer` holds while it sleeps, and `main` joins.
pub fn blocked() -> Profile {
    let mut sample = sampled();
    let (tables, lock) = (&mut sample.sampling, vec![Frame::unprobed(Code::Own, "app::TABLE")]);
    tables.stacks.push(vec![tables.addresses.len()]);
    tables.addresses.push(Address { module: 0, offset: 900, frames: lock });
    let wait = |node, stack, cause, ns| Wait::new(node, stack, cause, 2, ns);
    let (lock, holder, holder_cause) = (Some(tables.stacks.len() - 1), Some(1), Some(Cause::Sleep));
    let thread = &mut sample.threads[0];
    thread.waits = vec![
        Wait { lock, holder, holder_stack: holder, holder_cause, ..wait(Some(1), 2, Cause::Lock, 4_000) },
        wait(Some(1), 1, Cause::Sleep, 2_000),
        wait(Some(0), 0, Cause::Join, 9_000),
    ];
    thread.life = Life { ns: 20_000, cpu_ns: 400, ready_ns: 4_600 };
    let parts = vec![
        Part { kind: PartKind::Blocked, ns: 3_000, function: None, stack: Some(2), cause: Some(Cause::Lock) },
        Part { kind: PartKind::Callee, ns: 5_000, function: Some(2), stack: None, cause: None },
    ];
    thread.slowest =
        vec![SlowCall { function: 1, start_ns: 50, ns: 7_000, blocked_ns: 3_000, parts, ..Default::default() }];
    Profile { wall_ns: 20_000, ..sample }
}

/// The same as [`sampled`], where `outer` grows the block that makes the peak, and `inner` makes many and leaks some.
pub fn allocating() -> Profile {
    let mut sample = sampled();
    let thread = &mut sample.threads[0];
    thread.add_allocations(Some(0), 5, 50);
    thread.add_allocations(Some(1), 1_001, 24_000);
    let of = |stack, name: &str| Blocks {
        node: Some(1),
        stack: Some(stack),
        type_name: Some(name.into()),
        ..Blocks::default()
    };
    thread.blocks = vec![
        Blocks { is_growth: true, is_exact: true, allocations: 1, bytes: 8_000, peak_bytes: 8_000, ..of(1, "Vec<u8>") },
        Blocks {
            allocations: 900,
            bytes: 14_400,
            short_lived: 450,
            peak_bytes: 1_000,
            live_bytes: 320,
            ..of(2, "Box<Node>")
        },
    ];
    Profile {
        heap: Heap { peak_at_ns: 70, has_returned: true, levels: vec![(10, 40), (70, 9_000), (90, 320)] },
        ..sample
    }
}
