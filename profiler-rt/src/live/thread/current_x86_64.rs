//! The calling thread's recorder, for x86-64 Linux and Windows.

use super::{Recorder, UNATTACHED};
use std::arch::asm;
use std::sync::atomic::AtomicPtr;

/// A thread-local by virtue of its section, to be reached only by assembly. In a library, `thread_local!`
/// compiles to a call that clobbers registers, even though the linker removes it. On windows-gnu it allocates.
#[cfg_attr(not(windows), unsafe(link_section = ".tdata.profiler_rt"))]
#[cfg_attr(windows, unsafe(link_section = ".tls$"))]
pub static RECORDER: AtomicPtr<Recorder> = AtomicPtr::new((&raw const UNATTACHED).cast_mut());

#[cfg(not(windows))]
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

#[cfg(not(windows))]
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

/// The calling thread's copy of `RECORDER`, which lasts until that thread has ended.
#[cfg(windows)]
#[inline(always)]
pub fn slot() -> &'static AtomicPtr<Recorder> {
    let slot: *const AtomicPtr<Recorder>;
    // SAFETY: the thread's record points to its thread-locals, of which the loader has said which block is ours.
    unsafe {
        asm!(
            "mov {index:e}, dword ptr [rip + _tls_index]",
            "mov {slot}, qword ptr gs:[0x58]",
            "mov {slot}, qword ptr [{slot} + 8 * {index}]",
            "lea {slot}, [{slot} + {tls}@SECREL32]",
            tls = sym RECORDER,
            index = out(reg) _,
            slot = out(reg) slot,
            options(nostack, readonly, preserves_flags),
        );
        &*slot
    }
}

#[cfg(windows)]
#[inline(always)]
pub fn recorder() -> &'static Recorder {
    // SAFETY: it always holds a `&'static Recorder`.
    unsafe { &*slot().load(std::sync::atomic::Ordering::Relaxed) }
}

#[cfg(windows)]
pub fn set_recorder(recorder: &'static Recorder) {
    slot().store(std::ptr::from_ref(recorder).cast_mut(), std::sync::atomic::Ordering::Relaxed);
}
