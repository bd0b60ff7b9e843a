//! The clock, and what the system says that this process has used. None of it allocates.

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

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

/// Windows keeps no such sum.
pub fn children_cpu_ns() -> u64 {
    0
}
