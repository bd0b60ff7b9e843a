//! Ways to end, to fork and to set handlers. A program that is instrumented as a whole is linked with `--wrap` for each
//! of these functions.

use super::sandbox::before_chroot;
use super::threads::{cancel, create};
use crate::live::base::{os, settings};
use crate::live::process::endings::{self, Ending};
use crate::live::process::forks;
use crate::live::report::mailbox;
use libc::{c_int, c_void, pid_t, sighandler_t};

macro_rules! first {
    ($($hook:ident: $($name:ident)*,)*) => { $($(os::wrap!(stringify!($name), first $hook);)*)* };
}

macro_rules! instead {
    ($($hook:ident: $name:ident,)*) => { $(os::wrap!(stringify!($name), $hook);)* };
}

profiler_rt_macros::with_wrapped!(PRECEDED first);
profiler_rt_macros::with_wrapped!(REPLACED instead);

pub extern "C" fn before_exec() {
    endings::report_before(Ending::Exec);
}

pub extern "C" fn before_exit() {
    endings::report_before(Ending::Exit);
}

unsafe extern "C" fn fork() -> pid_t {
    mailbox::before_fork();
    // SAFETY: this is its hook.
    let child = unsafe { os::real!("_Fork", unsafe extern "C" fn() -> pid_t)() };
    if child == 0 {
        forks::in_child();
    }
    child
}

type Start = unsafe extern "C" fn(*mut c_void) -> c_int;
type Clone = unsafe extern "C" fn(Option<Start>, usize, c_int, *mut c_void, usize, usize, usize) -> c_int;

unsafe extern "C" fn clone(
    start: Option<Start>,
    stack: usize,
    flags: c_int,
    argument: *mut c_void,
    a: usize,
    b: usize,
    c: usize,
) -> c_int {
    unsafe extern "C" fn as_child(job: *mut c_void) -> c_int {
        forks::in_child();
        // SAFETY: the child has a copy of the frame that this points into, and what it holds is the program's own request.
        let status = unsafe {
            let (start, argument) = job.cast::<(Start, *mut c_void)>().read();
            start(argument)
        };
        before_exit();
        status
    }
    // SAFETY: this is its hook, and the child ends up with the caller's own arguments.
    unsafe {
        let real = os::real!("clone", Clone);
        // The runtime's own helper is started while its thread is muted.
        let is_fork = flags & (libc::CLONE_VM | libc::CLONE_SETTLS) == 0 && !crate::live::thread::is_muted();
        let Some(mut job) = start.filter(|_| is_fork).map(|start| (start, argument)) else {
            return real(start, stack, flags, argument, a, b, c);
        };
        mailbox::before_fork();
        real(Some(as_child), stack, flags, (&raw mut job).cast(), a, b, c)
    }
}

// The program sees the default where the runtime has its handler, and gets that handler where it sets the default.

pub fn start() {
    // SAFETY: the address is only compared. It is 0 where the linker was not told of the name.
    let is_hidden = unsafe { os::real!("sigaction", usize) } != 0 && os::is_in_main_program();
    os::choose_endings(is_hidden, settings::get().collection.is_some());
}

fn stands_in(number: c_int, handler: sighandler_t) -> bool {
    handler == libc::SIG_DFL && endings::is_watching() && os::is_ending(number) && os::handles_endings()
}

unsafe extern "C" fn sigaction(number: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    // SAFETY: this is its hook. The C library follows these pointers too, and zeroes are the default action.
    unsafe {
        let own = new.as_ref().filter(|new| stands_in(number, new.sa_sigaction));
        let own = own.map(|_| os::action_for(number, os::own_handler()));
        let failure = os::real!("sigaction", os::Sigaction)(number, own.as_ref().map_or(new, std::ptr::from_ref), old);
        if let Some(old) = old.as_mut().filter(|old| failure == 0 && old.sa_sigaction == os::own_handler()) {
            *old = std::mem::zeroed();
        }
        failure
    }
}

unsafe extern "C" fn signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: this is its hook, and these are the caller's own arguments. Zeroes are the default action.
    unsafe {
        if stands_in(number, handler) {
            let [default, mut old]: [libc::sigaction; 2] = std::mem::zeroed();
            return if sigaction(number, &default, &mut old) == 0 { old.sa_sigaction } else { libc::SIG_ERR };
        }
        let old = os::real!("signal", unsafe extern "C" fn(c_int, sighandler_t) -> sighandler_t)(number, handler);
        if old == os::own_handler() { libc::SIG_DFL } else { old }
    }
}
