//! The program that is compiled from the mirror reads what the plain one reads.

use crate::support::{Project, Run, Saved, profile, succeed};
use std::os::unix::fs::symlink;

/// Runs a project under the tool, where it must print what it does without.
#[track_caller]
fn same_as_plain(project: &Project) -> (Run, Saved) {
    let plain = succeed(&mut project.cargo("run -q"));
    let (run, saved) = profile(&mut project.tool("run -q --profile dev"));
    assert!(!plain.stdout.is_empty() && run.stdout == plain.stdout, "{}\n{}\n{}", plain.stdout, run.stdout, run.stderr);
    (run, saved)
}

#[test]
fn source_that_is_read_as_text_arrives_unchanged() {
    let project = Project::plain("source-as-data", "");
    project
        .write("samples/sum.rs", "fn sample() {\n    1 + 1;\n}\n")
        .write("samples/line.rs", "fn sample() { é(\"\"); }")
        .write(
            "src/computed.rs",
            "pub fn own() -> &'static [u8] {\r\n    include_bytes!(concat!(\"../\", file!()))\r\n}\r\n",
        )
        .write("src/through_macro.rs", "pub fn own() -> &'static str {\n    text!(\"through_macro.rs\")\n}\n")
        .write(
            "src/main.rs",
            r#"macro_rules! text { ($path:literal) => { include_str!($path) }; }
            mod computed;
            mod through_macro;
            fn main() {
                print!("{}{}{}", text!("../samples/sum.rs"), text!("../samples/line.rs"), text!("main.rs"));
                print!("{:?}{}{}", computed::own(), through_macro::own(), file!());
            }"#,
        );
    let (run, saved) = same_as_plain(&project);
    assert_eq!(["main", "computed::own", "through_macro::own"].map(|name| saved.calls(name)), [1, 1, 0]);
    let warnings = Vec::from_iter(run.stderr.lines().filter(|line| line.starts_with("warning")));
    assert_eq!(warnings, ["warning: not profiled: src/through_macro.rs: a macro also reads this file as text"]);
    assert!(!succeed(&mut project.tool("run --profile dev")).stderr.contains("Compiling"));
}

#[test]
fn a_path_through_a_linked_directory_leads_where_it_does_for_rustc() {
    let project = Project::plain("symlinked-module", "");
    let which = |name: &str| format!("pub fn which() {{ println!(\"{name} {{}}\", file!()) }}");
    project
        .write("shared/inner/mod.rs", "#[path = \"../util.rs\"] pub mod util;")
        .write("shared/util.rs", which("shared"))
        .write("src/util.rs", which("local"))
        .write("src/main.rs", "mod link; mod util; fn main() { link::util::which(); util::which() }");
    let _ = symlink("../shared/inner", project.directory.join("src/link"));
    assert_eq!(same_as_plain(&project).1.calls("which"), 2);
    assert_eq!(std::fs::read_to_string(project.directory.join("shared/util.rs")).unwrap(), which("shared"));
}

#[test]
fn a_procedural_macro_finds_what_lies_near_its_caller() {
    let project = Project::plain("macro-reads-sibling", "[dependencies]\nembed = { path = \"embed\" }");
    let embed = r#"use proc_macro::{Literal, Span, TokenStream, TokenTree};
        #[proc_macro] pub fn near(_: TokenStream) -> TokenStream {
            let beside = |name| Span::call_site().local_file().unwrap().with_file_name(name);
            let entries = std::fs::read_dir(beside("queries")).unwrap().map(Result::unwrap);
            let files: Vec<_> = entries.map(|entry| (entry.file_name(), entry.file_type().unwrap().is_file())).collect();
            let texts = ["queries/all.sql", "../schema/one.sql"].map(|name| std::fs::read_to_string(beside(name)).unwrap());
            TokenTree::from(Literal::string(&format!("{files:?} {texts:?}"))).into()
        }"#;
    project
        .write("embed/Cargo.toml", "[package]\nname = \"embed\"\nedition = \"2024\"\n[lib]\nproc-macro = true")
        .write("embed/src/lib.rs", embed)
        .write("src/queries/all.sql", "select 1")
        .write("schema/one.sql", "create table one")
        .write("src/main.rs", "fn main() { println!(\"{}\", embed::near!()); }");
    assert_eq!(same_as_plain(&project).1.calls("main"), 1);
}

#[test]
fn code_at_an_absolute_path_has_probes() {
    let project = Project::plain("absolute-paths", "");
    let [included, module] = ["far/included.rs", "far/module.rs"].map(|path| project.directory.join(path));
    let build = r#"fn main() {
        let path = std::env::var("OUT_DIR").unwrap() + "/made.in";
        std::fs::write(&path, "fn made() -> u8 { 1 }").unwrap();
        println!("cargo::rustc-env=MADE={path}");
    }"#;
    let main = "fn main() { println!(\"{} {} {}\", made(), included(), module::place()) }";
    project
        .write("build.rs", build)
        .write("far/included.rs", "fn included() -> &'static str { file!() }")
        .write("far/module.rs", "pub fn place() -> &'static str { file!() }")
        .write(
            "src/main.rs",
            format!("include!(env!(\"MADE\")); include!({included:?}); #[path = {module:?}] mod module; {main}"),
        );
    let (_, saved) = same_as_plain(&project);
    assert_eq!(["made", "included", "place"].map(|name| saved.calls(name)), [1; 3]);
}

#[test]
fn exported_macros_work_in_the_crates_that_call_them() {
    let project = Project::plain("exported-macros", "[dependencies]\nutil = { path = \"util\" }");
    let library = r#"
        #[macro_export] macro_rules! generated { ($name:literal) => { include!(concat!(env!("OUT_DIR"), "/", $name, ".rs")); }; }
        #[macro_export] macro_rules! getter { ($name:ident $(, $qualifier:tt)?) => { pub $($qualifier)? fn $name() -> u8 { 1 } }; }
        #[macro_export] macro_rules! foreign { ($(#[$meta:meta])* $name:ident $body:block) => { $(#[$meta])* extern "C" fn $name() $body }; }
        #[macro_export] macro_rules! usual { ($(#[$meta:meta])* $vis:vis $name:ident) => { $(#[$meta])* $vis fn $name() {} }; }
        #[macro_export] macro_rules! table { ($name:ident) => { const $name: fn(u8) -> u8 = |n| n + 1; }; }"#;
    let main = r#"util::generated!("proto");
        util::getter!(one, const);
        util::foreign!(#[unsafe(naked)] bare { core::arch::naked_asm!("ret") });
        util::usual!(#[cold] pub probed);
        util::table!(NEXT);
        fn main() { bare(); probed(); println!("{} {} {}", const { one() }, NEXT(1), made()) }"#;
    project
        .write("util/Cargo.toml", "[package]\nname = \"util\"\nedition = \"2021\"")
        .write("util/src/lib.rs", library)
        .write("build.rs", r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/proto.rs", "fn made() -> u8 { 7 }").unwrap() }"#)
        .write("src/main.rs", main);
    let (run, saved) = same_as_plain(&project);
    assert_eq!(["main", "probed"].map(|name| saved.calls(name)), [1, 1]);
    assert!(run.stderr.contains("/proto.rs: a macro includes this file"), "{}", run.stderr);
}
