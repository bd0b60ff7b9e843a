//! Memory from the system.

use super::keeping_errno;
use std::ptr::{self, NonNull};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};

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
