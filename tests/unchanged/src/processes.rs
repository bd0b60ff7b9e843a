//! Ways to fork and to end that pass none of the C library's hooks.

use crate::{compute, do_work};
use libc::*;
use std::os::unix::process::CommandExt;
use std::process::Command;

unsafe extern "C" {
    fn _Fork() -> pid_t;
}

pub unsafe fn in_child(child: pid_t, job: impl FnOnce()) {
    if child == 0 {
        job();
        std::process::exit(0);
    }
    let mut status = -1;
    assert_eq!((waitpid(child, &mut status, 0), status), (child, 0));
}

pub unsafe fn run(case: &str) {
    extern "C" fn cloned(_: *mut c_void) -> c_int {
        do_work(500);
        0
    }
    match case {
        "_Fork" => return in_child(_Fork(), || do_work(500)),
        "a raw clone" => {
            return in_child(syscall(SYS_clone, SIGCHLD, 0usize, 0usize, 0usize, 0usize) as pid_t, || do_work(500))
        }
        "clone" => {
            let stack = vec![0u128; 4_096].leak().as_mut_ptr_range().end;
            return in_child(clone(cloned, stack.cast(), SIGCHLD, std::ptr::null_mut()), || ());
        }
        "_exit in a child" => return in_child(fork(), || (do_work(500), _exit(0)).0),
        "a failed exec" => println!("{}", Command::new("/no such program").exec()),
        _ => {}
    }
    do_work(500);
    match case {
        "exec" => panic!("{}", Command::new("echo").arg("replaced").exec()),
        "execl" => {
            _ = execl(
                c"/bin/echo".as_ptr(),
                c"echo".as_ptr(),
                c"1".as_ptr(),
                c"2".as_ptr(),
                c"3".as_ptr(),
                c"4".as_ptr(),
                c"5".as_ptr(),
                0usize,
            )
        }
        "_exit" => _exit(3),
        "daemon" => {
            assert_eq!(daemon(0, 0), 0);
            // The test makes this once the tool has ended.
            let sign = std::env::var("TOOL_HAS_ENDED").unwrap();
            let pause = |_| std::thread::sleep(std::time::Duration::from_millis(10));
            (0..30_000).take_while(|_| !std::fs::exists(&sign).unwrap()).for_each(pause);
            do_work(7);
        }
        "chroot" => {
            // Users other than root get the right from a namespace of their own.
            if geteuid() != 0 {
                unshare(CLONE_NEWUSER);
            }
            println!("{}", std::os::unix::fs::chroot(std::env::current_dir().unwrap().join("src")).is_ok());
        }
        "a rebuild" => {
            compute(150);
            let program = std::env::current_exe().unwrap();
            std::fs::remove_file(&program).unwrap();
            std::fs::copy("/bin/true", program).unwrap();
        }
        _ => {}
    }
}
