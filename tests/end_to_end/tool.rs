//! `cargo profiled`

use crate::support::{Project, Run, command, profile, send, succeed};
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

const LIBRARY: &str = "pub mod extra;
/// ```
/// library::shared();
/// ```
pub fn shared() -> u8 { std::hint::black_box(1) }
#[test] fn unit() { shared(); }";

const PROGRAM: &str = r#"fn main() {
    library::shared();
    library::extra::helper();
    itoa::Buffer::new().format(derive::one!());
    match std::env::args().nth(1).as_deref() {
        Some("spawn") => assert!(std::process::Command::new(std::env::current_exe().unwrap()).output().unwrap().stderr.is_empty()),
        Some("--json") => { std::io::copy(&mut std::io::stdin(), &mut std::io::stdout()).unwrap(); std::process::exit(7) }
        Some("wait") => { println!("{}", std::env::var("CRITERION_HOME").unwrap()); std::thread::sleep(std::time::Duration::from_secs(60)) }
        Some("profile") => println!("{}", cfg!(debug_assertions)),
        _ => {}
    }
}"#;

/// A workspace whose library also runs in a build script and a procedural macro. `name` is that of its binary.
fn workspace(name: &str) -> Project {
    let project = Project::at(&format!("tool {name}"));
    let package = |name: &str| format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n");
    let library = format!("library = {{ package = \"{name}-library\", path = \"../library\" }}\n");
    let own = library.replace("../", "");
    let derive = format!("derive = {{ package = \"{name}-derive\", path = \"derive\" }}");
    project
        .write("Cargo.toml", format!("[workspace]\n{}[dependencies]\n{own}{derive}\nitoa = \"1\"\n[build-dependencies]\n{own}", package(name)))
        .write("build.rs", "fn main() { library::shared(); }")
        .write("src/main.rs", PROGRAM)
        .write("library/Cargo.toml", package(&format!("{name}-library")) + "[lib]\nname = \"library\"")
        .write("library/src/lib.rs", LIBRARY)
        .write("library/src/extra.rs", "pub fn helper() {}")
        .write("derive/Cargo.toml", format!("{}[lib]\nproc-macro = true\n[dependencies]\n{library}", package(&format!("{name}-derive"))))
        .write("derive/src/lib.rs", "use proc_macro::TokenStream;\n#[proc_macro] pub fn one(_: TokenStream) -> TokenStream { library::shared().to_string().parse().unwrap() }");
    project
}

/// The tool with the project's own target directory, whose builds no other test changes.
pub fn with_own_target(project: &Project, arguments: &str) -> std::process::Command {
    let mut tool = project.tool(arguments);
    tool.env_remove("CARGO_TARGET_DIR");
    tool
}

#[test]
fn a_run_keeps_its_arguments_input_output_and_status() {
    let project = workspace("streams");
    let (run, saved) = profile(
        project.tool("run -q --count all -- --json").stdin(fs::File::open(project.directory.join("build.rs")).unwrap()),
    );
    assert_eq!(
        (run.status.code(), run.stdout.as_str()),
        (Some(7), "fn main() { library::shared(); }"),
        "{}",
        run.stderr
    );
    assert!(run.stderr.lines().next().unwrap().ends_with("  function"), "{}", run.stderr);
    assert_eq!(["main", "shared", "helper", "Buffer::format", "one"].map(|name| saved.calls(name)), [1, 1, 1, 0, 0]);
    let has_debug_assertions = |arguments| succeed(&mut project.tool(arguments)).stdout;
    assert_eq!(["run profile", "run --profile dev profile"].map(has_debug_assertions), ["false\n", "true\n"]);
}

#[test]
fn several_processes_give_one_report() {
    let project = workspace("processes");
    let (run, saved) = profile(&mut project.tool("run --profile=dev spawn"));
    assert_eq!((saved.calls("main"), run.stderr.matches("total runtime").count()), (2, 1), "{}", run.stderr);

    let (run, saved) = profile(&mut project.tool("test --workspace"));
    assert!(run.status.success(), "{}", run.stderr);
    assert_eq!((saved.calls("unit"), saved.calls("shared")), (1, 2));

    let script = format!("{0} run -q && {0} run -q; exit 3", env!("CARGO"));
    let (run, saved) = profile(project.tool("exec -- sh -c").arg(script));
    assert_eq!((run.status.code(), saved.calls("main")), (Some(3), 2));
}

