//! `whole_crate!();`

use crate::support::{self, Project, Run, command, profile, succeed};
use std::os::unix::fs::symlink;

const RUN: &str = "run --quiet --features profile";

#[test]
#[ignore = "is slow"]
fn pulldown_cmark_renders_the_same_and_counts_the_same_however_much_is_timed() {
    let project = support::workloads_with_one_line("one-line", &["pulldown-cmark"]);
    let plain = succeed(&mut command(project.build("--release --bin markdown").join("markdown")));
    let profiled = project.build("--release --bin markdown --features profile").join("markdown");
    let (run, saved) = profile(&mut command(&profiled));
    // The variable reaches the smallest functions only through the build.
    let mut timed = project.cargo("run --release --bin markdown --features profile");
    let (timed_run, all_timed) = profile(timed.env("PROFILE_TIME", "all"));
    assert!(plain.stdout.len() > 1_000_000 && run.stdout == plain.stdout && timed_run.stdout == plain.stdout);
    assert!(
        2 * saved.counts().len() > all_timed.counts().len()
            && saved.functions().iter().any(|function| function["self_ns"].is_null())
    );
    assert!(all_timed.counts().len() > 150);
    let mut unprobed =
        all_timed.0["sources"].as_array().unwrap().iter().flat_map(|own| own["uncounted"].as_array().unwrap());
    assert!(unprobed.all(|own| own["tiny"] == false), "only what can have no probe is uncounted");
    assert!(all_timed.functions().iter().all(|own| own["calls"].is_null() || own["timed_calls"] == own["calls"]));
    assert!(support::are_among(&saved.counts(), &all_timed.counts()));
    let mut counted = project.cargo("run --release --bin markdown --features profile");
    assert_eq!(profile(counted.env("PROFILE_COUNT", "all")).1.counts(), all_timed.counts());
}

