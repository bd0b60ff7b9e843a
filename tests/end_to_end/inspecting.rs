//! The commands that read saved profiles, as users run them.

use crate::support::{Project, Run, Saved, checkout, command, empty_directory, succeed};
use crate::tool::with_own_target;
use crate::viewers::RUN;
use serde_json::Value;
use std::fs;
use std::process::Stdio;

const READERS: [&str; 6] = ["report", "callers f", "merge", "diff", "export -f csv", "link-order --binary x"];

fn on_awkward(arguments: &str) -> String {
    succeed(Project::checkout().tool(arguments).arg(&RUN.0)).stdout
}

#[test]
fn a_report_is_the_programs_own_table() {
    assert_eq!(on_awkward("report"), RUN.1);
    assert!(
        on_awkward("report --sort calls --rows 1")
            .split_once("avg self")
            .unwrap()
            .1
            .lines()
            .nth(1)
            .unwrap()
            .contains(" 819 ")
    );
    assert_eq!(on_awkward("report --by thread --filter fib").matches(" 177 ").count(), 2);
    let tree = on_awkward("report --tree");
    let after_writer = tree
        .lines()
        .skip_while(|line| !line.contains("awkward::in_parallel ("))
        .find(|line| line.contains("[other"))
        .unwrap();
    assert!(after_writer.contains(" 2      awkward::in_parallel::{closure}"), "{tree}");
    let callers = on_awkward("callers");
    assert!(callers.contains(" 816 ") && callers.contains("--paths") && !callers.contains('\x1b'), "{callers}");
}

#[test]
fn a_bad_file_gets_one_line_from_every_command() {
    let (directory, good) = (empty_directory(), fs::read_to_string(&RUN.0).unwrap());
    let files = [
        ("empty.json", Some(String::new()), "is empty"),
        ("cut.json", Some(good[..100].into()), "is cut off"),
        ("foreign.json", Some("{\"nodes\": []}".into()), "not a profiler-rt profile"),
        ("later.json", Some(good.replace("\"version\":2", "\"version\":99")), "format version 99"),
        ("cycle.json", Some(good.replace("\"parent\":null", "\"parent\":0")), "cycle"),
        ("missing.json", None, "No such file"),
    ];
    for (name, content, cause) in files {
        content.inspect(|content| fs::write(directory.join(name), content).unwrap());
        for reader in READERS {
            let run = Run::from(Project::checkout().tool(reader).arg(name).current_dir(&directory).output().unwrap());
            assert_eq!(
                (run.status.code(), run.stderr.lines().count(), &*run.stdout),
                (Some(2), 1, ""),
                "{}",
                run.stderr
            );
            assert!(run.stderr.contains(name) && run.stderr.contains(cause), "{reader}: {}", run.stderr);
        }
    }
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    for arguments in ["report", "callers", "merge", "export -f html --no-source"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(succeed(Project::checkout().tool(arguments).arg(&RUN.0).stdout(Stdio::from(writer))).stderr, "");
    }
}

#[test]
fn the_latest_runs_accumulate_and_compare_after_lines_have_moved() {
    let project = Project::plain("accumulate", "");
    let source = |rounds| {
        format!(
            "#[inline(never)] fn step(n: u8) -> Box<u8> {{ Box::new(n) }}\nfn main() {{ (0..{rounds}).for_each(|n| drop(std::hint::black_box(step(n)))); }}"
        )
    };
    let tool = |arguments| with_own_target(&project, arguments);
    let _ = fs::remove_file(project.directory.join("total.json"));
    for text in [source(100), format!("\n\n{}", source(110))] {
        project.write("src/main.rs", text);
        let _ = fs::copy(project.directory.join("total.json"), project.directory.join("first.json"));
        succeed(&mut tool("run --alloc"));
        succeed(&mut tool("merge --append -o total.json"));
    }
    let total = Saved::read(&project.directory.join("total.json"));
    assert_eq!((total.functions().len(), total.calls("step"), &total.function("step")["line"]), (3, 210, &3.into()));

    succeed(&mut tool("diff first.json --fail-on calls=10%,allocs=10% --flame change.svg"));
    assert!(fs::read_to_string(project.directory.join("change.svg")).unwrap().contains("accumulate::step ("));
    let failed = Run::from(tool("diff first.json --fail-on allocs=5% --markdown").output().unwrap());
    assert!(failed.stdout.contains("- `accumulate::step (src/main.rs:3)`: 100 to 110 (+10.0%)"), "{}", failed.stdout);
    assert_eq!(failed.status.code(), Some(1));
}

