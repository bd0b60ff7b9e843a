//! The wait for a first profile: `cargo bench --bench building`. `docs/performance.md` describes the method.

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::process::{Command, Stdio};
use support::timing::{usage_of, verdict};
use support::{Project, empty_directory, registry_source, runtime_dependency, succeed};

/// The CPU time of each build. They run at once, so that a change of the machine's speed affects them alike.
fn seconds<const N: usize>(builds: &mut [Command; N]) -> [f64; N] {
    let start = |build: &mut Command| {
        build.env("CARGO_BUILD_JOBS", "1").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    builds.each_mut().map(start).map(|build| usage_of(build).0)
}

fn from_nothing(mut build: Command) -> Command {
    build.env("CARGO_TARGET_DIR", empty_directory());
    build
}

fn show(label: &str, ours: f64, other: f64, target: f64) {
    println!(
        "{label:36}{ours:6.1} s against {other:5.1} s: {:.2}x  {}",
        ours / other,
        verdict(ours / other, target, "x")
    );
}

/// This also leaves the runtime built for what follows.
fn first_on_a_machine() {
    let project = Project::plain("empty", "");
    project.write("src/main.rs", "fn main() {}");
    let mut builds = [project.tool("run"), project.cargo("run --release")].map(from_nothing);
    let _ = fs::remove_dir_all(support::scratch().join("cache/cargo-profiled"));
    let [ours, plain] = seconds(&mut builds);
    println!("the tool's first run on a machine   {:6.1} s more  {}", ours - plain, verdict(ours - plain, 45.0, " s"));
}

fn by_tool() {
    let project = Project::at("building/hexyl");
    let with_workspace = |path: &str, text| if path == "./Cargo.toml" { text + "\n[workspace]\n" } else { text };
    project.copy_edited(&registry_source("hexyl", "0.17.0"), ".", &with_workspace);
    succeed(&mut project.cargo("fetch"));
    let mut builds =
        [project.tool("run -- Cargo.toml"), project.cargo("run --release -- Cargo.toml")].map(from_nothing);
    first_on_a_machine();
    let [ours, plain] = seconds(&mut builds);
    show("hexyl, a first build", ours, plain, 1.3);
    let source = fs::read_to_string(project.directory.join("src/lib.rs")).unwrap();
    project.write("src/lib.rs", source + "// An edit.\n");
    let [ours, plain] = seconds(&mut builds);
    show("hexyl, after one edit", ours, plain, 1.7);
}

fn by_feature() {
    let with = |feature| runtime_dependency().replace(" }", &format!(", features = ['{feature}'] }}"));
    let dependencies =
        [("puffin", "puffin = '0.20'".into()), ("collect", with("collect")), ("enabled", with("enabled"))];
    let mut builds = dependencies.map(|(name, dependency)| {
        let project = Project::plain(&format!("empty-with-{name}"), &format!("[dependencies]\n{dependency}"));
        succeed(&mut project.write("src/main.rs", "fn main() {}").cargo("fetch"));
        from_nothing(project.cargo("build --release"))
    });
    let [puffin, collect, enabled] = seconds(&mut builds);
    show("an empty program with `collect`", collect, puffin, 3.5);
    show("an empty program with `enabled`", enabled, puffin, 5.0);
}

fn main() -> std::process::ExitCode {
    by_tool();
    by_feature();
    support::timing::outcome()
}
