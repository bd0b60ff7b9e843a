//! What is left when profiling is off, and the ways of mixing on and off.

use crate::support::{Project, checkout, command, profile, runtime_dependency, succeed};
use std::fs;

const ANNOTATED: &str = r#"
/*[*/ profiler_rt::whole_crate!(); /*]*/
/*[*/ #[profiler_rt::profiled] /*]*/
fn digits(text: &str) -> usize {
    /*[*/ let _span = profiler_rt::span!(name = text.to_uppercase()); /*]*/
    /*[*/ profiler_rt::span!("count", /*]*/ text.bytes().filter(|byte| byte.is_ascii_digit()).count() /*[*/ ) /*]*/
}

fn main() {
    /*[*/ profiler_rt::enable(); profiler_rt::reset(); /*]*/
    let count = digits(std::hint::black_box("a1b2"));
    /*[*/ profiler_rt::serialize(std::io::sink()).unwrap(); profiler_rt::report(); /*]*/
    std::process::exit(count as i32);
}
"#;

#[test]
fn no_third_party_crate_is_built() {
    let project = Project::package("off-tree", "2021", "");
    let tree = succeed(&mut project.write("src/main.rs", "fn main() {}").cargo("tree --prefix none")).stdout;
    assert!(tree.lines().count() == 4 && tree.lines().skip(1).all(|line| line.starts_with("profiler-")), "{tree}");
}

#[test]
fn the_machine_code_is_that_of_the_plain_program() {
    let plain: String = ANNOTATED.split("/*[*/").map(|piece| piece.rsplit("/*]*/").next().unwrap()).collect();
    let project = Project::package("off-code", "2021", "");
    let [plain, annotated] = [&plain, ANNOTATED].map(|source| {
        project.write("src/main.rs", source);
        let file = project.directory.join("code.s");
        succeed(project.cargo("rustc --release -- -Ccodegen-units=1").arg(format!("--emit=asm={}", file.display())));
        let assembly = fs::read_to_string(file).unwrap();
        // Symbols and labels hold hashes and serial numbers.
        let instructions = assembly.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t."));
        instructions.map(|line| line.split(['.', '_']).next().unwrap().to_owned()).collect::<Vec<_>>()
    });
    assert!(plain.len() > 20);
    assert_eq!(plain, annotated);
}

#[test]
fn a_no_std_library_is_on_for_a_program_and_off_for_its_build_script() {
    let library = "shared = { path = \"shared\" }\n";
    let project = Project::package("on-and-off", "2021", &format!("{library}[build-dependencies]\n{library}"));
    let runtime = format!("profiler-rt = {{ path = {:?}, default-features = false }}", checkout().join("profiler-rt"));
    project
        .write(
            "shared/Cargo.toml",
            format!("[package]\nname = \"shared\"\nedition = \"2021\"\n[dependencies]\n{runtime}"),
        )
        .write(
            "shared/src/lib.rs",
            "#![no_std]\n#[profiler_rt::profiled]\npub fn one() -> u8 { profiler_rt::span!(\"inner\", 1) }",
        )
        .write("build.rs", "fn main() { shared::one(); }")
        .write("src/main.rs", "fn main() { shared::one(); }");
    let (_, saved) = profile(&mut command(project.build("--features profile").join("on-and-off")));
    assert_eq!((saved.calls("shared::one"), saved.calls("inner")), (1, 1));
}

#[test]
fn a_flame_graph_without_its_feature_says_what_to_add() {
    let project = Project::package("collect", "2021", "");
    project.write("src/main.rs", "#[profiler_rt::profiled]\nfn main() {}");
    let (run, saved) = profile(
        command(project.build("--features profiler-rt/collect,async-trait").join("collect"))
            .env("FLAME_GRAPH", "x.svg"),
    );
    assert!(
        saved.calls("main") == 1 && run.stderr.contains("add the feature `profiler-rt/flame-graph`"),
        "{}",
        run.stderr
    );
}

/// A project with only the runtime. `more` continues its manifest.
fn bare(name: &str, edition: &str, more: &str) -> Project {
    let project = Project::at(name);
    let manifest = format!("[workspace]\n[package]\nname = '{name}'\nedition = '{edition}'\n[dependencies]\n{more}");
    project.write("Cargo.toml", manifest).write("src/main.rs", "fn main() {}");
    project
}

/// Each is paid for in every user's first build. Edition 2018 has cargo's old resolver, which heeds the features that
/// other platforms ask for.
#[test]
fn the_features_bring_no_more_packages() {
    for edition in ["2018", "2024"] {
        let project = bare("counted-packages", edition, &runtime_dependency());
        for (feature, most) in [("std", 3), ("collect", 10), ("enabled", 15)] {
            let tree =
                succeed(&mut project.cargo(&format!("tree --prefix none --features profiler-rt/{feature}"))).stdout;
            let packages =
                std::collections::BTreeSet::from_iter(tree.lines().skip(1).map(|line| line.split(" (").next()));
            assert!(packages.len() <= most, "`{feature}` brings {} packages:\n{tree}", packages.len());
        }
    }
}

#[test]
fn an_old_lock_file_moves_on_by_itself() {
    let versions = [
        ("libc", "0.2.97"),
        ("memchr", "2.4.0"),
        ("quote", "1.0.9"),
        ("proc-macro2", "1.0.27"),
        ("rustc-demangle", "0.1.16"),
    ];
    let dependencies =
        |sign| String::from_iter(versions.map(|(name, version)| format!("{name} = '{sign}{version}'\n")));
    let (loose, runtime) = (dependencies("^"), runtime_dependency());
    let project = bare("old-lock", "2021", "");
    fs::remove_file(project.directory.join("Cargo.lock")).unwrap();
    let with_feature = format!("{loose}{runtime}\n[features]\nprofile = ['profiler-rt/flame-graph']");
    for more in [dependencies("="), loose.clone(), loose + &runtime, with_feature] {
        project.write("Cargo.toml", format!("[workspace]\n[package]\nname = 'old-lock'\n[dependencies]\n{more}"));
        succeed(&mut project.cargo("tree"));
    }
}
