//! The calling thread's recorder, for x86-64 Linux.

use super::{Recorder, UNATTACHED};
use std::arch::asm;
use std::sync::atomic::AtomicPtr;

/// A thread-local by virtue of its section, to be reached only by assembly. In a library, `thread_local!`
/// compiles to a call that clobbers registers, even though the linker removes it.
#[unsafe(link_section = ".tdata.profiler_rt")]
pub static RECORDER: AtomicPtr<Recorder> = AtomicPtr::new((&raw const UNATTACHED).cast_mut());

#[inline(always)]
pub fn recorder() -> &'static Recorder {
    let recorder: *const Recorder;
    // SAFETY: this is the initial-exec sequence for reading `RECORDER`, which always holds a `&'static Recorder`.
    unsafe {
        asm!(
            "mov {recorder}, qword ptr [rip + {tls}@GOTTPOFF]",
            "mov {recorder}, qword ptr fs:[{recorder}]",
            tls = sym RECORDER,
            recorder = out(reg) recorder,
            options(nostack, readonly, preserves_flags),
        );
        &*recorder
    }
}

pub fn set_recorder(recorder: &'static Recorder) {
    // SAFETY: this writes the calling thread's copy of `RECORDER`, and nothing else.
    unsafe {
        asm!(
            "mov {offset}, qword ptr [rip + {tls}@GOTTPOFF]",
            "mov qword ptr fs:[{offset}], {recorder}",
            tls = sym RECORDER,
            offset = out(reg) _,
            recorder = in(reg) recorder,
            options(nostack, preserves_flags),
        );
    }
}
