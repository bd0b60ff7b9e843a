//! Work that samples easily miss or misplace, of which the argument chooses one kind. It runs beside plain work, and prints
//! the CPU time of each part as the kernel has counted it.

use rayon::prelude::*;
use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

fn read(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn cpu_time() -> Duration {
    read(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// Repeats `step` for that much CPU time, which it prints as that of the function `name`.
fn part(name: &str, milliseconds: u64, mut step: impl FnMut()) {
    let start = cpu_time();
    while cpu_time() < start + Duration::from_millis(milliseconds) {
        step();
    }
    println!("{name} {}", (cpu_time() - start).as_nanos());
}

#[inline(never)]
fn churn(rounds: u64) {
    (0..rounds).for_each(|round| _ = black_box(round));
}

fn plain() {
    churn(500_000);
}

#[derive(Clone, PartialEq)]
struct Nest(Vec<Nest>);

fn same(nest: &Nest) -> bool {
    nest == black_box(nest)
}

fn through(function: extern "C" fn(usize) -> usize, rounds: usize) -> usize {
    function(rounds) + 1
}

fn in_pool(jobs: u64) {
    (0..jobs).into_par_iter().for_each(|_| churn(1_000_000));
}

fn many(scale: u64) {
    in_pool(30 * scale);
}

fn few(scale: u64) {
    in_pool(10 * scale);
}

fn sorted(keys: &[u64]) {
    black_box(keys.to_vec()).par_sort();
}

fn in_scope() {
    thread::scope(|scope| {
        scope.spawn(|| churn(30_000_000));
        churn(30_000_000);
    });
}

fn faults() {
    black_box(vec![0u8; 64 << 20]).iter_mut().step_by(4_096).for_each(|byte| *black_box(byte) = 1);
}

fn until(end: Instant) {
    while Instant::now() < end {
        churn(2_000);
    }
}

fn early(end: Instant) {
    until(end);
}

fn late(end: Instant) {
    until(end);
}

/// Returns its CPU time.
fn brief() -> Duration {
    let start = read(libc::CLOCK_THREAD_CPUTIME_ID);
    until(Instant::now() + Duration::from_micros(700));
    read(libc::CLOCK_THREAD_CPUTIME_ID) - start
}

// None ends in a tail call, which would leave it no frame.
fn half() {
    churn(10_000);
    black_box(());
}

fn three_tenths() {
    churn(6_000);
    black_box(());
}

fn fifth() {
    churn(4_000);
    black_box(());
}

/// Calls that are too short for gauges, so that only samples share their time out. The CPU clock is read after so many `rounds`.
fn short_calls(threads: u32, rounds: u32) {
    let start = cpu_time();
    let work = || {
        while cpu_time() < start + Duration::from_millis(600) {
            (0..rounds).for_each(|_| _ = (half(), three_tenths(), fifth()));
        }
    };
    thread::scope(|scope| {
        (1..threads).for_each(|_| _ = scope.spawn(work));
        work();
    });
    let tenth = (cpu_time() - start).as_nanos() / 10;
    println!("half {}\nthree_tenths {}\nfifth {}", 5 * tenth, 3 * tenth, 2 * tenth);
}

fn shell() {
    unsafe { libc::system(c"sleep 0.3".as_ptr()) };
}

fn main() {
    let mut tick = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut tick) };
    let tick = Duration::from_nanos(tick.tv_nsec as u64);
    let case = std::env::args().nth(1).unwrap();
    // A short job takes less than a tick.
    let (case, scale) = case.strip_suffix(", in short jobs").map_or((&*case, 10), |case| (case, 1));
    match case {
        "a deep stack" => {
            let nest = (0..2_000).fold(Nest(Vec::new()), |inner, _| Nest(vec![inner]));
            part("same", 500, || (0..100).for_each(|_| _ = black_box(same(black_box(&nest)))));
        }
        "a late library" => {
            let function = shares::late(c"library_churn");
            part("through", 500, || _ = black_box(through(function, 500_000)));
        }
        "a thread of C" => part("library_churn", 500, || _ = shares::late(c"library_churn_on_a_thread")(50_000_000)),
        "a pool" => _ = (part("many", 450, || many(scale)), part("few", 150, || few(scale))),
        "a pool with no closure" => {
            let keys = Vec::from_iter((0..400_000 * scale).map(|key| key.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
            part("sorted", 500, || sorted(&keys));
        }
        "a scope" => part("in_scope", 500, in_scope),
        "page faults" => part("faults", 500, faults),
        "in step with the tick" => {
            // On a busy machine the halves of a frame do not get the same time.
            let (mut frame, mut last, mut times) = (Instant::now(), cpu_time(), [Duration::ZERO; 2]);
            let mut lap = || {
                let earlier = std::mem::replace(&mut last, cpu_time());
                last - earlier
            };
            while times[0] + times[1] < Duration::from_millis(800) {
                early(frame + tick / 2);
                times[0] += lap();
                frame += tick;
                late(frame);
                times[1] += lap();
            }
            println!("early {}\nlate {}", times[0].as_nanos(), times[1].as_nanos());
        }
        "short threads" => {
            let mut time = Duration::ZERO;
            for _ in 0..200 {
                let last = read(libc::CLOCK_MONOTONIC_COARSE);
                while read(libc::CLOCK_MONOTONIC_COARSE) == last {}
                time += (0..3).map(|_| thread::spawn(brief).join().unwrap()).sum();
            }
            println!("brief {}", time.as_nanos());
        }
        "a constructor's thread" => part("library_churn", 500, || _ = shares::early(10_000_000 * scale as usize)),
        "a short run with a wait" => {
            shell();
            return part("plain", 40, plain);
        }
        "short calls" => return short_calls(1, 10_000),
        "short calls on threads that read the clock" => return short_calls(3, 50),
        other => panic!("{other}"),
    }
    part("plain", 400, plain);
}