const CRITERION_LIBRARY: &str = "pub fn parse(text: &str) -> usize { text.split(',').map(weigh).sum() }
fn weigh(field: &str) -> usize { (0..ROUNDS).map(|_| check(field)).sum() }
fn check(field: &str) -> usize { std::hint::black_box(field).len() }
pub fn input() -> String { (0..200).map(|n| format!(\"{},\", check(\"\") + n)).collect() }";

const CRITERION_BENCHMARK: &str = "fn bench(c: &mut criterion::Criterion) {
    let text = gated::input();
    c.bench_function(\"parse\", |b| b.iter(|| gated::parse(&text)));
}
criterion::criterion_group!(benches, bench);
criterion::criterion_main!(benches);";

#[test]
#[ignore = "builds criterion"]
fn the_manuals_gate_catches_more_work_in_a_criterion_benchmark() {
    let more = "[dev-dependencies]\ncriterion = { version = \"0.7\", default-features = false }\n\
                [[bench]]\nname = \"parser\"\nharness = false\n[profile.bench.package.\"*\"]\nopt-level = 0";
    let project = Project::plain("gated", more);
    let manual = fs::read_to_string(checkout().join("docs/comparing.md")).unwrap();
    let recipe = manual.split("## criterion").nth(1).unwrap().split("```").nth(1).unwrap();
    let steps =
        recipe.lines().filter_map(|line| Some(line.strip_prefix("cargo profiled ")?.split("  #").next()?.trim()));
    let [old, new, gate] = steps.collect::<Vec<_>>()[..] else { panic!("{recipe}") };
    let run = |step, rounds| {
        project
            .write("src/lib.rs", CRITERION_LIBRARY.replace("ROUNDS", rounds))
            .write("benches/parser.rs", CRITERION_BENCHMARK);
        succeed(&mut project.tool(step));
        Run::from(project.tool(gate).output().unwrap())
    };
    run(old, "2");
    let (same, worse) = (run(new, "2"), run(new, "3"));
    assert_eq!((same.status.code(), worse.status.code()), (Some(0), Some(1)), "{}{}", same.stdout, worse.stdout);
    assert!(worse.stdout.split_once("FAILED").unwrap().1.contains("gated::check"), "{}", worse.stdout);
}

const SEARCHER: &str = r#"fn main() {
    let text = "2024-01-02 name@example.com hello world ".repeat(100);
    for pattern in [r"\d{4}-\d\d-\d\d", r"(\w+)@(\w+)\.com", "hello|world"] {
        println!("{}", regex::Regex::new(pattern).unwrap().captures_iter(&text).count());
    }
}"#;

#[test]
#[ignore = "needs nm and valgrind"]
fn the_linker_follows_the_order_and_fewer_pages_are_touched() {
    let project = Project::plain("ordered", "[dependencies]\nregex = \"1\"");
    project.write("src/main.rs", SEARCHER);
    let (directory, plain) = (empty_directory(), project.build("--release").join("ordered"));
    let [profile, order] = ["profile.json", "order.txt"].map(|name| directory.join(name));
    succeed(
        project
            .tool("run --with-crate regex,regex-automata,regex-syntax,aho-corasick,memchr --time all --json")
            .arg(&profile),
    );
    succeed(project.tool("link-order --binary").arg(&plain).arg("-o").args([&order, &profile]));
    let link = format!("-Clink-arg=-Wl,--fatal-warnings,--symbol-ordering-file={}", order.display());
    succeed(project.cargo("rustc --release --").arg(link));
    let ordered = project.target_directory().join("release/ordered");

    let order = fs::read_to_string(order).unwrap();
    let places = |binary| {
        let listing = succeed(command("nm").arg(binary)).stdout;
        let place =
            |symbol| listing.lines().find(|line| line.ends_with(&format!(" {symbol}"))).unwrap()[..16].to_owned();
        let (mut seen, mut places) = (std::collections::HashSet::new(), order.lines().map(place).collect::<Vec<_>>());
        // Identical functions share an address.
        places.retain(|place| seen.insert(place.clone()));
        places
    };
    assert!(order.lines().count() > 50 && places(&ordered).is_sorted() && !places(&plain).is_sorted());

    let pages = |binary: &std::path::Path| {
        let output = directory.join("callgrind.out");
        let options = "--tool=callgrind --dump-instr=yes --compress-pos=no --compress-strings=no";
        succeed(
            command("valgrind")
                .args(options.split(' '))
                .arg(format!("--callgrind-out-file={}", output.display()))
                .arg(binary),
        );
        let text = fs::read_to_string(output).unwrap();
        let own =
            text.split("\nob=").filter(|object| object.starts_with(binary.to_str().unwrap())).flat_map(str::lines);
        let page = |line: &str| Some(u64::from_str_radix(line.strip_prefix("0x")?.split(' ').next()?, 16).ok()? / 4096);
        own.filter_map(page).collect::<std::collections::HashSet<_>>().len()
    };
    let (before, after) = (pages(&plain), pages(&ordered));
    println!("{} symbols; pages of code executed: {before} plain, {after} ordered", order.lines().count());
    assert!(after < before);
}

/// Whether all that is in `part` is in `whole` too.
fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(key, value)| whole.get(key).is_some_and(|own| contains(own, value)))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(own, value)| contains(own, value))
        }
        _ => whole == part,
    }
}

/// The fixtures are never edited or written anew: a release must open what the earlier ones saved.
#[test]
fn every_released_format_version_opens_whole() {
    let first_of_each = (1..=profiler_report::json::VERSION).map(|version| (version, ""));
    let others = [(1, "-with-waits-and-heap"), (1, "-with-runs"), (1, "-with-stand-ins"), (2, "-with-gauges")];
    for (version, more) in first_of_each.chain(others) {
        let file = checkout().join(format!("tests/fixtures/version-{version}{more}.json"));
        let mut saved = Saved::read(&file).0;
        assert_eq!(saved.as_object_mut().unwrap().remove("version"), Some(version.into()));
        let saved_again = succeed(Project::checkout().tool("merge").arg(&file)).stdout;
        let mut again: Value = serde_json::from_str(&saved_again).unwrap();
        // The order of these means nothing.
        for thread in [&mut saved, &mut again].into_iter().flat_map(|own| own["threads"].as_array_mut().unwrap()) {
            for key in ["waits", "blocks"] {
                let list = thread.get_mut(key).and_then(Value::as_array_mut);
                list.into_iter().for_each(|list| list.sort_by_key(|own| own["stack"].as_u64()));
            }
        }
        assert!(contains(&again, &saved), "{file:?}: {saved_again}");
    }
}
