//! Allocating where a signal may have interrupted the allocator.
//!
//! A forked helper does the work. Whatever that does to its copy of the heap cannot harm the program, and nothing of
//! the program runs in it but the allocator. It sends no signal when it ends, so the program's `wait` does not see it.

use super::{BlockedSignals, HELPER, Handler, crashes, map, set_disposition, unblock, unmap};
use libc::{c_int, c_void, siginfo_t};
use std::hint::black_box;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::{mem, ptr};

const STACK_BYTES: usize = 2 << 20;
const TICK_MICROSECONDS: i32 = 2_000;
/// An allocator that has used this much CPU time without answering is spinning on a lock.
const MOST_SPINNING_NS: u64 = 50_000_000;
const MOST_TICKS: u32 = 500;
/// The work may still meet a lock, as a block in this thread's cache can be from another's arena. It has ten seconds.
const WORK_TICK_MICROSECONDS: i32 = 50_000;
const MOST_WORK_TICKS: u32 = 200;

static TICKS: AtomicU32 = AtomicU32::new(0);
static IS_WORKING: AtomicBool = AtomicBool::new(false);

/// Runs `work` in a helper, and says whether it came to its end. Nothing here allocates, but in the helper.
pub fn run_in_helper(mut work: &dyn Fn()) -> bool {
    let Some(stack) = map(STACK_BYTES) else { return false };
    // The helper inherits this, and so outlives a signal to the whole group.
    let signals = BlockedSignals::all();
    // SAFETY: with no flags this is a fork that runs no hooks, and the child has its own copy of the stack and of `work`.
    let helper = unsafe { libc::clone(serve, stack.add(STACK_BYTES).as_ptr().cast(), 0, (&raw mut work).cast()) };
    HELPER.store(helper, SeqCst);
    drop(signals);
    let mut status = -1;
    let was_interrupted = || std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted;
    // SAFETY: the first call writes only the status, and this process has not used the stack.
    unsafe {
        while helper > 0 && libc::waitpid(helper, &mut status, libc::__WALL) < 0 && was_interrupted() {}
        unmap(stack, STACK_BYTES);
    }
    HELPER.store(0, SeqCst);
    status == 0
}

extern "C" fn serve(work: *mut c_void) -> c_int {
    // SAFETY: the calls only read their arguments, and `work` is what `run_in_helper` passed.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::setrlimit(libc::RLIMIT_CORE, &mem::zeroed());
        crashes().for_each(|own| set_disposition(own, libc::SIG_DFL));
        set_disposition(libc::SIGALRM, on_tick as Handler as libc::sighandler_t);
        unblock(libc::SIGALRM);
        set_alarm(TICK_MICROSECONDS);
        (3..20).for_each(|power| drop(black_box([(); 8].map(|()| Vec::<u8>::with_capacity(1 << power)))));
        set_alarm(WORK_TICK_MICROSECONDS);
        TICKS.store(0, SeqCst);
        IS_WORKING.store(true, SeqCst);
        (*work.cast::<&dyn Fn()>())();
    }
    0
}

fn set_alarm(microseconds: i32) {
    let period = libc::timeval { tv_sec: 0, tv_usec: microseconds as _ };
    let timer = libc::itimerval { it_interval: period, it_value: period };
    // SAFETY: the call only reads the timer. Older releases of the libc crate lack its function.
    unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_REAL, &timer, ptr::null_mut::<u8>()) };
}

/// The helper has one thread, so nobody would ever let go of a lock that it waits for. It takes the lock anyway.
extern "C" fn on_tick(_: c_int, _: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid context. A call that is to be restarted has its number and arguments in place,
    // and the first of a futex's is a word that the kernel has just read.
    unsafe {
        let registers = &(*context.cast::<libc::ucontext_t>()).uc_mcontext;
        #[cfg(target_arch = "x86_64")]
        let (number, word, is_at_call) = {
            let [number, word, counter, after] =
                [libc::REG_RAX, libc::REG_RDI, libc::REG_RIP, libc::REG_RCX].map(|own| registers.gregs[own as usize]);
            (number, word, counter.wrapping_add(2) == after)
        };
        #[cfg(target_arch = "aarch64")]
        let (number, word, is_at_call) =
            (registers.regs[8] as i64, registers.regs[0], *(registers.pc as *const u32) == 0xd400_0001);
        if is_at_call && number == libc::SYS_futex {
            AtomicU32::from_ptr(word as *mut u32).store(0, Relaxed);
        }
        let is_overdue = match (IS_WORKING.load(SeqCst), TICKS.fetch_add(1, Relaxed)) {
            (true, ticks) => ticks > MOST_WORK_TICKS,
            (false, ticks) => ticks > MOST_TICKS || super::cpu_ns() > MOST_SPINNING_NS,
        };
        if is_overdue {
            libc::_exit(1);
        }
    }
}
