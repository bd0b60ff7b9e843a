//! Clocks, threads and hooks. All of it is safe in a signal handler and before `main`, and none allocates.

use crate::live::base::Word;
use crate::live::base::os::{is_sandboxed, unless_sandboxed};
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

pub const THREAD_NAME_BYTES: usize = if cfg!(target_os = "linux") { 16 } else { 64 };

/// The id of the process that the runtime's figures belong to, or 0 before the start.
static PROCESS_ID: Word = Word::new(0);
/// The C library's record of that process's first thread, if the start or a fork was on it.
static MAIN_THREAD: Word = Word::new(0);
/// The reading of the monotonic clock from when it could last be read, or 0.
pub static STOPPED_AT_NS: Word = Word::new(0);

#[cfg(target_os = "linux")]
use libc::__errno_location as errno_location;
#[cfg(not(target_os = "linux"))]
use libc::__error as errno_location;

#[inline]
pub fn errno() -> libc::c_int {
    // SAFETY: the C library gives each thread a valid pointer to its own.
    unsafe { *errno_location() }
}

#[inline]
pub fn set_errno(value: libc::c_int) {
    // SAFETY: as above.
    unsafe { *errno_location() = value };
}

/// Runs `work`, and leaves `errno` as it was.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let (saved, result) = (errno(), work());
    set_errno(saved);
    result
}

/// An address above the calling thread's stack, and below the next: the C library keeps its record of a thread there.
/// The main thread's stack is above everything, which 0 stands for.
pub fn stack_top() -> usize {
    if is_main_thread() { 0 } else { own_record() as usize }
}

/// One of the clocks of CPU time, or 0.
pub fn cpu_clock_ns(clock: libc::clockid_t) -> u64 {
    if is_sandboxed() { 0 } else { clock_ns(clock) }
}

fn clock_ns(clock: libc::clockid_t) -> u64 {
    // SAFETY: zeroes are a valid `timespec`, which is all that the call writes.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(clock, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn monotonic_ns() -> u64 {
    if let stopped_at_ns @ 1.. = STOPPED_AT_NS.get() {
        return stopped_at_ns;
    }
    // On macOS that steps by microseconds, which is too coarse for the first estimate of the counter's rate.
    #[cfg(not(target_vendor = "apple"))]
    return clock_ns(libc::CLOCK_MONOTONIC);
    #[cfg(target_vendor = "apple")]
    return clock_ns(libc::CLOCK_UPTIME_RAW);
}

