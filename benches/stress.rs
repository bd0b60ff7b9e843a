//! Exact counts under load: `cargo bench --bench stress`, or with `-- quick` at a tenth of the size.
//!
//! A wrong count fails the run. Memory and the report's cost are printed for two sizes, ten times apart.

#[path = "../tests/support/mod.rs"]
mod support;

use std::path::Path;
use support::{Project, command, profile, succeed};

const LOADS: [(&str, u64); 8] = [
    ("busy threads", 1_000_000),
    ("short threads", 100_000),
    ("live threads", 10_000),
    ("mutual recursion", 1_000_000),
    ("exploding paths", 30_000),
    ("forks", 1_000),
    ("racing readers", 20_000_000),
    ("unruly guards", 100_000),
];

fn load(programs: &Path, name: &str, size: u64) {
    let [small, large] = [size / 10, size].map(|size| {
        let start = std::time::Instant::now();
        let figures = succeed(command(programs.join("load")).args([name, &size.to_string()])).stdout;
        let (peak_kib, report_seconds) = figures.trim().split_once(' ').unwrap();
        [
            peak_kib.parse::<f64>().unwrap() * 1024.0 / 1e6,
            report_seconds.parse::<f64>().unwrap() * 1e3,
            start.elapsed().as_secs_f64(),
        ]
    });
    let ([small_mb, small_ms, small_s], [large_mb, large_ms, large_s]) = (small, large);
    println!(
        "{name:17}{size:>11}{small_mb:8.1} MB{large_mb:8.1} MB{small_ms:9.2} ms{large_ms:9.2} ms{small_s:8.2} s{large_s:8.2} s"
    );
}

fn many_functions(count: u64) {
    let functions: String = (0..count).map(|number| format!("fn f{number}() {{}}\n")).collect();
    let list: String = (0..count).map(|number| format!("f{number},")).collect();
    let main = "std::thread::Builder::new().stack_size(64 << 10).spawn(|| ALL.iter().for_each(|f| f())).unwrap().join().unwrap()";
    let project = Project::package("many-functions", "2021", "");
    project.write(
        "src/main.rs",
        format!("profiler_rt::whole_crate!();\n{functions}static ALL: &[fn()] = &[{list}];\nfn main() {{ {main} }}"),
    );
    let (run, saved) = profile(&mut command(project.build("--features profile").join("many-functions")));
    let called_once = saved
        .functions()
        .iter()
        .filter(|function| function["name"].as_str().unwrap().contains("::f") && function["calls"] == 1);
    assert!(run.status.success() && called_once.count() as u64 == count, "{}", run.stderr);
    println!("{count} functions on a 64 KiB stack");
}

#[cfg(unix)]
fn signals_at_random_moments(programs: &Path, count: u64) {
    use std::os::unix::process::ExitStatusExt;
    let mut random = fastrand::Rng::with_seed(1);
    let file = support::empty_directory().join("profile.json");
    for _ in 0..count {
        let signal = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP][random.usize(..3)];
        let mut program = command(programs.join("endings"));
        program
            .arg(["churn", "churn on threads"][random.usize(..2)])
            .env("PROFILE_JSON", &file)
            .stderr(std::process::Stdio::null());
        let mut child = support::start_until_ready(&mut program);
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..3_000)));
        support::send(&child, signal);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        let saved = support::Saved::read(&file);
        // A thread that the signal did not stop runs on while it is read, so only a stopped one must add up.
        assert_eq!(saved.calls("prepare"), 5);
        assert!(program.get_args().any(|mode| mode != "churn") || saved.calls("first") - saved.calls("second") <= 1);
        std::fs::remove_file(&file).unwrap();
    }
    println!("{count} signals at random moments");
}

fn main() {
    let scale = if std::env::args().any(|argument| argument == "quick") { 10 } else { 1 };
    let programs = Project::checkout().build("--release -p test-programs --features profile");
    println!(
        "{:17}{:>11}{:>22}{:>24}{:>20}",
        "", "size", "memory: tenth, full", "report: tenth, full", "run: tenth, full"
    );
    for (name, size) in LOADS {
        load(&programs, name, size / scale);
    }
    println!("Past the limit on call paths:");
    load(&programs, "exploding paths", 2_000_000 / scale);
    many_functions(20_000 / scale);
    #[cfg(unix)]
    signals_at_random_moments(&programs, 1_000 / scale);
}
