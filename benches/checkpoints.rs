//! What checkpoints cost: `cargo bench --bench checkpoints`.

#[path = "../tests/support/mod.rs"]
mod support;
#[allow(dead_code, reason = "it has more than is needed here")]
#[path = "accuracy/workloads.rs"]
mod workloads;

use std::os::unix::process::CommandExt;
use std::process::Command;
use support::timing::{cpu_ratios, verdict};
use support::{Project, command};

const ROUNDS: usize = 11;

/// Runs `program` under two tools at once, on one core, and shows how much more CPU time it takes with checkpoints.
fn show(label: &str, project: &Project, program: &Command) {
    let files = ["without", "with"].map(|name| support::empty_directory().join(name));
    let under_tool = |side: usize| {
        let mut tool = project.tool("exec -- bash -c");
        tool.arg(r#""$@" && times >"$0""#).arg(&files[side]).arg(program.get_program()).args(program.get_args());
        // A mailbox of under 1 GiB has no slots.
        let bytes = [512 << 20, libc::RLIM_INFINITY][side];
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the closure makes only a system call.
        unsafe { tool.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_FSIZE, &limit))) };
        tool
    };
    let seconds = |side: usize| {
        let times = std::fs::read_to_string(&files[side]).unwrap();
        let parse = |time: &str| time.trim_end_matches('s').strip_prefix("0m").unwrap().parse::<f64>().unwrap();
        times.lines().last().unwrap().split(' ').map(parse).sum::<f64>()
    };
    let mut added =
        [(); ROUNDS].map(|()| (cpu_ratios(1, [0, 1].map(under_tool)), 100.0 * (seconds(1) / seconds(0) - 1.0)).1);
    added.sort_by(f64::total_cmp);
    let (least, median, most) = (added[0], added[ROUNDS / 2], added[ROUNDS - 1]);
    println!("{label:44}{median:+6.1}% ({least:+.1}% to {most:+.1}%)  {}", verdict(median, 1.0, "%"));
}

fn main() -> std::process::ExitCode {
    println!("CPU time that checkpoints add to a program under the tool");
    let project = Project::copy_of("tests/waiting", "checkpoints cost");
    let built = project.build_with(project.tool("build --release --bins"), "all");
    for (label, program, arguments) in [
        ("two threads that only wake each other", "rally", &[][..]),
        ("the same through pipes", "rally", &["pipes"]),
        ("a loopback server and its clients", "server", &["10000"]),
        ("a stack 50,000 calls deep", "deep", &[]),
        ("nothing but reads of one byte", "brief", &["reads"]),
    ] {
        show(label, &project, command(built.join(program)).args(arguments));
    }
    let project = workloads::project("checkpoints workloads", "");
    for (index, options) in [(0, ""), (1, ""), (1, " --alloc")] {
        let workload = &workloads::WORKLOADS[index];
        let (program, package) = (workload.program, workload.package);
        let build = project.tool(&format!("build --release --bin {program} --with-crate {package}{options}"));
        show(&format!("{package}{options}"), &project, &workload.run(&project.build_with(build, "one").join(program)));
    }
    support::timing::outcome()
}
