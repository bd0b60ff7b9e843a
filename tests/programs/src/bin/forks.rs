//! Forks or starts children that end in the way that the argument says.

use profiler_rt::profiled;
use std::io::Read;

#[profiled]
fn in_parent() {}

#[profiled]
fn in_child() {}

fn fork(child: impl FnOnce()) {
    // SAFETY: the program has one thread.
    if unsafe { libc::fork() } == 0 {
        in_child();
        child();
        std::process::exit(0);
    }
}

fn exit_at_once() {
    // SAFETY: this only ends the process.
    unsafe { libc::_exit(0) }
}

fn wait_for_all() {
    // SAFETY: `wait` accepts a null pointer for the status.
    while unsafe { libc::wait(std::ptr::null_mut()) } > 0 {}
}

fn main() {
    in_parent();
    let (mut reader, writer) = std::io::pipe().unwrap();
    match std::env::args().nth(1).unwrap().as_str() {
        "mixed" => {
            fork(|| ());
            fork(|| {
                profiler_rt::report();
                exit_at_once();
            });
            fork(|| profiler_rt::serialize(&writer).unwrap());
            // SAFETY: nothing uses a descriptor afterwards, unless the profiler does.
            fork(|| (3..100).for_each(|descriptor| _ = unsafe { libc::close(descriptor) }));
            fork(exit_at_once);
            drop(writer);
            profiler_rt::merge(reader).unwrap();
            wait_for_all();
        }
        "many" => {
            (0..600).for_each(|_| fork(|| ()));
            wait_for_all();
        }
        "exec" => {
            let start = std::time::Instant::now();
            let count_threads = move || {
                in_child();
                let threads = std::fs::read_dir("/proc/self/task")?.count();
                println!("{threads} {}", start.elapsed().as_millis());
                Ok(())
            };
            let mut child = std::process::Command::new("true");
            // SAFETY: glibc keeps its allocator usable in the child.
            unsafe { std::os::unix::process::CommandExt::pre_exec(&mut child, count_threads) };
            child.status().unwrap();
        }
        "started" => {
            // The pipe closes as the parent ends.
            std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
            in_child();
        }
        "commands" => {
            let child = || {
                let mut child = std::process::Command::new(std::env::current_exe().unwrap());
                child.arg("started");
                child
            };
            child().status().unwrap();
            child().env("PROFILE_JSON", "chosen.json").status().unwrap();
            std::mem::forget((child().stdin(reader).spawn().unwrap(), writer));
        }
        ending => {
            let mut writer = Some(writer);
            fork(|| {
                writer.take();
                // The pipe closes a moment before the parent is gone.
                reader.read_to_end(&mut Vec::new()).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(200));
            });
            std::mem::forget(writer);
            if ending == "daemon" {
                exit_at_once();
            }
        }
    }
}
