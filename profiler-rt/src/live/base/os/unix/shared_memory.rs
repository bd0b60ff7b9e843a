//! Memory that other processes share. All of it is safe in a signal handler and before `main`.

use super::mapping::{ALIGNMENT, largest, map_as};
use super::unmap;
use crate::live::base::os::{is_sandboxed, unless_sandboxed};
use std::ptr::NonNull;
#[cfg(target_os = "linux")]
use {super::bytes_to_set_aside, super::mapping::mapped, std::ptr};

const WINDOW_BYTES: usize = 2 * ALIGNMENT;

/// On Linux only its start stays mapped, so that the address space is the program's.
#[derive(Clone, Copy)]
pub struct SharedMemory {
    pub start: NonNull<u8>,
    pub capacity: usize,
    mapped_bytes: usize,
    /// Address space through which a [`View`] can reach the rest, when there is none left to be had.
    window: Option<NonNull<u8>>,
}

// SAFETY: it is only an address. Those who follow it use atomics, or parts that are their own.
unsafe impl Sync for SharedMemory {}
// SAFETY: as above.
unsafe impl Send for SharedMemory {}

impl SharedMemory {
    /// Zeroed, and shared with the children that are forked later.
    pub fn new(most_bytes: usize) -> Option<SharedMemory> {
        let (start, capacity) = unless_sandboxed(|| largest(most_bytes, |bytes| map_as(bytes, libc::MAP_SHARED)))??;
        let mapped_bytes = if cfg!(target_os = "linux") { ALIGNMENT } else { capacity };
        // SAFETY: that is the end of the new mapping, if it is anything.
        unsafe { unmap(start.add(mapped_bytes), capacity - mapped_bytes) };
        Some(SharedMemory { start, capacity, mapped_bytes, window: None })
    }

    /// That of a file, which may then be closed. In a sandbox it cannot be widened later, and so starts wide.
    #[cfg(target_os = "linux")]
    pub fn of_file(file: &std::fs::File) -> Option<SharedMemory> {
        let (access, descriptor) = (libc::PROT_READ | libc::PROT_WRITE, std::os::fd::AsRawFd::as_raw_fd(file));
        // Not by `statx`, as std would: the loader has no need of that.
        let length = super::file_status(descriptor)?.st_size;
        let capacity = Some(usize::try_from(length).unwrap_or(usize::MAX)).filter(|&bytes| bytes >= ALIGNMENT)?;
        let mapped_bytes = if is_sandboxed() { bytes_to_set_aside().min(capacity) } else { ALIGNMENT };
        // SAFETY: a mapping at an address of the kernel's choice touches no existing memory.
        let map =
            |bytes| mapped(unsafe { libc::mmap(ptr::null_mut(), bytes, access, libc::MAP_SHARED, descriptor, 0) });
        Some(SharedMemory { start: map(mapped_bytes)?, capacity, mapped_bytes, window: map(WINDOW_BYTES) })
    }

    /// Another mapping, of that many bytes from its start.
    pub fn widened(&self, #[cfg_attr(not(target_os = "linux"), expect(unused))] bytes: usize) -> Option<SharedMemory> {
        #[cfg(target_os = "linux")]
        if !is_sandboxed() && bytes <= self.capacity {
            // SAFETY: with an old length of 0, the call leaves the old mapping and touches no other.
            let start = mapped(unsafe { libc::mremap(self.start.as_ptr().cast(), 0, bytes, libc::MREMAP_MAYMOVE) })?;
            return Some(SharedMemory { start, mapped_bytes: bytes, ..*self });
        }
        None
    }

    /// Shows `work` where it starts, with at least that many bytes mapped.
    pub fn with_mapped<T>(&self, bytes: usize, work: impl FnOnce(NonNull<u8>) -> T) -> Option<T> {
        if bytes <= self.mapped_bytes {
            return Some(work(self.start));
        }
        let wide = self.widened(bytes)?;
        let result = work(wide.start);
        // SAFETY: only `work` has seen it.
        unsafe { unmap(wide.start, bytes) };
        Some(result)
    }

    /// # Safety
    /// Nothing may use it any more.
    pub unsafe fn unmap(&self) {
        // SAFETY: the caller vouches for it.
        unsafe {
            unmap(self.start, self.mapped_bytes);
            self.window.inspect(|&window| unmap(window, WINDOW_BYTES));
        }
    }

    /// Has the window show what is at `offset`, and returns where that is.
    fn through_window(&self, offset: usize) -> Option<NonNull<u8>> {
        let window = self.window.filter(|_| !is_sandboxed())?;
        // SAFETY: the call changes only which pages of the same file the window shows.
        #[cfg(target_os = "linux")]
        unsafe {
            let page = offset / ALIGNMENT * ALIGNMENT / super::page_bytes();
            (libc::syscall(libc::SYS_remap_file_pages, window.as_ptr(), WINDOW_BYTES, 0, page, 0) == 0).then_some(())?;
        }
        // SAFETY: that is within the window.
        Some(unsafe { window.add(offset % ALIGNMENT) })
    }
}

/// Reaches a part of shared memory at a time. Only one thread at a time may use one.
pub struct View<'a> {
    memory: &'a SharedMemory,
    wide: Option<SharedMemory>,
}

impl View<'_> {
    pub fn of(memory: &SharedMemory) -> View<'_> {
        View { memory, wide: None }
    }

    /// Where the `bytes` at `offset` are until the next call. They are to be no more than 64 KiB.
    pub fn at(&mut self, offset: u64, bytes: u64) -> Option<NonNull<u8>> {
        let end = usize::try_from(offset.checked_add(bytes)?).ok().filter(|&end| end <= self.memory.capacity)?;
        if end > self.wide.as_ref().unwrap_or(self.memory).mapped_bytes {
            self.narrow();
            self.wide = self.memory.widened(end.saturating_add(4 * ALIGNMENT).min(self.memory.capacity));
            // The kernel logs that it deprecates the window's call, so that comes last.
            if self.wide.is_none() {
                return self.memory.through_window(offset as usize);
            }
        }
        // SAFETY: that is within the mapping.
        Some(unsafe { self.wide.as_ref().unwrap_or(self.memory).start.add(offset as usize) })
    }

    fn narrow(&mut self) {
        // SAFETY: it is this view's own, and what pointed into it is void.
        self.wide.take().inspect(|wide| unsafe { unmap(wide.start, wide.mapped_bytes) });
    }
}

impl Drop for View<'_> {
    fn drop(&mut self) {
        self.narrow();
    }
}
