//! Every command fits its terminal and heeds the choice of colour, and the names that it prints lead on.

use crate::support::{Project, has_line, recorded, succeed};
use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// What `command` writes to a terminal of that width.
pub fn on_terminal(columns: u16, command: &mut Command) -> String {
    let (mut ours, mut theirs) = (0, 0);
    let size = libc::winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: `openpty` reads the size, and writes two new descriptors, which the files then own.
    let [mut ours, theirs] = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, std::ptr::null_mut(), std::ptr::null(), &size), 0);
        [ours, theirs].map(|descriptor| File::from_raw_fd(descriptor))
    };
    // Another test's child may inherit the terminal, so a mark ends the text.
    let mut last_writer = theirs.try_clone().unwrap();
    let mut child = command.stdout(theirs.try_clone().unwrap()).stderr(theirs).spawn().unwrap();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let waiter =
        std::thread::spawn(move || (child.wait().unwrap(), std::io::Write::write_all(&mut last_writer, b"\0")).0);
    let mut text = Vec::new();
    while text.last() != Some(&0) {
        let mut chunk = [0; 4_096];
        let length = ours.read(&mut chunk).unwrap();
        text.extend(&chunk[..length]);
    }
    let text = String::from_utf8(text).unwrap().replace(['\r', '\0'], "");
    assert!(waiter.join().unwrap().success(), "{text}");
    text
}

static PROJECT: LazyLock<Project> = LazyLock::new(|| {
    let project = Project::plain("journal", "");
    project.write("src/main.rs", include_str!("../answers/journal.rs"));
    project
});

/// On a run with `--alloc --time replay`.
fn tool(words: &[&str]) -> Command {
    let mut command = PROJECT.tool(words[0]);
    command.args(&words[1..]).arg(recorded("journal"));
    command
}

#[test]
fn every_command_fits_a_narrow_terminal() {
    let old = recorded("journal");
    let old = old.to_str().unwrap();
    let views = [
        "report",
        "report --tree",
        "report --by module",
        "report --by thread",
        "report --sort bytes",
        "callers",
        "slowest",
    ];
    for words in views.iter().map(std::slice::from_ref).chain([&["annotate", "append"][..], &["diff", old]]) {
        for columns in [80, 60] {
            let text = on_terminal(columns, &mut tool(words));
            assert!(
                text.lines().count() > 1 && text.lines().all(|line| line.chars().count() <= columns.into()),
                "{words:?}:\n{text}"
            );
        }
    }
}

#[test]
fn colour_follows_the_option_and_then_cargos_variable() {
    let is_coloured = |(arguments, variable): (&str, &str)| {
        let command = || {
            let mut command = tool(&[arguments]);
            command.envs([("CARGO_TERM_COLOR", variable), ("TERM", "xterm")]);
            command
        };
        [on_terminal(100, &mut command()), succeed(&mut command()).stdout].map(|text| text.contains('\x1b'))
    };
    let choices = [
        ("report", "auto"),
        ("report", "never"),
        ("report --color never", "always"),
        ("report --color=always", "never"),
    ];
    assert_eq!(choices.map(is_coloured), [[true, false], [false; 2], [false; 2], [true; 2]]);
}

#[test]
fn a_name_keeps_its_type_and_its_method_and_every_command_takes_it() {
    let report = on_terminal(72, &mut tool(&["report"]));
    let rows =
        report.lines().skip_while(|line| !line.contains("CPU%")).filter(|line| line.trim_start().starts_with('~'));
    let names = Vec::from_iter(
        rows.filter_map(|line| Some(line.rsplit_once("  ")?.1)).filter(|name| name.contains("::append")).take(2),
    );
    assert!(names.len() == 2 && names.iter().all(|name| !name.contains("journal::")), "{report}");
    for kind in ["AccumulatingBuffer", "CircularBuffer"] {
        let name = names.iter().find(|name| name.contains(kind)).unwrap_or_else(|| panic!("{report}"));
        for command in ["callers", "annotate", "report --rows all --filter", "report --rows all --focus"] {
            has_line(
                &succeed(&mut tool(&[command, name])).stdout,
                &[&format!("<{kind}<W> as OutputBuffer<W>>::append (")],
            );
        }
    }
    for command in ["callers", "annotate", "report --filter"] {
        has_line(&succeed(&mut tool(&[command, "fs::canonicalize"])).stdout, &["journal::locate ("]);
    }
}

#[test]
fn a_module_has_the_self_times_of_its_functions_and_instantiations_have_their_callees() {
    let report: serde_json::Value = serde_json::from_str(&succeed(&mut tool(&["report --json"])).stdout).unwrap();
    let functions = || report["functions"].as_array().unwrap().iter();
    let of_root = functions().filter(|own| !own["name"].as_str().unwrap().contains("sliding_window"));
    let (ns, whole_ns) = (
        of_root.map(|own| own["cpu_ns"]["self"].as_f64().unwrap()).sum::<f64>(),
        report["sampled_ns"].as_f64().unwrap(),
    );
    let modules = succeed(&mut tool(&["report --by module"])).stdout;
    let share =
        modules.lines().find(|line| line.ends_with("  journal")).unwrap().trim_start().split('%').next().unwrap();
    assert!((share.parse::<f64>().unwrap() - 100.0 * ns / whole_ns).abs() <= 0.5, "{modules}");
    for command in [&["annotate", "replay"][..], &["report"]] {
        let text = succeed(&mut tool(command)).stdout;
        let place = |kind| {
            text.lines().position(|line| line.ends_with(&format!(" <{kind}<()>>"))).unwrap_or_else(|| panic!("{text}"))
        };
        assert!(place("AccumulatingBuffer") < place("CircularBuffer"), "{text}");
    }
}
