//! Functions without a probe: they keep their rows, and are never taken for a zero.

use crate::support::{Project, Saved, command, counting, empty_directory, has_line, profile, recorded, succeed};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Recorded profiles of `field_loops`, by default and with `--count all`, and their tables.
static FIELD_LOOPS: LazyLock<[(PathBuf, String); 2]> = LazyLock::new(|| {
    ["field_loops", "field_loops-counted"].map(recorded).map(|file| (file.clone(), text("report", &[&file])))
});

fn view(arguments: &str, files: &[&Path]) -> Command {
    let mut view = Project::checkout().tool(arguments);
    view.args(files);
    view
}

fn text(arguments: &str, files: &[&Path]) -> String {
    succeed(&mut view(arguments, files)).stdout
}

fn is_uncounted(saved: &Saved, name: &str) -> bool {
    saved.function(name)["calls"].is_null()
}

#[test]
fn tiny_functions_in_loops_are_counted_only_on_request_and_then_exactly() {
    let run = |more: &str| profile(&mut counting::project("field_loops").tool(&format!("run{more} -- 4000"))).1;
    let saved = run("");
    assert!(saved.calls("Track::digest") == 4_000 && saved.named("lerp").all(|own| own["calls"].is_null()));
    let saved = run(" --count all");
    assert_eq!(["lerp", "masked::{closure}"].map(|name| saved.calls(name)), [4_000 * 4_096, 4_000 * 16_384]);
    assert_eq!(saved.function("lerp")["tiny"], true);
}

#[test]
fn a_tiny_function_in_a_loop_has_its_time_lines_and_callers_but_no_count() {
    let (file, table) = &FIELD_LOOPS[0];
    let saved = Saved::read(file);
    assert!(is_uncounted(&saved, "lerp") && saved.function("lerp")["sampled_self_ns"].as_u64() > Some(0));
    assert_eq!(saved.calls("Track::digest"), 40_000);
    has_line(table.lines().find(|line| line.contains("(src/")).unwrap(), &["~", "40,000", "Track::digest"]);
    has_line(table, &["uncounted", "::lerp"]);
    has_line(table, &["Calls are exact", "tiny functions went uncounted", "--count all"]);
    has_line(&text("callers lerp", &[file]), &["called by", "Track::blend"]);
    let source = succeed(counting::project("field_loops").tool("annotate lerp").arg(file)).stdout;
    has_line(&source, &["s  ", "from + (to - from) * part"]);
}

#[test]
fn counts_on_request_are_exact_and_the_times_that_they_spoil_are_bounds() {
    let (file, table) = &FIELD_LOOPS[1];
    assert_eq!(Saved::read(file).calls("lerp"), 40_000 * 4_096);
    has_line(table, &["≤", "655,360,000", "Track::masked::{closure}"]);
    has_line(table, &["≥", "Track::digest"]);
    assert!(!table.contains("uncounted:") && !table.lines().any(|line| line.contains('~') && line.contains("(src/")));
    has_line(&succeed(&mut view("export --format folded", &[file])).stderr, &["not those of a plain run"]);
    // The default run has no probe in these loops, and so their true times.
    let [truth, bounds] = [&FIELD_LOOPS[0].0, file].map(|file| text("report --json", &[file]));
    let [truth, bounds] = [truth, bounds].map(|json| Saved(serde_json::from_str(&json).unwrap()));
    assert!(truth.functions().len() >= 5);
    for truth in truth.functions().iter().filter(|own| own["name"] != "field_loops::Track::digest") {
        let bound = bounds.function(truth["name"].as_str().unwrap());
        for figure in if truth["name"] == "field_loops::main" { &["total"][..] } else { &["self", "total"] } {
            let [truth_ns, bound_ns] = [truth, bound].map(|own| own["cpu_ns"][figure].as_u64().unwrap());
            assert!(bound["cpu_is_bound"] == true && bound_ns >= truth_ns, "{bound} against {truth}");
        }
    }
}

#[test]
fn an_uncounted_function_is_never_a_zero() {
    let [default, all] = [0, 1].map(|side| FIELD_LOOPS[side].0.as_path());
    for pair in [[default, all], [all, default]] {
        let listing = text("diff --fail-on calls=0%", &pair);
        assert!(!listing.contains(" gone ") && !listing.contains("  new  "), "{listing}");
        has_line(&listing, &["Calls leave out", "uncounted"]);
        let json: Value = serde_json::from_str(&text("diff --json", &pair)).unwrap();
        let lerp =
            json["functions"].as_array().unwrap().iter().find(|own| own["function"].to_string().contains("lerp"));
        assert_eq!(lerp.unwrap()["calls"], Value::Null);
        let sum = Saved(serde_json::from_str(&text("merge", &pair)).unwrap());
        assert!(is_uncounted(&sum, "lerp") && sum.calls("Track::digest") == 80_000);
    }
    let refusal = view("diff --per lerp", &[all, default]).output().unwrap();
    has_line(&String::from_utf8_lossy(&refusal.stderr), &["went uncounted in the new run"]);
    let report = Saved(serde_json::from_str(&text("report --json", &[default])).unwrap());
    assert!(is_uncounted(&report, "lerp"));
    let csv = text("export --format csv", &[default]);
    assert_eq!(csv.lines().find(|line| line.contains("::lerp,")).unwrap().split(',').nth(4), Some(""));
    has_line(&text("export --format callgrind", &[default]), &["::lerp [uncounted]"]);
    has_line(&text("report --tree --min 0", &[default]), &["uncounted", "::lerp"]);
    has_line(&text("report --by module", &[default]), &["≥", "field_loops"]);
}

