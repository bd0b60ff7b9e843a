//! Our counts beside an independent source.

use crate::support::{Project, command, empty_directory, profile, succeed};
use std::collections::BTreeMap;
use std::fs;

/// Calls by a function's file, whether it is a closure, and its line.
type Counts = BTreeMap<(String, bool, u64), u64>;

/// callgrind runs one round, and we run enough to be sampled, as a real program is.
const ROUNDS: u64 = 300;

const PROGRAM: &str = r#"fn main() {
    let patterns = [r"^(?i)(?<word>[a-z&&[^aeiou]]+?)\b{start}|\x{1F600}{2,5}$", r"(?x) \d{4} - \p{Greek}* # note", r"(?-u)[[:alpha:]]\W(", "ab|ac|ad"];
    for pattern in patterns.repeat(std::env::args().nth(1).unwrap().parse().unwrap()) {
        println!("{:?}", regex_syntax::parse(pattern).map(|parsed| parsed.to_string()).map_err(|error| error.to_string()));
    }
}"#;

fn callgrind_counts(output: &str) -> Counts {
    let mut counts = Counts::new();
    let (mut current_file, mut callee_file, mut callee) = ("", None, "");
    for (key, value) in output.lines().filter_map(|line| line.split_once('=')) {
        match key {
            "fl" | "fi" | "fe" => current_file = value,
            "cfi" => callee_file = Some(value),
            "cfn" => callee = value,
            "calls" => {
                let [calls, line] = [0, 1].map(|field| value.split(' ').nth(field).unwrap().parse::<u64>().unwrap());
                let is_closure =
                    callee.trim_end_matches(|last: char| last == '\'' || last.is_ascii_digit()).ends_with('}');
                *counts.entry((callee_file.take().unwrap_or(current_file).into(), is_closure, line)).or_default() +=
                    calls;
            }
            _ => {}
        }
    }
    counts
}

#[test]
#[ignore = "needs valgrind"]
fn counts_equal_callgrinds_on_an_unoptimised_build() {
    let project = Project::plain("counted", "[dependencies]\nregex-syntax = \"=0.8.12\"");
    project.write("src/main.rs", PROGRAM);
    let output = empty_directory().join("callgrind.out");
    let mut valgrind = command("valgrind");
    valgrind
        .args(["--tool=callgrind", "--compress-strings=no", "--compress-pos=no"])
        .arg(format!("--callgrind-out-file={}", output.display()));
    succeed(valgrind.arg(project.build("--quiet").join("counted")).arg("1"));
    let theirs = callgrind_counts(&fs::read_to_string(output).unwrap());

    let arguments = format!("run --profile dev --with-crate regex-syntax --skip-crate counted {ROUNDS}");
    let mut ours = Counts::new();
    for function in profile(&mut project.tool(&arguments)).1.functions() {
        let (file, line) = (function["file"].as_str().unwrap(), function["line"].as_u64().unwrap());
        if let Some(calls) = function["calls"].as_u64() {
            *ours.entry((file.into(), function["name"].as_str().unwrap().ends_with('}'), line)).or_default() += calls;
        } else {
            // What can have no probe has a row if a sample finds it.
            let source = fs::read_to_string(file).unwrap();
            let text = source.lines().nth(line as usize - 1).unwrap();
            assert!(text.contains("#[derive(") || text.contains("const fn "), "uncounted: {function}");
        }
    }
    // callgrind gives the line of the first instruction, which is in the body if the function has no prologue.
    let their_calls = |place: &(String, bool, u64)| theirs.range(place..).next().map(|(_, calls)| ROUNDS * calls);
    let differing: Vec<_> = ours.iter().filter(|&(place, &calls)| their_calls(place) != Some(calls)).collect();
    assert!(ours.len() > 250 && differing.is_empty(), "{} of {} differ: {differing:#?}", differing.len(), ours.len());
    println!("{} functions, {} calls", ours.len(), ours.values().sum::<u64>());
}
