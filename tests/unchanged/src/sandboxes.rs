//! Filters that a program puts on itself.

use crate::{compute, do_work};
use libc::*;

/// Has the listed calls end in one way, and all others in another.
unsafe fn filter(calls: &[c_long], listed: u32, others: u32) {
    let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let tests = calls.iter().flat_map(|&call| [step(BPF_JMP | BPF_JEQ, call as u32, 1), step(BPF_RET, listed, 0)]);
    let steps = [step(BPF_LD | BPF_W | BPF_ABS, 0, 0)].into_iter().chain(tests).chain([step(BPF_RET, others, 0)]);
    let steps = Vec::from_iter(steps).leak();
    let program = sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    assert_eq!(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_eq!(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program), 0);
}

pub unsafe fn run(case: &str) {
    let forbid = |calls| filter(calls, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    println!("entering");
    match case {
        "no files" => forbid(&[SYS_openat]),
        "no random numbers" => {
            filter(&[SYS_getrandom, SYS_openat], SECCOMP_RET_ERRNO | EPERM as u32, SECCOMP_RET_ALLOW)
        }
        "no timers" => {
            forbid(&[
                SYS_timer_create,
                SYS_timer_settime,
                SYS_timer_delete,
                SYS_getrusage,
                SYS_clock_gettime,
                SYS_getpid,
            ]);
            std::thread::spawn(|| (compute(20), usleep(1_000))).join().unwrap();
        }
        "no mincore" => {
            forbid(&[SYS_mincore]);
            drop(std::hint::black_box(vec![0u8; 10 << 20]));
        }
        "a worker" => {
            forbid(&[SYS_socket, SYS_timer_create, SYS_getrusage, SYS_getpid, SYS_readlinkat, SYS_getcwd, SYS_mremap]);
            let worker = std::process::Command::new(std::env::args().next().unwrap()).arg("sandboxes: the worker").status();
            return println!("{}", worker.unwrap());
        }
        "the worker" => return,
        "a filter that is refused" => {
            let mut no_return = [sock_filter { code: 0, jt: 0, jf: 0, k: 0 }];
            println!("{}", prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &sock_fprog { len: 1, filter: no_return.as_mut_ptr() }));
            compute(200);
        }
        "next to nothing" => {
            let needed = [SYS_write, SYS_sigaltstack, SYS_munmap, SYS_exit_group];
            filter(&needed, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
        }
        "strict mode" => {
            // A container's own filter rules it out.
            println!("{}", prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
        }
        "no counter" => println!("{}", prctl(PR_SET_TSC, 2)),
        _ => unreachable!(),
    }
    compute(30);
    do_work(500);
    println!("done");
    if case == "strict mode" {
        syscall(SYS_exit, 0);
    }
}
