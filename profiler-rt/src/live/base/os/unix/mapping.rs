//! Memory from the system. All of it is safe in a signal handler and before `main`.

use super::keeping_errno;
use crate::live::base::os::is_sandboxed;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// No page is larger.
pub(super) const ALIGNMENT: usize = 64 << 10;

/// What has been set aside for when nothing may be mapped, and how much of that is left.
static RESERVE: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());
static RESERVE_LEFT: AtomicUsize = AtomicUsize::new(0);

#[cfg(target_os = "linux")]
pub fn page_bytes() -> usize {
    // SAFETY: the call takes a plain number.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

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
pub fn bytes_to_set_aside() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the call writes only the limit.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    ((limit.rlim_cur / 32).min(64 << 20) as usize).next_multiple_of(ALIGNMENT)
}

/// Has [`map`] go on for a while in a sandbox.
pub fn set_memory_aside() {
    if RESERVE.load(Relaxed).is_null()
        && let Some((start, bytes)) = largest(bytes_to_set_aside(), |bytes| map_as(bytes, libc::MAP_PRIVATE))
    {
        RESERVE.store(start.as_ptr(), Relaxed);
        RESERVE_LEFT.store(bytes / ALIGNMENT * ALIGNMENT, Relaxed);
    }
}

/// A mapping of as many of `bytes` as the limits on the address space allow, and its length.
pub(super) fn largest(bytes: usize, map: impl Fn(usize) -> Option<NonNull<u8>>) -> Option<(NonNull<u8>, usize)> {
    (0..8).map(|halvings| bytes >> halvings).find_map(|bytes| Some((map(bytes)?, bytes)))
}

pub(super) fn map_as(bytes: usize, sharing: libc::c_int) -> Option<NonNull<u8>> {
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

pub(super) fn mapped(result: *mut libc::c_void) -> Option<NonNull<u8>> {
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
