//! Every export, opened by its real reader, has the figures of our own table.

use crate::program;
use crate::support::readers::node;
use crate::support::{Project, Saved, checkout, command, empty_directory, has_line, succeed};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A run of `awkward`, and its table.
pub static RUN: LazyLock<(PathBuf, String)> = LazyLock::new(|| {
    let file = empty_directory().join("profile.json");
    let table = succeed(program("awkward").env("PROFILE_JSON", &file)).stderr;
    (file, table)
});

fn export(format: &str, name: &str) -> PathBuf {
    let file = empty_directory().join(name);
    succeed(Project::checkout().tool(&format!("export --format {format} -o")).arg(&file).arg(&RUN.0));
    file
}

/// Some figures of each function that has them, by the name that a viewer should show.
fn ours<const N: usize>(keys: [&str; N]) -> BTreeMap<String, [u64; N]> {
    let saved = Saved::read(&RUN.0);
    let row = |function: &Value| {
        let name = function["name"].as_str().unwrap().replace("\x07\x1b[2J\n", r"\u{7}\u{1b}[2J\n");
        let name = if saved.named(&name).count() > 1 {
            format!("{name} ({}:{})", function["file"].as_str().unwrap(), function["line"])
        } else {
            name
        };
        keys.iter().all(|&key| function[key].is_u64()).then(|| (name, keys.map(|key| function[key].as_u64().unwrap())))
    };
    let rows: BTreeMap<_, _> = saved.functions().iter().filter_map(row).collect();
    assert!(rows.len() > 15 && rows.contains_key("awkward::<[u8; 4] as T>::f"), "{rows:?}");
    rows
}

/// The whole number that `text` starts with.
fn number(text: &str) -> u64 {
    text.trim()
        .replace(',', "")
        .split(|character: char| !character.is_ascii_digit())
        .next()
        .unwrap()
        .parse()
        .unwrap_or(0)
}

#[test]
#[ignore = "needs valgrind's callgrind_annotate"]
fn callgrind() {
    let file = export("callgrind", "callgrind.out");
    for (event, own, total) in [("ns", "self_ns", "total_ns"), ("Allocations", "allocations", "total_allocations")] {
        for (inclusive, key) in [("no", own), ("yes", total)] {
            let options = format!("--auto=no --threshold=100 --show-percs=no --inclusive={inclusive} --show={event}");
            let run = succeed(command("callgrind_annotate").args(options.split(' ')).arg(&file));
            let rows =
                run.stdout.lines().filter_map(|line| Some((line.split_once("awkward.rs:")?.1.into(), [number(line)])));
            assert_eq!(without_zeroes(rows.collect()), without_zeroes(ours([key])), "{key}");
            assert_eq!(run.stderr, "");
        }
    }
    let tree =
        succeed(command("callgrind_annotate").args(["--auto=no", "--threshold=100", "--tree=caller"]).arg(&file))
            .stdout;
    for arc in ["awkward::fib (816x)", "awkward::main (1x)", "(unknown callers) (9x)"] {
        assert!(tree.contains(arc), "{arc} in {tree}");
    }
}

fn without_zeroes<const N: usize>(mut rows: BTreeMap<String, [u64; N]>) -> BTreeMap<String, [u64; N]> {
    rows.retain(|_, figures| *figures != [0; N]);
    rows
}

#[test]
#[ignore = "needs Go"]
fn pprof() {
    let file = export("pprof", "profile.pb.gz");
    let top = |option: &str| {
        let run = succeed(command("go").args(["tool", "pprof", "-top", "-nodefraction=0", option]).arg(&file));
        assert_eq!(run.stderr, "");
        let row = |line: &str| {
            let cells: Vec<&str> = line.splitn(4, '%').collect();
            (cells[3].trim().to_owned(), [number(cells[0]), number(cells[2])])
        };
        without_zeroes(run.stdout.split_once("cum%\n").unwrap().1.lines().map(row).collect())
    };
    assert_eq!(top("-unit=ns"), without_zeroes(ours(["self_ns", "total_ns"])));
    assert_eq!(top("-sample_index=alloc_objects"), without_zeroes(ours(["allocations", "total_allocations"])));
    let calls: BTreeMap<_, _> = top("-sample_index=calls").into_iter().map(|(name, row)| (name, [row[0]])).collect();
    assert_eq!(calls, ours(["calls"]));
}

