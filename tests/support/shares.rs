//! The programs in `tests/shares`, which know where their CPU time goes.

use super::{Project, Run, profile};
use std::process::Command;

pub const CASES: [&str; 11] = [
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
];
/// In these only samples tell, so their errors are those of chance.
pub const BY_CHANCE: [&str; 2] = ["short calls", "short calls on threads"];

pub fn project() -> Project {
    Project::copy_of("tests/shares", "shares")
}

/// Runs a case, and returns how many points the worst share is off by.
pub fn error(case: &str, adjust: impl Fn(&mut Command) -> &mut Command) -> (f64, Run) {
    let (run, saved) = profile(adjust(project().tool("run -q --bin cpu").arg(case)));
    let all_ns = saved.0["cpu_ns"].as_f64().unwrap();
    let sampled_ns = |name: &str| match saved.named(name).next() {
        Some(function) => function["sampled_total_ns"].as_f64().unwrap(),
        None => {
            let (sampling, threads) = (&saved.0["sampling"], saved.0["threads"].as_array().unwrap());
            let at = |list: &str, index: &serde_json::Value| &sampling[list][index.as_u64().unwrap() as usize];
            let samples = threads.iter().flat_map(|thread| thread["samples"].as_array().unwrap());
            let own = samples.filter(|sample| {
                let innermost = at("stacks", &sample["stack"]).get(0);
                innermost.is_some_and(|address| at("addresses", address)["frames"][0]["symbol"] == name)
            });
            own.map(|sample| sample["ns"].as_f64().unwrap()).sum()
        }
    };
    let parts = run.stdout.lines().map(|line| line.split_once(' ').unwrap());
    let errors = parts.map(|(name, ns)| 100.0 * (sampled_ns(name) - ns.parse::<f64>().unwrap()).abs() / all_ns);
    (errors.reduce(f64::max).unwrap_or_else(|| panic!("{}", run.stderr)), run)
}
