//! A thread that is cancelled, or calls `pthread_exit`, ends alone.

use crate::{compute, do_work};
use libc::*;
use std::ptr::{null, null_mut};

// profiled
#[inline(never)]
fn stop(how: usize) {
    do_work(500);
    unsafe {
        match how {
            0 => pthread_exit(null_mut()),
            1 => _ = sleep(100),
            pipe => _ = read(pipe as c_int, [0u8].as_mut_ptr().cast(), 1),
        }
    }
    println!("it went on");
}

// profiled
extern "C" fn start(how: *mut c_void) -> *mut c_void {
    stop(how as usize);
    null_mut()
}

/// The body of such a function cannot be moved into a closure.
macro_rules! start_with {
    ($($parameter:ident),*) => {
        // profiled
        extern "C" fn start_in_template($($parameter: *mut c_void),*) -> *mut c_void {
            stop($($parameter as usize),*);
            null_mut()
        }
    };
}
start_with!(how);

struct Loud;

impl Drop for Loud {
    fn drop(&mut self) {
        println!("dropped");
    }
}

// profiled
extern "C-unwind" fn exit_with_a_destructor(_: *mut c_void) -> *mut c_void {
    let exit: unsafe extern "C-unwind" fn(*mut c_void) -> ! = unsafe { std::mem::transmute(pthread_exit as *const ()) };
    let _loud = Loud;
    do_work(500);
    unsafe { std::hint::black_box(exit)(null_mut()) }
}

pub unsafe fn run(case: &str) {
    if case == "a destructor" {
        let mut thread = 0;
        pthread_create(&mut thread, null(), std::mem::transmute(exit_with_a_destructor as *const ()), null_mut());
        return println!("{}", pthread_join(thread, null_mut()));
    }
    let (mut ends, mut thread, mut result) = ([0; 2], 0, null_mut());
    pipe(ends.as_mut_ptr());
    let (start, case): (extern "C" fn(_) -> _, _) =
        case.strip_prefix("in a template, ").map_or((start, case), |case| (start_in_template, case));
    let how =
        ["pthread_exit", "cancelled in sleep"].iter().position(|&known| known == case).unwrap_or(ends[0] as usize);
    pthread_create(&mut thread, null(), start, how as *mut c_void);
    usleep(50_000);
    if how > 0 {
        pthread_cancel(thread);
    }
    pthread_join(thread, &mut result);
    compute(100);
    println!("{result:?}");
}
