//! Refusing a benchmark that fixes its time and not its work. Slower code takes no longer in it.

use super::runs::{self, Program, Runs};
use anyhow::{Context, Result, bail, ensure};
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::time::Duration;
use std::{fs, thread};

/// An interrupted run goes on and stands still for these times in turn.
const TURNS: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(9)];
/// If it then does less than this share of its work, that depends on the time.
const LEAST_SHARE: f64 = 0.5;

const BY_CALLS: &str = "profile both with `cargo profiled bench --json FILE`, and use `diff --per FUNCTION`";

/// These size their batches by the fastest that they have seen, so interrupting them need not show. Each is known by a
/// text that it holds.
pub fn refuse_known(Program { name, invocation }: &Program) -> Result<()> {
    let binary = fs::read(invocation.executable()).with_context(|| format!("cannot read the benchmark of {name}"))?;
    let holds = |text: &str| memchr::memmem::find(&binary, text.as_bytes()).is_some();
    let is_sized = || invocation.arguments.iter().any(|word| word.as_encoded_bytes().starts_with(b"--sample-size"));
    let (harness, advice) = if holds("DIVAN_SAMPLE_SIZE") {
        if is_sized() {
            return Ok(());
        }
        ("divan", "fix the work of one benchmark with `-- NAME --sample-count 100 --sample-size 1000`".into())
    } else if holds("profile-time") && holds("save-baseline") {
        let own = "run `cargo bench --bench NAME -- --save-baseline old` on the old and `-- --baseline old` on the new";
        ("criterion", format!("{own}; or {BY_CALLS}"))
    } else if holds(" ns/iter") && holds("test result: ") {
        ("#[bench]", BY_CALLS.into())
    } else {
        return Ok(());
    };
    bail!("{harness} fixes the time and not the work, so slower code would take no longer: {advice}")
}

/// Runs it for a tenth of the time, and sees whether it still needs about the `cpu_ns` of its first run.
pub fn refuse_time_bound(runs: &Runs, program: &Program, cpu_ns: f64) -> Result<()> {
    let group = runs.group;
    let interrupted = runs.run(program, Stdio::null(), |command| {
        thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(TURNS[0]) == Err(Timeout) {
                    group.signal(libc::SIGSTOP);
                    thread::sleep(TURNS[1]);
                    group.signal(libc::SIGCONT);
                }
            });
            runs::measured(command)
        })
    })?;
    let is_whole = |cpu_ns: f64| interrupted[0] >= LEAST_SHARE * cpu_ns;
    // The first run may have had cold caches.
    ensure!(
        is_whole(cpu_ns) || is_whole(runs.measure(program, Stdio::null())?[0]),
        "the benchmark of {} fixes the time and not the work, so slower code would take no longer: give it a fixed number \
         of iterations; or {BY_CALLS}",
        program.name
    );
    Ok(())
}
