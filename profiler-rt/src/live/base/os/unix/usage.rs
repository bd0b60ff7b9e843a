//! What the system says that this process has used. Nothing here allocates.

use crate::live::base::os;
#[cfg(target_os = "linux")]
use crate::live::base::{SharedU64, ShortText};

/// The mode of seccomp when a file of `/proc` was first wanted, plus two; or 0.
#[cfg(target_os = "linux")]
static FIRST_SECCOMP_MODE: SharedU64 = SharedU64::new(0);

/// Whether files can be opened as safely as at the first call. A filter may have come by a way that has no hook.
#[cfg(target_os = "linux")]
pub fn may_open_files() -> bool {
    if os::is_sandboxed() {
        return false;
    }
    // SAFETY: the call takes a plain number.
    let mode = (unsafe { libc::prctl(libc::PR_GET_SECCOMP) } + 2) as u64;
    if FIRST_SECCOMP_MODE.get() == 0 {
        FIRST_SECCOMP_MODE.set(mode);
    }
    FIRST_SECCOMP_MODE.get() == mode
}

/// The start of a file in `/proc/self`.
#[cfg(target_os = "linux")]
pub fn read_proc<'a>(name: std::fmt::Arguments, buffer: &'a mut [u8]) -> Option<&'a str> {
    let path = may_open_files().then(|| ShortText::<64>::of(&format_args!("/proc/self/{name}\0")))?;
    // By number, so as to pass no hook and be no point at which a thread is cancelled.
    // SAFETY: the path is a C string, the read is within the length that it is given, and the descriptor is ours.
    let length = super::keeping_errno(|| unsafe {
        let file = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_str().as_ptr(), libc::O_CLOEXEC);
        (file >= 0).then_some(())?;
        let length = libc::syscall(libc::SYS_read, file, buffer.as_mut_ptr(), buffer.len());
        libc::syscall(libc::SYS_close, file);
        usize::try_from(length).ok()
    })?;
    // The first line of `status` has the program's name, which may be any bytes.
    buffer[..length].utf8_chunks().map(|chunk| chunk.valid()).max_by_key(|text| text.len())
}

/// The most memory that it has had in RAM. `getrusage` would include the program that this one replaced, such as cargo.
#[cfg(target_os = "linux")]
pub fn peak_resident_bytes() -> Option<u64> {
    let mut buffer = [0; 2048];
    let (_, rest) = read_proc(format_args!("status"), &mut buffer)?.split_once("VmHWM:")?;
    Some(rest.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

/// The most memory that it has had in RAM.
#[cfg(not(target_os = "linux"))]
pub fn peak_resident_bytes() -> Option<u64> {
    // macOS counts in bytes.
    usage_of(libc::RUSAGE_SELF).map(|usage| usage.ru_maxrss as u64)
}

/// What `getrusage` says, unless that is forbidden.
fn usage_of(who: libc::c_int) -> Option<libc::rusage> {
    // SAFETY: zeroes are a valid `rusage`, which is all that the call writes.
    super::keeping_errno(|| unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (!os::is_sandboxed() && libc::getrusage(who, &mut usage) == 0).then_some(usage)
    })
}

fn cpu_ns_in(usage: &libc::rusage) -> u64 {
    let ns = |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1_000;
    ns(usage.ru_utime) + ns(usage.ru_stime)
}

/// The CPU time of the children that it has waited for, or 0.
pub fn children_cpu_ns() -> u64 {
    usage_of(libc::RUSAGE_CHILDREN).map_or(0, |usage| cpu_ns_in(&usage))
}

/// How many page faults it has had, or 0.
pub fn page_faults() -> u64 {
    usage_of(libc::RUSAGE_SELF).map_or(0, |usage| (usage.ru_minflt + usage.ru_majflt) as u64)
}

/// The calling thread's CPU time as of the last tick or switch, how often it has gone to sleep, and how often it has been preempted.
#[cfg(target_os = "linux")]
pub fn thread_usage() -> Option<[u64; 3]> {
    usage_of(libc::RUSAGE_THREAD).map(|usage| [cpu_ns_in(&usage), usage.ru_nvcsw as u64, usage.ru_nivcsw as u64])
}

/// The CPU time of the thread with that id, or 0.
#[cfg(target_os = "linux")]
pub fn thread_cpu_ns(id: u64) -> u64 {
    // This is how `posix-timers.h` numbers its clock.
    os::cpu_clock_ns(!(id as libc::clockid_t) << 3 | 6)
}

/// How long that thread has been ready to run without a core. This takes a descriptor for a moment.
#[cfg(target_os = "linux")]
pub fn thread_ready_ns(id: u64) -> Option<u64> {
    read_proc(format_args!("task/{id}/schedstat"), &mut [0; 64])?.split(' ').nth(1)?.parse().ok()
}

/// How many of the `bytes` from `address` on are in pages that take no RAM, or 0 if that is unknown.
#[cfg(target_os = "linux")]
pub fn absent_bytes(address: usize, bytes: usize) -> u64 {
    // systemd's usual filter kills for the call. No container's does, and the tool is not run as a service.
    let is_allowed = FIRST_SECCOMP_MODE.get() == 2 || crate::live::base::settings::get().collection.is_some();
    if !is_allowed || os::is_sandboxed() {
        return 0;
    }
    let (page, mut states) = (os::page_bytes(), [0u8; 256]);
    let (start, end, step) = (address.next_multiple_of(page), (address + bytes) / page * page, page * states.len());
    let absent = (start..end).step_by(step).map_while(|at| {
        let states = &mut states[..step.min(end - at) / page];
        // SAFETY: the call writes a byte for each page.
        let failure =
            super::keeping_errno(|| unsafe { libc::mincore(at as _, states.len() * page, states.as_mut_ptr()) });
        (failure == 0).then(|| states.iter().filter(|&state| state & 1 == 0).count())
    });
    (absent.sum::<usize>() * page) as u64
}
