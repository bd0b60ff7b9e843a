//! Letting `pthread_cancel` and `pthread_exit` unwind through functions with probes.
//!
//! They are declared not to unwind, and so are the calls in which a thread can be cancelled. A function with nothing to drop is
//! passed over all the same. One with a probe's guard has a table, and Rust aborts for a call that is not in it. Only that
//! is changed here: destructors run wherever they would have.

use crate::live::base::{SharedU64, os};
use libc::c_int;

type Personality = unsafe extern "C" fn(c_int, c_int, u64, usize, usize) -> c_int;

/// From the Itanium ABI's `unwind.h`.
const FORCE_UNWIND: c_int = 8;
const FATAL_PHASE2_ERROR: c_int = 2;
const CONTINUE_UNWIND: c_int = 8;

static RUSTS_OWN: SharedU64 = SharedU64::new(0);

pub fn start() {
    // SAFETY: the symbol, where there is one, is the writable pointer by which this module's tables name that routine.
    // Nothing of the module is being unwound at load time.
    if let Some(pointer) = unsafe { os::weak_symbol!("DW.ref.rust_eh_personality", *mut u64).as_mut() } {
        RUSTS_OWN.set(std::mem::replace(pointer, personality as Personality as usize as u64));
    }
}

unsafe extern "C" fn personality(version: c_int, actions: c_int, class: u64, exception: usize, frame: usize) -> c_int {
    // SAFETY: that is the routine which the unwinder would have called, with these arguments.
    let verdict = unsafe {
        std::mem::transmute::<usize, Personality>(RUSTS_OWN.get() as usize)(version, actions, class, exception, frame)
    };
    if actions & FORCE_UNWIND != 0 && verdict == FATAL_PHASE2_ERROR { CONTINUE_UNWIND } else { verdict }
}