#[test]
#[ignore = "needs Node.js and Chromium"]
fn speedscope() {
    let expected = without_zeroes(ours(["total_ns", "self_ns"]));
    for (format, name) in [("speedscope", "profile.json"), ("folded", "profile.txt")] {
        let rows: Vec<[String; 3]> = serde_json::from_value(node("speedscope.cjs", &[&export(format, name)])).unwrap();
        let mut seen = Vec::new();
        for [total, own, name] in rows.iter().filter(|row| !row[0].starts_with("0.00ns")) {
            let name = name.replace('\u{ff1b}', ";").replace('\u{a0}', " ").replace('\u{ff3b}', "[");
            for (shown, ns) in [total, own].into_iter().zip(expected[&name]) {
                let shown = shown.split(' ').next().unwrap().replace(',', "");
                let units = [("ns", 1.0), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("", 1.0)];
                let (digits, unit) =
                    units.iter().find_map(|(name, unit)| Some((shown.strip_suffix(name)?, unit))).unwrap();
                assert!((digits.parse::<f64>().unwrap() - ns as f64 / unit).abs() < 0.0051, "{name}: {shown}, {ns}");
            }
            seen.push(name);
        }
        seen.sort();
        assert!(seen.iter().eq(expected.keys()), "{format}: {seen:?}");
    }
}

#[test]
#[ignore = "needs Node.js and Chromium"]
fn html() {
    let seen = node("page.cjs", &[&export("html", "profile.html")]);
    let rows = |key: &str| serde_json::from_value::<Vec<Vec<String>>>(seen[key].clone()).unwrap();
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let table: Vec<String> = RUN.1.lines().map(words).collect();
    assert_eq!(rows("table").len(), ours(["calls"]).len());
    for row in rows("table") {
        let (start, name) = (words(&row[1..5].join(" ")), format!(" {} (", row[0]));
        assert!(table.iter().any(|line| line.starts_with(&start) && line.contains(&name)), "{row:?} in {}", RUN.1);
    }
    let counts_and_names = |key| {
        let mut lines: Vec<String> = rows(key).iter().map(|row| format!("{} {}", row[1], row[0])).collect();
        lines.sort();
        lines
    };
    assert_eq!(counts_and_names("callers"), ["2 awkward::in_parallel::{closure}", "6 awkward::even"]);
    assert_eq!(counts_and_names("callees"), ["7 awkward::even", "8 awkward::<[u8; 4] as T>::f"]);
    assert!(RUN.1.contains(&format!("{} in instrumented code", seen["whole"].as_str().unwrap())), "{}", seen["whole"]);
    assert_eq!(json!([seen["images"], seen["requests"]]), json!([0, 0]));
}

#[test]
#[ignore = "needs Node.js"]
fn the_page_rounds_times_as_the_table_does() {
    let script = checkout().join("cargo-profiled/src/inspect/export/html/format.js");
    let shown = node("durations.cjs", &[&script]);
    (0..200_000).for_each(|ns| assert_eq!(shown[ns], profiler_report::text::duration(ns as u64)));
}

#[test]
#[ignore = "needs Node.js and Chromium"]
fn html_is_a_place_to_work_and_to_compare() {
    let ((project, _turn), directory) = (crate::waiting::project(), empty_directory());
    let [old, page, bare, both] = ["old.json", "page.html", "bare.html", "both.html"].map(|name| directory.join(name));
    // The library only times the stalls, and would have the greatest change in calls.
    let tool = |arguments: &str| project.tool(&arguments.replace("run -q", "run -q --skip-path src/lib.rs"));
    succeed(tool("run -q --alloc --bin server 500 --json").arg(&old));
    // This stands in for a browser.
    let run = succeed(tool("run -q --alloc --open --bin server 500 stalls").env("BROWSER", "true"));
    assert!(Path::new(run.stderr.split_once("note: opening ").unwrap().1.trim()).is_file(), "{}", run.stderr);
    assert!(succeed(tool("export -f html -o").arg(&page)).stderr.contains("source code from 1 file"));
    assert_eq!(succeed(tool("export -f html --no-source -o").arg(&bare)).stderr, "");
    assert_eq!(
        [&page, &bare].map(|file| fs::read_to_string(file).unwrap().contains("wrapping_mul(31)")),
        [true, false]
    );
    succeed(tool("diff").arg(&old).arg("--html").arg(&both));
    assert_eq!([node("exploring.cjs", &[&page]), node("comparing.cjs", &[&both])], [true; 2]);

    succeed(tool("run -q --count render --bin server 500 --json").arg(&old));
    succeed(&mut tool("run -q --count render --bin server 500 stalls"));
    succeed(tool("diff").arg(&old).arg("--html").arg(&both));
    assert_eq!(node("comparing.cjs", &[&both, Path::new("counted")]), true);

    // Its figures are for one run, and for one call of the function in `--per`.
    succeed(tool("run -q --runs 2 --bin server 500 --json").arg(&old));
    for (per, calls) in [("diff", "\t2,000\t2,000"), ("diff --per server::answer", "\t1\t1\t1\t1")] {
        succeed(tool(per).arg(&old).arg("--html").arg(&both));
        let rows = node("table.cjs", &[&both, Path::new("measure=calls&search=server::answer")]);
        assert!(rows[0].as_str().unwrap().contains(calls), "{rows}");
    }

    succeed(&mut tool("run -q --bin known"));
    succeed(tool("export -f html -o").arg(&page));
    assert_eq!(node("locks.cjs", &[&page]), true);
}

