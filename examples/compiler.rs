//! A toy compiler with its own `--profile` flag, phases, and a forked worker for each module.
//!
//!     cargo run --release --features profile --example compiler -- --profile

use profiler_rt::span;

const MODULES: [(&str, usize); 3] = [("core", 400_000), ("net", 200_000), ("cli", 100_000)];

#[derive(Clone, Copy)]
enum Instruction {
    Push(u64),
    Add,
}

fn parse(source: &str) -> Vec<Instruction> {
    source.split(' ').map(|word| word.parse().map_or(Instruction::Add, Instruction::Push)).collect()
}

fn drop_zeroes(code: Vec<Instruction>) -> Vec<Instruction> {
    let mut kept = Vec::new();
    for instruction in code {
        match (kept.last(), instruction) {
            (Some(Instruction::Push(0)), Instruction::Add) => drop(kept.pop()),
            _ => kept.push(instruction),
        }
    }
    kept
}

fn emit(code: &[Instruction]) -> String {
    let line = |instruction: &Instruction| match instruction {
        Instruction::Push(number) => format!("push {number}\n"),
        Instruction::Add => "add\n".into(),
    };
    code.iter().map(line).collect()
}

fn compile(module: &str, source: &str) {
    let _module = span!(name = format_args!("module {module}"));
    let code = span!("parse", parse(source));
    let code = span!("optimise", drop_zeroes(code));
    let assembly = span!("emit", emit(&code));
    println!("{module}: {} lines of assembly", assembly.lines().count());
}

/// Compiles each module in a child process. Their profiles reach the parent's report by themselves.
#[cfg(unix)]
fn compile_all(sources: &[(&str, String)]) {
    for (module, source) in sources {
        // SAFETY: the program has one thread, so the child may do anything.
        if unsafe { libc::fork() } == 0 {
            compile(module, source);
            std::process::exit(0);
        }
    }
    let _waiting = span!("wait for workers");
    // SAFETY: `wait` accepts a null pointer for the status.
    while unsafe { libc::wait(std::ptr::null_mut()) } > 0 {}
}

#[cfg(not(unix))]
fn compile_all(sources: &[(&str, String)]) {
    sources.iter().for_each(|(module, source)| compile(module, source));
}

fn main() {
    if std::env::args().any(|argument| argument == "--profile") {
        profiler_rt::enable();
    } else {
        profiler_rt::disable();
        profiler_rt::reset();
    }

    let reading = span!("read sources");
    let source = |terms| (0..terms).fold(String::from("1"), |text, term| text + &format!(" {} +", term % 7));
    let sources = MODULES.map(|(module, terms)| (module, source(terms)));
    reading.end();

    compile_all(&sources);
}
