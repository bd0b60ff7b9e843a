//! Small functions, which are counted and never timed.

use crate::support::{Project, Saved, command, counting, empty_directory, has_line, profile, succeed};
use std::process::Command;

const ADVICE: &str = "set it when you build the program too";

const PROGRAM: &str = r#"
fn gain(n: u64) -> u64 { n + 1 }
fn other(n: u64) -> u64 { n + 2 }
fn doubtful(n: u64) -> u64 { std::hint::black_box(n) }
fn nap() { std::thread::sleep(std::time::Duration::from_millis(2)) }
fn wrapper() { nap() }
fn load() -> bool { std::fs::read("Cargo.toml").is_ok() }
pub fn run() {
    std::hint::black_box((other(0), doubtful(9), (0..10).map(gain).sum::<u64>(), wrapper(), load()));
    std::thread::spawn(|| gain(0)).join().unwrap();
}"#;

fn is_timed(saved: &Saved, name: &str) -> bool {
    !saved.function(name)["total_ns"].is_null()
}

/// `run` is a release build and run of [`PROGRAM`], each time in a new command.
fn check_which_are_timed(run: &dyn Fn() -> Command) {
    let saved = profile(&mut run()).1;
    let timed =
        ["gain", "other", "doubtful", "nap", "wrapper", "load", "run::{closure}"].map(|name| is_timed(&saved, name));
    assert_eq!((timed, saved.calls("gain")), ([false, false, true, true, true, true, true], 11));
    for (variable, value) in [("PROFILE_TIME", "gain"), ("PROFILE_TRACE", "/dev/null")] {
        let (run, saved) = profile(run().env(variable, value));
        assert!(is_timed(&saved, "gain") && !run.stderr.contains(ADVICE), "{variable}: {}", run.stderr);
    }
    assert!(!is_timed(&profile(&mut run()).1, "gain"));
}

#[test]
fn under_the_tool_only_quick_functions_lack_a_time_unless_one_is_asked_for() {
    let project = Project::plain("small-by-tool", "");
    project.write("src/main.rs", format!("{PROGRAM} fn main() {{ run() }}"));
    check_which_are_timed(&|| project.tool("run"));
    assert!(!is_timed(&profile(&mut project.tool("run --time gain")).1, "other"));
    assert!(is_timed(&profile(&mut project.tool("run --no-sample")).1, "doubtful"));
    succeed(&mut project.tool("run --paths"));
    has_line(&succeed(&mut project.tool("callers gain")).stdout, &["10", "::run"]);
}

#[test]
fn with_the_feature_a_variable_rebuilds_the_crate_or_else_the_program_says_what_to_do() {
    let by_macro = format!("profiler_rt::whole_crate!(); {PROGRAM} fn main() {{ run() }}");
    let by_attribute = format!("#[profiler_rt::profiled] mod all {{ {PROGRAM} }} fn main() {{ all::run() }}");
    for (name, source) in [("small-by-macro", by_macro), ("small-by-attribute", by_attribute)] {
        let project = Project::package(name, "2024", "");
        project.write("src/main.rs", source);
        check_which_are_timed(&|| project.cargo("run --release --features profile"));
        let built = project.build("--release --features profile").join(name);
        let says = |variable, value| succeed(command(&built).env(variable, value)).stderr.contains(ADVICE);
        assert!(says("PROFILE_TIME", "gain") && says("PROFILE_PATHS", "1") && !says("PROFILE_TIME", "nap"), "{name}");
    }
}

/// Small functions, and `all`, which calls each once.
fn many_functions(count: usize) -> String {
    let (functions, list): (String, String) =
        (0..count).map(|n| (format!("fn f{n}(x: u64) -> u64 {{ x ^ {n} }}\n"), format!("f{n},"))).unzip();
    format!(
        "{functions}static ALL: &[fn(u64) -> u64] = &[{list}];\nfn all() -> u64 {{ ALL.iter().fold(0, |x, f| f(x)) }}"
    )
}

/// The same under the attribute, which gives each a thread-local counter if it is only ever called by name.
fn many_marked_functions(count: usize) -> String {
    let (functions, calls): (String, String) =
        (0..count).map(|n| (format!("pub fn f{n}(x: u64) -> u64 {{ x ^ {n} }}\n"), format!("f{n}(0);"))).unzip();
    format!("#[profiler_rt::profiled] mod marked {{ {functions} pub fn all() {{ {calls} }} }} pub use marked::*;\n")
}

