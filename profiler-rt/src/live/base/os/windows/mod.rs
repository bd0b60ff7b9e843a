//! Windows. Ctrl-C ends a program through `ExitProcess` there, and so needs no handler.

use super::{FileId, Stream};
use std::cell::Cell;
use std::ffi::c_void;
use std::io;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use windows_sys::Win32::Foundation::{FILETIME, GetLastError, HANDLE, INVALID_HANDLE_VALUE, SetLastError};
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{self, GetConsoleMode, GetStdHandle, WriteConsoleW};
use windows_sys::Win32::System::Environment::{GetCurrentDirectoryW, GetEnvironmentVariableW};
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc};
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetCurrentThreadId, GetProcessTimes};

/// Asking Windows for a thread's name allocates, so threads have none.
pub const THREAD_NAME_BYTES: usize = 0;
/// Longer values of variables are ignored.
const MAX_TEXT_UNITS: usize = 2048;

static PROCESS_EXIT: OnceLock<extern "C" fn()> = OnceLock::new();
static THREAD_EXIT: OnceLock<extern "C" fn(*mut c_void)> = OnceLock::new();
static MAIN_THREAD: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static EXIT_TOKEN: Cell<*const c_void> = const { Cell::new(ptr::null()) };
}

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

/// Every other stack is taken to lie below the thread's own.
pub fn stack_top() -> usize {
    0
}

pub fn is_on_signal_stack() -> bool {
    false
}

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
    [kernel, user].iter().map(|time| (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)) * 100).sum()
}

/// The most memory that this process has had in RAM.
pub fn peak_resident_bytes() -> Option<u64> {
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    // SAFETY: the call writes within the length that it is given.
    let has_read =
        unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size_of_val(&counters) as u32) };
    (has_read != 0).then_some(counters.PeakWorkingSetSize as u64)
}

/// Shows `read`, as UTF-8, what `fetch` puts in a buffer. It returns the length, or `None` if there is nothing.
fn with_text<T>(fetch: impl FnOnce(&mut [u16]) -> Option<u32>, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let (mut wide, mut bytes, mut length) = ([0; MAX_TEXT_UNITS], [0; 3 * MAX_TEXT_UNITS], 0);
    let units = fetch(&mut wide)? as usize;
    for character in char::decode_utf16(wide.get(..units)?.iter().copied()) {
        length += character.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut bytes[length..]).len();
    }
    Some(read(&bytes[..length]))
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

pub fn thread_name() -> [u8; THREAD_NAME_BYTES] {
    []
}

pub fn is_main_thread() -> bool {
    thread_id() == MAIN_THREAD.load(Relaxed)
}

fn thread_id() -> u32 {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { GetCurrentThreadId() }
}

/// The loader calls this for every thread that ends, and for the process. `atexit` would miss `process::exit`.
/// Its section sorts after that of Rust's thread-local destructors.
#[used]
#[unsafe(link_section = ".CRT$XLY")]
static TLS_CALLBACK: extern "system" fn(*mut c_void, u32, *mut c_void) = {
    extern "system" fn callback(_module: *mut c_void, reason: u32, _reserved: *mut c_void) {
        const PROCESS_DETACH: u32 = 0;
        const THREAD_DETACH: u32 = 3;
        match (reason, PROCESS_EXIT.get(), THREAD_EXIT.get()) {
            (PROCESS_DETACH, Some(hook), _) => hook(),
            (THREAD_DETACH, _, Some(hook)) => {
                while let Some(token) = NonNull::new(EXIT_TOKEN.replace(ptr::null()).cast_mut()) {
                    hook(token.as_ptr());
                }
            }
            _ => {}
        }
    }
    callback
};

pub fn install_process_exit_hook(hook: extern "C" fn()) {
    PROCESS_EXIT.get_or_init(|| hook);
}

pub fn install_thread_exit_hook(hook: extern "C" fn(*mut c_void)) {
    MAIN_THREAD.store(thread_id(), Relaxed);
    THREAD_EXIT.get_or_init(|| hook);
}

pub fn call_at_thread_exit(token: *const c_void) {
    EXIT_TOKEN.set(token);
}

/// The loader forgets the callback of a library that it unloads.
pub fn remove_thread_exit_hook() {}

/// No signal interrupts a thread here.
pub struct BlockedSignals;

impl BlockedSignals {
    pub fn all() -> Self {
        BlockedSignals
    }

    pub fn all_but_requests_to_stop() -> Self {
        BlockedSignals
    }
}

/// Nor does a failed write raise one.
pub struct IgnoredWriteSignals;

impl IgnoredWriteSignals {
    pub fn new() -> Self {
        IgnoredWriteSignals
    }
}

impl Stream {
    fn handle(self) -> HANDLE {
        // SAFETY: the call takes a plain number.
        unsafe {
            GetStdHandle(if self == Stream::Stdout { Console::STD_OUTPUT_HANDLE } else { Console::STD_ERROR_HANDLE })
        }
    }

    fn console_mode(self) -> Option<u32> {
        let mut mode = 0;
        // SAFETY: the call accepts any handle, and writes one number.
        (unsafe { GetConsoleMode(self.handle(), &mut mode) } != 0).then_some(mode)
    }

    /// What the stream is open on, if anything.
    pub fn file_id(self) -> Option<FileId> {
        Some(self.handle())
            .filter(|&handle| !handle.is_null() && handle != INVALID_HANDLE_VALUE)
            .map(|handle| [handle.addr() as u64, 0])
    }

    /// Whether it is a console that understands colours.
    pub fn is_terminal(self) -> bool {
        self.console_mode().is_some_and(|mode| mode & Console::ENABLE_VIRTUAL_TERMINAL_PROCESSING != 0)
    }

    pub fn write_all(self, text: &str) -> io::Result<()> {
        text.split_inclusive('\n').try_for_each(|line| {
            let (wide, mut written) = (line.encode_utf16().collect::<Vec<u16>>(), 0);
            // SAFETY: each call reads within the length that it is given, and writes one number.
            let succeeded = unsafe {
                match self.console_mode() {
                    Some(_) => {
                        WriteConsoleW(self.handle(), wide.as_ptr(), wide.len() as u32, &mut written, ptr::null())
                    }
                    None => WriteFile(self.handle(), line.as_ptr(), line.len() as u32, &mut written, ptr::null_mut()),
                }
            };
            if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
        })
    }
}
