//! The programs in `tests/cases`, which must keep working when they are profiled.
//!
//! A case starts with what must hold, and then has these lines:
//!
//! - `//! calls: NAME N`: the exact count of the functions whose name is NAME, or ends in `::` and NAME.
//! - `//! uncounted: NAME`: those functions have no count. A sample may still give them a row.
//! - `//! edition: YEAR`, unless it is 2021.
//! - `//! exit: CODE` or `//! exit: SIGNAL`, unless it is 0.
//! - `//! needs: CRATES`, for the reader.

use super::target::Target;
use super::{Project, Run, checkout};
use std::fs;
use std::process::{Command, ExitStatus};

const DEPENDENCIES: &str = r#"libc = "0.2"
tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync", "time"] }
"#;

pub struct Case {
    pub name: String,
    pub source: String,
}

impl Case {
    pub fn all() -> Vec<Case> {
        let read = |entry: std::io::Result<fs::DirEntry>| {
            let path = entry.unwrap().path();
            Case { name: path.file_stem().unwrap().to_str().unwrap().into(), source: fs::read_to_string(path).unwrap() }
        };
        fs::read_dir(checkout().join("tests/cases")).unwrap().map(read).collect()
    }

    fn header<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.source.lines().filter_map(move |line| line.strip_prefix("//! ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    fn check(&self, mut program: Command, is_profiled: bool) -> Vec<String> {
        let expected_exit = self.header("exit").next().unwrap_or("0");
        let (run, saved) = if is_profiled {
            let (run, saved) = super::profile(&mut program);
            (run, Some(saved))
        } else {
            (Run::from(program.output().unwrap()), None)
        };
        let exit = ending(run.status);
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
        for name in self.header("uncounted") {
            let counted = saved.iter().flat_map(|saved| saved.named(name)).filter(|own| !own["calls"].is_null());
            faults.extend(counted.map(|own| format!("{}: {name} has a count of {}", self.name, own["calls"])));
        }
        faults
    }
}

fn ending(status: ExitStatus) -> String {
    #[cfg(unix)]
    match std::os::unix::process::ExitStatusExt::signal(&status) {
        Some(libc::SIGINT) => return "SIGINT".into(),
        Some(libc::SIGABRT) => return "SIGABRT".into(),
        _ => {}
    }
    status.code().map_or(status.to_string(), |code| code.to_string())
}

pub fn check_all(target: &Target, variant: &str, arguments: &str, cases: &[Case]) {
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
        // The project outlives a run, and another target's programs may not build for this one.
        for path in fs::read_dir(project.directory.join("src/bin")).unwrap().map(|entry| entry.unwrap().path()) {
            if !cases.iter().any(|case| path.file_stem().unwrap() == program_name(case).as_str()) {
                fs::remove_file(path).unwrap();
            }
        }
        let built = target.build(&project, arguments);
        faults.extend(
            cases.iter().flat_map(|case| case.check(target.run(&built, &program_name(case)), variant != "off")),
        );
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
