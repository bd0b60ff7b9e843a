//! Small profiles for tests.

use crate::{Function, Kind, Node, Profile, Thread};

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
        thread.nodes.push(Node { parent, function, calls, self_ns, allocations: 0, bytes: 0 });
    }
    let wall_ns = paths.iter().map(|path| path.2).sum();
    Profile { processes: vec![1], wall_ns, cpu_ns: wall_ns, functions, threads: vec![thread], ..Profile::default() }
}
