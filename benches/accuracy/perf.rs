//! Call stacks of a plain build, as perf sees them, with inlined frames.

use crate::support::{command, empty_directory, succeed};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

/// What one sample stands for.
pub const SAMPLE_NS: f64 = 250_000.0;

/// Where a function starts.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub file: String,
    pub line: u64,
    pub is_closure: bool,
}

impl Place {
    pub fn is_in(&self, package: &str) -> bool {
        let mut ends = self.file.split('/').filter_map(|directory| directory.strip_prefix(package));
        ends.any(|end| end.is_empty() || end.starts_with('-') && end[1..].starts_with(char::is_numeric))
    }
}

/// One stack for each sample, innermost function first.
pub fn sample(program: &Path, arguments: &[String]) -> Vec<Vec<Place>> {
    let directory = empty_directory();
    let perf = |arguments: &str| {
        let mut perf = command("perf");
        perf.current_dir(&directory).args(arguments.split(' '));
        perf
    };
    succeed(
        perf(&format!("record -o perf.data -q -N -e cpu-clock -c {SAMPLE_NS} -m 64M --call-graph dwarf,8192"))
            .arg(program)
            .args(arguments)
            .stdout(std::process::Stdio::null()),
    );
    let script = succeed(&mut perf("script -i perf.data --no-inline -F ip,dso")).stdout;
    let own_frame = format!(" ({})", program.display());
    let addresses =
        |sample| str::lines(sample).filter_map(|line| line.trim().strip_suffix(&own_frame)).collect::<Vec<_>>();
    let samples: Vec<Vec<&str>> = script.split("\n\n").map(addresses).collect();

    let distinct: BTreeSet<&str> = samples.iter().flatten().copied().collect();
    fs::write(directory.join("addresses"), distinct.iter().map(|address| format!("0x{address}\n")).collect::<String>())
        .unwrap();
    let mut symbolizer = command("llvm-symbolizer");
    symbolizer
        .args(["--output-style=JSON", "--functions=short", "--obj"])
        .arg(program)
        .stdin(fs::File::open(directory.join("addresses")).unwrap());
    let frames: HashMap<&str, Vec<Place>> =
        distinct.into_iter().zip(succeed(&mut symbolizer).stdout.lines().map(places)).collect();
    fs::remove_dir_all(&directory).unwrap();
    samples.iter().map(|sample| sample.iter().flat_map(|address| frames[address].clone()).collect()).collect()
}

fn places(answer: &str) -> Vec<Place> {
    let answer: Value = serde_json::from_str(answer).unwrap();
    let place = |frame: &Value| Place {
        file: frame["StartFileName"].as_str().unwrap().into(),
        line: frame["StartLine"].as_u64().unwrap(),
        is_closure: frame["FunctionName"].as_str().unwrap().starts_with('{'),
    };
    answer["Symbol"].as_array().unwrap().iter().map(place).collect()
}
