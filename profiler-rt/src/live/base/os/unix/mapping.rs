//! Memory from the system. All of it is safe in a signal handler and before `main`.

use super::keeping_errno;
use crate::live::base::os::{is_sandboxed, unless_sandboxed};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// No page is larger.
const ALIGNMENT: usize = 64 << 10;

/// What has been set aside for when nothing may be mapped, and how much of that is left.
static RESERVE: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());
static RESERVE_LEFT: AtomicUsize = AtomicUsize::new(0);

/// Zeroed memory, which takes up room only where it is written.
pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    if !is_sandboxed() {
        return map_as(bytes, libc::MAP_PRIVATE);
    }
    let bytes = bytes.checked_next_multiple_of(ALIGNMENT)?;
    let left = RESERVE_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).ok()?;
    NonNull::new(RESERVE.load(Relaxed).wrapping_add(left - bytes))
}

/// How much to map at one go for a program that is entering a sandbox, which may come with a limit on address space.
#[allow(dead_code, reason = "not every platform has sandboxes")]
pub fn bytes_to_set_aside() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the call writes only the limit.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    ((limit.rlim_cur / 32).min(64 << 20) as usize).next_multiple_of(ALIGNMENT)
}

/// Has [`map`] go on for a while in a sandbox.
#[allow(dead_code, reason = "not every platform has sandboxes")]
pub fn set_memory_aside() {
    if RESERVE.load(Relaxed).is_null()
        && let Some((start, bytes)) = largest(bytes_to_set_aside(), |bytes| map_as(bytes, libc::MAP_PRIVATE))
    {
        RESERVE.store(start.as_ptr(), Relaxed);
        RESERVE_LEFT.store(bytes / ALIGNMENT * ALIGNMENT, Relaxed);
    }
}

/// A mapping of as many of `bytes` as the limits on the address space allow, and its length.
fn largest(bytes: usize, map: impl Fn(usize) -> Option<NonNull<u8>>) -> Option<(NonNull<u8>, usize)> {
    (0..8).map(|halvings| bytes >> halvings).find_map(|bytes| Some((map(bytes)?, bytes)))
}

fn map_as(bytes: usize, sharing: libc::c_int) -> Option<NonNull<u8>> {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, sharing | libc::MAP_ANON | libc::MAP_NORESERVE);
    // SAFETY: an anonymous mapping at an address of the kernel's choice touches no existing memory.
    keeping_errno(|| unsafe {
        let memory = mapped(libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0))?;
        // A huge page would turn the few pages that a thread uses into 2 MB.
        #[cfg(target_os = "linux")]
        if !is_sandboxed() {
            libc::madvise(memory.as_ptr().cast(), bytes, libc::MADV_NOHUGEPAGE);
        }
        Some(memory)
    })
}

fn mapped(result: *mut libc::c_void) -> Option<NonNull<u8>> {
    NonNull::new(result.cast()).filter(|_| result != libc::MAP_FAILED)
}

/// # Safety
/// This must be a mapping of ours, or its end, which nothing uses any more.
pub unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
    if !is_sandboxed() {
        // SAFETY: the caller vouches for it.
        unsafe { libc::munmap(start.as_ptr().cast(), bytes) };
    }
}

/// Memory that other processes share. On Linux only its start stays mapped, so that the address space is the program's.
#[derive(Clone, Copy)]
pub struct SharedMemory {
    pub start: NonNull<u8>,
    pub capacity: usize,
    mapped_bytes: usize,
}

// SAFETY: it is only an address. Those who follow it use atomics, or parts that are their own.
unsafe impl Sync for SharedMemory {}

impl SharedMemory {
    /// Zeroed, and shared with the children that are forked later.
    pub fn new(most_bytes: usize) -> Option<SharedMemory> {
        let (start, capacity) = unless_sandboxed(|| largest(most_bytes, |bytes| map_as(bytes, libc::MAP_SHARED)))??;
        let mapped_bytes = if cfg!(target_os = "linux") { ALIGNMENT } else { capacity };
        // SAFETY: that is the end of the new mapping, if it is anything.
        unsafe { unmap(start.add(mapped_bytes), capacity - mapped_bytes) };
        Some(SharedMemory { start, capacity, mapped_bytes })
    }

    /// That of a file, which may then be closed.
    #[cfg(target_os = "linux")]
    pub fn of_file(file: &std::fs::File) -> Option<SharedMemory> {
        let capacity = usize::try_from(file.metadata().ok()?.len()).unwrap_or(usize::MAX);
        let (access, descriptor) = (libc::PROT_READ | libc::PROT_WRITE, std::os::fd::AsRawFd::as_raw_fd(file));
        // SAFETY: a mapping at an address of the kernel's choice touches no existing memory.
        let map = || mapped(unsafe { libc::mmap(ptr::null_mut(), ALIGNMENT, access, libc::MAP_SHARED, descriptor, 0) });
        Some(SharedMemory { start: (capacity >= ALIGNMENT).then(map)??, capacity, mapped_bytes: ALIGNMENT })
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
        unsafe { wide.unmap() };
        Some(result)
    }

    /// # Safety
    /// Nothing may use it any more.
    pub unsafe fn unmap(&self) {
        // SAFETY: the caller vouches for it.
        unsafe { unmap(self.start, self.mapped_bytes) };
    }
}
