//! `cargo profiled compare`, with changes so great that no machine's noise hides them.

use crate::support::{Project, Run, checkout, command, empty_directory, has_line, send, succeed};
use serde_json::Value;
use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

const PROGRAM: &str = r#"#[inline(never)]
fn stir(rounds: u64) -> u64 {
    let mut state = 1u64;
    for _ in 0..rounds { state = std::hint::black_box(state).wrapping_mul(31) ^ 1; }
    state
}
fn main() {
    let text = std::io::read_to_string(std::io::stdin()).unwrap();
    assert_eq!(text.is_empty(), std::env::args().len() > 1);
    for _ in 0..ROUNDS { std::hint::black_box(stir(8_000_000)); }
    println!("WORD");
}"#;

fn write(project: &Project, rounds: &str, word: &str) {
    project.write("src/main.rs", PROGRAM.replace("ROUNDS", rounds).replace("WORD", word));
}

fn git(project: &Project, arguments: &str) -> String {
    succeed(&mut project.command("git", &format!("-c user.name=test -c user.email=test@invalid {arguments}"))).stdout
}

/// It has only these files and a manifest, which `more` continues, and all are committed.
fn repository_of(name: &str, more: &str, files: &[(&str, &str)]) -> Project {
    let _ = fs::remove_dir_all(Project::at(name).directory);
    let project = Project::plain(name, more);
    files.iter().for_each(|(path, text)| _ = project.write(path, text));
    succeed(&mut project.cargo("generate-lockfile --offline"));
    for step in ["init -q -b main", "add .", "commit -q -m first"] {
        git(&project, step);
    }
    project
}

fn repository(name: &str) -> Project {
    repository_of(name, "", &[("src/main.rs", &PROGRAM.replace("ROUNDS", "1").replace("WORD", "done"))])
}

