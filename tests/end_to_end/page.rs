//! The web page has the terminal's figures, and keeps them in sight.

use crate::support::readers::node;
use crate::support::{Project, empty_directory, succeed};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The program gets a long function with a hot line near its end, and more functions than a table shows at first.
fn source() -> String {
    let (mut calls, mut functions) = (String::new(), String::new());
    for number in 0..240 {
        calls += &format!("    state ^= count_aisle_{number}(\"{number}\").len() as u64;\n");
        functions +=
            &format!("#[inline(never)]\nfn count_aisle_{number}(name: &str) -> String {{ name.repeat({number}) }}\n");
    }
    let hot = "    for round in 0..150_000_000 {\n        state = (state ^ state << 7 ^ state >> 9).wrapping_add(round);\n    }";
    let survey =
        format!("#[inline(never)]\nfn survey() -> u64 {{\n    let mut state = 1;\n{calls}{hot}\n    state\n}}\n");
    [include_str!("../answers/depot.rs"), &survey, &functions].concat()
}

/// The project, and its profiles with less work and with more.
static RUNS: LazyLock<(Project, [PathBuf; 2])> = LazyLock::new(|| {
    let project = Project::plain("depot", "");
    project.write("src/main.rs", source());
    let files = ["60", "200"].map(|parcels| {
        let file = empty_directory().join("profile.json");
        succeed(project.tool("run -q --alloc --time pack,seal,stir --json").arg(&file).arg(parcels));
        file
    });
    (project, files)
});

/// The script runs the tool itself.
fn check(script: &str) {
    let (project, [old, new]) = &*RUNS;
    let tool = project.tool("");
    assert_eq!(node(script, &[Path::new(tool.get_program()), &project.directory, &empty_directory(), old, new]), true);
}

#[test]
#[ignore = "needs Node.js and Chromium"]
fn html_has_every_figure_of_the_terminals_json_under_each_selection() {
    check("agreeing.cjs");
}

#[test]
#[ignore = "needs Node.js and Chromium"]
fn html_clips_no_figure_and_keeps_the_focus_in_sight() {
    check("seeing.cjs");
}
