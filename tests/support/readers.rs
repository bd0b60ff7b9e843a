//! Running the scripts in `tests/readers`.

use super::{Project, checkout, succeed};
use serde_json::Value;
use std::path::Path;
use std::sync::LazyLock;

/// Runs one of the scripts with Node.js, once its packages are installed, and reads what it prints.
pub fn node(script: &str, arguments: &[&Path]) -> Value {
    static INSTALLED: LazyLock<Project> = LazyLock::new(|| {
        let project = Project::at("readers");
        project.copy_edited(&checkout().join("tests/readers"), ".", &|_, text| text);
        succeed(&mut project.command("npm", "install --no-audit --no-fund --ignore-scripts"));
        project
    });
    serde_json::from_str(&succeed(INSTALLED.command("node", script).args(arguments)).stdout).unwrap()
}