#[test]
fn whatever_needs_every_count_gets_it() {
    let project = Project::plain("counts-all", "");
    let main = "fn main() { std::hint::black_box(vec![1; 9].iter().map(|&n| gain(loss(n))).sum::<u8>()); }";
    project.write("src/main.rs", format!("fn gain(n: u8) -> u8 {{ n + 1 }} fn loss(n: u8) -> u8 {{ n - 1 }} {main}"));
    let counts = |arguments: &str| {
        let file = empty_directory().join("profile.json");
        succeed(project.tool(&format!("run{arguments} --json")).arg(&file));
        let counts = Saved::read(&file).counts();
        ["::gain:", "::loss:"].map(|name| counts.iter().find(|own| own.0.contains(name)).map(|own| own.1))
    };
    assert_eq!([counts(""), counts(" --count gain")], [[None; 2], [Some(9), None]]);
    for arguments in [" --two-runs", " --paths", " --no-sample", " --profile dev"] {
        assert_eq!(counts(arguments), [Some(9); 2], "{arguments}");
    }
}

#[test]
fn derived_impls_and_const_functions_have_their_time_waits_and_memory() {
    let (project, file) = (counting::project("without_probes"), empty_directory().join("profile.json"));
    succeed(project.tool("run --alloc --json").arg(&file));
    let saved = Saved::read(&file);
    for (name, figure, least) in [
        ("<Cell as PartialEq>::eq", "sampled_self_ns", 20_000_000),
        ("scramble", "sampled_self_ns", 20_000_000),
        ("<Holder as Clone>::clone", "self_wait_ns", 99_000_000),
        ("<Cell as Clone>::clone", "bytes", 100_000),
    ] {
        assert!(
            is_uncounted(&saved, name) && saved.function(name)[figure].as_u64() > Some(least),
            "{}",
            saved.function(name)
        );
    }
}

#[test]
fn a_first_program_shows_its_counts_and_no_share_from_a_sample() {
    let table = succeed(counting::project("first_program").tool("run").env_remove("PROFILE_ROWS")).stderr;
    has_line(&table, &["1,234", "::step"]);
    has_line(&table, &[" 7 ", "::from"]);
    assert!(!table.contains('~'), "{table}");
}

#[test]
fn no_count_is_lost_in_a_handler_a_hook_a_coroutine_or_a_loop_that_never_ends() {
    let calls = |program: &str, function: &str| {
        let project = counting::project(program);
        let mut build = project.tool("build --release");
        build.env("PROFILE_COUNT", "all");
        profile(&mut command(project.build_with(build, "profiled").join(program))).1.calls(function)
    };
    assert_eq!(calls("handler_by_closure", "mix"), 400_000_020);
    assert_eq!(calls("panic_hook_exits", "at"), 1_001);
    assert_eq!(calls("coroutine_changes_thread", "digits"), 200_000_000);
    assert!(calls("loop_at_exit", "mix") >= 20_000_000);
}

/// A signal may have interrupted `malloc`, and the loader allocates a library's thread-locals on their first use.
#[test]
fn a_librarys_probe_calls_no_malloc_and_its_own_threads_are_sampled() {
    let host = r#"
        thread_local!(static CALLS: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
        unsafe extern "C" { fn __libc_malloc(bytes: usize) -> *mut u8; }
        #[unsafe(no_mangle)]
        extern "C" fn malloc(bytes: usize) -> *mut u8 { CALLS.set(CALLS.get() + 1); unsafe { __libc_malloc(bytes) } }
        fn main() { unsafe {
            let path = std::ffi::CString::new(std::env::args().nth(1).unwrap()).unwrap();
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            let [handler, work]: [extern "C" fn(); 2] = std::mem::transmute([c"handler", c"work"].map(|name| libc::dlsym(library, name.as_ptr())));
            let mallocs = |job: &dyn Fn()| (CALLS.set(0), job(), CALLS.get()).2;
            std::thread::spawn(move || println!("{} {}", mallocs(&|| handler()), mallocs(&|| libc::free(libc::strdup(std::hint::black_box(c"a").as_ptr()).cast::<libc::c_void>().map_addr(std::hint::black_box))))).join().unwrap();
            work();
        } }"#;
    let library = r#"
        #[unsafe(no_mangle)] extern "C" fn handler() {}
        const fn spin() -> u64 { let (mut n, mut x) = (0, 3u64); while n < 200_000_000 { (n, x) = (n + 1, x.wrapping_mul(x | 1) ^ n) } x }
        #[unsafe(no_mangle)] extern "C" fn work() { std::thread::spawn(spin).join().unwrap(); }"#;
    let project = Project::plain("handlers", "[lib]\ncrate-type = ['cdylib']\n[dependencies]\nlibc = '0.2'");
    project.write("src/lib.rs", library).write("src/main.rs", host);
    succeed(&mut project.tool("build --release --lib"));
    let mut run = command(project.build("--release --bin handlers").join("handlers"));
    let (run, saved) = profile(run.arg(project.target_directory().join("profiled/release/libhandlers.so")));
    assert_eq!((run.stdout.as_str(), saved.calls("handler")), ("0 1\n", 1));
    assert!(saved.function("spin")["sampled_self_ns"].as_u64() > Some(20_000_000));
}
