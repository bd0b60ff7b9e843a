//! The library and the tool as users get them, with the checkout gone.

use crate::support::{Project, checkout, command, empty_directory, profile, succeed};
use std::fs;
use std::path::{Path, PathBuf};

const PACKAGES: [&str; 5] =
    ["cargo-profiled", "profiler-instrument", "profiler-report", "profiler-rt", "profiler-rt-macros"];

/// A new repository with the files of this checkout as they are now, once the shell has run `edit` in it.
fn repository(directory: &Path, edit: &str) -> PathBuf {
    let copy = directory.join("repository");
    let script = "mkdir \"$0\" && tar -c --exclude=./target --exclude=./.git . | tar -x -C \"$0\" && cd \"$0\" && eval \"$1\" \
                  && git init -q && git add -A && git -c user.name=test -c user.email=test@example.invalid commit -qm copy";
    succeed(command("sh").args(["-c", script]).arg(&copy).arg(edit).current_dir(checkout()));
    copy
}

/// Installs the tool with `source`, and profiles a fresh project by both routes once `remove_sources` has run.
fn install_and_profile(name: &str, directory: &Path, source: &[&str], dependency: &str, remove_sources: impl FnOnce()) {
    let project = Project::at(name);
    let manifest = format!(
        "[workspace]\n[package]\nname = \"{name}\"\nedition = \"2021\"\n[features]\nprofile = [\"profiler-rt/enabled\"]\n[dependencies]\n{dependency}"
    );
    project.write("Cargo.toml", manifest).write("src/main.rs", "profiler_rt::whole_crate!();\nfn main() {}");
    fs::copy(checkout().join("Cargo.lock"), project.directory.join("Cargo.lock")).unwrap();
    // In a shared directory, cargo would keep what it built from an earlier copy of the repository.
    let build = directory.join("build");
    succeed(project.cargo("install --debug --root").arg(directory).args(source).env("CARGO_TARGET_DIR", build));
    succeed(&mut project.cargo("fetch"));
    remove_sources();
    assert_eq!(profile(&mut project.cargo("run --features profile")).1.calls("main"), 1);
    let path = format!("{}:{}", directory.join("bin").display(), std::env::var("PATH").unwrap());
    assert_eq!(profile(project.cargo("profiled run --profile dev").env("PATH", path)).1.calls("main"), 1);
    fs::remove_dir_all(directory).unwrap();
}

#[test]
#[ignore = "needs git, and is slow"]
fn from_a_git_url() {
    install_from_git("from-git", "true");
}

/// Git on Windows checks a link out as a file that holds its target.
#[test]
#[ignore = "needs git, and is slow"]
fn from_a_git_url_without_symbolic_links() {
    let flatten =
        r#"for link in $(find . -type l); do to=$(readlink $link) && rm $link && printf %s $to > $link; done"#;
    install_from_git("from-git-without-links", flatten);
}

fn install_from_git(name: &str, edit: &str) {
    let directory = empty_directory();
    let copy = repository(&directory, edit);
    let url = format!("file://{}", copy.display());
    let dependency = format!("profiler-rt = {{ git = {url:?} }}");
    install_and_profile(name, &directory, &["--git", &url, "cargo-profiled"], &dependency, || {
        fs::remove_dir_all(&copy).unwrap()
    });
}

#[test]
#[ignore = "needs git, and is slow"]
fn from_packages() {
    let directory = empty_directory();
    let copy = Project { directory: repository(&directory, "true") };
    succeed(
        copy.cargo("package --no-verify")
            .args(PACKAGES.map(|name| format!("--package={name}")))
            .env("CARGO_TARGET_DIR", &directory),
    );
    fs::remove_dir_all(&copy.directory).unwrap();
    // Patches stand in for a registry.
    let unpacked = |name: &str| directory.join(format!("{name}-{}", env!("CARGO_PKG_VERSION")));
    let mut patches = String::from("[patch.crates-io]\n");
    for name in PACKAGES {
        let archive = format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION"));
        succeed(command("tar").args(["-xf", &archive]).current_dir(&directory));
        fs::write(
            unpacked(name).join("Cargo.toml"),
            fs::read_to_string(unpacked(name).join("Cargo.toml")).unwrap() + "[workspace]\n",
        )
        .unwrap();
        assert!(["LICENSE-MIT", "LICENSE-APACHE"].iter().all(|file| unpacked(name).join(file).is_file()), "{name}");
        patches += &format!("{name} = {{ path = {:?} }}\n", unpacked(name));
    }
    let (tool, configuration) = (unpacked("cargo-profiled"), directory.join("patches.toml"));
    fs::write(&configuration, &patches).unwrap();
    let source = ["--path", tool.to_str().unwrap(), "--config", configuration.to_str().unwrap()];
    let dependency = format!("profiler-rt = \"*\"\n{}", patches.replace("cargo-profiled =", "#"));
    install_and_profile("from-packages", &directory, &source, &dependency, || fs::remove_dir_all(&tool).unwrap());
}
