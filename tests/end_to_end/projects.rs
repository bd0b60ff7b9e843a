//! The tool among cargo's settings, crate types and child processes.

use crate::support::{Project, Run, empty_directory, profile, succeed};
use std::fs;
use std::os::unix::fs::PermissionsExt;

const RUN: &str = "run -q --profile dev";

fn member(project: &Project, name: &str, more: &str, source: &str) {
    project.write(&format!("{name}/Cargo.toml"), format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n{more}"));
    project.write(&format!("{name}/src/lib.rs"), source);
}

/// A program whose source is new each time, so that it is always compiled.
fn fresh(name: &str, more: &str, source: &str) -> Project {
    let project = Project::plain(name, more);
    project.write("src/main.rs", format!("{source}\n// {}", std::process::id()));
    project
}

#[test]
fn a_cargo_that_a_build_script_or_a_test_runs_is_left_alone() {
    let project = Project::plain("nested-cargo", "");
    let build = r#"fn main() {
        let arguments = ["build", "--manifest-path=guest/Cargo.toml", "--target-dir", &std::env::var("OUT_DIR").unwrap()];
        assert!(std::process::Command::new(std::env::var("CARGO").unwrap()).args(arguments).status().unwrap().success());
    }"#;
    // As trybuild does, whose expected errors quote the library.
    let test = r#"#[test] fn errors_quote_the_library() {
        let inner = concat!(env!("CARGO_TARGET_TMPDIR"), "/../nested");
        let arguments = ["build", "--example=wrong", "--features=wrong"];
        let output = std::process::Command::new(env!("CARGO")).args(arguments).env("CARGO_TARGET_DIR", inner).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("| pub fn size() -> usize { include_bytes!"), "{output:?}");
        assert!(nested_cargo::size() > 0);
    }"#;
    let wrong = "[features]\nwrong = []\n[[example]]\nname = \"wrong\"\nrequired-features = [\"wrong\"]";
    project
        .write("Cargo.toml", format!("[workspace]\n[package]\nname = \"nested-cargo\"\nedition = \"2024\"\n{wrong}"))
        .write("build.rs", build)
        .write("guest/Cargo.toml", "[workspace]\n[package]\nname = \"guest\"\nedition = \"2024\"")
        .write("guest/src/main.rs", "fn main() {}")
        .write(
            "src/lib.rs",
            r#"pub fn size() -> usize { include_bytes!(concat!(env!("OUT_DIR"), "/debug/guest")).len() }"#,
        )
        .write("examples/wrong.rs", "fn main() { nested_cargo::size(1); }")
        .write("tests/nested.rs", test);
    for job in ["test -q --test nested", &format!("exec -- {} test -q --test nested", env!("CARGO"))] {
        let (run, saved) = profile(&mut project.tool(job));
        assert!(run.status.success() && saved.calls("size") == 1, "{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn the_users_own_wrappers_still_run() {
    let project = fresh(
        "wrapped",
        "[lints.rust]\nunexpected_cfgs = \"allow\"",
        "fn main() { print!(\"{} {}\", cfg!(outer), cfg!(inner)) }",
    );
    let [outer, inner] = ["outer", "inner"].map(|name| {
        let path = project.write(name, format!("#!/bin/sh\nexec \"$@\" --cfg {name}\n")).directory.join(name);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    });
    let (run, saved) = profile(project.tool(RUN).env("RUSTC_WRAPPER", outer).env("RUSTC_WORKSPACE_WRAPPER", inner));
    assert_eq!((run.stdout.as_str(), saved.calls("main")), ("true true", 1), "{}", run.stderr);
}

#[test]
fn arguments_that_came_in_a_file_stay_in_one() {
    let project = fresh("long-line", "", "fn main() {}");
    // Longer than one argument of a command may be.
    let build = r#"fn main() { println!("cargo::rustc-cfg=long=\"{}\"", "x".repeat(200_000)); }"#;
    assert_eq!(profile(&mut project.write("build.rs", build).tool(RUN)).1.calls("main"), 1);
}

#[test]
fn a_link_error_is_not_blamed_on_probes() {
    let project = fresh("unlinked", "", "unsafe extern \"C\" { safe fn nowhere(); }\nfn main() { nowhere() }");
    let run = Run::from(project.tool(RUN).output().unwrap());
    assert!(run.stderr.starts_with("error: linking") && !run.stderr.contains("probes"), "{}", run.stderr);
}

#[test]
fn a_test_that_a_cfg_empties_builds_in_silence() {
    let project = fresh("emptied", "", "fn main() {}\n#[test] fn kept() {}");
    project.write("tests/gone.rs", format!("#![cfg(any())]\n#[test] fn gone() {{}}\n// {}", std::process::id()));
    let run = succeed(&mut project.tool("test -q"));
    assert!(run.stderr.contains("emptied::kept") && !run.stderr.contains("warning: not "), "{}", run.stderr);
}

#[test]
fn a_crate_without_std_is_told_the_way_out() {
    let project = Project::at("no-std-member");
    project.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"sums\", \"capi\"]\nresolver = \"3\"\n[profile.dev]\npanic = \"abort\"",
    );
    member(&project, "sums", "", "#![no_std]\npub fn add(a: u32, b: u32) -> u32 { a.wrapping_add(b) }");
    let capi = "#![no_std]\n#[panic_handler] fn halt(_: &core::panic::PanicInfo) -> ! { loop { sums::add(1, 2); } }";
    member(
        &project,
        "capi",
        "[lib]\ncrate-type = [\"staticlib\"]\n[dependencies]\nsums = { path = \"../sums\" }",
        capi,
    );
    let run = Run::from(project.tool("build").output().unwrap());
    assert!(!run.status.success() && run.stderr.contains("try `--skip-crate sums`"), "{}", run.stderr);
    let run = Run::from(project.tool("build --skip-crate sums").output().unwrap());
    assert!(
        run.status.code() == Some(2) && run.stderr.contains("nothing was profiled: crate `capi`"),
        "{}",
        run.stderr
    );
}

