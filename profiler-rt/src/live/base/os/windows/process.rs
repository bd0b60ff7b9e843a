//! Memory, clocks and the environment. None of it allocates.

use crate::live::base::ShortText;
use std::fmt::{self, Write};
use std::path::Path;
use std::ptr::{self, NonNull};
use windows_sys::Win32::Foundation::{FILETIME, GetLastError, SetLastError};
use windows_sys::Win32::System::Environment::{GetCurrentDirectoryW, GetEnvironmentVariableW};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

/// Longer values of variables are ignored.
const MAX_TEXT_UNITS: usize = 2048;

/// Runs `work`, and leaves the thread's last error as it was.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the call only reads a thread-local number.
    let saved = unsafe { GetLastError() };
    let result = work();
    // SAFETY: the call only writes it.
    unsafe { SetLastError(saved) };
    result
}

/// Zeroed memory, which takes up physical room only where it is written.
pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    // SAFETY: an allocation at an address of the system's choice touches no existing memory.
    let allocate = || unsafe { VirtualAlloc(ptr::null(), bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
    NonNull::new(keeping_errno(allocate).cast())
}

/// # Safety
/// This must be one whole mapping of ours, which nothing uses any more.
pub unsafe fn unmap(start: NonNull<u8>, _: usize) {
    // SAFETY: the caller vouches for it.
    unsafe { VirtualFree(start.as_ptr().cast(), 0, MEM_RELEASE) };
}

pub use std::process::id as process_id;

pub fn monotonic_ns() -> u64 {
    let (mut ticks, mut per_second) = (0, 1);
    // SAFETY: each call writes one number.
    unsafe {
        QueryPerformanceCounter(&mut ticks);
        QueryPerformanceFrequency(&mut per_second);
    }
    (ticks as u128 * 1_000_000_000 / per_second as u128) as u64
}

/// The CPU time of all this process's threads.
pub fn cpu_ns() -> u64 {
    let [mut created, mut ended, mut kernel, mut user] = [FILETIME { dwLowDateTime: 0, dwHighDateTime: 0 }; 4];
    // SAFETY: the call writes the four times.
    unsafe { GetProcessTimes(GetCurrentProcess(), &mut created, &mut ended, &mut kernel, &mut user) };
    ns_of(kernel) + ns_of(user)
}

pub fn ns_of(time: FILETIME) -> u64 {
    (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)) * 100
}

/// The most memory that this process has had in RAM.
pub fn peak_resident_bytes() -> Option<u64> {
    Some(memory_counters()?.PeakWorkingSetSize as u64)
}

/// How many page faults it has had, or 0.
pub fn page_faults() -> u64 {
    memory_counters().map_or(0, |counters| counters.PageFaultCount.into())
}

fn memory_counters() -> Option<PROCESS_MEMORY_COUNTERS> {
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    // SAFETY: the call writes within the length that it is given.
    let has_read =
        unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size_of_val(&counters) as u32) };
    (has_read != 0).then_some(counters)
}

/// A text of the system's.
pub struct Wide<'a>(pub &'a [u16]);

impl fmt::Display for Wide<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut characters = char::decode_utf16(self.0.iter().copied());
        characters.try_for_each(|character| formatter.write_char(character.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}

/// Shows `read`, as UTF-8, what `fetch` puts in a buffer. It returns the length, or `None` if there is nothing.
fn with_text<T>(fetch: impl FnOnce(&mut [u16]) -> Option<u32>, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut wide = [0; MAX_TEXT_UNITS];
    let units = fetch(&mut wide)? as usize;
    Some(read(ShortText::<{ 3 * MAX_TEXT_UNITS }>::of(&Wide(wide.get(..units)?)).as_str().as_bytes()))
}

/// Shows `read` the value of an environment variable, if it is set.
pub fn with_variable<T>(name: &str, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut terminated = [0; 64];
    terminated[..63].iter_mut().zip(name.encode_utf16()).for_each(|(place, unit)| *place = unit);
    // SAFETY: the name ends in a zero, and the call writes within the length that it is given.
    let fetch = |buffer: &mut [u16]| unsafe {
        SetLastError(0);
        Some(GetEnvironmentVariableW(terminated.as_ptr(), buffer.as_mut_ptr(), buffer.len() as u32))
            .filter(|_| GetLastError() == 0)
    };
    with_text(fetch, read)
}

/// Shows `read` the current directory, if there is one.
pub fn with_current_directory<T>(read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    // SAFETY: the call writes within the length that it is given.
    with_text(|buffer| Some(unsafe { GetCurrentDirectoryW(buffer.len() as u32, buffer.as_mut_ptr()) }), read)
}

pub fn path_from(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or_default())
}

/// Windows has no setuid programs.
pub fn is_privileged() -> bool {
    false
}

/// Windows keeps no such sum.
pub fn children_cpu_ns() -> u64 {
    0
}
