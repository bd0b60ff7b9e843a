//! Sampling a build that has no probes, for `--two-runs`.
//!
//! A thread is otherwise sampled from its first probe on. The tool links such a build with `--wrap=pthread_create`, so
//! that every thread starts here.

use crate::live::base::os;
use crate::live::record::{Mode, Site, SiteKind};
use crate::live::thread;
use libc::{c_int, c_void, pthread_attr_t, pthread_t};
use std::alloc::{GlobalAlloc, Layout, System};

type Start = unsafe extern "C" fn(*mut c_void) -> *mut c_void;
type Create = unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Start, *mut c_void) -> c_int;

/// A thread without a call is left out of the profile, so each makes one of this.
static STAND_IN: Site = Site::new(SiteKind::Function, Mode::Counted, "(a thread)");

os::wrap!("pthread_create", create);

/// It cannot unwind, so that its caller has no landing pad to stop `pthread_exit`.
#[inline(never)]
pub extern "C" fn sample_this_thread() {
    thread::attach().inspect(|recorder| recorder.with_tally(&STAND_IN, |tally| tally.refused.total.add(1)));
}

unsafe extern "C" fn create(
    id: *mut pthread_t,
    attributes: *const pthread_attr_t,
    start: Start,
    argument: *mut c_void,
) -> c_int {
    const LAYOUT: Layout = Layout::new::<(Start, *mut c_void)>();
    unsafe extern "C" fn sampled(job: *mut c_void) -> *mut c_void {
        sample_this_thread();
        // SAFETY: this is the block that `create` filled, and what it holds is the program's own request.
        unsafe {
            let (start, argument) = job.cast::<(Start, *mut c_void)>().read();
            System.dealloc(job.cast(), LAYOUT);
            start(argument)
        }
    }
    // SAFETY: the caller's arguments go to the real function, and the block to the new thread or back to the allocator.
    unsafe {
        let (real, job) = (os::real!("pthread_create", Create), System.alloc(LAYOUT));
        if job.is_null() {
            return real(id, attributes, start, argument);
        }
        job.cast::<(Start, *mut c_void)>().write((start, argument));
        let failure = real(id, attributes, sampled, job.cast());
        if failure != 0 {
            System.dealloc(job, LAYOUT);
        }
        failure
    }
}
