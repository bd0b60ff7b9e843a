//! The programs in `tests/shares`, which know where their CPU time goes.

use super::{Project, Run, empty_directory, succeed};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const CASES: [&str; 14] = [
    "a deep stack",
    "a late library",
    "a thread of C",
    "a constructor's thread",
    "a pool",
    "a pool with no closure",
    "a scope",
    "page faults",
    "in step with the tick",
    "short threads",
    "a short run with a wait",
    "a constructor's thread, in short jobs",
    "a pool, in short jobs",
    "a pool with no closure, in short jobs",
];
/// In these only samples tell, so their errors are those of chance.
pub const BY_CHANCE: [&str; 2] = ["short calls", "short calls on threads that read the clock"];

pub fn project() -> Project {
    Project::copy_of("tests/shares", "shares")
}

/// Runs a case, and returns its profile too.
pub fn run(case: &str, adjust: impl Fn(&mut Command) -> &mut Command) -> (Run, PathBuf) {
    let file = empty_directory().join("profile.json");
    (succeed(adjust(project().tool("run -q --bin cpu --json").arg(&file).arg(case))), file)
}

/// How many points the worst share in `file` is off by. `truth` is what the program printed.
pub fn error(file: &Path, truth: &str) -> f64 {
    let view = |arguments| succeed(Project::checkout().tool(arguments).arg(file)).stdout;
    let report: serde_json::Value = serde_json::from_str(&view("report --json")).unwrap();
    let sampled_ns = |name: &str| {
        let mut functions = report["functions"].as_array().unwrap().iter();
        match functions.find(|own| own["name"] == format!("cpu::{name}")) {
            Some(function) => function["cpu_ns"]["total"].as_f64().unwrap(),
            None => {
                let folded = view("export -f folded");
                let stacks = folded.lines().filter_map(|line| line.rsplit_once(' '));
                stacks.filter(|own| own.0.ends_with(name)).map(|own| own.1.parse::<f64>().unwrap()).sum()
            }
        }
    };
    let all_ns = report["cpu_ns"].as_f64().unwrap();
    let parts = truth.lines().map(|line| line.split_once(' ').unwrap());
    let errors = parts.map(|(name, ns)| 100.0 * (sampled_ns(name) - ns.parse::<f64>().unwrap()).abs() / all_ns);
    errors.reduce(f64::max).unwrap()
}