/// The CPU time of the calling thread, or 0.
pub fn own_cpu_ns() -> u64 {
    cpu_clock_ns(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The CPU time of all this process's threads, or 0.
pub fn cpu_ns() -> u64 {
    cpu_clock_ns(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// Shows `read` the value of an environment variable, if it is set.
pub fn with_variable<T>(name: &str, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut terminated = [0u8; 64];
    terminated[..63].get_mut(..name.len())?.copy_from_slice(name.as_bytes());
    // SAFETY: `getenv` returns null or a C string, which lasts until the environment is changed. Changing it while
    // another thread reads it is the changer's fault, as `std::env::set_var` documents.
    unsafe {
        let value = libc::getenv(terminated.as_ptr().cast());
        (!value.is_null()).then(|| read(CStr::from_ptr(value).to_bytes()))
    }
}

/// Shows `read` the current directory, if there is one.
pub fn with_current_directory<T>(read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut buffer = [0u8; libc::PATH_MAX as usize];
    // SAFETY: the call writes within the length that it is given.
    let found = !is_sandboxed() && unsafe { !libc::getcwd(buffer.as_mut_ptr().cast(), buffer.len()).is_null() };
    CStr::from_bytes_until_nul(&buffer).ok().filter(|_| found).map(|path| read(path.to_bytes()))
}

pub fn path_from(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Whether the program was started with rights that its caller lacks: by setuid, setgid or file capabilities.
pub fn is_privileged() -> bool {
    // SAFETY: the call takes a plain number.
    #[cfg(target_os = "linux")]
    return unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    // SAFETY: the call takes nothing and cannot fail.
    #[cfg(not(target_os = "linux"))]
    return unsafe { libc::issetugid() } != 0;
}

/// Notes which process this is, at the start and after a fork.
pub fn note_process() {
    note_process_as(if is_sandboxed() { process_id() + 1 } else { std::process::id() });
}

/// The same, for one that knows its id.
pub fn note_process_as(id: u32) {
    PROCESS_ID.set(id.into());
    MAIN_THREAD.set(0);
    MAIN_THREAD.set(if is_sandboxed() || is_main_thread() { own_record() } else { 0 });
}

/// The address of the C library's record of the calling thread.
#[inline]
pub fn own_record() -> u64 {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { libc::pthread_self() as usize as u64 }
}

/// The process that was last noted.
pub fn process_id() -> u32 {
    PROCESS_ID.get() as u32
}

/// Whether this is another: the child of `vfork`, or of a fork that passed no hook.
pub fn is_unnoted_child() -> bool {
    !is_sandboxed() && std::process::id() != process_id()
}

/// Whether `process` still runs. It is known to have been the parent, or not.
pub fn is_running(process: u32, was_parent: bool) -> bool {
    // SAFETY: signal 0 is not sent; the call only checks that it could be.
    let is_reachable = || unsafe { libc::kill(process as libc::pid_t, 0) == 0 };
    match was_parent {
        _ if is_sandboxed() => true,
        true => std::os::unix::process::parent_id() == process,
        false => is_reachable() || std::io::Error::last_os_error().raw_os_error() == Some(libc::EPERM),
    }
}

/// Shows `read` the path of the executable, where that takes no allocation.
pub fn with_executable<T>(read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut buffer = [0u8; libc::PATH_MAX as usize];
    // SAFETY: the call writes within the length that it is given.
    let ask = || unsafe { libc::readlink(c"/proc/self/exe".as_ptr(), buffer.as_mut_ptr().cast(), buffer.len()) };
    let length = unless_sandboxed(ask)?;
    Some(read(&buffer[..usize::try_from(length).ok()?]))
}

/// The calling thread's name, padded with zeroes.
pub fn thread_name() -> [u8; THREAD_NAME_BYTES] {
    let mut name = [0; THREAD_NAME_BYTES];
    if !is_sandboxed() {
        // SAFETY: the call writes within the length that it is given.
        unsafe { libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), name.len()) };
    }
    name
}

/// The kernel's id for the calling thread, or 0.
#[cfg(target_os = "linux")]
pub fn thread_id() -> libc::pid_t {
    // SAFETY: the call takes nothing and cannot fail.
    if is_sandboxed() { 0 } else { unsafe { libc::syscall(libc::SYS_gettid) as libc::pid_t } }
}

pub fn is_main_thread() -> bool {
    #[cfg(target_os = "linux")]
    return match MAIN_THREAD.get() {
        0 => thread_id() as u32 == process_id(),
        main => main == own_record(),
    };
    // SAFETY: the call takes nothing and cannot fail.
    #[cfg(not(target_os = "linux"))]
    return unsafe { libc::pthread_main_np() } == 1;
}

/// Starts a thread, and says whether it did. One of Rust's threads would take the id that the program's first is to have.
pub fn spawn_thread(run: extern "C" fn(*mut c_void) -> *mut c_void) -> bool {
    // SAFETY: zeroes are a valid `pthread_t`, which is all that the call writes, and `run` does not unwind.
    unsafe {
        let mut thread: libc::pthread_t = std::mem::zeroed();
        libc::pthread_create(&mut thread, ptr::null(), run, ptr::null_mut()) == 0 && libc::pthread_detach(thread) == 0
    }
}

pub fn install_fork_hooks(
    before: extern "C" fn(),
    in_parent: Option<unsafe extern "C" fn()>,
    in_child: extern "C" fn(),
) {
    // SAFETY: the hooks do not unwind, and the C library forgets those of a library that is unloaded.
    unsafe { libc::pthread_atfork(Some(before), in_parent, Some(in_child)) };
}

/// `hook` also runs if this code is in a library that gets unloaded.
pub fn install_process_exit_hook(hook: extern "C" fn()) {
    // SAFETY: the hook is a plain function that does not unwind.
    unsafe { libc::atexit(hook) };
}
