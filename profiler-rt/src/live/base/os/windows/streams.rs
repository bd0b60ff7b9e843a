//! The standard streams, reached without Rust's locks and buffers.

use crate::live::base::os::{FileId, Stream};
use std::ffi::c_void;
use std::{io, ptr};
use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_PIPE, GetFileType, WriteFile};
use windows_sys::Win32::System::Console::{self, GetConsoleMode, GetStdHandle, WriteConsoleW};
use windows_sys::Win32::System::IO::CancelIoEx;
use windows_sys::Win32::System::Threading::{CreateTimerQueueTimer, DeleteTimerQueueTimer};

/// How long to wait for a full pipe. Its reader may be waiting for this program to end.
const PATIENCE_MS: u32 = 5_000;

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

    pub fn columns(self) -> Option<usize> {
        let mut screen = Console::CONSOLE_SCREEN_BUFFER_INFO::default();
        // SAFETY: the call accepts any handle, and writes one such record.
        let is_console = unsafe { Console::GetConsoleScreenBufferInfo(self.handle(), &mut screen) } != 0;
        usize::try_from(screen.srWindow.Right - screen.srWindow.Left + 1).ok().filter(|_| is_console)
    }

    pub fn write_all(self, text: &str) -> io::Result<()> {
        text.split_inclusive('\n').try_for_each(|line| {
            let (wide, mut written) = (line.encode_utf16().collect::<Vec<u16>>(), 0);
            // SAFETY: each call reads within the length that it is given, and writes one number.
            self.with_patience(|| unsafe {
                match self.console_mode() {
                    Some(_) => {
                        WriteConsoleW(self.handle(), wide.as_ptr(), wide.len() as u32, &mut written, ptr::null())
                    }
                    None => WriteFile(self.handle(), line.as_ptr(), line.len() as u32, &mut written, ptr::null_mut()),
                }
            })
        })
    }

    /// Runs `write`, which gives 0 for failure, and cancels it if it waits for a pipe too long.
    fn with_patience(self, write: impl FnOnce() -> i32) -> io::Result<()> {
        unsafe extern "system" fn cancel(pipe: *mut c_void, _: bool) {
            // SAFETY: the call accepts any handle.
            unsafe { CancelIoEx(pipe, ptr::null()) };
        }
        let (handle, queue, mut timer) = (self.handle(), ptr::null_mut(), ptr::null_mut());
        // SAFETY: the calls write only the timer's handle, and the timer is ours to delete.
        unsafe {
            let has_timer = !super::is_detaching()
                && GetFileType(handle) == FILE_TYPE_PIPE
                && CreateTimerQueueTimer(&mut timer, queue, Some(cancel), handle, PATIENCE_MS, 0, 0) != 0;
            let outcome = if write() == 0 { Err(io::Error::last_os_error()) } else { Ok(()) };
            if has_timer {
                DeleteTimerQueueTimer(queue, timer, INVALID_HANDLE_VALUE);
            }
            outcome
        }
    }
}
