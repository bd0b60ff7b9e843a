//! Misuse gets one clear error at the right token, which is the same with the feature on and off.

use crate::support::{Project, Run, checkout};
use std::fs;

#[test]
fn each_error_is_the_one_that_stands_beside_its_program() {
    let (project, directory) = (Project::package("misuse", "2024", ""), checkout().join("tests/misuse"));
    project.copy_edited(&directory, "src/bin", &|_, text| text);
    for name in ["options", "places", "spans", "users_own_error"] {
        for features in ["", " --features profile"] {
            let run = Run::from(project.cargo(&format!("build -q --bin {name}{features}")).output().unwrap());
            let is_the_end = |line: &&str| line.starts_with("error: could not") || line.starts_with("For more");
            let errors = Vec::from_iter(run.stderr.lines().take_while(|line| !is_the_end(line))).join("\n");
            assert_eq!(errors, fs::read_to_string(directory.join(name).with_extension("stderr")).unwrap(), "{errors}");
        }
    }
}
