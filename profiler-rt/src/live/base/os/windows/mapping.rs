//! Memory from the system.

use super::keeping_errno;
use std::ffi::CStr;
use std::ptr::{self, NonNull};
use windows_sys::Win32::System::Memory::{
    GetProcessHeap, MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, MEMORY_BASIC_INFORMATION, PAGE_READWRITE, VirtualAlloc,
    VirtualFree, VirtualQuery,
};

/// Zeroed memory, which takes up physical room only where it is written.
pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    // SAFETY: an allocation at an address of the system's choice touches no existing memory.
    let allocate = || unsafe { VirtualAlloc(ptr::null(), bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
    NonNull::new(keeping_errno(allocate).cast())
}

/// Memory that every library in the process finds by its `name`, which it starts with. The rest is zeroes at first.
///
/// This is for load time, when the loader lets only one of them run.
pub fn meeting_place(name: &CStr, bytes: usize) -> Option<NonNull<u8>> {
    const STEP: usize = if cfg!(target_pointer_width = "64") { (16u64 << 30) as usize } else { 64 << 20 };
    let name = name.to_bytes_with_nul();
    // SAFETY: the call takes nothing.
    let anchor = unsafe { GetProcessHeap() }.addr();
    let places = (1..16).map(|step| ptr::with_exposed_provenance_mut::<u8>(anchor.wrapping_add(step * STEP) & !0xffff));
    // SAFETY: the call writes only the region, and what is there is read only if it may be.
    let has_name = |&place: &*mut u8| unsafe {
        let mut region = MEMORY_BASIC_INFORMATION::default();
        VirtualQuery(place.cast(), &mut region, size_of_val(&region));
        (region.State, region.Protect) == (MEM_COMMIT, PAGE_READWRITE)
            && name.iter().enumerate().all(|(index, &byte)| place.add(index).read_volatile() == byte)
    };
    // SAFETY: reserving fails if any of that memory is in use.
    let make = |place: *mut u8| unsafe {
        let made =
            NonNull::new(VirtualAlloc(place.cast(), bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE).cast::<u8>());
        made.inspect(|made| made.as_ptr().copy_from(name.as_ptr(), name.len()))
    };
    places.clone().find(has_name).and_then(NonNull::new).or_else(|| places.clone().find_map(make))
}

/// # Safety
/// This must be one whole mapping of ours, which nothing uses any more.
pub unsafe fn unmap(start: NonNull<u8>, _: usize) {
    // SAFETY: the caller vouches for it.
    unsafe { VirtualFree(start.as_ptr().cast(), 0, MEM_RELEASE) };
}
