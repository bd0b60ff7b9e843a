//! The programs in `tests/counting`, in which counts are hard to get, or spoil a loop.

use super::{Project, checkout};
use std::fs;
use std::path::PathBuf;

pub fn project(name: &str) -> Project {
    let source = fs::read_to_string(checkout().join(format!("tests/counting/{name}.rs"))).unwrap();
    let libc = if source.contains("libc::") { "[dependencies]\nlibc = '0.2'" } else { "" };
    let has_attributes = source.contains("profiler_rt");
    let project = if has_attributes { Project::package(name, "2024", "") } else { Project::plain(name, libc) };
    project.write("src/main.rs", source);
    project
}

/// The plain and the profiled build of one: by its attributes if its name says so, and otherwise by the tool.
pub fn builds(name: &str) -> [PathBuf; 2] {
    let project = project(name);
    let profiled = if name.starts_with("attribute") {
        project.build("--release --features profile")
    } else {
        project.build_with(project.tool("build --release"), "profiled")
    };
    [project.build("--release"), profiled].map(|built| built.join(name))
}