#[test]
fn options_choose_the_code_and_rebuild_only_what_they_affect() {
    let project = workspace("choices");
    let calls = |options: &str| {
        let (run, saved) = profile(&mut with_own_target(&project, &format!("run --profile dev{options}")));
        (
            ["main", "shared", "helper", "Buffer::format"].map(|name| saved.calls(name)),
            run.stderr.matches("Compiling").count(),
        )
    };
    assert_eq!(calls(" --with-crate itoa").0, [1, 1, 1, 1]);
    assert_eq!(calls(""), ([1, 1, 1, 0], 2));
    assert_eq!(calls(""), ([1, 1, 1, 0], 0));
    assert_eq!(calls(" --skip-crate library").0, [1, 0, 0, 0]);
    assert_eq!(calls(" --skip-path library/src/extra.rs").0, [1, 1, 0, 0]);
    for (options, cause) in
        [("--with-crate iota", "iota: this project has no such"), ("--skip-path nowhere", "nowhere: No such file")]
    {
        let run = Run::from(project.tool(&format!("run {options}")).output().unwrap());
        assert!(run.status.code() == Some(2) && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn plain_builds_are_not_disturbed_and_built_binaries_report_for_themselves() {
    let project = workspace("apart");
    project.build("--quiet");
    let built = project.build_with(project.tool("build"), "profiled");
    assert!(succeed(&mut command(built.join("apart"))).stderr.contains("library::shared (library/src/lib.rs:5)"));
    let plain = succeed(&mut project.cargo("run"));
    assert!(!plain.stderr.contains("Compiling") && !plain.stderr.contains("total runtime"), "{}", plain.stderr);
}

#[test]
fn a_signal_to_the_tool_reaches_the_program_and_ends_both() {
    let project = workspace("signals");
    let mut tool =
        project.tool("run -q --profile dev wait").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let criterion_home = BufReader::new(tool.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(criterion_home.ends_with("/profiled/criterion"));
    send(&tool, libc::SIGTERM);
    assert_eq!(tool.wait().unwrap().signal(), Some(libc::SIGTERM));
}

#[test]
fn a_project_that_does_not_compile_shows_its_own_errors() {
    let project = Project::at("tool broken");
    project.write("Cargo.toml", "[workspace]\n[package]\nname = \"broken\"\nedition = \"2021\"");
    project.write("src/main.rs", "fn main() { let n: u8 = (|| \"one\")(); }");
    let [plain, profiled] =
        [project.cargo("test -q"), project.tool("test -q")].map(|mut cargo| Run::from(cargo.output().unwrap()));
    assert!(plain.stderr.contains("mismatched types"));
    assert_eq!((profiled.status, profiled.stderr), (plain.status, plain.stderr));
}

#[test]
#[ignore = "needs python3"]
fn a_library_that_python_loads_reports_when_python_exits() {
    let project = Project::at("tool python");
    project.write(
        "Cargo.toml",
        "[workspace]\n[package]\nname = \"extension\"\nedition = \"2021\"\n[lib]\ncrate-type = [\"cdylib\"]",
    );
    project.write("src/lib.rs", "#[no_mangle] pub extern \"C\" fn triple(n: i32) -> i32 { n * 3 }");
    succeed(&mut project.tool("build"));
    let script = "import ctypes, sys, threading
library = ctypes.CDLL(sys.argv[1])
thread = threading.Thread(target=library.triple, args=(1,)); thread.start(); thread.join()
print(sum(library.triple(n) for n in range(5000)))";
    let (run, saved) = profile(
        command("python3").args(["-c", script]).arg(project.target_directory().join("profiled/debug/libextension.so")),
    );
    assert_eq!((run.stdout.as_str(), saved.calls("triple")), ("37492500\n", 5_001), "{}", run.stderr);
}