#[test]
fn rust_dylibs_share_one_runtime() {
    let dependencies = "[dependencies]\naudio = { path = \"audio\" }\nvideo = { path = \"video\" }";
    let project = Project::plain("two-dylibs", dependencies);
    let tick = "pub fn tick() -> Vec<u8> { for n in 0..20_000_000u32 { std::hint::black_box(n); } vec![1] }";
    ["audio", "video"].iter().for_each(|name| member(&project, name, "[lib]\ncrate-type = [\"dylib\"]", tick));
    project.write("src/main.rs", "fn main() { audio::tick(); video::tick(); }");
    for option in ["", " --alloc", " --paths", " --two-runs"] {
        let (run, saved) = profile(&mut project.tool(&format!("{RUN}{option}")));
        assert_eq!(["main", "audio::tick", "video::tick"].map(|name| saved.calls(name)), [1; 3], "{}", run.stderr);
        assert!(run.status.success() && !run.stderr.contains("warning"), "{}", run.stderr);
        assert_eq!(saved.function("video::tick")["allocations"], u64::from(option == " --alloc"));
        assert!(saved.function("audio::tick")["sampled_self_ns"].as_u64() > Some(0), "{}", run.stderr);
    }
}

#[test]
fn every_child_hands_its_profile_over_in_silence() {
    let main = r#"use std::os::unix::process::CommandExt;
        unsafe extern "C" { safe fn umask(mask: u32) -> u32; safe fn geteuid() -> u32; }
        fn in_child() {}
        fn before_exec() -> std::io::Result<()> { umask(0o777); Ok(()) }
        fn main() {
            if std::env::args().len() > 1 { return (0..1_000_000).for_each(|_| in_child()) }
            // This path needs no right to the directories above the program.
            let child = || { let mut child = std::process::Command::new("/proc/self/exe"); child.arg("child"); child };
            let other = if geteuid() == 0 { 65_534 } else { geteuid() };
            let mut hooked = child();
            for child in [child().env_clear(), unsafe { hooked.pre_exec(before_exec) }, child().env_clear().uid(other)] {
                let output = child.output().unwrap();
                assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
            }
        }"#;
    let project = Project::plain("children", "");
    let (run, saved) = profile(&mut project.write("src/main.rs", main).tool(&format!("{RUN} --time in_child")));
    assert!(run.status.success() && !run.stderr.contains("sent nothing"), "{}", run.stderr);
    assert_eq!((saved.calls("before_exec"), &saved.function("in_child")["timed_calls"]), (1, &3_000_000.into()));
}