/// A program that appends the value of the expression `told` to the file that `LOG` names.
fn telling(told: &str) -> String {
    format!(
        "fn main() {{
            let mut log = std::fs::File::options().create(true).append(true).open(std::env::var(\"LOG\").unwrap()).unwrap();
            std::io::Write::write_all(&mut log, format!(\"{{}}\\n\", {told}).as_bytes()).unwrap();
        }}"
    )
}

/// The different things that the runs of a comparison tell, with and without probes. The old side runs first.
#[track_caller]
fn told(tool: &mut Command) -> Vec<String> {
    let (log, mut all) = (empty_directory().join("log"), Vec::<String>::new());
    let run = succeed(tool.env("LOG", &log));
    assert_eq!(run.stderr, "");
    for line in fs::read_to_string(log).unwrap().lines() {
        all.extend((!all.iter().any(|own| own == line)).then(|| line.into()));
    }
    all
}

fn briefly(project: &Project, arguments: &str) -> Command {
    project.tool(&format!("compare --time-limit 0 {arguments}"))
}

fn output(tool: &mut Command) -> Run {
    Run::from(tool.output().unwrap())
}

#[track_caller]
fn refuses(tool: &mut Command, cause: &str) {
    let run = output(tool);
    let is_clear = run.stderr.lines().count() == 1 && run.stderr.contains(cause);
    assert!(run.status.code() == Some(2) && is_clear, "{tool:?}: {}{}", run.stdout, run.stderr);
}

#[test]
#[ignore = "needs git"]
fn more_work_fails_the_gate_and_is_explained_and_the_checkout_is_left_alone() {
    let project = repository("compared-slower");
    write(&project, "4", "other");
    let input = empty_directory().join("input");
    fs::write(&input, "text").unwrap();
    let state =
        || ["status --short --branch", "stash list", "ls-files --stage", "worktree list"].map(|own| git(&project, own));
    let before = state();
    let compare = |arguments: &str| {
        let mut tool = project.tool(&format!("compare HEAD --time-limit 2 {arguments}"));
        Run::from(tool.stdin(fs::File::open(&input).unwrap()).output().unwrap())
    };
    let run = compare("--fail-on cpu=5%");
    assert_eq!(run.status.code(), Some(1), "{}{}", run.stdout, run.stderr);
    assert!(run.stdout.starts_with("Slower"), "{}", run.stdout);
    for parts in
        [&["CPU time +", "interval"][..], &["lapsed time", "interval"], &["resident"], &["::stir"], &["output"]]
    {
        has_line(&run.stdout, parts);
    }
    let figures: Value = serde_json::from_str(&compare("--json").stdout).unwrap();
    assert!(figures["verdict"] == "slower" && figures["output_differs"] == true, "{figures}");
    assert_eq!(figures["explanation"][0]["calls"], serde_json::json!([1.0, 4.0]));
    assert_eq!(state(), before);
}

#[test]
#[ignore = "needs git"]
fn each_fault_gets_one_line_and_status_2() {
    let project = repository("compared-faults");
    let fails = |arguments: &str, cause: &str| refuses(&mut project.tool(arguments), cause);
    fails("compare nowhere", "`nowhere` is no revision");
    fails("compare HEAD", "a run of `HEAD` failed (exit status: 101): assertion");
    fails("compare --quiet", "name a revision first");
    fails("compare HEAD --prepare false -- none", "--prepare failed (exit status: 1)");
    fails("compare HEAD --config target.any.runner='env'", "its runner comes from --config");
    let endless = output(project.tool("compare HEAD").stdin(fs::File::open("/dev/zero").unwrap()));
    assert!(
        endless.status.code() == Some(2) && endless.stderr.contains("error: stdin cannot be"),
        "{}",
        endless.stderr
    );
    write(&project, "no_such_name", "done");
    git(&project, "commit -q -a -m broken");
    fails("compare HEAD", "the working tree does not build: src/main.rs:10");
    write(&project, "1", "done");
    fails("compare HEAD", "`HEAD` does not build: src/main.rs:10");
    fs::remove_dir_all(project.directory.join(".git")).unwrap();
    let mut tool = project.tool("compare HEAD");
    let run = Run::from(tool.env("GIT_CEILING_DIRECTORIES", project.directory.parent().unwrap()).output().unwrap());
    assert!(run.status.code() == Some(2) && run.stderr.contains("not in a git repository"), "{}", run.stderr);
}

#[test]
#[ignore = "needs git"]
fn the_manuals_workflow_fails_a_slower_pull_request() {
    let project = repository("compared-workflow");
    // The branch that it is for has since become slower still.
    write(&project, "9", "done");
    for step in ["commit -q -a -m later", "update-ref refs/remotes/origin/main HEAD", "reset -q --hard HEAD~"] {
        git(&project, step);
    }
    write(&project, "4", "done");
    git(&project, "commit -q -a -m slower");
    let manual = fs::read_to_string(checkout().join("docs/comparing.md")).unwrap();
    let step = manual.lines().find_map(|line| line.trim().strip_prefix("- run: cargo profiled ")).unwrap();
    let (tool, summary) = (project.tool(""), empty_directory().join("summary.md"));
    let mut shell = command("bash");
    shell.args(["-c", &format!("\"$0\" {step}")]).arg(tool.get_program()).current_dir(&project.directory);
    shell.envs(tool.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.stdin(fs::File::open(project.directory.join("Cargo.toml")).unwrap());
    let run = Run::from(shell.env("GITHUB_BASE_REF", "main").env("GITHUB_STEP_SUMMARY", &summary).output().unwrap());
    assert_eq!(run.status.code(), Some(1), "{}", run.stderr);
    has_line(&fs::read_to_string(summary).unwrap(), &["|", "::stir"]);
}

#[test]
#[ignore = "needs git"]
fn no_build_shares_an_artifact_with_another() {
    let project = repository_of("compared-apart", "", &[("src/main.rs", &telling("1"))]);
    project.write("src/main.rs", telling("2"));
    let shared = empty_directory();
    let plain = || told(project.cargo("run -q --release").env("CARGO_BUILD_BUILD_DIR", &shared));
    assert_eq!(plain(), ["2"]);
    assert_eq!(told(briefly(&project, "HEAD").env("CARGO_BUILD_BUILD_DIR", &shared)), ["1", "2"]);
    assert_eq!(told(briefly(&project, "HEAD").arg(format!("--config=build.build-dir={shared:?}"))), ["1", "2"]);
    assert_eq!(plain(), ["2"]);
}

#[test]
#[ignore = "needs git"]
fn each_side_is_built_and_run_by_its_own_configuration() {
    let config = |side: &str, runner: &str| {
        format!(
            "[build]\nrustflags = ['--cfg={side}', '-Awarnings']\n[env]\nSET = '{side}'\n[target.'cfg(unix)']\nrunner = {runner}"
        )
    };
    let program = telling(
        r#"format!("{} {:?} {}", cfg!(old), ["SET", "RUNNER", "CARGO_PKG_NAME"].map(|name| std::env::var(name).unwrap()),
            std::fs::canonicalize(std::env::args().next().unwrap()).unwrap() == std::env::current_exe().unwrap()
                && std::env::var("LD_LIBRARY_PATH").unwrap().contains("/compared/")
                && std::env::vars().all(|(name, _)| !name.ends_with("_RUNNER"))
                && std::fs::exists("untracked").unwrap())"#,
    );
    let files = [("src/main.rs", &*program), (".cargo/config.toml", &config("old", "'env RUNNER=words'"))];
    let project = repository_of("compared-configured", "", &files);
    project.write(".cargo/config.toml", config("new", "['env', 'RUNNER=a list']")).write("untracked", "");
    assert_eq!(
        told(&mut briefly(&project, "HEAD")),
        [
            r#"true ["old", "words", "compared-configured"] true"#,
            r#"false ["new", "a list", "compared-configured"] true"#
        ]
    );
}

#[test]
#[ignore = "needs git and rustup"]
fn the_revision_has_its_own_toolchain_unless_the_user_names_one() {
    let files = [("src/main.rs", &*telling("1")), ("rust-toolchain.toml", "[toolchain]\nchannel = 'of-the-revision'")];
    let project = repository_of("compared-toolchain", "", &files);
    fs::remove_file(project.directory.join("rust-toolchain.toml")).unwrap();
    let active = succeed(project.command("rustup", "show active-toolchain").env_remove("RUSTUP_TOOLCHAIN")).stdout;
    let tool = |source: &str| {
        let mut tool = briefly(&project, "HEAD");
        tool.env("RUSTUP_TOOLCHAIN", active.split(' ').next().unwrap()).env("RUSTUP_TOOLCHAIN_SOURCE", source);
        tool
    };
    refuses(&mut tool("default"), "of-the-revision");
    assert_eq!(told(&mut tool("cli")), ["1"]);
}

#[test]
#[ignore = "needs git"]
fn the_revision_has_its_git_data_and_the_ignored_and_outside_files() {
    const SCRIPT: &str = r#"fn main() {
        let tag = std::process::Command::new("git").args(["describe", "--tags", "--dirty"]).output().unwrap().stdout;
        std::fs::write("src/generated", format!("{} {}", String::from_utf8(tag).unwrap().trim(), include_str!("schema"))).unwrap();
        println!("cargo::rerun-if-changed=schema");
    }"#;
    let outside = Project::plain("compared-outside", "");
    outside.write("src/lib.rs", "pub const WORD: &str = \"outside\";");
    let program = telling(
        r#"format!("{} {} {} {}", include_str!("generated"), include_str!("../input/day"), include_str!("../large/day"), compared_outside::WORD)"#,
    );
    let files = [
        ("src/main.rs", &*program),
        ("build.rs", SCRIPT),
        ("schema", "old"),
        (".gitignore", "generated\ninput\nlarge"),
    ];
    let dependency = "[dependencies]\ncompared-outside.path = '../../projects/compared-outside'";
    let project = repository_of("compared-surrounded", dependency, &files);
    git(&project, "tag v1");
    project.write("schema", "new").write("input/day", "first").write("large/day", "linked");
    fs::File::create(project.directory.join("large/hole")).unwrap().set_len(1 << 30).unwrap();
    let cache = empty_directory();
    // As a hook has them.
    let hook = [("GIT_DIR", project.directory.join(".git")), ("GIT_WORK_TREE", project.directory.clone())];
    for day in ["first", "second"] {
        project.write("input/day", day);
        let expected = ["v1 old", "v1-dirty new"].map(|side| format!("{side} {day} linked outside"));
        assert_eq!(told(briefly(&project, "HEAD").env("XDG_CACHE_HOME", &cache).envs(hook.clone())), expected);
    }
    assert_eq!(fs::read_to_string(project.directory.join("src/generated")).unwrap(), "v1-dirty new");
    assert_eq!(cache.join("cargo-profiled/revisions").metadata().unwrap().permissions().mode() & 0o077, 0);

    project.write(".gitignore", "generated\nlarge");
    refuses(&mut briefly(&project, "HEAD"), "it gets input/day only if git tracks or ignores that");
}

#[test]
#[ignore = "needs git"]
fn a_revision_that_would_have_the_working_trees_code_is_refused() {
    let part = Project::at("compared-absolute").directory.join("part");
    let files =
        [("src/main.rs", "fn main() {}"), ("part/src/lib.rs", ""), ("part/Cargo.toml", "package.name = 'part'")];
    let project = repository_of("compared-absolute", &format!("[dependencies]\npart.path = {part:?}"), &files);
    refuses(&mut briefly(&project, "HEAD"), "with the working tree's part/src/lib.rs");
}

#[test]
#[ignore = "needs git"]
fn two_sets_of_settings_are_compared_and_each_run_is_prepared() {
    let program = telling(
        r#"format!("{} {} {} {}", cfg!(feature = "fast"), cfg!(flag), cfg!(debug_assertions), std::fs::remove_file("prepared").is_ok())"#,
    );
    let project = repository_of("compared-settings", "[features]\nfast = []", &[("src/main.rs", &program)]);
    let mut tool = briefly(&project, "--old=--profile=dev --prepare");
    tool.args(["touch prepared", "--new", "RUSTFLAGS='--cfg flag' --features fast"]);
    assert_eq!(told(&mut tool), ["false false true true", "true true false true"]);
}

#[test]
#[ignore = "needs git"]
fn a_benchmark_is_run_as_one_unless_it_fixes_its_time() {
    let bench =
        |body: &str| format!("fn main() {{ assert!(std::env::args().any(|word| word == \"--bench\")); {body} }}");
    let fixed = |rounds: u32| bench(&format!("for round in 0..{rounds}u32 {{ std::hint::black_box(round); }}"));
    let timed = bench("let start = std::time::Instant::now(); while start.elapsed().as_millis() < 600 {}");
    let files = [
        ("src/lib.rs", ""),
        ("benches/fixed.rs", &fixed(40_000_000)),
        ("benches/timed.rs", &timed),
        ("benches/built_in.rs", ""),
    ];
    let more = "[[bench]]\nname = 'fixed'\nharness = false\n[[bench]]\nname = 'timed'\nharness = false";
    let project = repository_of("compared-benches", more, &files);
    project.write("benches/fixed.rs", fixed(240_000_000));
    let run = output(&mut briefly(&project, "HEAD --bench fixed --fail-on cpu=50%"));
    assert_eq!(run.status.code(), Some(1), "{}{}", run.stdout, run.stderr);
    refuses(&mut briefly(&project, "HEAD --bench timed"), "fixes the time and not the work");
    refuses(&mut briefly(&project, "HEAD --bench built_in"), "#[bench] fixes the time");
}

#[test]
#[ignore = "needs git and the registry"]
fn criterion_and_divan_are_refused_with_the_way_to_compare_them() {
    let more = "[dev-dependencies]\ncriterion = { version = '0.5', default-features = false }\ndivan = '0.1'\n\
                [[bench]]\nname = 'one'\nharness = false\n[[bench]]\nname = 'two'\nharness = false\n[profile.bench]\nopt-level = 0";
    let project = Project::plain("compared-harnesses", more);
    project.write("src/lib.rs", "").write("benches/two.rs", "fn main() { divan::main() }");
    project
        .write("benches/one.rs", "fn main() { criterion::Criterion::default().configure_from_args().final_summary() }");
    refuses(&mut briefly(&project, "--new=-q --bench one"), "--save-baseline");
    refuses(&mut briefly(&project, "--new=-q --bench two"), "--sample-size");
}

#[test]
#[ignore = "needs git"]
fn a_status_is_normal_if_both_agree_and_start_up_passes_no_gate() {
    let ending = |code: u8| format!("fn main() {{ eprintln!(\"3 findings\"); std::process::exit({code}) }}");
    let project = repository_of("compared-status", "", &[("src/main.rs", &ending(1))]);
    let run = output(&mut briefly(&project, "HEAD --fail-on cpu=900%"));
    assert!(run.status.code() == Some(3) && run.stdout.starts_with("Too short"), "{}{}", run.stdout, run.stderr);
    has_line(&run.stdout, &["Every run ends with status 1: 3 findings"]);
    project.write("src/main.rs", ending(0));
    refuses(&mut briefly(&project, "HEAD"), "differ in their exit status");
}

#[test]
#[ignore = "needs git"]
fn waits_that_overlap_are_faster_and_a_moved_function_is_the_same() {
    let fetch = "#[inline(never)] pub fn fetch() { std::thread::sleep(std::time::Duration::from_millis(40)) }";
    let project = repository_of(
        "compared-waits",
        "",
        &[("src/main.rs", &format!("{fetch}\nfn main() {{ for _ in 0..8 {{ fetch() }} }}"))],
    );
    let overlapping = "mod net;\nfn main() { std::thread::scope(|scope| for _ in 0..8 { scope.spawn(net::fetch); }) }";
    project.write("src/main.rs", overlapping).write("src/net.rs", fetch);
    let run = succeed(&mut briefly(&project, "HEAD --fail-on time=5%"));
    assert!(run.stdout.starts_with("Faster: elapsed time") && !run.stdout.contains("gone"), "{}", run.stdout);
    has_line(&run.stdout, &["wait: sleep", "net::fetch"]);
    has_line(&run.stdout, &["Unexplained", "elapsed time"]);
}

#[test]
#[ignore = "needs git"]
fn a_killed_comparison_leaves_nothing_running() {
    let program = r#"fn main() { std::process::Command::new("sh").args(["-c", "exec 3>held; echo >&3; sleep 900"]).status().unwrap(); }"#;
    let project = repository_of("compared-killed", "", &[("src/main.rs", program)]);
    succeed(&mut project.command("mkfifo", "held"));
    for signal in [libc::SIGTERM, libc::SIGKILL] {
        let temporary = empty_directory();
        let mut tool = briefly(&project, "HEAD").env("TMPDIR", &temporary).stdout(Stdio::null()).spawn().unwrap();
        let mut held = fs::File::open(project.directory.join("held")).unwrap();
        held.read_exact(&mut [0]).unwrap();
        send(&tool, signal);
        tool.wait().unwrap();
        // The end comes once the program's child is gone.
        let start = std::time::Instant::now();
        assert!(held.read(&mut [0]).unwrap() == 0 && start.elapsed().as_secs() < 800);
        assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
    }
}

#[test]
#[ignore = "needs git"]
fn a_shallow_clones_work_tree_has_its_submodules_at_the_revision() {
    let part = repository_of("compared-part", "", &[("word", "old"), ("src/lib.rs", "")]);
    let program = telling(r#"format!("{} {}", include_str!("../part/word"), include_str!("../fetched/word"))"#);
    let origin = repository_of("compared-origin", "", &[("src/main.rs", &program), (".gitignore", "fetched")]);
    let [shallow, project] = ["compared-shallow", "compared-linked"].map(Project::at);
    [&shallow, &project].iter().for_each(|own| fs::remove_dir_all(&own.directory).unwrap());
    let local = |project: &Project, arguments: &str, from: &Project, to: &str| {
        let mut git = project.command("git", &format!("-c protocol.file.allow=always {arguments}"));
        succeed(git.arg(format!("file://{}", from.directory.display())).arg(to));
    };
    local(&origin, "submodule add -q", &part, "part");
    git(&origin, "commit -q -m second");
    local(&origin, "clone -q --depth 1", &origin, "../compared-shallow");
    git(&shallow, "worktree add -q ../compared-linked");
    git(&project, "-c protocol.file.allow=always submodule update -q --init");
    local(&project, "clone -q", &part, "fetched");
    project.write("part/word", "new");
    for word in ["first", "second"] {
        project.write("fetched/word", word);
        assert_eq!(told(&mut briefly(&project, "HEAD")), ["old", "new"].map(|side| format!("{side} {word}")));
    }
    assert_eq!(fs::read_to_string(project.directory.join("part/word")).unwrap(), "new");
}

#[test]
#[ignore = "needs git"]
fn progress_is_shown_only_on_a_terminal_that_can_take_it_back() {
    let project = repository("compare-progress");
    let has_progress = |(arguments, kind)| {
        let mut tool = briefly(&project, &format!("{arguments} -- without-input"));
        crate::terminal::on_terminal(80, tool.envs([("TERM", kind), ("CARGO_TERM_COLOR", "auto")])).contains('\x1b')
    };
    assert_eq!(
        [("HEAD", "xterm"), ("HEAD", "dumb"), ("HEAD --color never", "xterm")].map(has_progress),
        [true, false, false]
    );
}