#[test]
fn counters_take_nothing_from_a_threads_stack() {
    let main = "fn main() {
        let work = || { std::hint::black_box(&mut [0u8; 48 << 10]); all() };
        std::thread::Builder::new().stack_size(64 << 10).spawn(work).unwrap().join().unwrap();
    }";
    let project = Project::plain("many-counters", "");
    project.write("src/main.rs", many_functions(2_000) + main);
    let saved = profile(&mut project.tool("run --count all")).1;
    assert!(saved.calls("f1499") == 1 && !is_timed(&saved, "f1499"));

    // The tool gives marked functions probes, unless it leaves their crate to the attribute.
    let project = Project::package("many-marked-counters", "2024", "[lib]\nname = 'marked_library'");
    project.write("src/lib.rs", many_marked_functions(2_000));
    project.write("src/main.rs", format!("use marked_library::all; {main}"));
    let saved = profile(&mut project.tool("run --skip-crate marked_library")).1;
    assert!(saved.calls("f1499") == 1 && !is_timed(&saved, "f1499"));
}

/// The loader has little room for the thread-locals of a library that needs them at a fixed place.
#[test]
fn a_library_with_many_counters_is_loaded_and_counts_on_its_hosts_threads() {
    let host = r#"fn main() { unsafe {
        let path = std::ffi::CString::new(std::env::args().nth(1).unwrap()).unwrap();
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        let get: extern "C" fn() -> fn(u64) -> u64 = std::mem::transmute(libc::dlsym(library, c"get".as_ptr()));
        let (small, (has_run, wait)) = (get(), std::sync::mpsc::channel());
        std::thread::spawn(move || small(1)).join().unwrap();
        std::thread::spawn(move || (has_run.send(small(2)), std::thread::park()));
        wait.recv().unwrap();
    } }"#;
    let library = "#[unsafe(no_mangle)] extern \"C\" fn get() -> fn(u64) -> u64 { all(); f7 }";
    let project = Project::plain("plugin", "[lib]\ncrate-type = ['cdylib']\n[dependencies]\nlibc = '0.2'");
    project.write("src/lib.rs", many_functions(400) + library).write("src/main.rs", host);
    succeed(&mut project.tool("build --release --lib --count all"));
    let host = project.build("--release --bin plugin").join("plugin");

    let by_attribute = Project::package("marked-plugin", "2024", "[lib]\ncrate-type = ['cdylib']");
    by_attribute.write("src/lib.rs", many_marked_functions(400) + library);
    succeed(&mut by_attribute.cargo("build --release --features profile"));
    for library in [
        project.target_directory().join("profiled/release/libplugin.so"),
        by_attribute.target_directory().join("release/libmarked_plugin.so"),
    ] {
        let saved = profile(command(&host).arg(library)).1;
        assert_eq!((saved.calls("f7"), saved.calls("f399"), is_timed(&saved, "f7")), (3, 1, false));
    }
}

#[test]
fn a_call_that_aborts_in_a_bounds_check_is_counted() {
    let project = Project::plain("aborts", "[profile.release]\npanic = 'abort'");
    let main = "fn main() { for index in 0.. { std::hint::black_box(at(&[1, 2, 3], index)); } }";
    project.write("src/main.rs", format!("fn at(values: &[u8], index: usize) -> u8 {{ values[index] }} {main}"));
    assert_eq!(profile(&mut project.tool("run --count at")).1.calls("at"), 4);
}

/// Any one of the loops would double the instructions if it were not vectorised. Those stand in for time, as they repeat.
#[test]
#[ignore = "needs valgrind"]
fn vectorised_loops_stay_so_and_no_count_is_wrong() {
    let instructions = |program: &std::path::PathBuf, rounds: &str| {
        let mut valgrind = command("valgrind");
        valgrind.args(["--tool=callgrind", "--callgrind-out-file=/dev/null"]).current_dir(empty_directory());
        let said = succeed(valgrind.arg(program).arg(rounds).env("PROFILE_SAMPLE", "0")).stderr;
        said.split_once("Collected : ").unwrap().1.lines().next().unwrap().parse::<f64>().unwrap()
    };
    for name in ["vector_loops", "attribute_closures"] {
        let builds = counting::builds(name);
        let [plain, profiled] = builds.each_ref().map(|built| instructions(built, "120") - instructions(built, "20"));
        assert!(profiled < 1.5 * plain, "{name}: {profiled} instructions against {plain}");
        let saved = profile(command(&builds[1]).arg("3")).1;
        let calls = ["brighten", "brighten::{closure}", "count_dark::{closure}"]
            .map(|name| saved.named(name).find_map(|own| own["calls"].as_u64()));
        let of_closures = (name == "attribute_closures").then_some(3 << 16);
        assert_eq!(calls, [Some(3), of_closures, of_closures], "{name}");
    }
    let saved = profile(&mut counting::project("vector_loops").tool("run --count all 3")).1;
    let calls = ["brighten", "brighten::{closure}", "count_dark::{closure}"].map(|name| saved.calls(name));
    assert_eq!(calls, [3, 3 << 16, 3 << 16]);
}
