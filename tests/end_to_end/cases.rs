//! The programs in `tests/cases`, which must keep working when they are profiled.
//!
//! A case starts with what must hold, and then has these lines:
//!
//! - `//! calls: NAME N`: the exact count of the functions whose name is NAME, or ends in `::` and NAME.
//! - `//! edition: YEAR`, unless it is 2021.
//! - `//! exit: CODE` or `//! exit: SIGNAL`, unless it is 0.
//! - `//! needs: CRATES`, for the reader.

use crate::support::{self, Project, Run, checkout, command};
use std::fs;
use std::os::unix::process::ExitStatusExt;

const DEPENDENCIES: &str = r#"async-trait = "0.1"
libc = "0.2"
tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync", "time"] }
"#;

struct Case {
    name: String,
    source: String,
}

impl Case {
    fn all() -> Vec<Case> {
        let read = |entry: std::io::Result<fs::DirEntry>| {
            let path = entry.unwrap().path();
            Case { name: path.file_stem().unwrap().to_str().unwrap().into(), source: fs::read_to_string(path).unwrap() }
        };
        fs::read_dir(checkout().join("tests/cases")).unwrap().map(read).collect()
    }

    fn header<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.source.lines().filter_map(move |line| line.strip_prefix("//! ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    fn check(&self, program: &std::path::Path, is_profiled: bool) -> Vec<String> {
        let expected_exit = self.header("exit").next().unwrap_or("0");
        let (run, saved) = if is_profiled {
            let (run, saved) = support::profile(&mut command(program));
            (run, Some(saved))
        } else {
            (Run::from(command(program).output().unwrap()), None)
        };
        let exit = match run.status.signal() {
            Some(libc::SIGINT) => "SIGINT".into(),
            Some(libc::SIGABRT) => "SIGABRT".into(),
            _ => run.status.code().map_or(run.status.to_string(), |code| code.to_string()),
        };
        let mut faults = Vec::new();
        if exit != expected_exit || (!is_profiled && run.stderr.contains("total runtime")) {
            faults.push(format!("{} ended with {exit}:\n{}", self.name, run.stderr));
        }
        for (name, expected) in self.header("calls").filter_map(|line| line.rsplit_once(' ')) {
            if let Some(calls) =
                saved.as_ref().map(|saved| saved.calls(name)).filter(|calls| calls.to_string() != expected)
            {
                faults.push(format!("{}: {name} has {calls} calls, not {expected}", self.name));
            }
        }
        faults
    }
}

fn check_all(variant: &str, arguments: &str, cases: &[Case]) {
    assert!(cases.len() > 30, "the cases are missing");
    let mut faults = Vec::new();
    for edition in ["2018", "2021", "2024"] {
        let project = Project::package(&format!("cases-{variant}-{edition}"), edition, DEPENDENCIES);
        let cases: Vec<&Case> =
            cases.iter().filter(|case| case.header("edition").next().unwrap_or("2021") == edition).collect();
        let program_name = |case: &Case| format!("{}_{variant}", case.name);
        for case in &cases {
            project.write(&format!("src/bin/{}.rs", program_name(case)), &case.source);
        }
        let built = project.build(arguments);
        faults.extend(cases.iter().flat_map(|case| case.check(&built.join(program_name(case)), variant != "off")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn counts_are_exact_in_debug() {
    check_all("debug", "--keep-going --features profile", &Case::all());
}

#[test]
fn counts_are_exact_in_release() {
    check_all("release", "--keep-going --features profile --release", &Case::all());
}

#[test]
fn nothing_is_reported_with_the_feature_off() {
    check_all("off", "--keep-going", &Case::all());
}

/// Here the probes are spliced into text, and no function insists on being timed.
#[test]
fn counts_are_exact_with_whole_crate_instead_of_attributes() {
    let mut cases = Case::all();
    // Only the attribute sees a closure that is passed to a macro which writes the function around it.
    cases.iter_mut().for_each(|case| case.source = case.source.replace("//! calls: with_closure_fragment", "//"));
    for case in &mut cases {
        let unmarked = case.source.replace("#[profiled]", "").replace("#[profiler_rt::profiled]", "");
        case.source = unmarked + "\n::profiler_rt::whole_crate!();\n";
    }
    check_all("mirror", "--keep-going --features profile", &cases);
}
