//! What profiling costs real crates, and our profile of them beside perf's:
//! `cargo bench --bench accuracy [-- CRATE... --attributes --only-cost --only-agreement --quick --rows]`.
//!
//! The comparison needs `perf` and `llvm-symbolizer`. `docs/performance.md` describes the method.

mod agreement;
mod attributes;
mod cost;
mod coverage;
mod perf;
#[path = "../../tests/support/mod.rs"]
mod support;
mod workloads;

use agreement::Subject;
use workloads::WORKLOADS;

fn main() -> std::process::ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    let is_chosen = |name: &str| has(name) || arguments.iter().all(|argument| argument.starts_with("--"));
    let chosen = Vec::from_iter(WORKLOADS.iter().filter(|workload| is_chosen(workload.package)));
    if has("--attributes") {
        attributes::compare(&chosen, has("--rows"));
        return support::timing::outcome();
    }
    if !has("--only-agreement") {
        cost::real_crates(&chosen);
        is_chosen("vector-loops").then(cost::vector_loops);
        is_chosen("many-functions").then(cost::many_functions);
    }
    if !has("--only-cost") {
        let hexyl = is_chosen("hexyl").then_some(()).into_iter().map(|()| Subject::hexyl());
        agreement::compare(chosen.into_iter().map(Subject::of).chain(hexyl), &has);
    }
    support::timing::outcome()
}
