//! Handing a message to a fresh copy of this program, which has a sound heap. Nothing here allocates, but in the copy.

use super::{map, with_variable};
use crate::live::wire::Sink;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::ptr::NonNull;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

/// Set in the copy, to the descriptor that holds the message.
const VARIABLE: &str = "PROFILER_RT_LAST_REPORT";
const BUFFER_BYTES: usize = if cfg!(target_pointer_width = "64") { 4 << 30 } else { 64 << 20 };

static RUNNING_COPY: AtomicI32 = AtomicI32::new(0);

/// Room for a message. Only what is written takes up memory, and what does not fit is dropped.
pub struct Buffer {
    start: NonNull<u8>,
    capacity: usize,
    length: usize,
}

impl Buffer {
    /// As large as the limits on address space allow.
    pub fn new() -> Option<Buffer> {
        (0..12)
            .map(|halvings| BUFFER_BYTES >> halvings)
            .find_map(|capacity| Some(Buffer { start: map(capacity)?, capacity, length: 0 }))
    }

    pub fn written(&self) -> &'static [u8] {
        // SAFETY: these bytes are mapped, are never unmapped, and are not written again.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.length) }
    }
}

impl Sink for Buffer {
    fn raw(&mut self, bytes: &[u8]) {
        let fitting = bytes.len().min(self.capacity - self.length);
        // SAFETY: the target is within the mapping, and past all that `written` has handed out.
        unsafe { self.start.add(self.length).copy_from_nonoverlapping(NonNull::from(bytes).cast(), fitting) };
        self.length += fitting;
    }
}

/// Runs a copy on `message`, waits for it, and says whether it could be started.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn run_in_fresh_copy(message: &[u8]) -> bool {
    use crate::live::record::{Arena, ShortText};
    use std::ffi::c_char;
    use std::io::{Seek, Write};
    use std::ptr;

    unsafe extern "C" {
        static environ: *const *const c_char;
    }
    // SAFETY: the call takes a C string.
    let descriptor = if is_in_main_program() { unsafe { libc::memfd_create(c"profile".as_ptr(), 0) } } else { -1 };
    if descriptor < 0 {
        return false;
    }
    // SAFETY: the descriptor is new, and ours alone.
    let mut file = unsafe { std::fs::File::from_raw_fd(descriptor) };
    let setting = ShortText::<64>::of(&format_args!("{VARIABLE}={descriptor}\0"));
    // SAFETY: `environ` is null, or an array of C strings that ends in a null.
    let inherited = |index: usize| unsafe { if environ.is_null() { ptr::null() } else { *environ.add(index) } };
    let length = (0..).take_while(|&index| !inherited(index).is_null()).count();
    let variable = |index: usize| if index == 0 { setting.as_str().as_ptr().cast() } else { inherited(index - 1) };
    let Some(variables) = Arena::new().keep_slice(length + 2, variable) else { return false };
    if file.write_all(message).and_then(|()| file.rewind()).is_err() {
        return false;
    }

    let (program, mut copy) = (c"/proc/self/exe".as_ptr(), 0);
    let arguments = [program, ptr::null()];
    // The copy inherits this, and so outlives a signal to the whole group.
    let signals = super::BlockedSignals::all();
    // SAFETY: both arrays hold C strings and end in a null. With no file actions, glibc's `posix_spawn` takes no lock.
    let failure = unsafe {
        libc::posix_spawn(
            &mut copy,
            program,
            ptr::null(),
            ptr::null(),
            arguments.as_ptr().cast(),
            variables.as_ptr().cast(),
        )
    };
    RUNNING_COPY.store(if failure == 0 { copy } else { 0 }, SeqCst);
    drop(signals);
    let mut status = 0;
    let was_interrupted = || std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted;
    // SAFETY: the call writes only the status.
    let mut must_wait_again = || unsafe { libc::waitpid(copy, &mut status, 0) } < 0 && was_interrupted();
    while failure == 0 && must_wait_again() {}
    RUNNING_COPY.store(0, SeqCst);
    // 127 is how a program that could not be loaded ends.
    failure == 0 && !(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) == 127)
}

/// Whether this code is part of the executable. Otherwise a copy would not stop short of its `main`.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn is_in_main_program() -> bool {
    // SAFETY: the kernel's program headers are mapped for as long as the process lives.
    let (headers, loader) = unsafe {
        let first = libc::getauxval(libc::AT_PHDR) as *const ProgramHeader;
        (std::slice::from_raw_parts(first, libc::getauxval(libc::AT_PHNUM) as usize), libc::getauxval(libc::AT_BASE))
    };
    let Some(table) = headers.iter().find(|header| header.p_type == libc::PT_PHDR) else { return false };
    let own_address = (is_in_main_program as fn() -> bool as usize)
        .wrapping_sub(headers.as_ptr().addr())
        .wrapping_add(table.p_vaddr as usize);
    let holds_us = |header: &ProgramHeader| {
        header.p_type == libc::PT_LOAD && own_address.wrapping_sub(header.p_vaddr as usize) < header.p_memsz as usize
    };
    // If the loader was run by hand, it is the executable.
    let was_run_directly = loader != 0 || headers.iter().all(|header| header.p_type != libc::PT_INTERP);
    was_run_directly && headers.iter().any(holds_us)
}

#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "32"))]
type ProgramHeader = libc::Elf32_Phdr;
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
type ProgramHeader = libc::Elf64_Phdr;

/// Only glibc is known to start a program safely from a signal handler.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn run_in_fresh_copy(_: &[u8]) -> bool {
    false
}

pub fn stop_fresh_copy() {
    if let copy @ 1.. = RUNNING_COPY.load(SeqCst) {
        // SAFETY: the call takes plain numbers.
        unsafe { libc::kill(copy, libc::SIGKILL) };
    }
}

/// If this process is such a copy, passes `serve` the message and exits, within `seconds`.
pub fn serve_if_fresh_copy(seconds: u32, serve: impl FnOnce(&'static [u8])) {
    let descriptor = with_variable(VARIABLE, |value| str::from_utf8(value).ok()?.parse().ok()).flatten();
    let Some(descriptor) = descriptor.filter(|_| !super::is_privileged()) else { return };
    super::die_after(seconds, libc::SIGKILL);
    let mut message = Vec::new();
    // SAFETY: the descriptor was left open for this purpose.
    if unsafe { std::fs::File::from_raw_fd(descriptor) }.read_to_end(&mut message).is_ok() {
        serve(message.leak());
    }
    // SAFETY: this only ends the process, before any of the program's own code has run.
    unsafe { libc::_exit(0) }
}
