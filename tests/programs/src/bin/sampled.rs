//! Work whose shares are known, and the things that a program may do to its sampler.

use profiler_rt::{profiled, tag};
use std::hint::black_box;
use std::time::Duration;

#[profiled(count)]
#[inline(always)]
fn inlined(mut bits: u64) -> u64 {
    for _ in 0..60 {
        bits = black_box(bits ^ (bits >> 7)).wrapping_mul(31);
    }
    bits
}

#[profiled(count)]
#[inline(never)]
fn calls_inlined(seed: u64) -> u64 {
    let start = seed + 1;
    black_box(inlined(start))
}

#[profiled(count)]
#[inline(never)]
fn copies(from: &[u8], to: &mut [u8]) {
    to.copy_from_slice(black_box(from));
    black_box(to);
}

/// Repeats `step` for that much of this thread's CPU time.
#[profiled]
fn burn(milliseconds: i64, mut step: impl FnMut()) {
    let cpu_ms = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the call writes only the time.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        time.tv_sec * 1_000 + time.tv_nsec / 1_000_000
    };
    let end = cpu_ms() + milliseconds;
    while cpu_ms() < end {
        // On a busy machine, a thread that reads that clock often loses its core before each tick.
        (0..500 * milliseconds).for_each(|_| step());
    }
}

fn compute(milliseconds: i64) {
    burn(milliseconds, || _ = black_box(calls_inlined(1)));
}

fn copy(milliseconds: i64) {
    let (from, mut to) = (vec![1; 20_000], vec![0; 20_000]);
    burn(milliseconds, || copies(&from, &mut to));
}

/// Its probe takes longer than it does.
#[profiled]
#[inline(never)]
fn timed(seed: u64) -> u64 {
    black_box(seed) + 1
}

fn forbid_performance_events() {
    let statement = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        statement(libc::BPF_JMP | libc::BPF_JEQ, libc::SYS_perf_event_open as u32, 1),
        statement(libc::BPF_RET, libc::SECCOMP_RET_KILL_PROCESS, 0),
        statement(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: the calls only read their arguments.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program), 0);
    }
}

#[profiled]
fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        scenario @ ("shares" | "sandboxed") => {
            if scenario == "sandboxed" {
                forbid_performance_events();
            }
            let first = tag!("compute");
            compute(300);
            first.end();
            let copying = std::thread::spawn(|| {
                let _tag = tag!("copy");
                copy(200);
            });
            copying.join().unwrap();
        }
        "reset" => {
            copy(100);
            profiler_rt::reset();
            compute(50);
            let _waiting = profiler_rt::pause();
            copy(50);
        }
        "probes" => {
            compute(300);
            burn(300, || _ = black_box(timed(1)));
        }
        "fork" => {
            // SAFETY: the program has one thread, and waits for its child.
            unsafe { if libc::fork() == 0 { copy(100) } else { _ = libc::wait(&mut 0) } }
        }
        "killed" => {
            compute(100);
            // SAFETY: the call takes a plain number.
            unsafe { libc::raise(libc::SIGTERM) };
        }
        "waits" => {
            for _ in 0..100 {
                compute(1);
                // SAFETY: no descriptors are given.
                assert_eq!(unsafe { libc::poll(std::ptr::null_mut(), 0, 1) }, 0, "interrupted");
            }
            println!("{} descriptors", std::fs::read_dir("/proc/self/fd").unwrap().count());
        }
        "serves" => {
            // SAFETY: the program has one thread of its own, and the child is to die with its parent.
            let is_worker = unsafe { libc::fork() == 0 && libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) == 0 };
            println!("ready");
            for _ in 0..3_000 {
                if is_worker {
                    copy(1)
                } else {
                    compute(1)
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        other => panic!("{other}"),
    }
}
