//! Small profiles for tests.

use crate::{Durations, Function, Futures, Kind, Node, Profile, Thread, Untimed};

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
        thread.nodes.push(Node { parent, function, calls, self_ns, ..Node::default() });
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
    sample
}