const AWKWARD_MAIN: &str = r#"#!/usr/bin/env run-cargo-script
//! Größe.
profiler_rt::whole_crate!();
mod windows;
mod linked;
#[path = "../../awkward neighbour/far away.rs"]
mod far;
include!("included.in");
include!(concat!(env!("OUT_DIR"), "/generated.rs"));
macro_rules! on_unix { ($($item:item)*) => { $(#[cfg(unix)] $item)* } }
on_unix! { fn gated() {} }
fn main() {
    gated();
    println!("{:?}", [file!(), windows::place(), linked::place(), far::place(), included(), generated()]);
    println!("{:?} {:?}", include_str!("windows.rs"), include_str!("../../awkward neighbour/notes.md"));
    std::panic::set_hook(Box::new(|info| println!("{info}")));
    let _ = std::panic::catch_unwind(windows::fails);
}
"#;

#[test]
fn source_as_people_save_it_behaves_as_without() {
    let place = "pub fn place() -> &'static str { file!() }";
    let project = Project::package("awkward source", "2021", "");
    project
        .write("src/main.rs", AWKWARD_MAIN)
        .write("src/windows.rs", format!("\u{feff}/* ü */ {place}\r\npub fn fails() {{\r\n    //! Größe\r\n\r\n    assert!([1].iter().any(|n| *n > 1));\r\n}}"))
        .write("src/included.in", "fn included() -> &'static str { file!() }")
        .write("elsewhere/real.rs", place)
        .write("../awkward neighbour/far away.rs", place)
        .write("../awkward neighbour/notes.md", "fn not_code() {}")
        .write("build.rs", r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/generated.rs", "fn generated() -> &'static str { &file!()[..5] }").unwrap() }"#);
    let _ = symlink("../elsewhere/real.rs", project.directory.join("src/linked.rs"));

    let plain = succeed(&mut project.cargo("run --quiet"));
    let (run, saved) = profile(&mut project.cargo(RUN));
    assert!(
        plain.stdout.contains("src/windows.rs:5:5:\nassertion failed: [1].iter().any(|n| *n > 1)"),
        "{}",
        plain.stdout
    );
    assert_eq!(run.stdout, plain.stdout, "{}", run.stderr);
    for name in ["gated", "windows::place", "linked::place", "far::place", "included", "generated", "fails::{closure}"]
    {
        assert_eq!(saved.calls(name), 1, "{name}");
    }
    assert_eq!(
        (&saved.function("fails")["file"], &saved.function("fails")["line"]),
        (&"src/windows.rs".into(), &2.into())
    );
}

#[test]
fn edits_rebuild_and_errors_are_the_users_own() {
    let project = Project::package("edits", "2021", "");
    project.write("src/main.rs", "profiler_rt::whole_crate!();\nmod part;\nfn main() { part::run() }");
    for calls in [1, 2] {
        project.write("src/part.rs", format!("fn step() {{}}\npub fn run() {{ {} }}", "step();".repeat(calls)));
        assert_eq!(profile(&mut project.cargo(RUN)).1.calls("step"), calls as u64);
    }
    assert!(succeed(&mut project.cargo("build -v --features profile")).stderr.contains("Fresh edits"));

    for broken in ["pub fn run() { let n: u8 = (|| \"one\")(); }", "pub fn run() { let = ; }", "pub fn run() { ("] {
        project.write("src/part.rs", broken);
        let [plain, profiled] =
            ["run --quiet", RUN].map(|arguments| Run::from(project.cargo(arguments).output().unwrap()));
        assert!(!profiled.status.success() && plain.stderr.contains("--> src/part.rs:1:"), "{}", plain.stderr);
        assert_eq!(profiled.stderr, plain.stderr);
    }
}

#[test]
fn what_cannot_have_a_probe_is_named_and_the_rest_is_profiled() {
    let project = Project::package("omissions", "2021", "");
    project.write(
        "src/main.rs",
        "profiler_rt::whole_crate!();
        macro_rules! define { ($qualifier:tt $name:ident) => {
            $qualifier fn $name() -> u8 { 1 }
        } }
        define!(const hidden_const);
        macro_rules! forward { ($($token:tt)*) => { $($token)* } }
        forward! { fn unseen() {} }
        fn main() { unseen(); assert_eq!(const { hidden_const() }, 1); }",
    );
    let (run, saved) = profile(&mut project.cargo("run --features profile"));
    assert_eq!(saved.calls("main"), 1);
    assert!(
        run.stderr.contains("not counted: src/main.rs:3: this function does not compile with a probe"),
        "{}",
        run.stderr
    );
    assert!(run.stderr.contains("not counted: src/main.rs:7: functions inside `forward!`"), "{}", run.stderr);
}

#[test]
fn a_crate_that_cannot_be_instrumented_says_so_when_it_runs() {
    let project = Project::package("refused", "2021", "");
    project.write(
        "src/main.rs",
        "#![forbid(unsafe_code)]\nprofiler_rt::whole_crate!();\nmod __profiler_rt {}\nfn main() {}",
    );
    let run = succeed(&mut command(project.build("--features profile").join("refused")));
    assert!(
        run.stderr.contains("`whole_crate!` did not instrument `refused`")
            && run.stderr.contains("defined multiple times"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_2015_library_exports_probed_macros_and_keeps_its_tests_and_lints() {
    let project = Project::package("old", "2015", "");
    let manifest = std::fs::read_to_string(project.directory.join("Cargo.toml")).unwrap();
    let manifest = manifest.replace("profiler-rt = {", "renamed = { package = 'profiler-rt',");
    project.write("Cargo.toml", manifest.replace("profiler-rt/enabled", "renamed/enabled")).write(
        "src/lib.rs",
        "extern crate renamed;
        renamed::whole_crate!();
        pub trait Old { fn anonymous(&self, u8) -> Box<Fn() -> u8> { let async = 1; Box::new(move || async) } }
        /// ```
        /// old::impl_old!(Unit); assert_eq!(Unit.size(), 1);
        /// ```
        #[macro_export]
        macro_rules! impl_old { ($($name:ident),*) => { $(
            struct $name;
            impl $crate::Old for $name {}
            impl $name { fn size(&self) -> u8 { $crate::Old::anonymous(self, 0)() } }
        )* } }
        fn unused() {}",
    );
    project.write(
        "src/main.rs",
        "#[macro_use] extern crate old;\nimpl_old!(A, B);\nfn main() { A.size(); B.size(); B.size(); }",
    );
    let (_, saved) = profile(&mut project.cargo(RUN));
    assert_eq!(["A::size", "B::size", "Old::anonymous::{closure}"].map(|name| saved.calls(name)), [1, 2, 3]);
    assert!(succeed(&mut project.cargo("test --doc --features profile")).stdout.contains("1 passed"));
    assert!(succeed(&mut project.cargo("check --features profile")).stderr.contains("`unused` is never used"));
}

#[test]
fn a_tail_call_in_edition_2015_still_becomes_a_loop() {
    let project = Project::at("old-tail-call");
    project.write("Cargo.toml", "[workspace]\n[package]\nname = \"old\"\nedition = \"2015\"").write(
        "src/main.rs",
        "fn down(n: u64, sum: u64) -> u64 { if n == 0 { sum } else { down(n - 1, sum.rotate_left(3) ^ n) } }
        fn main() { println!(\"{}\", down(std::hint::black_box(5_000_000), 0)); }",
    );
    assert_eq!(profile(&mut project.tool("run")).1.calls("down"), 5_000_001);
}