#[test]
fn projects_that_share_a_target_directory_keep_their_own_runs() {
    let projects = ["first", "second"].map(|name| fresh(name, "", "fn main() {}"));
    projects.iter().for_each(|project| drop(succeed(&mut project.tool(RUN))));
    assert!(succeed(&mut projects[0].tool("report")).stdout.contains("first::main"));
}

#[test]
fn a_build_directory_of_the_users_is_not_shared_with_plain_builds() {
    let project = fresh("build-directory", "", "fn main() {}");
    project.write(".cargo/config.toml", format!("build.build-dir = {:?}", empty_directory()));
    succeed(&mut project.cargo("build"));
    assert_eq!(profile(&mut project.tool(RUN)).1.calls("main"), 1);
    assert!(!succeed(&mut project.cargo("run")).stderr.contains("Compiling"));
}

#[test]
fn another_version_of_the_runtime_is_named() {
    let project = Project::at("other-version");
    let manifest = "[workspace]\nexclude = [\"profiler-rt\"]\n[package]\nname = \"other-version\"\nedition = \"2024\"";
    project.write("Cargo.toml", format!("{manifest}\n[dependencies]\nprofiler-rt = {{ path = \"profiler-rt\" }}"));
    member(&project, "profiler-rt", "version = \"7.0.0\"", "");
    let stderr = succeed(&mut project.write("src/main.rs", "fn main() {}").tool(RUN)).stderr;
    assert!(stderr.contains("names profiler-rt 7.0.0") && stderr.contains("other_version::main"), "{stderr}");
}

/// The runtime is built here too, from a project that allows no registry, by two tools at once.
#[test]
#[ignore = "needs nightly, and is slow"]
fn cargos_coming_layouts_work_from_an_empty_cache() {
    let (cache, project) =
        (empty_directory(), Project::plain("coming-layouts", "[dependencies]\npart = { path = \"part\" }"));
    member(&project, "part", "", "/// ```\n/// part::work();\n/// ```\npub fn work() {}");
    project.write("src/main.rs", "fn main() { part::work() }").write("vendor/.keep", "");
    project.write(".cargo/config.toml", "source.crates-io.replace-with = 'own'\nsource.own.directory = 'vendor'");
    let run = |job: &str| {
        let mut nightly = project.command("rustup", "run nightly env -u CARGO");
        nightly.arg(project.tool("").get_program()).args(job.split(' ')).env("XDG_CACHE_HOME", &cache);
        nightly
            .envs(["BUILD_DIR_NEW_LAYOUT", "NO_EMBED_METADATA"].map(|name| (format!("CARGO_UNSTABLE_{name}"), "true")));
        profile(&mut nightly).1.calls("work")
    };
    let calls = std::thread::scope(|scope| {
        [RUN, "test --workspace"].map(|job| scope.spawn(move || run(job))).map(|one| one.join().unwrap())
    });
    assert_eq!((calls, cache.join("cargo-profiled").read_dir().unwrap().count()), ([1, 1], 1));
}

#[test]
#[ignore = "is slow"]
fn a_project_that_names_the_runtime_gets_one_report_even_with_lto_and_aborting_panics() {
    let project = Project::package("annotated", "2021", "[profile.release]\nlto = true\npanic = \"abort\"");
    project.write("src/main.rs", "profiler_rt::whole_crate!();\nfn swept() {}\n#[profiler_rt::profiled(name = \"start\")]\nfn main() { profiler_rt::span!(\"phase\", swept()) }");
    for arguments in ["run", "run --features profile"] {
        let (run, saved) = profile(&mut project.tool(arguments));
        assert_eq!(["start", "phase", "swept"].map(|name| saved.calls(name)), [1, 1, 1]);
        assert_eq!(
            (run.stderr.matches("total runtime").count(), saved.0["processes"].as_array().unwrap().len()),
            (1, 1)
        );
    }
}
