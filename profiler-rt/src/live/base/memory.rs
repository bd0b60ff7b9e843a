//! Mapped memory that lasts for as long as this code is loaded.

use super::{AtomicRef, os};
use std::ptr::NonNull;

static MAPPINGS: AtomicRef<Header> = AtomicRef::none();

/// The start of each mapping. Nothing that is kept in one needs a stricter alignment.
#[repr(align(64))]
struct Header {
    bytes: usize,
    next: AtomicRef<Header>,
}

/// Zeroed memory, aligned to 64 bytes, which takes up room only where it is written.
pub fn lasting(bytes: usize) -> Option<NonNull<u8>> {
    let bytes = bytes.checked_add(size_of::<Header>())?;
    let start = os::map(bytes)?.cast::<Header>();
    // SAFETY: the mapping is page-aligned, has room for a header, and is ours alone.
    unsafe {
        start.write(Header { bytes, next: AtomicRef::none() });
        MAPPINGS.push(start.as_ref(), &start.as_ref().next);
        Some(start.add(1).cast())
    }
}

/// Gives all of it back.
///
/// # Safety
/// No reference into it may be used again, as holds when this code is being unloaded.
pub unsafe fn release_all() {
    while let Some(header) = MAPPINGS.get() {
        MAPPINGS.set(header.next.get());
        // SAFETY: this is one whole mapping, and the caller vouches for the rest.
        unsafe { os::unmap(NonNull::from(header).cast(), header.bytes) };
    }
}