#[test]
#[ignore = "needs Node.js and Chromium"]
fn html_shows_an_estimate_of_under_a_nanosecond_a_call_and_finds_a_generic_name() {
    let Saved(mut profile) = Saved::read(&checkout().join("tests/fixtures/version-1.json"));
    // This makes 625 calls, only counted, of a function whose five samples stand for 500 ns.
    let samples = profile["threads"][0]["samples"].as_array().unwrap();
    profile["threads"][0]["samples"] = samples.iter().cycle().take(5 * samples.len()).cloned().collect();
    profile["functions"][2]["verdict"] = json!("short");
    profile["threads"][0]["untimed"][0]["calls"] = json!(622);
    let directory = empty_directory();
    let [saved, page] = ["profile.json", "profile.html"].map(|name| directory.join(name));
    fs::write(&saved, profile.to_string()).unwrap();
    succeed(Project::checkout().tool("export --format html -o").args([&page, &saved]));
    let rows: Vec<String> =
        serde_json::from_value(node("table.cjs", &[&page, Path::new("measure=CPU&search=Tree::get")])).unwrap();
    assert!(rows.len() == 2 && rows[0].contains("Tree<T>::get") && rows[0].contains("\t625\t~0.8 ns"), "{rows:?}");
}

#[test]
#[ignore = "needs Node.js and Chromium"]
fn html_divides_a_partial_time_by_the_calls_that_it_covers_and_has_the_warnings() {
    let (saved, page) = (checkout().join("tests/fixtures/version-1.json"), empty_directory().join("profile.html"));
    let table = succeed(Project::checkout().tool("report --elapsed").arg(&saved)).stdout;
    has_line(&table, &["200 ns", " 13 ", "66 ns", "Tree<T>::get", "[partial: 3 calls timed]"]);
    succeed(Project::checkout().tool("export --format html -o").args([&page, &saved]));
    let rows = node("table.cjs", &[&page, Path::new("measure=elapsed&search=Tree::get")]);
    let [row, warnings] = [0, 1].map(|own| rows[own].as_str().unwrap());
    assert!(row.contains("3 of its calls timed") && row.contains("\t13\t66 ns"), "{row}");
    assert!(warnings.contains("Waits were not watched"), "{warnings}");
}

fn python(script: &str, file: &Path) -> String {
    let directory = empty_directory();
    fs::copy(file, directory.join(file.file_name().unwrap())).unwrap();
    succeed(command("python3").current_dir(directory).args(["-X", "utf8", "-c", script])).stdout
}

#[test]
#[ignore = "needs Python"]
fn flame_graph_and_csv() {
    let script = "import json, xml.etree.ElementTree as xml
print(json.dumps([title.text for title in xml.parse('flame.svg').iter('{http://www.w3.org/2000/svg}title')]))";
    let titles: Vec<String> = serde_json::from_str(&python(script, &export("flamegraph", "flame.svg"))).unwrap();
    let totals = ours(["total_ns"]);
    for name in ["awkward::main", "phase 2", "=1+1", "</script><img src=x onerror=alert(1)>"] {
        let shown = titles.iter().find_map(|title| title.strip_prefix(&format!("{name} ("))).unwrap();
        let ns = number(shown) * if shown.contains("µs") { 1_000 } else { 1 };
        assert!(ns.abs_diff(totals[name][0]) <= 1_000, "{name}: {shown}");
    }

    let script = "import csv, json
rows = csv.DictReader(open('table.csv', newline=''))
print(json.dumps([[row['name'], [int(row[key]) for key in ['calls', 'self_ns', 'total_ns']]] for row in rows if row['self_ns']]))";
    let mut rows: Vec<(String, [u64; 3])> = serde_json::from_str(&python(script, &export("csv", "table.csv"))).unwrap();
    let plain = |name: String| name.split(" (src/").next().unwrap().replace("=1+1", "'=1+1");
    let mut expected =
        Vec::from_iter(ours(["calls", "self_ns", "total_ns"]).into_iter().map(|(name, row)| (plain(name), row)));
    [&mut rows, &mut expected].into_iter().for_each(|list| list.sort());
    assert_eq!(rows, expected);
}

#[test]
#[ignore = "needs Python"]
fn the_manuals_python_loads_the_call_tree() {
    let manual = fs::read_to_string(checkout().join("docs/format.md")).unwrap();
    let output = python(manual.split("```python").nth(1).unwrap().split("```").next().unwrap(), &RUN.0);
    let line = format!(
        "\n  awkward::main: 1 calls, {} ns\n    awkward::fib: 465 calls",
        ours(["total_ns"])["awkward::main"][0]
    );
    assert!(output.contains(&line), "{output}");
}
