//! Puts the load that its first argument names on the profiler, at the size of its second, and checks every count.

use profiler_rt::{profiled, reset, snapshot, span};
use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

#[profiled]
fn marked() {}

#[profiled]
mod swept {
    use std::hint::black_box;

    pub fn tiny() {
        black_box(());
    }

    pub fn is_even(n: u64) -> bool {
        n == 0 || black_box(is_odd(n - 1))
    }

    pub fn is_odd(n: u64) -> bool {
        n != 0 && black_box(is_even(n - 1))
    }
}

fn work(calls: u64) {
    for _ in 0..calls {
        marked();
        swept::tiny();
    }
}

/// Takes a path of its own for each `path`.
#[profiled]
fn branch(path: u64) {
    match path {
        0 | 1 => {}
        _ if path.is_multiple_of(2) => span!("left", branch(path / 2)),
        _ => span!("right", branch(path / 2)),
    }
}

#[track_caller]
fn expect(names: &[&str], calls: u64) {
    let profile = snapshot();
    for name in names {
        assert_eq!(profile.function(name).map_or(0, |function| function.calls()), calls, "{name}");
    }
}

fn forks_from_a_threaded_parent(forks: u64) {
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !stop.load(Ordering::Relaxed) {
                thread::spawn(|| branch(5)).join().unwrap();
                drop(snapshot());
            }
        });
        for _ in 0..forks {
            // SAFETY: glibc keeps its allocator usable in the child, and `wait` accepts a null pointer.
            unsafe {
                if libc::fork() == 0 {
                    work(3_000);
                    libc::exit(0);
                }
                libc::wait(std::ptr::null_mut());
            }
        }
        stop.store(true, Ordering::Relaxed);
    });
    expect(&["marked", "tiny"], 3_000 * forks);
}

/// Draining must deliver each call once, and a snapshot must never show more than was done or go back.
fn readers_racing(calls: u64) {
    let mut drained = Vec::new();
    thread::scope(|scope| {
        let workers = [(); 3].map(|()| scope.spawn(|| work(calls)));
        while !workers.iter().all(|worker| worker.is_finished()) {
            let [earlier, later] = [(); 2].map(|()| snapshot().function("tiny").map_or(0, |function| function.calls()));
            assert!(earlier <= later && later <= 3 * calls);
            profiler_rt::serialize(&mut drained).unwrap();
        }
    });
    profiler_rt::serialize(&mut drained).unwrap();
    profiler_rt::merge(&drained[..]).unwrap();
    expect(&["marked", "tiny"], 3 * calls);
    thread::scope(|scope| {
        let worker = scope.spawn(|| work(calls));
        while !worker.is_finished() {
            reset();
        }
    });
    reset();
    work(5);
    expect(&["marked", "tiny"], 5);
}

fn unruly_guards(rounds: u64) {
    for round in 0..rounds {
        let mut guards = vec![span!("a"), span!("b"), span!("c")];
        std::mem::forget(guards.swap_remove((round % 3) as usize));
        marked();
        drop(guards.swap_remove((round % 2) as usize));
    }
    expect(&["a", "b", "c", "marked"], rounds);
}

/// A figure of this process, in kB.
fn status(key: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix(key)?.trim().strip_suffix(" kB")?.parse().ok()).unwrap_or(0)
}

/// All are alive at once. As many again then come one after another, each with a name of its own.
fn live_threads(count: u64) {
    let (barrier, before_kib) = (Barrier::new(count as usize + 1), status("VmSize:"));
    let small = || thread::Builder::new().stack_size(64 << 10);
    thread::scope(|scope| {
        (0..count)
            .for_each(|_| drop(small().spawn_scoped(scope, || (work(1), barrier.wait(), barrier.wait())).unwrap()));
        barrier.wait();
        eprintln!("{} kB for each thread", status("VmSize:").saturating_sub(before_kib) / count);
        barrier.wait();
    });
    (0..count).for_each(|number| small().name(number.to_string()).spawn(|| work(1)).unwrap().join().unwrap());
    expect(&["marked", "tiny"], 2 * count);
}

fn main() {
    let [load, size] = [1, 2].map(|position| std::env::args().nth(position).unwrap());
    let size: u64 = size.parse().unwrap();
    match load.as_str() {
        "busy threads" => {
            thread::scope(|scope| (0..64).for_each(|_| drop(scope.spawn(|| work(size)))));
            expect(&["marked", "tiny"], 64 * size);
        }
        "short threads" => {
            (0..size).for_each(|_| thread::spawn(|| work(2)).join().unwrap());
            expect(&["marked", "tiny"], 2 * size);
        }
        "mutual recursion" => {
            thread::Builder::new()
                .stack_size(1 << 30)
                .spawn(move || black_box(swept::is_even(size - 1)))
                .unwrap()
                .join()
                .unwrap();
            expect(&["is_even", "is_odd"], size / 2);
        }
        "exploding paths" => {
            (1..=size).for_each(branch);
            expect(&["branch"], (1..=size).map(|path| u64::from(path.ilog2()) + 1).sum());
        }
        "live threads" => live_threads(size),
        "forks" => forks_from_a_threaded_parent(size),
        "racing readers" => readers_racing(size),
        "unruly guards" => unruly_guards(size),
        other => panic!("unknown: {other}"),
    }
    let peak_kib = status("VmHWM:");
    let start = Instant::now();
    profiler_rt::report();
    println!("{peak_kib} {}", start.elapsed().as_secs_f64());
}
